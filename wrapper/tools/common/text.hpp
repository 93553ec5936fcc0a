// Formatting text for the tools' messages and reports.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace common {

inline constexpr size_t kPageWidth = 100;

bool starts_with(std::string_view text, std::string_view prefix);
bool ends_with(std::string_view text, std::string_view suffix);
std::vector<std::string_view> split_lines(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

// Returns `size` bytes in which `period` repeats, or none if `period` is empty.
std::string tiled(std::string_view period, size_t size);

// Returns a text such as "1 input" or "2 inputs".
std::string counted(size_t count, const char* noun);

// Writes control characters, and bytes that are not UTF-8, as \xNN. A name then cannot break a
// line, drive a terminal or make a report unreadable.
std::string printable(std::string_view text);

// Makes `text` printable, shortens it if it is very long, and puts it in single quotes.
std::string quote(std::string_view text);

// Quotes a word for the shell. A report prints some bytes as \xNN, and only the shell's
// $'...' quoting turns those back.
std::string shell_word(const std::string& word);

// Formats one printable line for each row, with the columns aligned.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

// Returns the candidate that `name` was most likely meant to be, or null if none is near.
const std::string_view* nearest(std::string_view name,
                                const std::vector<std::string_view>& candidates);

}  // namespace common
