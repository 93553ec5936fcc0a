#include "ops/builtin/arguments.hpp"

#include <cmath>

namespace pdplug {

DimArray concat_dims(Dims front, Dims back) {
  if (front.size() + back.size() > PD_MAX_RANK) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the result would have rank ", front.size() + back.size(),
         ", but the limit is ", PD_MAX_RANK);
  }
  DimArray dims;
  for (const Dims part : {front, back}) {
    for (const int64_t dim : part) dims.push_back(dim);
  }
  return dims;
}

PD_DataType widened(PD_DataType dtype) {
  return dtype == PD_DTYPE_FLOAT16 || dtype == PD_DTYPE_BFLOAT16 ? PD_DTYPE_FLOAT32 : dtype;
}

void Input::refuse_dtype(const char* expected) const {
  fail(PD_ERROR_WRONG_TYPE, "input ", name(), " is ", dtype(), "; expected ", expected);
}

void Input::refuse_dtype(Input other) const {
  fail(PD_ERROR_WRONG_TYPE, "input ", name(), " is ", dtype(), ", but ", other.name(), " is ",
       other.dtype(), "; cast one of them first");
}

Input Input::require_shape(Dims wanted) const {
  if (tensor_ && !may_be_equal(dims(), wanted)) refuse_shape("; expected ", wanted);
  return *this;
}

Input Input::require_rank(size_t least, size_t most) const {
  if (!tensor_ || (rank() >= least && rank() <= most)) return *this;
  if (least == most) refuse_shape("; expected rank ", least);
  refuse_shape("; expected rank ", least, most == PD_MAX_RANK ? " or more" : concat(" to ", most));
}

Input Input::require_elements(int64_t count) const {
  if (tensor_ && !may_be_equal(tensor_->numel(), count))
    refuse_shape("; expected ", count, count == 1 ? " element" : " elements");
  return *this;
}

double Attribute::number() const {
  const PD_Scalar& value = scalar();
  if (attr_.kind == PD_ARG_TYPE_FLOAT32 || attr_.kind == PD_ARG_TYPE_FLOAT64 ||
      value.dtype == PD_DTYPE_FLOAT64) {
    return value.f;
  }
  return value.dtype == PD_DTYPE_UINT64 ? static_cast<double>(value.u)
                                        : static_cast<double>(value.i);
}

double Attribute::finite_number() const {
  if (!std::isfinite(number())) refuse("is ", number(), "; it must be finite");
  return number();
}

int64_t Attribute::integer() const {
  const PD_Scalar& value = scalar();
  if (value.dtype == PD_DTYPE_FLOAT64) {
    if (!(std::abs(value.f) < 0x1p63) || value.f != std::trunc(value.f))
      refuse("is ", value.f, "; expected a whole number within int64");
    return static_cast<int64_t>(value.f);
  }
  if (value.dtype == PD_DTYPE_UINT64 && value.i < 0)
    refuse("is ", value.u, ", which exceeds int64");
  return value.i;
}

void Attribute::check_at_least(double least) const {
  if (!(number() >= least)) refuse("is ", number(), "; it must be at least ", least);
}

PD_DataType Attribute::dtype(PD_DataType otherwise) const {
  const PD_DataType result = attr_.dtype() == PD_DTYPE_UNDEFINED ? otherwise : attr_.dtype();
  if (result == PD_DTYPE_UNDEFINED)
    fail(PD_ERROR_WRONG_TYPE, "attribute ", name(), " is undefined");
  return result;
}

PD_DataType Attribute::dtype(const DtypeSet& allowed) const {
  if (!allowed.has(dtype()))
    fail(PD_ERROR_WRONG_TYPE, "attribute ", name(), " is ", dtype(), "; expected ",
         allowed.description);
  return dtype();
}

size_t Attribute::one_of(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::find(choices.begin(), choices.end(), attr_.string);
  if (found == choices.end())
    refuse("is ", quote(attr_.string), "; expected one of ", join(choices));
  return static_cast<size_t>(found - choices.begin());
}

DimArray Attribute::integers() const {
  if (size() > PD_MAX_RANK)
    refuse("has ", size(), " values, but the rank's limit is ", PD_MAX_RANK);
  if (attr_.kind != PD_ARG_TYPE_LIST_INT32) return concat_dims(attr_.items<int64_t>());
  DimArray values;
  for (const int32_t value : attr_.items<int32_t>()) values.push_back(value);
  return values;
}

Dims Attribute::shape() const try {
  const Dims given = attr_.items<int64_t>();
  checked_numel(checked_dims(static_cast<int64_t>(given.size()), given.data()), 1);
  return given;
} catch (const Error&) {
  rethrow_in("attribute ", name());
}

size_t Attribute::axis_index(int64_t axis, Input x, size_t count) const {
  const auto limit = static_cast<int64_t>(count);
  if (axis < -limit || axis >= limit) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute ", name(), " has the axis ", axis, ", but input ",
         x.name(), " has rank ", x.rank());
  }
  return static_cast<size_t>(axis < 0 ? axis + limit : axis);
}

DimArray Attribute::axes_of(Input x, size_t count) const {
  DimArray axes = integers();
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = static_cast<int64_t>(axis_index(axes[i], x, count));
    if (std::count(axes.data(), axes.data() + i, axes[i]))
      refuse("has the axis ", axes[i], " twice");
  }
  return axes;
}

Input OpArguments::required_input(size_t index, const Attribute& because) const {
  if (!input(index)) {
    fail(PD_ERROR_INVALID_ARGUMENT, "input ", input(index).name(), " is needed when attribute ",
         because.name(), " is true");
  }
  return input(index);
}

// If one dim is unknown and the other is above 1, the result is the known one, because the unknown
// dim can only turn out to be equal to it or 1.
DimArray broadcast_dims(Input x, Dims x_dims, Input y, size_t kept) {
  const size_t rank = std::max({x_dims.size(), y.rank(), kept});
  DimArray dims(rank - kept);
  for (size_t back = kept + 1; back <= rank; ++back) {
    const int64_t a = back <= x_dims.size() ? x_dims[x_dims.size() - back] : 1;
    const int64_t b = back <= y.rank() ? y.dim(y.rank() - back) : 1;
    if (!may_be_equal(a, b) && a != 1 && b != 1) {
      fail(PD_ERROR_INVALID_ARGUMENT, "the shapes of ", x.name(), ", ", x.dims(), ", and of ",
           y.name(), ", ", y.dims(), ", do not broadcast");
    }
    dims[rank - back] = a == 1 || (a == -1 && b != 1) ? b : a;
  }
  return dims;
}

}  // namespace pdplug
