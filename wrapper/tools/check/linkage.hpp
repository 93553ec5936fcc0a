// A shared object's linkage: the symbols that it exports, and the symbols and libraries that it
// needs. It is read from the file, so it is known even for a plugin that cannot be loaded.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace check {

struct Linkage {
  std::vector<std::string> exported;
  std::vector<std::string> undefined;
  std::vector<std::string> libraries;
};

// Returns nothing unless `path` is a 64-bit ELF file whose section headers show its dynamic
// symbols.
std::optional<Linkage> linkage_of(const std::string& path);

}  // namespace check
