// Finding plugin files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pdplug {

bool is_plugin_path(std::string_view plugin);

// The first libpdplug_NAME.so in the folders of PDPLUG_PLUGIN_PATH and then the bundled one.
std::optional<std::string> find_plugin_file(std::string_view name);

// Each NAME that find_plugin_file would find, sorted.
std::vector<std::string> findable_plugin_names();

std::vector<std::string> plugin_folders();

}  // namespace pdplug
