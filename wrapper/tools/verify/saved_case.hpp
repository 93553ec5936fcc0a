// Saving a launch as a case that `pdplug check --cases` replays.
#pragma once

#include <filesystem>

#include "verify/launch.hpp"

namespace verifier {

// Makes `folder` if it is missing, and throws unless files can be made in it.
void prepare_folder(const std::filesystem::path& folder);

// Writes the case and its inputs in a new folder inside `folder`, so that nothing is overwritten.
// Returns the path of the case file. If it throws, it leaves nothing behind.
std::filesystem::path save_case(const Launch& launch, const std::filesystem::path& folder);

}  // namespace verifier
