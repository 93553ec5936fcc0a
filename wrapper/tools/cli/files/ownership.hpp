// Making a new file look like the one that it replaces.
#pragma once

#include <string>

#include "common/descriptor.hpp"

namespace cli {

// Gives `file` the owner, group, permissions and extended attributes of the file at `path`. Access
// control lists are among those attributes. False if any of it cannot be done.
bool copy_ownership(const std::string& path, const common::Descriptor& file);

}  // namespace cli
