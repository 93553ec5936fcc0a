// The JSON header of a safetensors file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

inline constexpr std::string_view kMetadataKey = "__metadata__";

// One tensor as the header gives it. The offsets count from the end of the header.
struct SafetensorsEntry {
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  uint64_t begin = 0;
  uint64_t end = 0;
};

// Checks the form of each entry, but not whether its numbers agree with each other or the file.
std::vector<SafetensorsEntry> parse_safetensors_header(std::string_view json);

// The header `json`, which is valid, with these entries added or updated. Whatever else it has,
// such as metadata, is kept.
std::string update_safetensors_header(std::string_view json,
                                      const std::vector<SafetensorsEntry>& entries);

}  // namespace cli
