// A case as a reference sees it: arguments by name, with the schema's defaults.
#pragma once

#include <string_view>

#include "ops/approx.hpp"

namespace check::ops {

// A view of an input, which must outlive it.
class Input {
 public:
  explicit Input(const Array& array);

  Value at(int64_t i) const;
  Approx operator[](int64_t i) const { return at(i).real; }
  int64_t integer(int64_t i) const { return static_cast<int64_t>(at(i).real); }

  // The place in `group` of its first NaN, or else of its first greatest element. A sign of -1
  // finds the least.
  size_t greatest(const Indices& group, int sign = 1) const;

  // The elements at `indices` as a result of that shape. An index of -1 gives zero.
  Expected picked(Shape result_shape, const Indices& indices) const;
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

// It borrows the case. A name that the op does not declare throws std::logic_error.
class Call {
 public:
  Call(const PD_OpInfo& op, PD_DataType key, const Case& c) : key(key), op_(op), case_(c) {}

  const Argument& list(std::string_view name) const { return case_.inputs.at(position(name)); }
  bool has(std::string_view name) const { return !list(name).empty(); }
  Input input(std::string_view name) const { return Input(list(name).at(0)); }

  std::string text(std::string_view name) const;
  bool flag(std::string_view name) const { return scalar(name).value != 0; }
  int64_t integer(std::string_view name) const { return static_cast<int64_t>(scalar(name).value); }
  Real real(std::string_view name) const { return scalar(name).value; }
  Scalar scalar(std::string_view name) const;
  Shape integers(std::string_view name) const;
  PD_DataType dtype(std::string_view name) const;

  const PD_DataType key;

 private:
  size_t position(std::string_view name) const;

  const PD_OpInfo& op_;
  const Case& case_;
};

}  // namespace check::ops
