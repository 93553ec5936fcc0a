// The words that the tools use for each kind of arithmetic that a plugin can declare.
#pragma once

#include <pdplug/registry.h>

#include <string>
#include <vector>

namespace common {

struct ArithmeticWords {
  uint32_t flag;
  const char* constant;  // the flag's name in C
  const char* key;       // for JSON
  const char* noun;      // for a list of what is declared
  const char* verb;      // after "it seems to"
};

inline constexpr ArithmeticWords kArithmeticWords[] = {
    {PD_ARITHMETIC_FLUSH_SUBNORMALS, "PD_ARITHMETIC_FLUSH_SUBNORMALS", "flush_subnormals",
     "flushed subnormals", "flush subnormal numbers to zero"},
    {PD_ARITHMETIC_TF32, "PD_ARITHMETIC_TF32", "tf32", "TF32 products", "multiply in TF32"},
    {PD_ARITHMETIC_APPROXIMATE_FUNCTIONS, "PD_ARITHMETIC_APPROXIMATE_FUNCTIONS",
     "approximate_functions", "approximate functions", "use approximate functions"}};

// Returns one kind of word for each of the PD_ARITHMETIC_* bits in `flags`.
inline std::vector<std::string> arithmetic_words(uint32_t flags,
                                                 const char* ArithmeticWords::* kind) {
  std::vector<std::string> words;
  for (const ArithmeticWords& each : kArithmeticWords) {
    if ((flags & each.flag) != 0) words.emplace_back(each.*kind);
  }
  return words;
}

inline std::vector<std::string> arithmetic_keys(uint32_t flags) {
  return arithmetic_words(flags, &ArithmeticWords::key);
}

inline std::vector<std::string> arithmetic_nouns(uint32_t flags) {
  return arithmetic_words(flags, &ArithmeticWords::noun);
}

}  // namespace common
