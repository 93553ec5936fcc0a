// Where this install is.
#pragma once

#include <filesystem>

namespace cli {

// Its bin/, found from the running program so that the install can be moved.
std::filesystem::path command_folder();

}  // namespace cli
