// Loading the plugins that a subcommand works with.
#pragma once

#include "common/loaded_plugins.hpp"
#include "common/text.hpp"
#include "console.hpp"

namespace cli {

// Fails if one of them cannot be loaded, because the user asked for these.
inline void load_named_plugins(const std::vector<std::string>& plugins) {
  for (const std::string& plugin : plugins) pd::load_plugin(plugin);
}

// Loads every plugin on the search path, and only warns of those that cannot be loaded.
inline void load_findable_plugins() {
  try {
    pd::checked(PD_LoadAllPlugins);
  } catch (const pd::Error& error) {
    for (const std::string_view refusal : common::split_lines(error.what())) print_warning(refusal);
  }
}

}  // namespace cli
