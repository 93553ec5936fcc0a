#include "loader/search.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "core/error.hpp"
#include "core/published.hpp"
#include "core/text.hpp"

namespace pdplug {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "libpdplug_";
constexpr std::string_view kSuffix = ".so";

bool has_suffix(std::string_view text) {
  return text.size() >= kSuffix.size() && text.substr(text.size() - kSuffix.size()) == kSuffix;
}

// Beside this library, wherever the install has been moved. Worked out as the library loads, since
// the path that it was loaded by may be relative to a folder that the program later leaves.
const std::string* const kBundledFolder = [] {
  Dl_info library{};
  dladdr(&kBundledFolder, &library);
  std::error_code ignored;
  return new std::string(
      fs::canonical(library.dli_fname ? library.dli_fname : "/", ignored).parent_path() / "pdplug" /
      "plugins");
}();

Published<std::vector<std::string>> appended_folders;

}  // namespace

bool is_plugin_path(std::string_view plugin) {
  return plugin.find('/') != std::string_view::npos || has_suffix(plugin);
}

std::vector<std::string> plugin_folders() {
  std::vector<std::string> folders;
  const char* setting = secure_getenv("PDPLUG_PLUGIN_PATH");
  for (std::string_view rest = setting ? setting : ""; !rest.empty();) {
    const size_t colon = std::min(rest.find(':'), rest.size());
    // An empty entry is skipped: in PATH it would mean the current folder.
    if (colon > 0) folders.emplace_back(rest.substr(0, colon));
    rest.remove_prefix(std::min(colon + 1, rest.size()));
  }
  folders.push_back(*kBundledFolder);
  const std::vector<std::string>& appended = appended_folders.get();
  folders.insert(folders.end(), appended.begin(), appended.end());
  return folders;
}

void append_to_search(std::string_view folder) {
  std::error_code error;
  const std::string full = fs::canonical(folder, error);
  if (error || !fs::is_directory(full, error)) {
    fail(PD_ERROR_NOT_FOUND, "cannot look for plugins in ", folder, ": ",
         error ? error.message() : "it is not a folder");
  }
  auto folders = appended_folders.draft();
  if (std::count(folders->value.begin(), folders->value.end(), full) > 0) return;
  folders->value.push_back(full);
  appended_folders.publish(std::move(folders));
}

std::optional<std::string> find_plugin_file(std::string_view name) {
  if (is_plugin_path(name)) return std::nullopt;
  for (const std::string& folder : plugin_folders()) {
    std::string path = concat(folder, "/", kPrefix, name, kSuffix);
    std::error_code ignored;
    if (fs::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

std::vector<std::string> findable_plugin_names() {
  std::set<std::string> names;
  for (const std::string& folder : plugin_folders()) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string file = entry->path().filename();
      if (file.size() > kPrefix.size() + kSuffix.size() &&
          file.compare(0, kPrefix.size(), kPrefix) == 0 && has_suffix(file)) {
        names.insert(file.substr(kPrefix.size(), file.size() - kPrefix.size() - kSuffix.size()));
      }
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace pdplug
