// The ops that move data, and the elementwise ones.
#include "ops/definition.hpp"

namespace pdplug {
namespace {

PD_DataType defined_dtype(const Attr& attr) {
  if (attr.dtype() == PD_DTYPE_UNDEFINED)
    fail(PD_ERROR_WRONG_TYPE, "attribute 'dtype' is undefined");
  return attr.dtype();
}

Dims shape_attr(const Attr& attr, const char* name) try {
  const Dims given = attr.items<int64_t>();
  checked_numel(checked_dims(static_cast<int64_t>(given.size()), given.data()), 1);
  return given;
} catch (const Error&) {
  rethrow_in("attribute ", quote(name));
}

void infer_unchanged(PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  describe_like(*call->outputs[0], x, x.dtype(), x.dims());
}

void infer_cast(PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  describe_like(*call->outputs[0], x, defined_dtype(call->attrs[0]), x.dims());
}

void infer_full(PD_InferMetaContext* call) {
  call->outputs[0]->describe(defined_dtype(call->attrs[2]), shape_attr(call->attrs[0], "shape"));
}

void infer_transpose(PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  const auto perm = call->attrs[0].items<int32_t>();
  if (perm.size() != x.rank()) {
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute 'perm' has ", perm.size(),
         " axes, but input 'x' has the shape ", x.dims());
  }
  axis_bits("perm", perm, x.rank());
  DimArray dims;
  for (const int64_t axis : perm) dims.push_back(x.dims()[checked_axis("perm", axis, x.rank())]);
  describe_like(*call->outputs[0], x, x.dtype(), dims);
}

void infer_strided_copy(PD_InferMetaContext* call) {
  const Tensor& input = *call->inputs[0];
  const Dims dims = shape_attr(call->attrs[0], "dims");
  const Dims strides = call->attrs[1].items<int64_t>();
  if (!std::equal(dims.begin(), dims.end(), input.dims().begin(), input.dims().end(), may_agree)) {
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute 'dims' is ", dims, ", but the input has the shape ",
         input.dims());
  }
  if (strides.size() != dims.size()) {
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute 'out_stride' is ", strides, ", but 'dims' is ",
         dims);
  }
  call->outputs[0]->describe(input.dtype(), dims, strides.data());
  call->outputs[0]->set_offset(call->attrs[2].scalar.i);
}

void infer_binary(PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  const Tensor& y = *call->inputs[1];
  check_same_dtype(x, y);
  describe_like(*call->outputs[0], x, x.dtype(), broadcast_dims(x.dims(), y.dims()));
}

constexpr uint32_t kMovesStrided = Schema::kMovesData | Schema::kReadsStrides;

constexpr Definition kBasicOps[] = {
    {"add(Tensor x, Tensor y) -> (Tensor out)", infer_binary, Schema::kElementwise},
    {"cast(Tensor x, DataType dtype) -> (Tensor out)", infer_cast, Schema::kMovesData},
    {"contiguous(Tensor x) -> (Tensor out)", infer_unchanged, kMovesStrided},
    {"fill(Tensor x, Scalar value = 0) -> (Tensor out)", infer_unchanged, Schema::kElementwise},
    {"full(IntArray shape, Scalar value, DataType dtype = float32) -> (Tensor out)", infer_full, 0},
    {"multiply(Tensor x, Tensor y) -> (Tensor out)", infer_binary, Schema::kElementwise},
    {"strided_copy(Tensor input, int64[] dims, int64[] out_stride, int64 offset = 0) -> (Tensor "
     "out)",
     infer_strided_copy, kMovesStrided | Schema::kWritesView},
    {"transpose(Tensor x, int[] perm) -> (Tensor out)", infer_transpose, 0},
};

}  // namespace

Span<const Definition> basic_ops() { return {kBasicOps, std::size(kBasicOps)}; }

}  // namespace pdplug
