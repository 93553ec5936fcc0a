// A call's arguments as inference sees them. Each knows its name, so every check's failure gives
// it. A dim of -1 is unknown, and passes any check that its true value might.
#pragma once

#include "core/error.hpp"
#include "ops/inference.hpp"

namespace pdplug {

inline bool may_agree(int64_t a, int64_t b) { return a == b || a == -1 || b == -1; }
inline bool may_agree(Dims a, Dims b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](int64_t x, int64_t y) { return may_agree(x, y); });
}
inline Dims dims_from(Dims dims, size_t first) {
  return {dims.data() + first, dims.size() - first};
}
inline int64_t count_of(Dims dims) { return checked_numel(dims, 1, true); }

// `front` and then `back`. Fails if that is too many.
DimArray joined(Dims front, Dims back = {});

// float32 for the 16-bit floats, whose statistics and sums need more bits; otherwise `dtype`.
PD_DataType widened(PD_DataType dtype);

// A set of dtypes, with its description.
struct Dtypes {
  uint32_t bits;
  const char* words;

  constexpr bool has(PD_DataType dtype) const { return dtype < 32 && (bits >> dtype & 1U) != 0; }
};
template <PD_DataType... Dtype>
inline constexpr uint32_t kDtypeBits = ((1U << Dtype) | ...);

inline constexpr Dtypes kBool{kDtypeBits<PD_DTYPE_BOOL>, "bool"};
inline constexpr Dtypes kIndices{kDtypeBits<PD_DTYPE_INT32, PD_DTYPE_INT64>, "int32 or int64"};
inline constexpr Dtypes kIntegers{
    kIndices.bits | kDtypeBits<PD_DTYPE_INT8, PD_DTYPE_INT16, PD_DTYPE_UINT8, PD_DTYPE_UINT16,
                               PD_DTYPE_UINT32, PD_DTYPE_UINT64>,
    "an integer"};
inline constexpr Dtypes kFloats{
    kDtypeBits<PD_DTYPE_FLOAT16, PD_DTYPE_BFLOAT16, PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64>,
    "float16, bfloat16, float32 or float64"};
inline constexpr Dtypes kBits{kIntegers.bits | kBool.bits, "an integer or bool"};
inline constexpr Dtypes kNumbers{kIntegers.bits | kFloats.bits,
                                 "an integer, or a float of 16 bits or more"};
inline constexpr Dtypes kOrdered{kNumbers.bits | kBool.bits,
                                 "bool, an integer, or a float of 16 bits or more"};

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

  Input of(const Dtypes& allowed) const {
    if (tensor_ && !allowed.has(dtype())) refuse_dtype(allowed.words);
    return *this;
  }
  Input of(PD_DataType wanted) const {
    if (tensor_ && dtype() != wanted) refuse_dtype(dtype_name(wanted));
    return *this;
  }
  Input typed_as(Input other) const {
    if (tensor_ && dtype() != other.dtype()) refuse_dtype(other);
    return *this;
  }
  Input shaped(Dims wanted) const;
  Input like(Input other) const { return typed_as(other).shaped(other.dims()); }
  Input of_rank(size_t least, size_t most) const;
  Input of_rank(size_t rank) const { return of_rank(rank, rank); }
  Input with_elements(int64_t count) const;  // in any shape

  Input item(size_t index) const { return {tensor_->items()[index], *declared_}; }

 private:
  [[noreturn]] void refuse_dtype(const char* expected) const;
  [[noreturn]] void refuse_dtype(Input other) const;

  const Tensor* tensor_;
  const Argument* declared_;
};

class Setting {
 public:
  Setting(const Attr& attr, const Argument& declared) : attr_(attr), declared_(declared) {}

  std::string name() const { return quote(declared_.name); }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... why) const {
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute ", name(), " ", why...);
  }

  bool flag() const { return attr_.scalar.i != 0; }
  const PD_Scalar& scalar() const { return attr_.scalar; }
  double number() const;
  int64_t integer() const;  // fails for a Scalar that is not a whole number within int64
  void check_at_least(double least) const;

  // The dtype, or `otherwise` if that is undefined. Fails if both are.
  PD_DataType dtype(PD_DataType otherwise = PD_DTYPE_UNDEFINED) const;
  PD_DataType dtype(const Dtypes& allowed) const;

  // Its position among `choices`.
  size_t one_of(std::initializer_list<std::string_view> choices) const;

  // For a list of integers of either width. integers() fails above PD_MAX_RANK of them.
  size_t size() const { return attr_.array.list.size; }
  DimArray integers() const;
  Dims shape() const;

  // An axis, which may count from the end, as an index below `count`: the rank of `x` by default.
  size_t axis_of(Input x, size_t count) const { return index_of(integer(), x, count); }
  size_t axis_of(Input x) const { return axis_of(x, x.rank()); }
  // The same for each item. Fails if an axis is named twice.
  DimArray axes_of(Input x, size_t count) const;
  DimArray axes_of(Input x) const { return axes_of(x, x.rank()); }

 private:
  size_t index_of(int64_t axis, Input x, size_t count) const;

  const Attr& attr_;
  const Argument& declared_;
};

class OpArguments {
 public:
  explicit OpArguments(const PD_InferMetaContext& context) : context_(context) {}

  Input input(size_t index) const { return {context_.inputs[index], context_.op.inputs[index]}; }
  Setting attr(size_t index) const { return {context_.attrs[index], context_.op.attrs[index]}; }
  Attrs attrs() const { return context_.attrs; }
  PD_DataType key() const { return context_.key; }

  // An optional input that the bool attribute `because` makes necessary.
  Input needed_input(size_t index, const Setting& because) const;

  // An optional output that is not described is not made.
  Tensor& describe(size_t index, PD_DataType dtype, Dims dims) const {
    context_.outputs[index]->describe(dtype, dims);
    return *context_.outputs[index];
  }
  // These two also pass on the layout of `model`.
  void describe(size_t index, Input model, PD_DataType dtype, Dims dims) const {
    describe(index, dtype, dims).set_layout(model.tensor().layout());
  }
  void describe_like(size_t index, Input model) const {
    if (model) describe(index, model, model.dtype(), model.dims());
  }

 private:
  const PD_InferMetaContext& context_;
};

// NumPy's rule, leaving out the last `kept` dims of each. `x_dims` are those of `x`, or what they
// have been broadcast to already.
DimArray broadcast_dims(Input x, Dims x_dims, Input y, size_t kept = 0);

}  // namespace pdplug
