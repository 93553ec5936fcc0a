// pdplug paddle-folder
//
// For each plugin, the folder gets TYPE.so and TYPE.txt, where TYPE is the plugin's device type.
// wrapper/hosts/paddle/loader.c describes them.
#include <dlfcn.h>

#include <pdplug/place.hpp>

#include <algorithm>
#include <filesystem>
#include <set>

#include "commands.hpp"
#include "common/child_process.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "files/atomic_file.hpp"
#include "files/file_source.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

// The files that this command may replace are known by these texts.
constexpr std::string_view kLoaderMark = "pdplug's loader for Paddle";
constexpr std::string_view kPathsMark = "# Written by `pdplug paddle-folder`.";

// The plugin's file for each device type.
using PluginFiles = std::map<std::string, fs::path>;

std::string shown(const fs::path& path) { return common::printable(path.string()); }

// The adapter is beside the runtime, whatever the install's layout.
fs::path adapter_folder() {
  Dl_info runtime{};
  pd::require(dladdr(dlsym(RTLD_NEXT, "PD_LoadPlugin"), &runtime) != 0,
              "cannot tell where the runtime is");
  fs::path folder = fs::canonical(runtime.dli_fname).parent_path() / "pdplug/paddle";
  for (const char* name : {"adapter.so", "composites.so", "loader.so"})
    pd::require(fs::exists(folder / name), "this install has no ", shown(folder / name));
  return folder;
}

// Loads the plugin, and gives "TYPE PATH".
std::string type_and_path(const std::string& plugin) {
  const PD_PluginInfo& info = pd::load_plugin(plugin);
  pd::require(*info.device_type != '\0', "the plugin ", shown(info.path),
              " has no device to give Paddle; name the plugin that has the device");
  // The folder may be meant for another machine, or the driver may be installed later.
  if (info.device_count == 0) {
    print_warning("the plugin " + shown(info.path) +
                  " finds no device, and Paddle will skip it until it does: " +
                  (*info.no_device_reason ? info.no_device_reason : "check its driver"));
  }
  return std::string(info.device_type) + " " + info.path;
}

PluginFiles find_plugin_files(const std::vector<std::string>& plugins) {
  PluginFiles files;
  for (const std::string& plugin : plugins) {
    std::string answer;
    try {
      answer = common::run_in_child([&] { return type_and_path(plugin); }, std::chrono::minutes(1));
    } catch (const common::ChildLost& lost) {
      pd::fail(PD_ERROR_PLUGIN, "cannot load the plugin ", plugin, ": ", lost.what());
    }
    const size_t space = answer.find(' ');
    const fs::path file = answer.substr(space + 1);
    const auto [entry, is_new] = files.emplace(answer.substr(0, space), file);
    pd::require(is_new, shown(entry->second), " and ", shown(file), " both have the device type '",
                entry->first, "'; name only one of them");
  }
  return files;
}

std::string bytes_of(const fs::path& path) try {
  const FileSource file(path);
  std::string bytes(file.size(), '\0');
  file.read(0, bytes.data(), bytes.size());
  return bytes;
} catch (const pd::Error& error) {
  pd::fail(error.code(), "cannot read ", shown(path), ": ", error.what());
}

// A vendor's library may be huge, so a large file is not read.
bool has_mark(const fs::path& path, std::string_view mark) {
  constexpr uintmax_t kMostBytes = 1 << 20;
  return fs::is_regular_file(path) && fs::file_size(path) <= kMostBytes &&
         bytes_of(path).find(mark) != std::string::npos;
}

void check_is_absent_or_ours(const fs::path& path, std::string_view mark) {
  const fs::file_status status = fs::symlink_status(path);
  pd::require(!fs::exists(status) || (!fs::is_symlink(status) && has_mark(path, mark)), shown(path),
              " is in the way, and this command did not write it; move it, or use another folder");
}

