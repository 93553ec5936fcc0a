// Telling a user what a misspelt word in a file was probably meant to be.
#pragma once

#include <algorithm>
#include <cctype>

#include "common/text.hpp"

namespace common {

inline std::string lower_case(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// Returns "; did you mean 'shape'?", or "" if no candidate is near. Letter case does not count, and
// neither does the order of the letters.
inline std::string suggestion(std::string_view word,
                              const std::vector<std::string_view>& candidates) {
  const std::string lower = lower_case(std::string(word));
  const auto same_letters = std::find_if(candidates.begin(), candidates.end(), [&](auto candidate) {
    return std::is_permutation(lower.begin(), lower.end(), candidate.begin(), candidate.end());
  });
  const std::string_view* meant =
      same_letters != candidates.end() ? &*same_letters : nearest(lower, candidates);
  return meant ? "; did you mean " + quote(*meant) + "?" : "";
}

// The same, but lists the candidates if none is near.
inline std::string suggestion_or_choices(std::string_view word,
                                         const std::vector<std::string_view>& candidates) {
  std::string text = suggestion(word, candidates);
  if (!text.empty() || candidates.empty()) return text;
  return "; the choices are " + join({candidates.begin(), candidates.end()});
}

}  // namespace common
