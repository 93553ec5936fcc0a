// How a reference reads a case: each argument by its name, with the op's default if it is left out.
#pragma once

#include <pdplug/call.h>

#include <string_view>

#include "ops/approx.hpp"

namespace check::ops {

// A view of an input array. The array must outlive the view.
class Input {
 public:
  explicit Input(const Array& array);

  Value at(int64_t i) const;
  Approx operator[](int64_t i) const { return at(i).real; }
  int64_t integer(int64_t i) const { return static_cast<int64_t>(at(i).real); }

  // Returns the position in `group` of its first NaN, or else of its first greatest element. A sign
  // of -1 finds the least element instead.
  size_t greatest(const Indices& group, int sign = 1) const;

  // Returns the elements at `indices` as an exact result of that shape. An index of -1 gives zero.
  Expected gathered(Shape result_shape, const Indices& indices) const;
  // The reverse: adds each element to the element of the result that `indices` gives for it. An
  // index of -1 drops it.
  Expected added_into(PD_DataType result_dtype, Shape result_shape, const Indices& indices) const;
  Expected copy() const;

  const PD_DataType dtype;
  const Shape& shape;
  const int64_t size;

 private:
  const std::vector<Value>& values_;
};

// A Scalar attribute. Its dtype is int64 for any integer or bool, else float64.
struct Scalar {
  Real value;
  PD_DataType dtype;
  Value as(PD_DataType target) const { return converted({value}, dtype, target); }
};

// Returns the position of an input or attribute in `op.args`. Throws std::logic_error if the op has
// no argument of that name.
size_t position_of(const PD_OpInfo& op, std::string_view name);

// Returns `attrs` as the C API takes them. The result borrows their strings.
std::vector<PD_Attr> text_attrs(const std::vector<Attribute>& attrs);

// Reads the arguments of a case by name. The case must outlive it.
class Call {
 public:
  Call(const PD_OpInfo& op, PD_DataType key, const Case& c) : key(key), op_(op), case_(c) {}

  const Argument& list(std::string_view name) const {
    return case_.inputs.at(position_of(op_, name));
  }
  bool has(std::string_view name) const { return !list(name).empty(); }
  Input input(std::string_view name) const { return Input(list(name).at(0)); }

  std::string text(std::string_view name) const;
  bool flag(std::string_view name) const { return scalar(name).value != 0; }
  int64_t integer(std::string_view name) const { return static_cast<int64_t>(scalar(name).value); }
  Real real(std::string_view name) const { return scalar(name).value; }
  Scalar scalar(std::string_view name) const;
  Shape integers(std::string_view name) const;
  PD_DataType dtype(std::string_view name) const;

  const PD_DataType key;  // the dtype of the kernel under test

 private:
  const PD_OpInfo& op_;
  const Case& case_;
};

}  // namespace check::ops
