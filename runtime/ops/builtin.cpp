// The ops that pdplug defines. Their argument kinds are those of Paddle 3.3's kernels of the same
// names, and their argument names those of its op definitions.
#include "core/error.hpp"
#include "ops/inference.hpp"

namespace pdplug {
namespace {

using Context = PD_InferMetaContext;

void describe_like(Tensor& out, const Tensor& model, PD_DataType dtype, Dims dims) {
  out.describe(dtype, dims);
  out.set_layout(model.layout());
}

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

void infer_unchanged(Context* call) {
  const Tensor& x = *call->inputs[0];
  describe_like(*call->outputs[0], x, x.dtype(), x.dims());
}

void infer_cast(Context* call) {
  const Tensor& x = *call->inputs[0];
  describe_like(*call->outputs[0], x, defined_dtype(call->attrs[0]), x.dims());
}

void infer_full(Context* call) {
  call->outputs[0]->describe(defined_dtype(call->attrs[2]), shape_attr(call->attrs[0], "shape"));
}

void infer_transpose(Context* call) {
  const Tensor& x = *call->inputs[0];
  const auto perm = call->attrs[0].items<int32_t>();
  const auto rank = static_cast<int64_t>(x.rank());
  if (perm.size() != x.rank()) {
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute 'perm' has ", perm.size(),
         " axes, but input 'x' has the shape ", x.dims());
  }
  DimArray dims;
  uint64_t seen = 0;
  for (const int64_t given : perm) {
    if (given < -rank || given >= rank) {
      fail(PD_ERROR_OUT_OF_RANGE, "attribute 'perm' has the axis ", given,
           ", but input 'x' has rank ", rank);
    }
    const int64_t axis = given < 0 ? given + rank : given;
    if (seen >> axis & 1)
      fail(PD_ERROR_INVALID_ARGUMENT, "attribute 'perm' has the axis ", axis, " twice");
    seen |= uint64_t{1} << axis;
    dims.push_back(x.dims()[axis]);
  }
  describe_like(*call->outputs[0], x, x.dtype(), dims);
}

void infer_strided_copy(Context* call) {
  const Tensor& input = *call->inputs[0];
  const Dims dims = shape_attr(call->attrs[0], "dims");
  const Dims strides = call->attrs[1].items<int64_t>();
  const auto agree = [](int64_t wanted, int64_t known) { return known == -1 || known == wanted; };
  if (!std::equal(dims.begin(), dims.end(), input.dims().begin(), input.dims().end(), agree)) {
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

// NumPy's rule. An unknown dim against a known one above 1 must turn out equal to it, or 1.
DimArray broadcast_dims(Dims x, Dims y) {
  DimArray dims(std::max(x.size(), y.size()));
  for (size_t back = 1; back <= dims.size(); ++back) {
    const int64_t a = back <= x.size() ? x[x.size() - back] : 1;
    const int64_t b = back <= y.size() ? y[y.size() - back] : 1;
    if (a != b && a != 1 && b != 1 && a != -1 && b != -1) {
      fail(PD_ERROR_INVALID_ARGUMENT, "the shapes of 'x', ", x, ", and of 'y', ", y,
           ", do not broadcast");
    }
    dims[dims.size() - back] = a == 1 || (a == -1 && b != 1) ? b : a;
  }
  return dims;
}

void infer_binary(Context* call) {
  const Tensor& x = *call->inputs[0];
  const Tensor& y = *call->inputs[1];
  if (x.dtype() != y.dtype()) {
    fail(PD_ERROR_WRONG_TYPE, "input 'y' is ", y.dtype(), ", but 'x' is ", x.dtype(),
         "; cast one of them first");
  }
  describe_like(*call->outputs[0], x, x.dtype(), broadcast_dims(x.dims(), y.dims()));
}

struct Definition {
  const char* signature;
  Schema::Infer infer;
  uint32_t flags;
};

constexpr uint32_t kMovesStrided = Schema::kMovesData | Schema::kReadsStrides;

constexpr Definition kDefinitions[] = {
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

const std::vector<const Schema*>& builtin_schemas() {
  static const auto* const schemas = [] {
    auto list = std::make_unique<std::vector<const Schema*>>();
    for (const Definition& op : kDefinitions)
      list->push_back(new Schema(Signature::parse(op.signature), op.infer, op.flags));
    return list.release();
  }();
  return *schemas;
}

const Schema* find_builtin_schema(std::string_view name) {
  for (const Schema* schema : builtin_schemas()) {
    if (schema->name == name) return schema;
  }
  return nullptr;
}

}  // namespace pdplug
