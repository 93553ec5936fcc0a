// arange, uniform and gaussian. Each element depends only on its index, so threads change nothing.
#include <algorithm>
#include <cmath>
#include <limits>

#include "common/arithmetic.hpp"
#include "common/scalars.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// Sets element i of the output to element(i), converted.
template <class Element>
void launch_generator(Context context, TensorMut out, DataType dtype, const Element& element) {
  launch(context, {output(context, out, dtype)}, [element](Buffer to) {
    parallel_items(to.size, 32, [&](int64_t begin, int64_t end) {
      constexpr int64_t block = 1024;
      decltype(element(0)) values[block];
      for (int64_t first = begin; first < end; first += block) {
        const int64_t count = std::min(block, end - first);
        for (int64_t i = 0; i < count; ++i) values[i] = element(first + i);
        write_block(to.part(first, count), values);
      }
    });
  });
}

void arange_of(Context context, Scalar start, Scalar end, Scalar step, DataType dtype,
               TensorMut out) {
  visit_range(start, end, step, out, [&](auto first, auto by) {
    launch_generator(context, out, dtype, [=](int64_t i) {
      return Add{}(first, Multiply{}(static_cast<decltype(by)>(i), by));
    });
  });
}

template <class T>
void arange(Context context, Scalar start, Scalar end, Scalar step, TensorMut out) {
  arange_of(context, start, end, step, dtype_of<T>, out);
}

// Steele, Lea and Flood's SplitMix64, whose n-th number needs none of the others.
class RandomSequence {
 public:
  RandomSequence(Context context, int32_t seed)
      : origin_(mix(seed != 0 ? convert<uint64_t>(seed) : context.random())) {}

  // In [0, 1).
  double operator[](uint64_t n) const {
    return static_cast<double>(mix(origin_ + n * 0x9e3779b97f4a7c15U) >> 11U) * 0x1p-53;
  }

 private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31U;
  }

  uint64_t origin_;
};

// The greatest T below `value`, which is a T.
template <class T>
double just_below(double value) {
  if constexpr (is_small_float<T>) {
    using Bits = typename T::Bits;
    const Bits bits = convert<T>(value == 0 ? -0.0 : value).bits;
    return T::from_bits(static_cast<Bits>(value > 0 ? bits - 1 : bits + 1));
  } else {
    return std::nextafter(static_cast<T>(value), -std::numeric_limits<T>::infinity());
  }
}

struct Bounds {
  double lowest;
  double highest;
};

// The first and last T in [min, max), with `max` taken both as given and as rounded. If there is
// none, both are `min`, rounded.
template <class T>
Bounds bounds_in(double min, double max) {
  const double rounded = convert<T>(min);
  const double lowest = rounded < min ? -just_below<T>(-rounded) : rounded;
  const double highest = just_below<T>(convert<T>(max));
  return lowest <= highest ? Bounds{lowest, highest} : Bounds{rounded, rounded};
}

void uniform(Context context, IntArray shape, DataType dtype, Scalar min, Scalar max, int32_t seed,
             TensorMut out) {
  if (out.shape() != shape) out.set_shape(shape);
  const auto low = min.to<double>();
  const auto high = max.to<double>();
  const Bounds bounds = (dtype == PD_DTYPE_FLOAT16    ? bounds_in<float16>
                         : dtype == PD_DTYPE_BFLOAT16 ? bounds_in<bfloat16>
                         : dtype == PD_DTYPE_FLOAT32  ? bounds_in<float>
                                                      : bounds_in<double>)(low, high);
  launch_generator(context, out, dtype, [=, random = RandomSequence(context, seed)](int64_t i) {
    // Not low + u * (high - low), whose difference may overflow.
    const double u = random[i];
    return std::min(std::max(low * (1 - u) + high * u, bounds.lowest), bounds.highest);
  });
}

// The Box-Muller transform.
void gaussian(Context context, IntArray shape, float mean, float deviation, int32_t seed,
              DataType dtype, TensorMut out) {
  if (out.shape() != shape) out.set_shape(shape);
  launch_generator(context, out, dtype, [=, random = RandomSequence(context, seed)](int64_t i) {
    const double radius = std::sqrt(-2 * std::log(1 - random[2 * i]));
    return mean + deviation * radius * std::cos(M_PI * random[2 * i + 1]);
  });
}

}  // namespace

void register_generators(Plugin& plugin) {
  plugin.kernel("arange", PD_FOR_TYPES(arange, RealTypes));
  plugin.kernel<uniform, FloatTypes>("uniform");
  plugin.kernel<gaussian, FloatTypes>("gaussian");
}

}  // namespace pd::plugins::host
