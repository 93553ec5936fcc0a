#include "common/text.hpp"

#include <pdplug/base.h>

#include <algorithm>

#include "edit_distance.hpp"
#include "utf8.hpp"

namespace common {

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text.append(i > 0 ? separator : "").append(items[i]);
  return text;
}

std::string tiled(std::string_view period, size_t size) {
  std::string bytes(period.substr(0, size));
  bytes.reserve(size);
  while (!bytes.empty() && bytes.size() < size) bytes.append(bytes, 0, size - bytes.size());
  return bytes;
}

std::string counted(size_t count, const char* noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  constexpr const char* kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const size_t length = pdplug::support::utf8_character_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length > 0 && byte >= ' ' && byte != 0x7f) {
      result += text.substr(0, length);
    } else {
      result += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string quote(std::string_view text) {
  return "'" + printable(text.substr(0, PD_MAX_NAME_BYTES)) +
         (text.size() > PD_MAX_NAME_BYTES ? "...'" : "'");
}

std::string shell_word(const std::string& word) {
  constexpr const char* kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  const bool has_escapes = printable(word) != word;
  std::string quoted;
  for (const char letter : word) {
    if (letter == '\'') {
      quoted += has_escapes ? "\\'" : "'\\''";
    } else {
      quoted.append(letter == '\\' && has_escapes ? 2 : 1, letter);
    }
  }
  return has_escapes ? "$'" + printable(quoted) + "'" : "'" + quoted + "'";
}

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], printable(row[i]).size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += indent;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      text.append(cell).append(widths[i] - cell.size() + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

const std::string_view* nearest(std::string_view name,
                                const std::vector<std::string_view>& candidates) {
  constexpr size_t kMostEdits = 3;
  // Comparing takes quadratic time, and a file may hold a million long names.
  int64_t steps_left = 100'000'000;
  const std::string_view* best = nullptr;
  size_t best_distance = std::min(kMostEdits, name.size() / 3) + 1;
  for (const std::string_view& candidate : candidates) {
    if (candidate.size() > name.size() + kMostEdits || name.size() > candidate.size() + kMostEdits)
      continue;
    steps_left -= static_cast<int64_t>(name.size() * candidate.size());
    if (steps_left < 0) return best;
    const size_t distance =
        pdplug::support::edit_distance(name, candidate, pdplug::support::LetterCase::kMatters);
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  if (best || name.empty() || name.size() > PD_MAX_NAME_BYTES) return best;
  // People often leave off the prefix or the last part of a parameter's name.
  for (const std::string_view& candidate : candidates) {
    if (candidate.find(name) != std::string_view::npos) return &candidate;
  }
  return nullptr;
}

}  // namespace common
