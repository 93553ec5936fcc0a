// How a child process sends data to its parent. A record is a list of strings. As bytes, it is the
// number of strings, and then each one's length and contents.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace check {

using Record = std::vector<std::string>;

inline std::string packed(const Record& record) {
  std::string bytes;
  const auto put = [&](size_t size) { bytes.append(reinterpret_cast<char*>(&size), sizeof size); };
  put(record.size());
  for (const std::string& field : record) {
    put(field.size());
    bytes += field;
  }
  return bytes;
}

// Removes the first record from `bytes` and returns it. Returns nothing if it has not all arrived.
inline std::optional<Record> take_record(std::string_view& bytes) {
  std::string_view rest = bytes;
  const auto take = [&](size_t& size) {
    if (rest.size() < sizeof size) return false;
    std::memcpy(&size, rest.data(), sizeof size);
    rest.remove_prefix(sizeof size);
    return size <= rest.size();
  };
  size_t count = 0;
  if (!take(count)) return std::nullopt;
  Record record;
  for (size_t size = 0; record.size() < count; rest.remove_prefix(size)) {
    if (!take(size)) return std::nullopt;
    record.emplace_back(rest.substr(0, size));
  }
  bytes = rest;
  return record;
}

}  // namespace check
