// Tensors whose elements are drawn, each by itself, from one distribution.
#include <cmath>

#include "composite/draws.hpp"
#include "composite/indices.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Paddle's CPU also ignores the three arguments for a diagonal, here and in the next op.
void uniform_inplace(Context context, TensorRef, float min, float max, int32_t seed, int32_t,
                     int32_t, float, TensorMut out) {
  draw_uniform(allocated(context, out), seed, min, max);
}

void uniform_random_batch_size_like(Context context, TensorRef input, Span<int32_t> shape,
                                    int32_t input_dim_idx, int32_t output_dim_idx, float min,
                                    float max, int32_t seed, int32_t, int32_t, float, DataType,
                                    TensorMut out) {
  Dims dims(shape.begin(), shape.end());
  dims.at(static_cast<size_t>(output_dim_idx)) =
      input.shape().to_vector().at(static_cast<size_t>(input_dim_idx));
  if (!out.has_storage()) out.set_shape(dims);
  draw_uniform(allocated(context, out), seed, min, max);
}

void gaussian_inplace(Context context, TensorRef, float mean, float deviation, int32_t seed,
                      TensorMut out) {
  call_into("gaussian", {},
            {{"shape", out.shape()},
             {"mean", mean},
             {"std", deviation},
             {"seed", seed},
             {"dtype", out.dtype()}},
            {allocated(context, out)});
}

// The inverse of the normal distribution's CDF, at a uniform point between those of `a` and `b`.
void truncated_gaussian_random(Context context, Span<int32_t>, float mean, float deviation,
                               int32_t seed, float a, float b, DataType, TensorMut out) {
  require(a <= b, "a is ", a, "; it must be at most b, which is ", b);
  const Value result = allocated(context, out);
  const double width = deviation * M_SQRT2;
  const double low = std::erf((a - mean) / width), high = std::erf((b - mean) / width);
  const Value draws = draw_uniform(empty(result.place(), wide(out.dtype()), out.shape()), seed);
  // erfinv is infinite at 1 and -1, which would put an element on a bound however far that is.
  const double edge = 1 - (out.dtype() == PD_DTYPE_FLOAT64 ? 0x1p-53 : 0x1p-24);
  const Value points = call("clip", {draws * (high - low) + low}, {{"min", -edge}, {"max", edge}});
  store(result, "clip", {call("erfinv", {points}) * width + mean}, {{"min", a}, {"max", b}});
}

void exponential(Context context, TensorRef, float rate, TensorMut out) {
  call_into("random_exponential", {},
            {{"shape", out.shape()}, {"rate", rate}, {"dtype", out.dtype()}},
            {allocated(context, out)});
}

void bernoulli(Context context, TensorRef x, TensorMut out) {
  const Value chances = widened(x);
  in_range(sum(~((chances >= 0) & (chances <= 1)), {}), 0, 0,
           "the count of probabilities that are not from 0 to 1");
  store(allocated(context, out),
        draw_uniform(empty(x.place(), chances.dtype(), x.shape())) < chances);
}

void randint(Context context, int32_t low, int32_t high, IntArray, DataType, TensorMut out) {
  require(low < high, "low is ", low, "; it must be less than high, which is ", high);
  draw_integers(allocated(context, out), 0, low, high - 1);
}

// The dtype holds every integer up to this magnitude.
int64_t exact_integer_limit(DataType dtype) {
  switch (dtype) {
    case PD_DTYPE_BFLOAT16:
      return int64_t{1} << 8;
    case PD_DTYPE_FLOAT16:
      return int64_t{1} << 11;
    case PD_DTYPE_FLOAT32:
      return int64_t{1} << 24;
    case PD_DTYPE_FLOAT64:
      return int64_t{1} << 53;
    case PD_DTYPE_INT32:
      return INT32_MAX;
    default:
      return INT64_MAX;
  }
}

void random_whole_numbers(Context context, TensorRef x, int64_t from, int64_t to, TensorMut out) {
  require(from < to, "from is ", from, "; it must be less than to, which is ", to);
  const int64_t limit = exact_integer_limit(x.dtype());
  if (from < -limit || to - 1 > limit)
    fail(PD_ERROR_UNSUPPORTED, x.dtype(), " lacks some integers from ", from, " to ", to);
  store(allocated(context, out),
        draw_integers(empty(x.place(), PD_DTYPE_INT64, x.shape()), 0, from, to - 1));
}

// The gradient of an op that overwrites its input.
template <class... Attributes>
void overwritten_grad(Context context, TensorRef, Attributes..., MaybeOut x_grad) {
  store(allocated(context, x_grad), 0);
}

}  // namespace

void define_random(Plugin& plugin) {
  using NumbersToDraw = TypeList<Floats, int32_t, int64_t>;
  const auto with_gradient = [](const std::string& name, const std::string& attributes) {
    return std::pair(name + "(Tensor x, " + attributes + ") -> (Tensor out)",
                     name + "_grad(Tensor out_grad, " + attributes + ") -> (Tensor? x_grad)");
  };
  const std::string range =
      "float min, float max, int seed, int diag_num, int diag_step, float diag_val";

  const auto uniform = with_gradient("uniform_inplace", range);
  define<uniform_inplace, Floats>(plugin, uniform.first, "uniform:key", PD_OP_UPDATES_IN_PLACE);
  define<overwritten_grad<float, float, int32_t, int32_t, int32_t, float>, Floats>(
      plugin, uniform.second, "fill:key", PD_OP_ELEMENTWISE);

  const auto gaussian = with_gradient("gaussian_inplace", "float mean, float std, int seed");
  define<gaussian_inplace, Floats>(plugin, gaussian.first, "gaussian:key", PD_OP_UPDATES_IN_PLACE);
  define<overwritten_grad<float, float, int32_t>, Floats>(plugin, gaussian.second, "fill:key",
                                                          PD_OP_ELEMENTWISE);

  const auto whole = with_gradient("random", "int64 start, int64 stop");
  define<random_whole_numbers, NumbersToDraw>(plugin, whole.first, "random_integers:int64",
                                              PD_OP_UPDATES_IN_PLACE);
  define<overwritten_grad<int64_t, int64_t>, Floats>(plugin, whole.second, "fill:key",
                                                     PD_OP_ELEMENTWISE);

  define<uniform_random_batch_size_like, NumbersToDraw>(
      plugin,
      "uniform_random_batch_size_like(Tensor input, int[] shape, int input_dim_idx, "
      "int output_dim_idx, " +
          range + ", DataType dtype) -> (Tensor out)",
      "uniform:key");
  define<truncated_gaussian_random, Floats>(
      plugin,
      "truncated_gaussian_random(int[] shape, float mean, float std, int seed, float a, float b, "
      "DataType dtype) -> (Tensor out)",
      "uniform erfinv clip add multiply");
  define<exponential, Floats>(plugin, "exponential(Tensor x, float rate) -> (Tensor out)",
                              "random_exponential:key", PD_OP_UPDATES_IN_PLACE);
  define<bernoulli, Floats>(plugin, "bernoulli(Tensor x) -> (Tensor out)",
                            "uniform less_than less_equal bitwise_and:bool bitwise_not:bool "
                            "sum:bool cast:bool check_range:int64");
  define<randint, int32_t, int64_t>(
      plugin, "randint(int low, int high, IntArray shape, DataType dtype) -> (Tensor out)",
      "random_integers:key");
}

}  // namespace pd::composite::paddle
