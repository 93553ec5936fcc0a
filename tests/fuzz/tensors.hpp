// What the targets know of tensors without asking the runtime: their reach, and their values.
#pragma once

#include "checked.hpp"
#include "choices.hpp"

namespace fuzz {

// cpu, sim:0 and sim:1.
const std::array<PD_Place*, 3>& places();

// Waits for both devices. False if queued work had failed, as a kernel does on a bad index.
bool settle();

// Work on a count between the two would be right but slow. From the second on, allocating fails at
// once, so the sizes that overflow are still tried.
inline constexpr int64_t kMostElements = int64_t{1} << 14;
inline constexpr int64_t kHopelessElements = int64_t{1} << 28;
inline bool is_slow(Wide count) { return count > kMostElements && count < kHopelessElements; }

// The bytes that a tensor spans, counted from element (0, ..., 0).
struct Reach {
  int64_t numel = 0;
  int64_t begin = 0;
  int64_t end = 0;
  int64_t bytes() const { return end - begin; }
};

// Nothing if the description passes a limit. Null `strides` mean row-major.
std::optional<Reach> reach_of(PD_DataType dtype, const Integers& dims, const int64_t* strides);

// A tensor's elements, row-major, in a heap block of just their size.
struct Values {
  PD_DataType dtype;
  Integers dims;
  std::vector<char> bytes;

  // Borrows `bytes`.
  Owned<PD_Tensor> tensor();
};

Values gather(PD_DataType dtype, const Integers& dims, const int64_t* strides, const void* data);

// Nothing if the tensor is large or cannot be read.
std::optional<Values> values_of(const PD_Tensor* tensor);

// A NaN's payload, and which byte stands for true, are left open.
bool same_values(Values a, Values b);

// Elements that are small enough to be indices, or for some choices any bits.
std::vector<char> choose_contents(Choices& choices, PD_DataType dtype, size_t bytes);

// Overwrites the whole of a new tensor's storage.
void set_storage(const PD_Tensor* tensor, std::vector<char> bytes);

// All that the getters say of a tensor, but for its data.
struct Description {
  explicit Description(const PD_Tensor* tensor);
  bool operator==(const Description& other) const;

  // Its parts must agree, and it may have an address only if it lies inside its storage.
  void check() const;

  PD_TensorView view;
  Integers dims;
  Integers strides;
  PD_DataLayout layout;
  void* storage;
  int64_t bytes_from_offset;
};

}  // namespace fuzz
