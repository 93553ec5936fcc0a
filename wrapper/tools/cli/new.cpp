// pdplug new
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "commands.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "files/atomic_file.hpp"
#include "prefix.hpp"

namespace cli {
namespace {

// The templates are a working project for a device of this name.
constexpr std::string_view kPlaceholder = "mydevice";

// Leaves room for what build tools add to a file's name, within the file system's 255 bytes.
constexpr size_t kMaxProjectName = 64;

// pdplug's own plugins, and the names that Paddle reads as its own devices. PyTorch's other names
// only give a warning, because release 1.0 accepted them.
constexpr std::string_view kTakenNames = " cpu cuda sim dcu gpu gpu_pinned ipu xpu xpu_pinned ";

// The keywords of C, C++ and Python. A vendor will want the device's name for a namespace or a
// module.
constexpr std::string_view kKeywords =
    " alignas alignof and and_eq as asm assert async auto await bitand bitor bool break case catch "
    "char char16_t char32_t char8_t class co_await co_return co_yield compl concept const "
    "const_cast consteval constexpr constinit continue decltype def default del delete do double "
    "dynamic_cast elif else enum except explicit export extern false finally float for friend from "
    "global goto if import in inline int is lambda long mutable namespace new noexcept nonlocal "
    "not not_eq nullptr operator or or_eq pass private protected public raise register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof union unsigned using virtual void volatile wchar_t while with xor xor_eq yield ";

void check_project_name(const std::string& name) {
  const auto refuse = [&](const std::string& reason) {
    throw UsageError("a device cannot be named " + common::quote(name) + ": " + reason);
  };
  // Wheels ignore case, and their names must end in a letter or a digit.
  if (name.empty() || name.front() < 'a' || name.front() > 'z' || name.back() == '_' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    refuse("use lowercase letters, digits and '_', with a letter first and no '_' last");
  }
  if (name.size() > kMaxProjectName)
    refuse("it is longer than " + common::counted(kMaxProjectName, "character"));
  const std::string word = " " + name + " ";
  if (kTakenNames.find(word) != std::string_view::npos)
    refuse("pdplug, PyTorch or Paddle has a device of that name");
  if (kKeywords.find(word) != std::string_view::npos) refuse("it is a keyword of C, C++ or Python");
}

std::string with_name(std::string text, const std::string& name) {
  for (size_t at = 0; (at = text.find(kPlaceholder, at)) != std::string::npos; at += name.size())
    text.replace(at, kPlaceholder.size(), name);
  return text;
}

std::filesystem::path shared_folder() { return command_folder().parent_path() / "share/pdplug"; }

std::string read_shared_file(const std::filesystem::path& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf()))
    throw std::runtime_error("cannot read " + common::printable(path.string()));
  return text.str();
}

// Why PyTorch cannot call a device by this name, if it cannot.
std::optional<std::string> torch_obstacle(const std::string& name) {
  if (name.find_first_of("0123456789") != std::string::npos)
    return "its device types have no digits";
  // A line that starts with '#' gives the reason for the names below it.
  std::istringstream lines(read_shared_file(shared_folder() / "torch_names.txt"));
  std::string reason;
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind("# ", 0) == 0) {
      reason = line.substr(2);
    } else if ((" " + line + " ").find(" " + name + " ") != std::string::npos) {
      return reason;
    }
  }
  return std::nullopt;
}

// The text of FILE.append goes at the end of an earlier part's FILE.
void add_templates(FolderContents& files, const std::string& part, const std::string& name) {
  const auto folder = shared_folder() / "templates" / part;
  if (!std::filesystem::is_directory(folder))
    throw std::runtime_error("this install has no templates in " +
                             common::printable(folder.string()));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    // pip compiles any Python file that it installs, templates too.
    if (entry.is_directory() || entry.path().extension() == ".pyc") continue;
    std::filesystem::path file = entry.path().lexically_relative(folder);
    if (file.extension() == ".append") file.replace_extension();
    files[file] += with_name(read_shared_file(entry), name);
  }
}

}  // namespace

void create_project(const NewOptions& options) {
  const std::string& name = options.name;
  check_project_name(name);
  std::optional<std::string> obstacle;
  try {
    obstacle = torch_obstacle(name);
    FolderContents files;
    add_templates(files, "common", name);
    add_templates(files, options.language, name);
    if (!obstacle) add_templates(files, "torch", name);
    files[".pdplug-bin"] = command_folder().string() + "\n";
    write_new_folder(name, files);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot create ./" + name + ": " + error.what());
  }
  if (obstacle) {
    print_warning(
        "PyTorch cannot call a device " + common::quote(name) + ": " + *obstacle +
        ". The wheel will not give it that name; programs get it from pdplug.torch.device(\"" +
        name + ":0\")");
  }
  print(
      with_name("Created ./mydevice. To build build/libpdplug_mydevice.so and check it:\n\n"
                "  cd mydevice\n"
                "  meson setup build\n"
                "  meson test -C build\n",
                name));
}

}  // namespace cli
