// How far apart two names are, for the "did you mean" of the runtime and of the tools.
#pragma once

#include <algorithm>
#include <cctype>
#include <numeric>
#include <string_view>
#include <vector>

namespace pdplug::support {

enum class LetterCase { kMatters, kIgnored };

// Returns the fewest insertions, deletions and replacements of one byte that turn `from` into `to`.
// This is the Levenshtein distance. It takes time in proportion to the product of the lengths.
inline size_t edit_distance(std::string_view from, std::string_view to, LetterCase letter_case) {
  const auto same = [&](unsigned char a, unsigned char b) {
    return letter_case == LetterCase::kIgnored ? std::tolower(a) == std::tolower(b) : a == b;
  };
  // row[i] is the distance from the part of `from` that has been read to the first i bytes of `to`.
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (same(letter, to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace pdplug::support
