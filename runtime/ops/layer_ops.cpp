// The reductions, and the layers of a transformer.
#include "ops/definition.hpp"

namespace pdplug {
namespace {

bool is_half(PD_DataType dtype) { return dtype == PD_DTYPE_FLOAT16 || dtype == PD_DTYPE_BFLOAT16; }

const Tensor& float_input(const PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  if (is_half(x.dtype()) || x.dtype() == PD_DTYPE_FLOAT32 || x.dtype() == PD_DTYPE_FLOAT64)
    return x;
  fail(PD_ERROR_WRONG_TYPE, "input 'x' is ", x.dtype(),
       "; expected float16, bfloat16, float32 or float64");
}

// As in Paddle and PyTorch, a tensor of rank 0 has the axes 0 and -1.
size_t axis_count(const Tensor& x) { return std::max<size_t>(x.rank(), 1); }

void infer_softmax(PD_InferMetaContext* call) {
  const Tensor& x = float_input(call);
  checked_axis("axis", call->attrs[0].scalar.i, axis_count(x));
  describe_like(*call->outputs[0], x, x.dtype(), x.dims());
}

void infer_layer_norm(PD_InferMetaContext* call) {
  const Tensor& x = float_input(call);
  const size_t begin = checked_axis("begin_norm_axis", call->attrs[1].scalar.i, x.rank());
  const Dims normalised(x.dims().data() + begin, x.rank() - begin);
  const int64_t length = checked_numel(normalised, 1, true);
  if (length == 0)
    fail(PD_ERROR_INVALID_ARGUMENT, "cannot normalise over the empty dims ", normalised);
  if (!(call->attrs[0].scalar.f >= 0))
    fail(PD_ERROR_INVALID_ARGUMENT, "attribute 'epsilon' is ", call->attrs[0].scalar.f,
         "; it must be at least 0");
  const PD_DataType wide = is_half(x.dtype()) ? PD_DTYPE_FLOAT32 : x.dtype();
  for (const auto& [name, parameter] :
       {std::pair("scale", call->inputs[1]), std::pair("bias", call->inputs[2])}) {
    if (!parameter) continue;
    if (parameter->dtype() != x.dtype() && parameter->dtype() != wide) {
      fail(PD_ERROR_WRONG_TYPE, "input ", quote(name), " is ", parameter->dtype(), ", but 'x' is ",
           x.dtype());
    }
    const Dims dims = parameter->dims();
    const bool flat = dims.size() == 1 && may_agree(dims[0], length);
    if (!flat &&
        !std::equal(dims.begin(), dims.end(), normalised.begin(), normalised.end(), may_agree)) {
      fail(PD_ERROR_INVALID_ARGUMENT, "input ", quote(name), " has the shape ", dims,
           ", but the normalised dims are ", normalised);
    }
  }
  describe_like(*call->outputs[0], x, x.dtype(), x.dims());
  call->outputs[1]->describe(wide, {x.dims().data(), begin});
  call->outputs[2]->describe(wide, {x.dims().data(), begin});
}

// NumPy's rule: a vector is a row on the left and a column on the right, and the result lacks that
// dim.
void infer_matmul(PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  const Tensor& y = *call->inputs[1];
  check_same_dtype(x, y);
  if (x.rank() == 0 || y.rank() == 0)
    fail(PD_ERROR_INVALID_ARGUMENT, "input ", x.rank() == 0 ? "'x'" : "'y'", " has rank 0");
  const auto dim = [](const Tensor& matrix, bool last) {
    return matrix.dims()[matrix.rank() - (last || matrix.rank() == 1 ? 1 : 2)];
  };
  const bool transpose_x = call->attrs[0].scalar.i != 0;
  const bool transpose_y = call->attrs[1].scalar.i != 0;
  if (!may_agree(dim(x, !transpose_x), dim(y, transpose_y))) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the inner dims of 'x', ", x.dims(),
         transpose_x ? " transposed" : "", ", and of 'y', ", y.dims(),
         transpose_y ? " transposed" : "", ", differ");
  }
  DimArray dims = broadcast_dims(x.dims(), y.dims(), 2);
  if (x.rank() > 1) dims.push_back(dim(x, transpose_x));
  if (y.rank() > 1) dims.push_back(dim(y, !transpose_y));
  call->outputs[0]->describe(x.dtype(), dims);
}

