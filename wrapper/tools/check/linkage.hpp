// What a shared object exports and needs, read from its file.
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

// Nothing unless it is a 64-bit ELF file whose section headers show its dynamic symbols.
std::optional<Linkage> linkage_of(const std::string& path);

}  // namespace check
