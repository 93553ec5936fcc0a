// Collects the cases of one kernel, and makes their inputs.
#pragma once

#include "ops/numbers.hpp"
#include "ops/shapes.hpp"

namespace check::ops {

// Stands for an optional input that is left out. It is not needed after the last input that is
// given.
inline const Array kOmitted{};

struct LabelledArray {
  std::string label;
  Array array;
};

// A case of a forward op, with its results. A case of the op's gradient is made from it.
struct ForwardCase {
  std::string label;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::string attrs;
};

// A row in a table of cases. `x` and `y` are the shapes of inputs that get random values.
struct CaseRow {
  const char* label;
  std::initializer_list<int64_t> x;
  const char* attrs = "";
  std::initializer_list<int64_t> y = {};
};

// A seed must give the same cases with every compiler. So do not draw random numbers in two
// arguments of a call, or in two operands, whose order is unspecified. The items in braces are
// evaluated in order.
class CaseList {
 public:
  CaseList(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed);

  // `attrs` is like "axis=[0,2] keepdim=true". If the op takes one list, `inputs` is that list.
  void add(std::string label, std::vector<Array> inputs, const std::string& attrs = "");
  Case& last() { return cases_.back(); }
  // Removes the cases and returns them, smallest first.
  std::vector<Case> take();

  // These make arrays of `type`, or if that is left out, of the kernel's dtype.
  static constexpr PD_DataType kKernelDtype = PD_DTYPE_UNDEFINED;
  // Ordinary values of both signs: up to 4 for a float, and up to 100 for an integer.
  Array random(const Shape& shape, PD_DataType type = kKernelDtype);
  Array random_between(Real low, Real high, const Shape& shape, PD_DataType type = kKernelDtype);
  // `low` and `high` are both included.
  Array random_integers(int64_t low, int64_t high, const Shape& shape,
                        PD_DataType type = kKernelDtype);
  // Rounds `values` to the dtype, and repeats them until the shape is full.
  Array filled(const std::vector<Real>& values, const Shape& shape,
               PD_DataType type = kKernelDtype) const;
  // Returns the dtype and the shape, but no values, of a text that starts like "[2,3]", "wide[64]"
  // or "int64[2048]".
  Array described_by(const std::string& text) const;
  // Values of every magnitude, but no NaN, infinity or subnormal.
  Array random_bits(const Shape& shape);

  int64_t random_integer(int64_t low, int64_t high);
  Shape random_shape(size_t rank, int64_t longest = 7);

  // Random values in the shapes that every op is tested on: rank 0, empty, odd sizes and so on.
  std::vector<LabelledArray> common_shapes();
  // A short vector for each kind of edge value, such as signed zeros, NaN and the dtype's limits.
  std::vector<LabelledArray> edge_values() const;
  // The common shapes, then each kind of edge value repeated until it is longer than a SIMD vector,
  // and then random bits.
  std::vector<LabelledArray> shapes_and_edge_values();
  // A matrix whose lines along `axis` have NaNs and infinities in various places.
  Array non_finite_lines(int axis);

  // Returns the cases of `op` whose inputs are all finite.
  std::vector<ForwardCase> forward_cases(const char* op) const;
  // Adds a case for each of those. It suits a gradient op that takes all the inputs of `op`, and
  // then the gradient of its result.
  void add_gradients_of(const char* op);

  const PD_DataType dtype;

 private:
  uint64_t next_bits();

  const PD_OpInfo& op_;
  const uint64_t seed_;
  uint64_t state_;
  std::vector<Case> cases_;
};

// Returns the values of `array`, repeated or cut to fill another shape.
Array repeated(const Array& array, const Shape& shape);
// Returns `array` with its element `i` replaced by `value`.
Array with_value(Array array, int64_t i, Real value);

}  // namespace check::ops
