// Finding the folder that pdplug is installed in.
#pragma once

#include <filesystem>

namespace cli {

// Returns the install's bin/. It is found from the running program, so that the install can be
// moved.
std::filesystem::path command_folder();

}  // namespace cli
