// Telling valid UTF-8 from other bytes, for the runtime and the command.
#pragma once

#include <cstdint>
#include <string_view>

namespace pdplug::support {

// The length of the valid UTF-8 character that `text` starts with, or 0.
inline size_t utf8_character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  const unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) return 0;
  }
  return byte(1) >= lowest && byte(1) <= highest ? length : 0;
}

}  // namespace pdplug::support
