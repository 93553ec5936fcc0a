#include "loader/search.hpp"

#include <dirent.h>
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
      fs::canonical(library.dli_fname ? library.dli_fname : "/", ignored).parent_path() / "pdplug");
}();

Published<std::vector<std::string>> appended_folders;

}  // namespace

bool is_plugin_path(std::string_view plugin) {
  return plugin.find('/') != std::string_view::npos || has_suffix(plugin);
}

std::string bundled_file(std::string_view name) { return concat(*kBundledFolder, "/", name); }

std::vector<std::string> plugin_folders() {
  const char* setting = secure_getenv("PDPLUG_PLUGIN_PATH");
  const std::vector<std::string_view> listed = split_folders(setting ? setting : "");
  std::vector<std::string> folders(listed.begin(), listed.end());
  folders.push_back(bundled_file("plugins"));
  const std::vector<std::string>& appended = appended_folders.get();
  folders.insert(folders.end(), appended.begin(), appended.end());
  return folders;
}

void append_to_search(std::string_view folder) {
  std::error_code error;
  const std::string full = fs::canonical(folder, error);
  if (error || !fs::is_directory(full, error)) {
    fail(PD_ERROR_NOT_FOUND, "cannot look for plugins in ", folder, ": ",
         error ? system_reason(error.value()) : "it is not a folder");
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
    // Not std::filesystem, whose iterator ends the process if it runs out of memory.
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
    if (!entries && errno == ENOMEM) throw std::bad_alloc();
    while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
      std::string_view file = entry->d_name;
      if (!starts_with(file, kPrefix)) continue;
      file.remove_prefix(kPrefix.size());
      if (file.size() > kSuffix.size() && has_suffix(file))
        names.emplace(file.substr(0, file.size() - kSuffix.size()));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace pdplug
