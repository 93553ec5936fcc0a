// The command's stdout and stderr.
#pragma once

#include <string_view>

namespace cli {

// Keeps the real stdout for print() alone. Whatever a plugin prints then goes to stderr, where it
// cannot spoil a report.
void reserve_stdout();

// Fails if the text cannot be written.
void print(std::string_view text);

void print_warning(std::string_view message);
void print_error(std::string_view message);

}  // namespace cli
