#include <cmath>
#include <tuple>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// With multi_precision it is the wide copy that is updated, and param_out is that rounded.
Input weights_of(const Call& call) {
  return call.input(call.flag("multi_precision") ? "master_param" : "param");
}

// Reads an input of one element, which a kernel may first round to the type that it computes in.
Approx scalar_input(const Call& call, const char* input) { return add_ulps(call.input(input)[0]); }

Results sgd(const Call& call) {
  const Input weights = weights_of(call), grad = call.input("grad");
  const Approx rate = scalar_input(call, "learning_rate");
  Approxes updated(grad.size);
  for (int64_t i = 0; i < grad.size; ++i) updated[i] = weights[i] - rate * grad[i];
  return {
      within_error(call.key, grad.shape, updated),
      call.flag("multi_precision") ? within_error(weights.dtype, grad.shape, updated) : Expected{}};
}

Results adam(const Call& call) {
  const Input weights = weights_of(call), grad = call.input("grad");
  const Input moment1 = call.input("moment1"), moment2 = call.input("moment2");
  const bool amsgrad = call.flag("amsgrad");
  const Approx beta1 = add_ulps(call.real("beta1")), beta2 = add_ulps(call.real("beta2"));
  const Approx epsilon = add_ulps(call.real("epsilon"));
  const Approx beta1_pow = scalar_input(call, "beta1_pow"),
               beta2_pow = scalar_input(call, "beta2_pow");
  const Approx correction = sqrt(1 - beta2_pow);
  const Approx rate = scalar_input(call, "learning_rate") * correction / (1 - beta1_pow);

  Approxes updated(grad.size), m(grad.size), v(grad.size), u(grad.size);
  for (int64_t i = 0; i < grad.size; ++i) {
    m[i] = beta1 * moment1[i] + (1 - beta1) * grad[i];
    u[i] = v[i] = beta2 * moment2[i] + (1 - beta2) * grad[i] * grad[i];
    if (amsgrad) u[i].value = std::fmax(v[i].value, call.input("moment2_max")[i].value);
    updated[i] = weights[i] - rate * m[i] / (sqrt(u[i]) + epsilon * correction);
  }

  const bool skips = call.has("skip_update") && call.input("skip_update").integer(0);
  const auto output = [&](const char* input, const Approxes& values, bool is_made = true) {
    if (!is_made) return Expected{};
    const Input old = call.input(input);
    // A power of beta may be narrower or wider than the parameters.
    const PD_DataType arithmetic =
        old.dtype == PD_DTYPE_FLOAT64 ? wide(call.key) : PD_DTYPE_FLOAT32;
    return skips ? old.copy() : within_error(old.dtype, old.shape, values, arithmetic);
  };
  const bool has_pows = !call.flag("use_global_beta_pow");
  return {output("param", updated),
          output("moment1", m),
          output("moment2", v),
          output("moment2_max", u, amsgrad),
          output("beta1_pow", {beta1_pow * beta1}, has_pows),
          output("beta2_pow", {beta2_pow * beta2}, has_pows),
          output("master_param", updated, call.flag("multi_precision"))};
}

// Cases.

// Returns the two copies of the parameters that multi_precision keeps: the wide and the rounded.
std::pair<Array, Array> master_and_param(CaseList& list, const Shape& shape) {
  const Array master = list.random(shape, wide(list.dtype));
  Array param{list.dtype, shape, master.values};
  for (Value& value : param.values) value = rounded(value, list.dtype);
  return {master, param};
}

void sgd_cases(CaseList& list) {
  const Array rate = list.filled({0.1}, {1}, wide(list.dtype));
  for (const auto& [label, param] : list.common_shapes())
    list.add(label, {param, rate, list.random(param.shape)});
  const auto [master, param] = master_and_param(list, {67});
  const Array grad = list.random({67});
  for (const PD_DataType dtype :
       {PD_DTYPE_FLOAT16, PD_DTYPE_BFLOAT16, PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64})
    list.add(PD_DataTypeGetName(dtype) + std::string(" learning_rate"),
             {param, list.filled({0.3}, {}, dtype), grad});
  list.add("multi_precision", {param, rate, grad, master}, "multi_precision=true");
  list.add("master_param is ignored", {param, rate, grad, list.random({67}, master.dtype)});
  list.add("NaN and infinity", {param, rate, list.filled({kNaN, 1, kInfinity}, {67})});
}

// The inputs of adam's third step. Each case changes some of them.
struct AdamInputs {
  Array param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow;
  Array master_param, skip_update;

  AdamInputs(CaseList& list, const Shape& shape) {
    const PD_DataType w = wide(list.dtype);
    param = list.random(shape);
    grad = list.random(shape);
    learning_rate = list.filled({0.1}, {1}, w);
    moment1 = list.random_between(-1, 1, shape, w);
    moment2 = list.random_between(0.001, 0.03, shape, w);
    beta1_pow = list.filled({std::pow(0.9L, 3)}, {1}, w);
    beta2_pow = list.filled({std::pow(0.999L, 3)}, {1}, w);
  }

  void add_to(CaseList& list, const std::string& label, const std::string& attrs = "") const {
    list.add(label,
             {param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow,
              master_param, skip_update},
             attrs);
  }
};

void adam_cases(CaseList& list) {
  const PD_DataType w = wide(list.dtype);
  for (const auto& [label, x] : list.common_shapes()) AdamInputs(list, x.shape).add_to(list, label);
  const AdamInputs usual(list, {67});
  usual.add_to(list, "use_global_beta_pow", "use_global_beta_pow=true");
  usual.add_to(list, "lazy_mode is ignored", "lazy_mode=true min_row_size_to_use_multithread=1");

  AdamInputs in = usual;
  in.moment1 = in.moment2 = list.filled({0}, {67}, w);
  in.grad = list.filled({0, 0.001, -2, kNaN}, {67});
  in.beta1_pow = list.filled({0.9L}, {1}, w);
  in.beta2_pow = list.filled({0.999L}, {1}, w);
  in.add_to(list, "first step, with zeros and NaN");

  for (const PD_DataType dtype :
       {PD_DTYPE_FLOAT16, PD_DTYPE_BFLOAT16, PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64}) {
    in = usual;
    in.learning_rate = list.filled({0.3}, {}, dtype);
    in.beta1_pow = list.filled({0.25}, {1}, dtype);
    in.beta2_pow = list.filled({0.5625}, {1}, dtype);
    in.add_to(list, std::string("betas, epsilon and ") + PD_DataTypeGetName(dtype) + " settings",
              "beta1=0.5 beta2=0.75 epsilon=0.125");
  }

  in = usual;
  in.moment2_max = list.random_between(0.001, 0.05, {67}, w);
  in.add_to(list, "amsgrad", "amsgrad=true");
  std::tie(in.master_param, in.param) = master_and_param(list, {67});
  in.add_to(list, "multi_precision", "multi_precision=true");
  for (const bool skips : {false, true}) {
    in.skip_update = list.filled({skips ? 1.0L : 0}, {1}, PD_DTYPE_BOOL);
    in.add_to(list, skips ? "skip_update is true" : "skip_update is false",
              "amsgrad=true multi_precision=true");
  }
}

}  // namespace

Family optimizer_ops() { return {{"adam", adam, adam_cases}, {"sgd", sgd, sgd_cases}}; }

}  // namespace check::ops
