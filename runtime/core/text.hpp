// Building messages.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <pdplug/data_type.h>

#include "core/span.hpp"

namespace pdplug {

void append(std::string& text, std::string_view part);
void append(std::string& text, PD_DataType dtype);
void append(std::string& text, PD_DataLayout layout);
void append(std::string& text, Dims dims);
void append(std::string& text, double number);

template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
void append(std::string& text, T number) {
  text += std::to_string(number);
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class Items>
std::string join(const Items& items, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += separator;
    append(text, item);
  }
  return text;
}

// The longest start of `text` that fits in `limit` bytes and ends between UTF-8 characters.
std::string_view whole_characters(std::string_view text, size_t limit);

// In single quotes, and shortened if it is longer than any valid name.
std::string quote(std::string_view text);

// "; did you mean 'add'?" for the candidate nearest to `name`, or "" if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

std::string_view trim(std::string_view text);

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

// The entries of a list such as PATH. Empty ones, which there mean the current folder, are skipped.
std::vector<std::string_view> split_folders(std::string_view text);

// Splits at each comma that is outside brackets and quotes, and trims the parts.
std::vector<std::string_view> split_list(std::string_view text);

// Fails unless `name` is 1 to PD_MAX_NAME_BYTES letters, digits and underscores.
void check_name(std::string_view what, std::string_view name);

// Prints one line on stderr.
void warn(const std::string& message);

}  // namespace pdplug
