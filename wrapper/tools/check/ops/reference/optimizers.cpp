// One step of each optimizer.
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

// Returns 1 - beta^step. A kernel may round beta before it takes the power.
Approx bias_correction(Real beta, Real step) {
  return 1 - add_ulps(std::pow(beta, step), step + 1);
}

Results adam_step(const Call& call) {
  const Input param = call.input("param"), grad = call.input("grad");
  const Input moment1 = call.input("moment1"), moment2 = call.input("moment2");
  const auto setting = [&](const char* name) { return add_ulps(call.real(name)); };
  const Approx beta1 = setting("beta1"), beta2 = setting("beta2");
  const Approx decay = setting("weight_decay"), epsilon = setting("epsilon");
  const Real step = call.input("step")[0].value;
  const Approx correction1 = bias_correction(beta1.value, step);
  const Approx correction2 = bias_correction(beta2.value, step);
  Approx rate = setting("learning_rate");
  if (call.has("rate_factor")) rate = rate * scalar_input(call, "rate_factor");
  const bool is_scaled = call.has("grad_scale"), has_peak = call.has("moment2_max");
  const bool decoupled = call.flag("decoupled"), maximize = call.flag("maximize");

  Approxes updated(grad.size), unscaled(grad.size), m(grad.size), v(grad.size), u(grad.size);
  for (int64_t i = 0; i < grad.size; ++i) {
    unscaled[i] = is_scaled ? grad[i] / call.input("grad_scale")[0] : grad[i];
    Approx g = maximize ? -unscaled[i] : unscaled[i];
    if (!decoupled) g = g + decay * param[i];
    m[i] = beta1 * moment1[i] + (1 - beta1) * g;
    u[i] = v[i] = beta2 * moment2[i] + (1 - beta2) * g * g;
    if (has_peak) u[i].value = std::fmax(v[i].value, call.input("moment2_max")[i].value);
    const Approx decayed = decoupled ? param[i] * (1 - rate * decay) : param[i];
    updated[i] = decayed - rate * m[i] / correction1 / (sqrt(u[i] / correction2) + epsilon);
  }

  const bool skips = call.has("found_inf") && call.input("found_inf")[0].value != 0;
  const auto output = [&](const char* input, const Approxes& values, bool is_made = true) {
    if (!is_made) return Expected{};
    const Input old = call.input(input);
    return skips ? old.copy() : within_error(old.dtype, old.shape, values, wide(call.key));
  };
  return {output("param", updated), output("moment1", m), output("moment2", v),
          output("moment2_max", u, has_peak), output("grad", unscaled, is_scaled)};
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

void adam_step_cases(CaseList& list) {
  enum Position : uint8_t { kGrad = 1, kMoment1, kMoment2, kPeak, kStep, kRate, kScale, kFound };
  const auto number = [&](Real value) { return list.filled({value}, {}, PD_DTYPE_FLOAT32); };
  const auto third_step = [&](const Shape& shape, PD_DataType moments) {
    std::vector<Array> in(kFound + 1);
    in[0] = list.random(shape);
    in[kGrad] = list.random(shape);
    in[kMoment1] = list.random_between(-1, 1, shape, moments);
    in[kMoment2] = list.random_between(0.01, 0.05, shape, moments);
    in[kStep] = number(3);
    return in;
  };
  const std::string settings = "learning_rate=0.1 weight_decay=0.25 ";
  for (const auto& [label, x] : list.common_shapes())
    list.add(label, third_step(x.shape, list.dtype), settings);
  for (const PD_DataType moments : {PD_DTYPE_BFLOAT16, PD_DTYPE_FLOAT32})
    list.add(PD_DataTypeGetName(moments) + std::string(" moments"), third_step({67}, moments));

  std::vector<Array> in = third_step({67}, list.dtype);
  list.add("maximize, not decoupled", in, settings + "maximize=true decoupled=false");
  list.add("betas and epsilon", in, settings + "beta1=0 beta2=0.75 epsilon=0.125");
  in[kPeak] = list.random_between(0.01, 0.07, {67});
  in[kStep] = list.filled({100000}, {1}, wide(list.dtype));
  in[kRate] = number(0.375);
  list.add("moment2_max, rate_factor and a late step", in, settings);
  in[kScale] = number(3);
  in[kFound] = number(0);
  list.add("grad_scale", in, settings + "maximize=true");
  in[kGrad] = with_value(in[kGrad], 5, kInfinity);
  in[kFound] = number(1);
  list.add("found_inf", in, settings);

  in = third_step({67}, list.dtype);
  in[kMoment1] = in[kMoment2] = list.filled({0}, {67});
  in[kGrad] = list.filled({0, 0.5, -2, kNaN}, {67});
  in[kStep] = number(1);
  list.add("first step, with zeros and NaN", in, settings);
}

}  // namespace

Family optimizer_ops() {
  return {{"adam", adam, adam_cases},
          {"adam_step", adam_step, adam_step_cases},
          {"sgd", sgd, sgd_cases}};
}

}  // namespace check::ops
