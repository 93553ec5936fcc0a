// The arguments of a call, as a built-in op's shape inference sees them. Each argument knows its
// name, so that a failed check can give it. A dim of -1 is unknown. It passes any check that its
// true value could pass.
#pragma once

#include "core/error.hpp"
#include "ops/builtin/dtype_sets.hpp"
#include "ops/inference.hpp"

namespace pdplug {

inline bool may_be_equal(int64_t a, int64_t b) { return a == b || a == -1 || b == -1; }
inline bool may_be_equal(Dims a, Dims b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](int64_t x, int64_t y) { return may_be_equal(x, y); });
}
// Whether broadcasting can turn `from` into `to`.
inline bool broadcasts_to(Dims from, Dims to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t x, int64_t y) { return x == 1 || may_be_equal(x, y); });
}
inline Dims dims_from(Dims dims, size_t first) {
  return {dims.data() + first, dims.size() - first};
}
inline int64_t element_count(Dims dims) { return checked_numel(dims, 1, true); }

// Returns the dims of `front` followed by those of `back`. Fails if they exceed PD_MAX_RANK.
DimArray concat_dims(Dims front, Dims back = {});

// Returns float32 for a 16-bit float, whose statistics and sums need more bits, or else `dtype`.
PD_DataType widened(PD_DataType dtype);

// An input tensor. Each require_* function fails with an error that names the input, or else
// returns the input, so that checks can be chained.
class Input {
 public:
  Input(const Tensor* tensor, const Argument& declared) : tensor_(tensor), declared_(&declared) {}

  // False for an optional input that was left out, which passes every check below.
  explicit operator bool() const { return tensor_ != nullptr; }
  const Tensor& tensor() const { return *tensor_; }
  std::string name() const { return quote(declared_->name); }

  PD_DataType dtype() const { return tensor_->dtype(); }
  size_t rank() const { return tensor_->rank(); }
  Dims dims() const { return tensor_->dims(); }
  int64_t dim(size_t index) const { return dims()[index]; }

  // As in Paddle and PyTorch, reductions give a tensor of rank 0 the axes 0 and -1.
  size_t axis_count() const { return std::max<size_t>(rank(), 1); }

  template <class... Parts>
  [[noreturn]] void refuse_shape(const Parts&... why) const {
    fail(PD_ERROR_INVALID_ARGUMENT, "input ", name(), " has the shape ", dims(), why...);
  }

  Input require_dtype(const DtypeSet& allowed) const {
    if (tensor_ && !allowed.has(dtype())) refuse_dtype(allowed.description);
    return *this;
  }
  Input require_dtype(PD_DataType wanted) const {
    if (tensor_ && dtype() != wanted) refuse_dtype(dtype_name(wanted));
    return *this;
  }
  Input require_dtype_of(Input other) const {
    if (tensor_ && dtype() != other.dtype()) refuse_dtype(other);
    return *this;
  }
  // Requires the dtype of `other`, or the dtype that widened() gives for it.
  Input require_dtype_or_widened(Input other) const {
    return tensor_ && dtype() == widened(other.dtype()) ? *this : require_dtype_of(other);
  }
  Input require_shape(Dims wanted) const;
  // Requires the dtype and the shape of `other`.
  Input require_like(Input other) const {
    return require_dtype_of(other).require_shape(other.dims());
  }
  Input require_rank(size_t least, size_t most) const;
  Input require_rank(size_t rank) const { return require_rank(rank, rank); }
  Input require_elements(int64_t count) const;  // in any shape

  Input item(size_t index) const { return {tensor_->items()[index], *declared_}; }

 private:
  [[noreturn]] void refuse_dtype(const char* expected) const;
  [[noreturn]] void refuse_dtype(Input other) const;

  const Tensor* tensor_;
  const Argument* declared_;
};

// An attribute's value. A function that finds the value wrong fails with an error that names it.
class Attribute {
 public:
  Attribute(const Attr& attr, const Argument& declared) : attr_(attr), declared_(declared) {}

  std::string name() const { return quote(declared_.name); }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... why) const {
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute ", name(), " ", why...);
  }

  bool flag() const { return attr_.scalar.i != 0; }
  const PD_Scalar& scalar() const { return attr_.scalar; }
  double number() const;
  double finite_number() const;
  int64_t integer() const;  // fails for a Scalar that is not a whole number within int64
  void check_at_least(double least) const;

  // Returns the attribute's dtype, or `otherwise` if that is undefined. Fails if both are.
  PD_DataType dtype(PD_DataType otherwise = PD_DTYPE_UNDEFINED) const;
  PD_DataType dtype(const DtypeSet& allowed) const;

  // Returns the position of the attribute's string among `choices`.
  size_t one_of(std::initializer_list<std::string_view> choices) const;

  // These read a list of int32 or int64. integers() fails if it has more than PD_MAX_RANK items.
  size_t size() const { return attr_.array.list.size; }
  DimArray integers() const;
  Dims shape() const;

  // Reads an axis of `x`, which may count from the end, and returns it as an index below `count`.
  // By default, `count` is the rank of `x`.
  size_t axis_of(Input x, size_t count) const { return axis_index(integer(), x, count); }
  size_t axis_of(Input x) const { return axis_of(x, x.rank()); }
  // Does the same for a list of axes. Fails if an axis is named twice.
  DimArray axes_of(Input x, size_t count) const;
  DimArray axes_of(Input x) const { return axes_of(x, x.rank()); }

  // Does the same for one item of a list.
  size_t axis_index(int64_t axis, Input x, size_t count) const;

 private:
  const Attr& attr_;
  const Argument& declared_;
};

// What an inference function is given: it checks the inputs and attributes, and describes the
// outputs.
class OpArguments {
 public:
  OpArguments(const PD_InferMetaContext& context, const DtypeSet& dtypes)
      : context_(context), dtypes_(dtypes) {}

  Input input(size_t index) const { return {context_.inputs[index], context_.op.inputs[index]}; }
  Attribute attr(size_t index) const { return {context_.attrs[index], context_.op.attrs[index]}; }
  Attrs attrs() const { return context_.attrs; }
  PD_DataType key() const { return context_.key; }
  // The dtypes that the op's row lists.
  const DtypeSet& dtypes() const { return dtypes_; }

  // Returns an optional input that must be given, because the bool attribute `because` is true.
  Input required_input(size_t index, const Attribute& because) const;

  // Sets an output's dtype and shape. An optional output that is never described is not made.
  Tensor& describe(size_t index, PD_DataType dtype, Dims dims) const {
    context_.outputs[index]->describe(dtype, dims);
    return *context_.outputs[index];
  }
  // These two also give the output the layout of the input `model`.
  void describe(size_t index, Input model, PD_DataType dtype, Dims dims) const {
    describe(index, dtype, dims).set_layout(model.tensor().layout());
  }
  void describe_like(size_t index, Input model) const {
    if (model) describe(index, model, model.dtype(), model.dims());
  }

 private:
  const PD_InferMetaContext& context_;
  const DtypeSet& dtypes_;
};

// Broadcasts `x` with `y` by NumPy's rule, leaving out the last `kept` dims of each. `x_dims` are
// the dims of `x`, or the dims that it has already been broadcast to.
DimArray broadcast_dims(Input x, Dims x_dims, Input y, size_t kept = 0);

}  // namespace pdplug
