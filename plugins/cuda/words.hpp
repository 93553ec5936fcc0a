// Elements as plain bits, and moving them in and out of memory. For host and device.
//
// Kernels are compiled per element size, not per dtype, which keeps 289 casts to 25 kernels of each
// shape. The dtype is a switch on values in registers that every thread takes the same way.
#pragma once

#include <cstring>

#include "cuda/index.hpp"

namespace pd::cuda {

struct Word16 {
  uint64_t low, high;
};

template <int Size>
using Word = std::conditional_t<
    Size == 1, uint8_t,
    std::conditional_t<
        Size == 2, uint16_t,
        std::conditional_t<Size == 4, uint32_t, std::conditional_t<Size == 8, uint64_t, Word16>>>>;

// The elements in one 16-byte access, when the widest operand has `size` bytes.
PD_HOST_DEVICE constexpr int lanes_for(int size) { return kVectorBytes / size; }

template <int Bytes>
struct alignas(Bytes) Chunk {
  uint32_t parts[Bytes / 4];
};

template <int Bytes>
using Access = std::conditional_t<(Bytes > 4), Chunk<(Bytes > 4 ? Bytes : 8)>, Word<Bytes>>;

// Calls `visit` with the widest unit in which pieces of `bytes` can be moved between two arrays.
template <class Visit>
void visit_unit(size_t bytes, const void* source, const void* target, const Visit& visit) {
  const uintptr_t alignment =
      bytes | reinterpret_cast<uintptr_t>(source) | reinterpret_cast<uintptr_t>(target);
  if (alignment % 16 == 0) return visit(Chunk<16>{});
  if (alignment % 4 == 0) return visit(uint32_t{});
  visit(uint8_t{});
}

// One access for `Count` neighbours. `source` is aligned to their total size.
template <int Count, class T>
PD_HOST_DEVICE inline void load_vector(T* values, const T* source) {
  const auto chunk = *reinterpret_cast<const Access<Count * sizeof(T)>*>(source);
  ::memcpy(values, &chunk, sizeof chunk);
}

template <int Count, class T>
PD_HOST_DEVICE inline void store_vector(T* target, const T* values) {
  Access<Count * sizeof(T)> chunk;
  ::memcpy(&chunk, values, sizeof chunk);
  *reinterpret_cast<decltype(chunk)*>(target) = chunk;
}

// A complex64 has eight bytes but need only be aligned to four.
template <class T>
PD_HOST_DEVICE inline bool in_halves(const T* address) {
  return sizeof(T) == 8 && reinterpret_cast<uintptr_t>(address) % 8 != 0;
}

template <class T>
PD_HOST_DEVICE inline T load_one(const T* source) {
  if constexpr (sizeof(T) == 8) {
    const auto* halves = reinterpret_cast<const uint32_t*>(source);
    if (in_halves(source)) return halves[0] | uint64_t{halves[1]} << 32U;
  }
  return *source;
}

template <class T>
PD_HOST_DEVICE inline void store_one(T* target, T value) {
  if constexpr (sizeof(T) == 8) {
    if (in_halves(target)) {
      auto* halves = reinterpret_cast<uint32_t*>(target);
      halves[0] = static_cast<uint32_t>(value);
      halves[1] = static_cast<uint32_t>(value >> 32U);
      return;
    }
  }
  *target = value;
}

template <class T>
PD_HOST_DEVICE inline T from_word(Word<sizeof(T)> word) {
  if constexpr (std::is_same_v<T, bool>) {
    return word != 0;
  } else {
    return detail::bit_cast<T>(word);
  }
}

template <class T>
PD_HOST_DEVICE inline Word<sizeof(T)> to_word(T value) {
  return detail::bit_cast<Word<sizeof(T)>>(value);
}

}  // namespace pd::cuda
