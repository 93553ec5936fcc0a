// arange, uniform and gaussian. Each element depends only on its index, so threads change nothing.
#include <algorithm>
#include <cmath>

#include "common/arithmetic.hpp"
#include "common/random.hpp"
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

void uniform(Context context, IntArray shape, DataType dtype, Scalar min, Scalar max, int32_t seed,
             TensorMut out) {
  if (out.shape() != shape) out.set_shape(shape);
  launch_generator(context, out, dtype,
                   UniformSequence({context, seed}, dtype, min.to<double>(), max.to<double>()));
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
