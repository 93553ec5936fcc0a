// The ops that keep 16-bit gradients in range: unscale_and_check and update_loss_scale.
#include <cmath>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Results unscale_and_check(const Call& call) {
  const Input x = call.input("x"), factor = call.input("inverse_scale");
  Expected found = call.input("found_inf").copy();
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    out[i] = x[i] * factor[0];
    if (!std::isfinite(x[i].value)) found.array.values[0] = {1};
  }
  return {within_error(x.dtype, x.shape, out), found};
}

Results update_loss_scale(const Call& call) {
  const Input scale = call.input("scale"), good_steps = call.input("good_steps");
  Approx next = scale[0];
  int64_t steps = good_steps.integer(0) + 1;
  if (call.input("found_inf")[0].value != 0) {
    next = next * add_ulps(call.real("backoff"));
    steps = 0;
  } else if (steps >= call.integer("interval")) {
    const Approx grown = next * add_ulps(call.real("growth"));
    if (std::isfinite(rounded({grown.value}, scale.dtype).real)) next = grown;
    steps = 0;
  }
  return {within_error(scale.dtype, scale.shape, {next}),
          exactly(PD_DTYPE_INT32, good_steps.shape, {{static_cast<Real>(steps)}})};
}

// Cases.

void unscale_and_check_cases(CaseList& list) {
  const auto add = [&](const std::string& label, const Array& x, Real found = 0) {
    list.add(label, {x, list.filled({0.3}, {}, PD_DTYPE_FLOAT32),
                     list.filled({found}, {1}, PD_DTYPE_FLOAT32)});
  };
  for (const auto& [label, x] : list.common_shapes()) add(label, x);
  add("found before", list.random({67}), 1);
  add("greatest finite values", list.filled({highest(list.dtype)}, {67}));
  add("NaN in the tail", with_value(list.random({1031}), 1030, kNaN));
  add("infinity", with_value(list.random({67}), 0, kInfinity));
  add("-infinity", with_value(list.random({67}), 33, -kInfinity));
}

void update_loss_scale_cases(CaseList& list) {
  const auto add = [&](const char* label, Real scale, Real steps, Real found,
                       const char* attrs = "", const Shape& shape = {}) {
    list.add(label,
             {list.filled({scale}, shape), list.filled({steps}, shape, PD_DTYPE_INT32),
              list.filled({found}, {}, PD_DTYPE_FLOAT32)},
             attrs);
  };
  add("first good step", 1024, 0, 0);
  add("one step short", 1024, 1998, 0);
  add("growth", 1024, 1999, 0);
  add("backoff", 1024, 7, 1);
  add("backoff when growth is due", 1024, 1999, 1);
  add("growth would overflow", highest(list.dtype), 1999, 0);
  add("another growth", 100, 0, 0, "growth=1.1 interval=1", {1});
  add("another backoff", 100, 0, 2, "backoff=0.3", {1});
}

}  // namespace

Family loss_scaling_ops() {
  return {{"unscale_and_check", unscale_and_check, unscale_and_check_cases},
          {"update_loss_scale", update_loss_scale, update_loss_scale_cases}};
}

}  // namespace check::ops
