// Collects the cases of one kernel, and makes their inputs.
#pragma once

#include "ops/numbers.hpp"
#include "ops/shapes.hpp"

namespace check::ops {

// Stands for an optional input that is left out. Those at the end need no mention.
inline const Array kOmitted{};

struct Sample {
  std::string label;
  Array array;
};

// A case of a forward op with its results, from which its gradient's case is made.
struct Forward {
  std::string label;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::string attrs;
};

// A row in a table of cases: inputs of everyday values in these shapes.
struct Shapes {
  const char* label;
  std::initializer_list<int64_t> x;
  const char* attrs = "";
  std::initializer_list<int64_t> y = {};
};

class CaseList {
 public:
  CaseList(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed);

  // `attrs` is like "axis=[0,2] keepdim=true". If the op takes one list, `inputs` is that list.
  void add(std::string label, std::vector<Array> inputs, const std::string& attrs = "");
  Case& last() { return cases_.back(); }
  // The cases, smallest first.
  std::vector<Case> take();

  // These make arrays of `type`, or if that is left out, of the kernel's dtype.
  static constexpr PD_DataType kKey = PD_DTYPE_UNDEFINED;
  // Values of everyday size and both signs.
  Array any(const Shape& shape, PD_DataType type = kKey);
  Array between(Real low, Real high, const Shape& shape, PD_DataType type = kKey);
  // Whole numbers, from `low` to `high` inclusive.
  Array whole(int64_t low, int64_t high, const Shape& shape, PD_DataType type = kKey);
  // `values`, rounded, and repeated until the shape is full.
  Array of(const std::vector<Real>& values, const Shape& shape, PD_DataType type = kKey) const;
  // Random bits: every magnitude, but no NaN, infinity or subnormal.
  Array any_bits(const Shape& shape);

  int64_t pick(int64_t low, int64_t high);
  Shape random_shape(size_t rank, int64_t longest = 7);

  // Everyday values in the shapes that every op meets: rank 0, empty, odd sizes and so on.
  std::vector<Sample> shapes();
  // A few awkward values of each kind, as short vectors.
  std::vector<Sample> edges() const;
  // The shapes, then each kind of awkward value repeated past a SIMD vector, then random bits.
  std::vector<Sample> shapes_and_edges();
  // A matrix whose lines along `axis` have NaNs and infinities in various places.
  Array non_finite_lines(int axis);

  // The cases of `op` whose inputs are all finite.
  std::vector<Forward> forward(const char* op) const;
  // Adds those, for a gradient that takes all the inputs of `op` and then its result's gradient.
  void add_gradients_of(const char* op);

  const PD_DataType dtype;

 private:
  uint64_t next_bits();

  const PD_OpInfo& op_;
  const uint64_t seed_;
  uint64_t state_;
  std::vector<Case> cases_;
};

// The values of `array`, repeated or cut to fill another shape.
Array repeated(const Array& array, const Shape& shape);
// `array` with its element `i` replaced by `value`.
Array with_value(Array array, int64_t i, Real value);

}  // namespace check::ops
