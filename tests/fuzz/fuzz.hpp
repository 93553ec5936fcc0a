// What the targets share. Each takes one input, and aborts if a property does not hold for it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Variadic, so that a condition may hold commas.
#define FUZZ_CHECK(...) ((__VA_ARGS__) ? void() : ::fuzz::broken(#__VA_ARGS__, __FILE__, __LINE__))

namespace fuzz {

[[noreturn]] void broken(const char* property, const char* file, int line);

// Counts a case that inputs ought to reach. The log gets a line at each power of ten.
void reached(const char* what);

void npy(std::string_view input);
void safetensors(std::string_view input);
void dlpack(std::string_view input);
void attributes(std::string_view input);
void calls(std::string_view input);

// Wide enough that the targets' own sums of int64 values cannot overflow.
__extension__ using Wide = __int128;

// Where the element lies that is the `index`th in row-major order.
inline int64_t position_of(int64_t index, const std::vector<int64_t>& dims,
                           const int64_t* strides) {
  int64_t position = 0;
  for (size_t i = dims.size(); i-- > 0; index /= dims[i]) position += index % dims[i] * strides[i];
  return position;
}

}  // namespace fuzz