void infer_embedding(PD_InferMetaContext* call) {
  const Tensor& x = *call->inputs[0];
  const Tensor& weight = *call->inputs[1];
  if (x.dtype() != PD_DTYPE_INT32 && x.dtype() != PD_DTYPE_INT64)
    fail(PD_ERROR_WRONG_TYPE, "input 'x' is ", x.dtype(), "; expected int32 or int64");
  if (weight.rank() != 2)
    fail(PD_ERROR_INVALID_ARGUMENT, "input 'weight' has the shape ", weight.dims(),
         "; expected rank 2");
  const int64_t padding = call->attrs[0].scalar.i;
  if (padding < -1 || (weight.dims()[0] >= 0 && padding >= weight.dims()[0])) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute 'padding_idx' is ", padding, ", but 'weight' has ",
         weight.dims()[0], " rows; -1 means none");
  }
  std::array<int64_t, PD_MAX_RANK + 1> dims;
  *std::copy(x.dims().begin(), x.dims().end(), dims.begin()) = weight.dims()[1];
  call->outputs[0]->describe(weight.dtype(),
                             checked_dims(static_cast<int64_t>(x.rank()) + 1, dims.data()));
}

// The axes come first among the attributes and `keepdim` last. No axes means all of them.
void describe_reduced(PD_InferMetaContext* call, PD_DataType dtype, bool needs_an_element) {
  const Tensor& x = *call->inputs[0];
  const Dims axes = call->attrs[0].items<int64_t>();
  const uint64_t reduced = axes.empty() ? ~uint64_t{0} : axis_bits("axis", axes, axis_count(x));
  const bool keep = call->attrs[call->attrs.size() - 1].scalar.i != 0;
  DimArray dims;
  for (size_t d = 0; d < x.rank(); ++d) {
    const bool goes = (reduced >> d & 1U) != 0;
    if (goes && needs_an_element && x.dims()[d] == 0) {
      fail(PD_ERROR_INVALID_ARGUMENT, "input 'x' has the shape ", x.dims(), ", so its axis ", d,
           " has no greatest element");
    }
    if (!goes || keep) dims.push_back(goes ? 1 : x.dims()[d]);
  }
  call->outputs[0]->describe(dtype, dims);
}

void infer_sum(PD_InferMetaContext* call) {
  const PD_DataType given = call->attrs[1].dtype();
  const PD_DataType own = call->inputs[0]->dtype();
  const PD_DataType widened =
      own == PD_DTYPE_BOOL || own == PD_DTYPE_INT32 ? PD_DTYPE_INT64 : own;  // Paddle's rule
  describe_reduced(call, given == PD_DTYPE_UNDEFINED ? widened : given, false);
}

void infer_mean(PD_InferMetaContext* call) {
  describe_reduced(call, float_input(call).dtype(), false);
}
void infer_max(PD_InferMetaContext* call) {
  describe_reduced(call, call->inputs[0]->dtype(), true);
}

constexpr Definition kLayerOps[] = {
    {"embedding(Tensor x, Tensor weight, int64 padding_idx = -1) -> (Tensor out)", infer_embedding,
     Schema::kKeyedBySecond},
    {"layer_norm(Tensor x, Tensor? scale, Tensor? bias, float epsilon = 1e-5, int begin_norm_axis "
     "= 1) "
     "-> (Tensor out, Tensor mean, Tensor variance)",
     infer_layer_norm, 0},
    {"matmul(Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false) -> (Tensor "
     "out)",
     infer_matmul, 0},
    {"max(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)", infer_max, 0},
    {"mean(Tensor x, IntArray axis = [], bool keepdim = false) -> (Tensor out)", infer_mean, 0},
    {"softmax(Tensor x, int axis = -1) -> (Tensor out)", infer_softmax, 0},
    {"sum(Tensor x, IntArray axis = [], DataType dtype = undefined, bool keepdim = false) -> "
     "(Tensor out)",
     infer_sum, 0},
};

}  // namespace

Span<const Definition> layer_ops() { return {kLayerOps, std::size(kLayerOps)}; }

}  // namespace pdplug
