// Lists of strings as bytes, for a child process to send to its parent.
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

// Takes the first record off `bytes`, if all of it is there.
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
