// Finding plugin files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pdplug {

bool is_plugin_path(std::string_view plugin);

// The first libpdplug_NAME.so in plugin_folders().
std::optional<std::string> find_plugin_file(std::string_view name);

// Each NAME that find_plugin_file would find, sorted.
std::vector<std::string> findable_plugin_names();

// Those of PDPLUG_PLUGIN_PATH, the bundled one, and then the appended ones.
std::vector<std::string> plugin_folders();

// The path of a file in the folder `pdplug` beside this library. It need not exist.
std::string bundled_file(std::string_view name);

// The caller holds the loader's lock.
void append_to_search(std::string_view folder);

}  // namespace pdplug
