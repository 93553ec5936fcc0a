// The ops that copy, convert and rearrange whole tensors.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

void describe_copy(const OpArguments& op) { op.describe_like(0, op.input(0)); }

void describe_cast(const OpArguments& op) {
  op.describe(0, op.input(0), op.attr(0).dtype(), op.input(0).dims());
}

void describe_strided_copy(const OpArguments& op) {
  const Input input = op.input(0);
  const Dims dims = op.attr(0).shape();
  const DimArray strides = op.attr(1).integers();
  if (!may_be_equal(dims, input.dims()))
    op.attr(0).refuse("is ", dims, ", but the input has the shape ", input.dims());
  if (strides.size() != dims.size()) op.attr(1).refuse("is ", strides, ", but 'dims' is ", dims);
  Tensor& view = op.describe(0, input.dtype(), {});
  view.describe(input.dtype(), dims, strides.data());
  view.set_offset(op.attr(2).integer());
}

void describe_transpose(const OpArguments& op) {
  const Input x = op.input(0);
  const Attribute perm = op.attr(0);
  if (perm.size() != x.rank())
    perm.refuse("has ", perm.size(), " axes, but input 'x' has the shape ", x.dims());
  DimArray dims = perm.axes_of(x);
  for (size_t d = 0; d < dims.size(); ++d) dims[d] = x.dim(dims[d]);
  op.describe(0, x, x.dtype(), dims);
}

void describe_concat(const OpArguments& op) {
  const Input list = op.input(0);
  const size_t count = list.tensor().items().size();
  if (count == 0) fail(PD_ERROR_INVALID_ARGUMENT, "input 'x' is an empty list");
  const Input first = list.item(0).require_rank(1, PD_MAX_RANK);
  const size_t axis = op.attr(0).axis_of(first);
  DimArray dims = concat_dims(first.dims());
  for (size_t i = 1; i < count; ++i) {
    const Input part = list.item(i);
    if (part.dtype() != first.dtype()) {
      fail(PD_ERROR_WRONG_TYPE, "input 'x' has ", part.dtype(), " at position ", i, ", but ",
           first.dtype(), " at 0");
    }
    bool fits = part.rank() == first.rank();
    for (size_t d = 0; fits && d < dims.size(); ++d) {
      if (d == axis) continue;
      fits = may_be_equal(dims[d], part.dim(d));
      dims[d] = std::max(dims[d], part.dim(d));
    }
    if (!fits) {
      part.refuse_shape(" at position ", i, ", but ", first.dims(),
                        " at 0; they may differ only along axis ", axis);
    }
    if (dims[axis] < 0 || part.dim(axis) < 0) {
      dims[axis] = -1;
    } else if (__builtin_add_overflow(dims[axis], part.dim(axis), &dims[axis])) {
      fail(PD_ERROR_INVALID_ARGUMENT, "the dims of input 'x' along axis ", axis, " overflow int64");
    }
  }
  op.describe(0, first, first.dtype(), dims);
}

void describe_reshape(const OpArguments& op) {
  const Input x = op.input(0);
  const Attribute shape = op.attr(0);
  const DimArray given = shape.integers();
  const int64_t count = x.tensor().numel();
  DimArray dims = concat_dims(given);
  std::optional<size_t> inferred_axis;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] < -1 || (dims[d] == -1 && inferred_axis))
      shape.refuse("is ", given, "; only one dim may be negative, and it must be -1");
    if (dims[d] == -1) {
      inferred_axis = d;
      dims[d] = 1;
    } else if (dims[d] == 0 && count != 0) {
      if (d >= x.rank()) shape.refuse("is ", given, ", but input 'x' has no dim ", d, " to keep");
      dims[d] = x.dim(d);
    }
  }
  int64_t known_count = 0;
  try {
    known_count = element_count(dims);
  } catch (const Error&) {
    rethrow_in("attribute ", shape.name());
  }
  const bool is_known = count >= 0 && known_count >= 0;
  if (is_known &&
      (inferred_axis ? known_count == 0 || count % known_count != 0 : count != known_count))
    shape.refuse("is ", given, ", which does not fit the shape of input 'x', ", x.dims());
  if (inferred_axis) dims[*inferred_axis] = is_known ? count / known_count : -1;
  op.describe(0, x.dtype(), dims);
}

