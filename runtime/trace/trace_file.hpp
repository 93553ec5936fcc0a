// A file of events in the Trace Event Format, which Perfetto opens.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace pdplug::trace {

using Time = std::chrono::steady_clock::time_point;
inline Time now() { return std::chrono::steady_clock::now(); }

// The absolute path that PDPLUG_TRACE named as the library loaded, or null.
extern const std::string* const kPath;

struct Slice {
  std::string name;
  const char* category;
  std::vector<std::pair<std::string, std::string>> details;
};

// Adds a slice to the track of that name. After each one the file is whole and valid, so a crash
// loses nothing. A file that cannot be written gives one warning, and the program goes on. Of
// several processes with one path, each but the first puts its id before the ending.
void write_slice(const std::string& track, const Slice& slice, Time begin, Time end) noexcept;

}  // namespace pdplug::trace
