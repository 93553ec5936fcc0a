#include "core/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdio>

#include "core/dtype.hpp"
#include "core/error.hpp"
#include "support/edit_distance.hpp"

namespace pdplug {

void append(std::string& text, std::string_view part) { text += part; }
void append(std::string& text, PD_DataType dtype) { text += dtype_name(dtype); }
void append(std::string& text, PD_DataLayout layout) { text += layout_name(layout); }
void append(std::string& text, Dims dims) { text += "[" + join(dims) + "]"; }

void append(std::string& text, double number) {
  char digits[32];
  text.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
}

std::string_view whole_characters(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && (static_cast<unsigned char>(text[limit]) & 0xc0U) == 0x80) --limit;
  return text.substr(0, limit);
}

std::string quote(std::string_view text) {
  if (text.size() <= PD_MAX_NAME_BYTES) return concat("'", text, "'");
  return concat("'", whole_characters(text, PD_MAX_NAME_BYTES), "...'");
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  if (name.size() > PD_MAX_NAME_BYTES) return "";
  const std::string* nearest = nullptr;
  size_t limit = std::max<size_t>(3, name.size() / 2 + 1);
  for (const std::string& candidate : candidates) {
    size_t distance = support::edit_distance(name, candidate, support::LetterCase::kIgnored);
    const bool abbreviates = name.size() >= 3 && starts_with(candidate, name);
    if (abbreviates) distance = std::min<size_t>(distance, 2);
    if (distance < limit) {
      limit = distance;
      nearest = &candidate;
    }
  }
  return nearest ? concat("; did you mean ", quote(*nearest), "?") : "";
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split_folders(std::string_view text) {
  std::vector<std::string_view> folders;
  while (!text.empty()) {
    const std::string_view folder = text.substr(0, text.find(':'));
    if (!folder.empty()) folders.push_back(folder);
    text.remove_prefix(std::min(folder.size() + 1, text.size()));
  }
  return folders;
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> parts;
  int depth = 0;
  bool quoted = false;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (quoted) continue;
    depth += (text[i] == '[') - (text[i] == ']');
    if (text[i] == ',' && depth == 0) {
      parts.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  if (const std::string_view last = trim(text.substr(start)); !last.empty()) parts.push_back(last);
  return parts;
}

void check_name(std::string_view what, std::string_view name) {
  if (name.size() > PD_MAX_NAME_BYTES) {
    fail(PD_ERROR_INVALID_ARGUMENT, what, " has ", name.size(), " bytes; the limit is ",
         PD_MAX_NAME_BYTES);
  }
  const auto allowed = [](unsigned char c) { return c == '_' || (c < 128 && std::isalnum(c)); };
  if (name.empty() || !std::all_of(name.begin(), name.end(), allowed)) {
    fail(PD_ERROR_INVALID_ARGUMENT, what, " ", quote(name),
         " must be letters, digits and underscores");
  }
}

void warn(const std::string& message) {
  std::fprintf(stderr, "pdplug: warning: %s\n", message.c_str());
}

}  // namespace pdplug
