// The JSON of safetensors: a file's header, and the index of a model that is split into shards.
#pragma once

#include <cstdint>
#include <optional>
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

// If `json` is an index, the file name of the shard that holds the tensor `name`, or failing that
// of any shard. Otherwise nothing.
std::optional<std::string> shard_in_index(std::string_view json, const std::string& name);

}  // namespace cli
