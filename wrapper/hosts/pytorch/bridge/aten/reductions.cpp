// Reductions, distances, running results and softmax.
#include <limits>

#include "mapping.hpp"
#include "matrix_batch.hpp"

namespace bridge::reductions {
namespace {

using MaybeType = std::optional<ScalarType>;

// The dtype of a sum or a product.
ScalarType total_type(const Tensor& x, MaybeType dtype) {
  return dtype.value_or(at::isIntegralType(x.scalar_type(), true) ? at::kLong : x.scalar_type());
}

Tensor total(const Tensor& x, IntArrayRef dims, bool keepdim, MaybeType dtype) {
  return builtin("sum", {x}, {dims, total_type(x, dtype), keepdim});
}

// ATen's own ops serve complex numbers too, which the CPU's nansum refuses and CUDA's does not.
Tensor nansum(const Tensor& x, IntArrayRef dims, bool keepdim, MaybeType dtype) {
  return x.masked_fill(x.isnan(), 0).sum(dims, keepdim, total_type(x, dtype));
}

Tensor mean(const Tensor& x, IntArrayRef dims, bool keepdim, MaybeType dtype) {
  const ScalarType type = dtype.value_or(x.scalar_type());
  require(at::isFloatingType(type));
  const Tensor values = x.scalar_type() == type ? x : converted(x, wide(type));
  return converted(builtin("mean", {values}, {dims, keepdim}), type);
}

Tensor product(const Tensor& x, IntArrayRef dims, bool keepdim, MaybeType dtype) {
  return builtin("prod", {converted(x, total_type(x, dtype))}, {dims, keepdim});
}

Tensor trace(const Tensor& x) {
  require(x.dim() == 2 && x.scalar_type() != at::kBool);
  return total(x.diagonal(), {}, false, {});
}

Tensor count_nonzero(const Tensor& x, IntArrayRef dims) {
  return builtin("sum", {converted(x, at::kBool)}, {dims});
}

// Here an empty list of dims, unlike None, reduces nothing.
Tensor any_or_all(const Tensor& x, const std::optional<Dims>& dims, bool keepdim, bool is_all) {
  Tensor result = converted(x, at::kBool);
  if (!dims || !dims->empty()) {
    result = x.numel() > 0 ? builtin(is_all ? "min" : "max", {result}, {dims, keepdim})
                           : builtin("sum", {result}, {dims, at::kBool, keepdim}).fill_(is_all);
  }
  return x.scalar_type() == at::kByte ? converted(result, at::kByte) : result;
}

Tensor extreme(const char* op, const Tensor& x, IntArrayRef dims, bool keepdim) {
  require(x.numel() > 0);
  return builtin(op, {x}, {dims, keepdim});
}

Tensor position(const char* op, const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
  require(x.numel() > 0);
  return builtin(op, {x}, {dim, keepdim, !dim});
}

void map_extremes(const std::string& op) {
  const std::string position_op = "arg" + op;
  map_boxed(op + " a" + op, [op](Call& call) {
    call.give(extreme(op.c_str(), call[0].toTensor(), unbox(call[1], As<Dims>()),
                      unbox(call[2], As<bool>())));
  });
  map_boxed(position_op, [position_op](Call& call) {
    const Tensor& x = call[0].toTensor();
    require(x.scalar_type() != at::kBool);
    call.give(position(position_op.c_str(), x, call[1].toOptional<int64_t>(), call[2].toBool()));
  });
  map_boxed(op + ".dim", [op, position_op](Call& call) {
    const Tensor& x = call[0].toTensor();
    const int64_t dim = call[1].toInt();
    call.give(Results{extreme(op.c_str(), x, dim, call[2].toBool()),
                      position(position_op.c_str(), x, dim, call[2].toBool())});
  });
}

Results aminmax(const Tensor& x, IntArrayRef dims, bool keepdim) {
  return {extreme("min", x, dims, keepdim), extreme("max", x, dims, keepdim)};
}

// A call with no degrees of freedom is declined, for the CPU's warning.
void map_spread(std::string_view name, bool root, bool with_mean) {
  map_boxed(name, [=](Call& call) {
    const Tensor& x = call[0].toTensor();
    const Dims dims = unbox(call[1], As<Dims>());
    const double correction = call[2].isNone() ? 1 : call[2].toScalar().toDouble();
    require(x.is_floating_point() && x.numel() > 0 && std::isfinite(correction));
    Results results = builtin_all("var_mean", {x}, {dims, call[3].toBool(), correction, root},
                                  {{}, output_if(with_mean)});
    const int64_t count = x.numel() / results[0].numel();
    require(static_cast<double>(count) > correction);
    results.resize(with_mean ? 2 : 1);
    call.give(std::move(results));
  });
}

template <bool kRoot>
Tensor vector_norm(const Tensor& x, const std::optional<Scalar>& power, IntArrayRef dims,
                   bool keepdim, MaybeType dtype) {
  const double order = power.value_or(2).toDouble();
  const ScalarType type = dtype.value_or(x.scalar_type());
  require(x.is_floating_point() && c10::promoteTypes(x.scalar_type(), type) == type);
  require(!std::isnan(order) && (x.numel() > 0 || !kRoot || (order >= 0 && !std::isinf(order))));
  return builtin("vector_norm", {converted(x, type)}, {dims, keepdim, order, kRoot});
}

// Each matrix is a set of points, one to a row.
MatrixBatch batch_of_points(const Tensor& x, const Tensor& y, double order) {
  require_floats({x, y});
  require(x.dim() >= 2 && y.dim() >= 2 && x.size(-1) == y.size(-1) && order >= 0);
  return {x, y};
}

Tensor cdist(const Tensor& x, const Tensor& y, double order, int64_t mode) {
  require(mode >= 0 && mode <= 2);
  const MatrixBatch batch = batch_of_points(x, y, order);
  return batch.split(builtin("cdist", {batch.merged(x), batch.merged(y)}, {order}));
}

Tensor cdist_backward(const Tensor& grad, const Tensor& x, const Tensor& y, double order) {
  require_floats({x, grad});
  require(grad.dim() >= 2);
  const MatrixBatch batch = batch_of_points(x, y, order);
  if (grad.numel() == 0) return aten("zeros_like", {x});  // with the strides that the CPU gives
  return batch.split(
      builtin("cdist_grad", {batch.merged(x), batch.merged(y), batch.merged(grad)}, {order}));
}

Tensor cumsum(const Tensor& x, int64_t dim, MaybeType dtype) {
  require(dtype != at::kBool);
  const Tensor values = converted(x, total_type(x, dtype));
  return reshaped(builtin("cumsum", {x.dim() == 0 ? reshaped(values, {1}) : values}, {dim}),
                  x.sizes());
}

Tensor cumprod(const Tensor& x, int64_t dim, MaybeType dtype) {
  require(dtype != at::kBool);
  return builtin("scan", {converted(x, total_type(x, dtype))}, {dim, "prod"});
}

Tensor logcumsumexp(const Tensor& x, int64_t dim) {
  require_floats({x});
  return builtin("scan", {x}, {dim, "logsumexp"});
}

// PyTorch has given `values` and `indices` their sizes and dtypes.
template <bool kIsMax>
void running_extreme(const Tensor& x, const Tensor& values, const Tensor& indices, int64_t dim) {
  builtin_all("scan", {x}, {dim, kIsMax ? "max" : "min"}, {values, indices});
}

template <bool kIsLog>
Tensor softmax(const Tensor& x, int64_t dim, bool half_to_float) {
  require(x.is_floating_point() && !half_to_float);
  return builtin(kIsLog ? "log_softmax" : "softmax", {x}, {dim});
}

template <bool kIsLog>
Tensor softmax_backward(const Tensor& grad, const Tensor& y, int64_t dim, ScalarType input_type) {
  require_floats({grad, y});
  require(input_type == y.scalar_type());
  return builtin(kIsLog ? "log_softmax_grad" : "softmax_grad", {y, grad}, {dim});
}

// Attention's softmax, which gives zeros for a row that is wholly masked.
Tensor safe_softmax(const Tensor& x, int64_t dim, MaybeType dtype) {
  const Tensor scores = converted(x, dtype.value_or(x.scalar_type()));
  Tensor result = softmax<false>(scores, dim, false);
  if (x.numel() == 0) return result;
  const Tensor greatest = extreme("max", scores, dim, true);
  return result.masked_fill_(greatest.eq(-std::numeric_limits<double>::infinity()), 0);
}

const Family kReductions([] {
  map("sum.dim_IntList", total);
  map("sum", +[](const Tensor& x, MaybeType dtype) { return total(x, {}, false, dtype); });
  map("nansum", nansum, {.any_dtype = true, .calls_aten_alone = true});
  map("mean.dim", mean);
  map("prod.dim_int", product);
  map("prod", +[](const Tensor& x, MaybeType dtype) { return product(x, {}, false, dtype); });
  map("trace", trace);
  map("count_nonzero.dim_IntList", count_nonzero);
  for (const bool is_all : {false, true}) {
    map_boxed(is_all ? "all all.dim all.dims" : "any any.dim any.dims", [is_all](Call& call) {
      call.give(any_or_all(call[0].toTensor(), unbox(call[1], As<std::optional<Dims>>()),
                           unbox(call[2], As<bool>()), is_all));
    });
  }
  map_extremes("max");
  map_extremes("min");
  map("aminmax", aminmax);
  // PyTorch's own kernel for this form refuses an outside device, so it goes straight to the CPU.
  map_boxed("mode.values", [](Call&) { decline(); });

  map_spread("var.correction", false, false);
  map_spread("std.correction", true, false);
  map_spread("var_mean.correction", false, true);
  map_spread("std_mean.correction", true, true);
  map("linalg_vector_norm norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype", vector_norm<true>);
  map("linalg__powsum", vector_norm<false>);
  map("_cdist_forward", cdist);
  map("_cdist_backward", cdist_backward, kOwnLayout);

  map("cumsum", cumsum);
  map("cumprod", cumprod);
  map("_logcumsumexp", logcumsumexp);
  map("_cummax_helper", running_extreme<true>);
  map("_cummin_helper", running_extreme<false>);

  map("_softmax", softmax<false>);
  map("_log_softmax", softmax<true>);
  map("_safe_softmax", safe_softmax);
  map("_softmax_backward_data", softmax_backward<false>);
  map("_log_softmax_backward_data", softmax_backward<true>);
});

}  // namespace
}  // namespace bridge::reductions
