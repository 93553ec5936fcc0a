// unscale_and_check and update_loss_scale. Any output may be exactly its input.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/single_values.hpp"

namespace pd::plugins::host {
namespace {

// Multiplies `from` by `factor`, and returns whether all of its elements were finite.
template <class T>
bool scale_and_check(Buffer from, T factor, Buffer to) {
  std::atomic<bool> all_finite{true};
  parallel_items(from.size, 2 * sizeof(T), [&](int64_t begin, int64_t end) {
    constexpr int64_t block = 1024;
    T scratch[block], scaled[block];
    for (int64_t first = begin; first < end; first += block) {
      const int64_t count = std::min(block, end - first);
      const T* values = read_block(from.part(first, count), scratch);
      int faults = 0;  // an int, and no early exit, so that the loop is vectorised
      for (int64_t i = 0; i < count; ++i) {
        faults |= static_cast<int>(!std::isfinite(values[i]));
        scaled[i] = values[i] * factor;
      }
      write_block(to.part(first, count), scaled);
      if (faults != 0) all_finite.store(false, std::memory_order_relaxed);
    }
  });
  return all_finite;
}

void unscale_and_check(Context context, TensorRef x, TensorRef inverse_scale, TensorRef found_inf,
                       TensorMut out, TensorMut found_inf_out) {
  launch(context,
         {input(x), input(inverse_scale), input(found_inf), output(context, out, x.dtype()),
          output(context, found_inf_out, PD_DTYPE_FLOAT32)},
         [](Buffer from, Buffer factor, Buffer found, Buffer to, Buffer found_to) {
           visit_wide_float(from.dtype, [&](auto type) {
             using T = typename decltype(type)::type;
             const bool is_finite = scale_and_check<T>(from, *factor.as<float>(), to);
             *found_to.as<float>() = is_finite ? *found.as<float>() : 1;
           });
         });
}

void update_loss_scale(Context context, TensorRef scale, TensorRef good_steps, TensorRef found_inf,
                       Scalar growth, Scalar backoff, int32_t interval, TensorMut scale_out,
                       TensorMut good_steps_out) {
  launch(
      context,
      {input(scale), input(good_steps), input(found_inf), output(context, scale_out, scale.dtype()),
       output(context, good_steps_out, PD_DTYPE_INT32)},
      [up = growth.to<double>(), down = backoff.to<double>(), interval](
          Buffer from, Buffer steps, Buffer found, Buffer to, Buffer steps_to) {
        const double old = value_at(from, 0);
        const int32_t count = *steps.as<int32_t>();
        const bool failed = *found.as<float>() != 0;
        const bool grows = !failed && count >= interval - 1;
        set_value(to, 0, old * (failed ? down : grows ? up : 1));
        if (grows && !std::isfinite(value_at(to, 0))) set_value(to, 0, old);
        *steps_to.as<int32_t>() = failed || grows ? 0 : count + 1;
      });
}

}  // namespace

void register_loss_scaling(Plugin& plugin) {
  plugin.kernel<unscale_and_check, FloatTypes>("unscale_and_check", first_output_has_key(2));
  plugin.kernel<update_loss_scale, FloatTypes>("update_loss_scale", first_output_has_key(2));
}

}  // namespace pd::plugins::host
