// Each distribution, made from one call of `uniform`, and the scaling of dropout.
#include <cmath>

#include "composite/definitions.hpp"
#include "composite/draws.hpp"

namespace pd::composite {
namespace {

// Returns values from 0 up to but without `limit`.
Value uniform_draws(Place place, DataType dtype, Shape shape, int32_t seed, double limit = 1) {
  return draw_uniform(empty(place, dtype, shape), seed, 0, limit);
}

// A draw of 0 has no logarithm. It counts as half of the dtype's step below 1.
Value log_of_draws(const Value& draws) {
  return log(maximum(draws, draws.dtype() == PD_DTYPE_FLOAT64 ? 0x1p-54 : 0x1p-25));
}

// The Box-Muller transform.
void gaussian(Context context, IntArray, float mean, float deviation, int32_t seed, DataType dtype,
              TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value draws = uniform_draws(result.place(), wide(dtype), {2, result.size()}, seed);
  const Value radius = sqrt(log_of_draws(draws.select(0, 0)) * -2);
  store(result, radius * cos(draws.select(0, 1) * M_PI) * deviation + mean);
}

void random_exponential(Context context, IntArray shape, Scalar rate, int32_t seed, DataType dtype,
                        TensorMut out) {
  const Value result = allocated(context, out);
  const Value logs = log_of_draws(uniform_draws(result.place(), wide(dtype), shape, seed));
  store(result, "divide", {logs, constant(logs, -rate.to<double>())});
}

void random_mask(Context context, IntArray shape, Scalar chance, int32_t seed, DataType dtype,
                 TensorMut out) {
  const Value result = allocated(context, out);
  const Value draws = uniform_draws(result.place(), PD_DTYPE_FLOAT32, shape, seed);
  if (dtype != PD_DTYPE_BOOL) return store(result, draws < chance);
  store(result, "less_than", {draws, constant(draws, chance)});
}

// A float32 draw gives 16 good bits, so four of them make an int64. As in PyTorch, that is brought
// into range by a remainder, whose bias shows only in a range of more than about 2^56 values.
void random_integers(Context context, IntArray, int64_t least, int64_t most, int32_t seed, DataType,
                     TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  constexpr int64_t kPieces = 4;
  constexpr int64_t kBase = 1 << 16;
  const Value pieces =
      uniform_draws(result.place(), PD_DTYPE_FLOAT32, {kPieces, result.size()}, seed, kBase);
  Value bits = pieces.select(0, 0).to(PD_DTYPE_INT64);
  for (int64_t i = 1; i < kPieces; ++i)
    bits = bits * kBase + pieces.select(0, i).to(PD_DTYPE_INT64);
  // The count wraps if it is 2^63 or more. A value out of range then wraps into it in one step.
  const auto count =
      static_cast<int64_t>(static_cast<uint64_t>(most) - static_cast<uint64_t>(least) + 1);
  if (count <= 0) return store(result, where((bits < least) | (bits > most), bits - count, bits));
  bits = bits & INT64_MAX;
  store(result, bits - bits / count * count + least);
}

void masked_scale(Context context, TensorRef x, TensorRef mask, Scalar scale, TensorMut out) {
  const Value values = widened(x);
  store(allocated(context, out), "multiply", {values, where(mask, constant(values, scale), 0)});
}

}  // namespace

void define_random(Plugin& plugin) {
  define<gaussian>(plugin, "gaussian", "uniform maximum log multiply sqrt cos add");
  define<random_exponential>(plugin, "random_exponential", "uniform maximum log divide");
  define<random_mask>(plugin, "random_mask",
                      "uniform:float32 fill:float32 less_than:float32 cast:bool");
  define<random_integers>(plugin, "random_integers",
                          "uniform:float32 cast:float32 cast:int64 fill:int64 add:int64 "
                          "subtract:int64 multiply:int64 divide:int64 less_than:int64 where:int64 "
                          "bitwise_and:int64 bitwise_or:bool");
  define<masked_scale>(plugin, "masked_scale", "where multiply");
}

}  // namespace pd::composite