// The files that Paddle would open.
std::set<fs::path> libraries_in(const fs::path& folder) {
  std::set<fs::path> libraries;
  if (!fs::exists(folder)) return libraries;
  pd::require(fs::is_directory(folder), "it is not a folder");
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".so") libraries.insert(path);
  }
  return libraries;
}

void check_direct_library(const fs::path& library, const PluginFiles& plugins) {
  for (const auto& [type, file] : plugins) {
    std::error_code missing;
    const bool is_same =
        library.filename() == file.filename() || fs::equivalent(library, file, missing);
    pd::require(!is_same, "Paddle would also load ", shown(library),
                " directly, and so get the device '", type,
                "' twice; move that file, or use another folder");
  }
}

// The loader reads a path up to the end of its line, without the blanks there.
std::string path_line(const char* key, const std::string& path) {
  pd::require(path.find('\n') == std::string::npos && !std::strchr(" \t\r", path.back()),
              "the path '", common::printable(path),
              "' has a line break or ends in a blank; rename it");
  return std::string(key) + " = " + path + "\n";
}

// Checks everything before it writes anything.
void fill_folder(const fs::path& folder, const PluginFiles& plugins) {
  const fs::path source = adapter_folder();
  const std::string loader = bytes_of(source / "loader.so");
  for (const fs::path& library : libraries_in(folder)) {
    if (!has_mark(library, kLoaderMark)) check_direct_library(library, plugins);
  }
  // A loader comes after its paths, so that Paddle never finds it without them.
  std::vector<std::pair<fs::path, std::string>> files;
  for (const auto& [type, file] : plugins) {
    files.emplace_back(folder / (type + ".txt"), std::string(kPathsMark) + "\n" +
                                                     path_line("adapter", source / "adapter.so") +
                                                     path_line("plugin", file));
    check_is_absent_or_ours(files.back().first, kPathsMark);
    files.emplace_back(folder / (type + ".so"), loader);
    check_is_absent_or_ours(files.back().first, kLoaderMark);
  }
  fs::create_directories(folder);
  for (const auto& [path, bytes] : files) {
    if (!fs::exists(path) || bytes_of(path) != bytes) write_atomically(path, {Piece(bytes)});
  }
}

void explain_use(const fs::path& folder, const PluginFiles& plugins) {
  const std::set<fs::path> libraries = libraries_in(folder);
  std::vector<std::vector<std::string>> rows;
  for (const fs::path& library : libraries) {
    const std::string name = library.filename();
    if (!has_mark(library, kLoaderMark)) {
      print_warning("Paddle will load " + shown(library) +
                    " directly, with no composites. If it is a plugin, move it out of the folder "
                    "and name it to this command");
    } else if (const auto plugin = plugins.find(library.stem()); plugin != plugins.end()) {
      rows.push_back({plugin->first, plugin->second});
    } else {
      rows.push_back({library.stem(), "was there before; to drop it, delete " + name});
    }
  }
  print("Paddle gets these devices from " + shown(folder) + ":\n\n" + common::table(rows, "  ") +
        "\nTo use one:\n\n  export CUSTOM_DEVICE_ROOT=" +
        common::printable(common::shell_word(fs::canonical(folder))) +
        "\n  python -c 'import paddle; paddle.set_device(\"" + plugins.begin()->first + "\")'\n");
  if (libraries.size() > 1) {
    print(
        "\nPaddle's static graphs, which include to_static, allow only one device type in a "
        "process.\nFor those, give each plugin a folder of its own.\n");
  }
}

}  // namespace

void make_paddle_folder(const PaddleFolderOptions& options) {
  if (options.folder.empty()) throw UsageError("DIR is empty; name a folder");
  const PluginFiles plugins = find_plugin_files(options.plugins);
  const auto refuse = [&](const std::string& reason) {
    throw std::runtime_error("cannot fill " + shown(options.folder) + ": " + reason);
  };
  try {
    fill_folder(options.folder, plugins);
  } catch (const std::system_error& error) {
    refuse(error.code().message());
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
  explain_use(options.folder, plugins);
}

}  // namespace cli