void describe_slice(const OpArguments& op) {
  const Input input = op.input(0);
  const DimArray axes = op.attr(0).axes_of(input);
  const auto bounds = [&](const Attribute& attribute) {
    if (attribute.size() != axes.size())
      attribute.refuse("has ", attribute.size(), " values, but 'axes' has ", axes.size());
    return attribute.integers();
  };
  const DimArray starts = bounds(op.attr(1));
  const DimArray ends = bounds(op.attr(2));
  const DimArray dropped = op.attr(4).axes_of(input);
  const auto is_dropped = [&](int64_t axis) { return contains(dropped, axis); };

  DimArray sliced = concat_dims(input.dims());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t dim = input.dim(axes[i]);
    if (dim < 0) continue;
    const auto clamped = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + dim : at, 0, dim);
    };
    // Paddle writes x[-1] as the range from -1 to 0.
    const bool is_last = starts[i] == -1 && ends[i] == 0 && is_dropped(axes[i]);
    sliced[axes[i]] = std::max<int64_t>((is_last ? dim : clamped(ends[i])) - clamped(starts[i]), 0);
  }
  DimArray dims;
  for (size_t d = 0; d < sliced.size(); ++d) {
    if (!is_dropped(static_cast<int64_t>(d))) {
      dims.push_back(sliced[d]);
    } else if (!may_be_equal(sliced[d], 1)) {
      op.attr(4).refuse("has the axis ", d, ", but the slice has the shape ", sliced);
    }
  }
  op.describe(0, input.dtype(), dims);
}

constexpr uint32_t kMovesStrided = Schema::kMovesData | Schema::kReadsStrides;

constexpr OpRow kMovementOps[] = {
    {kSince1_0, kEveryModel, kCore, "cast(Tensor x, DataType dtype) -> (Tensor out)",
     "Converts each element by the rule for casts.", infer<kAllDtypes, describe_cast>,
     Samples{"x=[3,4] dtype=other; x=[3,4] dtype=float8_e4m3fn", "x=[2048,1024] dtype=other"},
     Schema::kMovesData},
    {kSince1_0, kTransformers, kComposite, "contiguous(Tensor x) -> (Tensor out)",
     "A row-major copy of `x`, which has any strides.", infer<kAllDtypes, describe_copy>, kOneInput,
     kMovesStrided},
    {kSince1_0, kTransformers, kComposite,
     "strided_copy(Tensor input, int64[] dims, int64[] out_stride, int64 offset = 0) "
     "-> (Tensor out)",
     "Writes `input`, which has any strides, into that view of the output's storage. The offset "
     "counts bytes.",
     infer<kAllDtypes, describe_strided_copy>,
     Samples{"input=[3,4] dims=[3,4] out_stride=[1,3] offset=16",
             "input=[2048,1024] dims=[2048,1024] out_stride=[1,2048]"},
     kMovesStrided | Schema::kWritesView},
    {kSince1_0, kTransformers, kComposite, "transpose(Tensor x, int[] perm) -> (Tensor out)",
     "A copy with its axes in that order.", infer<kAllDtypes, describe_transpose>,
     Samples{"x=[2,3,4] perm=[2,0,1]", "x=[2048,1024] perm=[1,0]"}},
    {kSince1_0, kTransformers, kComposite, "concat(Tensor[] x, Scalar axis = 0) -> (Tensor out)",
     "Joins one or more tensors of one dtype along an axis.", infer<kAllDtypes, describe_concat>,
     Samples{"x=[3,4] x=[3,2] axis=-1", "x=[2048,1024] x=[2048,1024] axis=1"}},
    {kSince1_0, kPaddleTraining, kComposite, "assign(Tensor x) -> (Tensor out)", "A copy.",
     infer<kAllDtypes, describe_copy>, kOneInput},
    {kSince1_0, kPaddleTraining, kComposite, "reshape(Tensor x, IntArray shape) -> (Tensor out)",
     "A copy with another shape. One dim may be -1, to be worked out. A 0 keeps the dim of `x`, "
     "unless `x` is empty.",
     infer<kAllDtypes, describe_reshape>,
     Samples{"x=[2,3,4] shape=[0,-1]; x=[3,4] shape=[2,-1]", "x=[2048,1024] shape=[-1]"}},
    {kSince1_0, kPaddleTraining, kComposite,
     "slice(Tensor input, int64[] axes, IntArray starts, IntArray ends, int64[] infer_flags = [], "
     "int64[] decrease_axis = []) -> (Tensor out)",
     "A copy of a range along each axis, clamped as in Python. The axes in `decrease_axis` must "
     "come out as 1, and are dropped; on those, -1 to 0 is the last element. `infer_flags` is "
     "ignored.",
     infer<kAllDtypes, describe_slice>,
     Samples{
         "input=[2,3,4] axes=[0,2] starts=[1,-3] ends=[2,9] infer_flags=[1,1] decrease_axis=[0]",
         "input=[2048,1024] axes=[1] starts=[8] ends=[-8]"}},
};

}  // namespace

OpRows movement_ops() { return rows_of(kMovementOps); }

}  // namespace pdplug
