// sgd, adam and adam_step. Any output may be exactly its input.
#include <algorithm>
#include <cmath>

#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/single_values.hpp"

namespace pd::plugins::host {
namespace {

constexpr int64_t update_block = 1024;

// Calls update(first, count, param, grad, new_param) on blocks, as T. The master copy, if there is
// one, is what is updated.
template <class T, class Update>
void update_blocks(Buffer param, Buffer master, Buffer grad, Buffer param_out, Buffer master_out,
                   int64_t bytes_each, const Update& update) {
  parallel_items(param.size, bytes_each, [&](int64_t begin, int64_t end) {
    T old_values[update_block], grads[update_block], new_values[update_block];
    for (int64_t first = begin; first < end; first += update_block) {
      const int64_t count = std::min(update_block, end - first);
      // Never the output itself, so that the loops are vectorised even when they work in place.
      update(first, count, read_block((master ? master : param).part(first, count), old_values),
             read_block(grad.part(first, count), grads), new_values);
      write_block(param_out.part(first, count), new_values);
      if (master_out) write_block(master_out.part(first, count), new_values);
    }
  });
}

// One value for each of the parameter's, which is checked here because Paddle does not.
Argument state_of(TensorRef param, const MaybeIn& state, const char* name, bool used = true) {
  if (!used) return {};
  if (!state) fail(PD_ERROR_INVALID_ARGUMENT, "input '", name, "' is needed");
  require(state->size() == param.size(), "input '", name, "' has the shape ", state->shape(),
          ", but 'param' has ", param.shape());
  return input(state);
}

Argument number_in(TensorRef tensor, const char* name) {
  require(tensor.size() > 0 && is_float(tensor.dtype()), "input '", name, "' must hold a float");
  return input(tensor);
}

// The output that follows `state`, unless that is absent. Paddle leaves some without a shape.
Argument next_state(Context context, const MaybeOut& out, const Argument& state) {
  if (!out || !state.buffer) return {};
  const Shape shape(state.dims, static_cast<size_t>(state.rank));
  if (out->shape() != shape) out->set_shape(shape.to_vector());
  return output(context, out, state.buffer.dtype);
}

void sgd(Context context, TensorRef param, TensorRef learning_rate, TensorRef grad,
         MaybeIn master_param, bool multi_precision, TensorMut param_out,
         MaybeOut master_param_out) {
  const Argument master = state_of(param, master_param, "master_param", multi_precision);
  launch(
      context,
      {input(param), master, state_of(param, grad, "grad"),
       number_in(learning_rate, "learning_rate"), output(context, param_out, param.dtype()),
       next_state(context, master_param_out, master)},
      [](Buffer from, Buffer master_from, Buffer grads, Buffer rate, Buffer to, Buffer master_to) {
        visit_wide_float(from.dtype, [&](auto type) {
          using T = typename decltype(type)::type;
          const auto step = static_cast<T>(value_at(rate, 0));
          update_blocks<T>(from, master_from, grads, to, master_to, 3 * sizeof(T),
                           [step](int64_t, int64_t count, const T* p, const T* g, T* out) {
                             for (int64_t i = 0; i < count; ++i) out[i] = p[i] - step * g[i];
                           });
        });
      });
}

// An input and the output that follows it. Either may be absent.
struct Carried {
  Buffer from, to;
};

// Gives each output the values of its input, for a step that is skipped.
void carry_over(std::initializer_list<Carried> states) {
  for (const Carried& state : states) {
    if (state.to && state.to.data != state.from.data) convert_elements(state.to, state.from);
  }
}

// Gives a block of the state, and `values`, the results of next(old value, index in the block).
template <class T, class Next>
void advance(T* values, Carried state, int64_t first, int64_t count, Next next) {
  T scratch[update_block];
  const T* old = read_block(state.from.part(first, count), scratch);
  for (int64_t i = 0; i < count; ++i) values[i] = next(old[i], i);
  if (state.to) write_block(state.to.part(first, count), values);
}

// Adam's running averages of the gradient and of its square. `peak` is there only for AMSGrad.
struct AdamMoments {
  double beta1, beta2;
  Carried m, v, peak;

  // Advances a block of them by the gradients `g`. Sets `out`, which may be `p`, to
  // `p - step * m / (sqrt(v) + floor)`.
  template <class T>
  void descend(int64_t first, int64_t count, const T* p, const T* g, T step, T floor,
               T* out) const {
    T first_moment[update_block], second_moment[update_block];
    advance(first_moment, m, first, count,
            [&, b = T(beta1), c = T(1 - beta1)](T old, int64_t i) { return b * old + c * g[i]; });
    advance(second_moment, v, first, count, [&, b = T(beta2), c = T(1 - beta2)](T old, int64_t i) {
      return b * old + c * g[i] * g[i];
    });
    if (peak.from) {
      advance(second_moment, peak, first, count, [&](T old, int64_t i) {
        return old > second_moment[i] || std::isnan(old) ? old : second_moment[i];
      });
    }
    for (int64_t i = 0; i < count; ++i)
      out[i] = p[i] - step * (first_moment[i] / (std::sqrt(second_moment[i]) + floor));
  }
};

struct Adam {
  double beta1, beta2, epsilon;

  void operator()(Buffer grad, Buffer rate, Buffer skip, Buffer param, Buffer param_out,
                  Buffer master, Buffer master_out, Buffer m, Buffer m_out, Buffer v, Buffer v_out,
                  Buffer peak, Buffer peak_out, Buffer pow1, Buffer pow1_out, Buffer pow2,
                  Buffer pow2_out) const {
    if (skip && skip.size > 0 && load(skip.as<bool>())) {
      carry_over({{param, param_out},
                  {master, master_out},
                  {m, m_out},
                  {v, v_out},
                  {peak, peak_out},
                  {pow1, pow1_out},
                  {pow2, pow2_out}});
      return;
    }
    const double power1 = value_at(pow1, 0);
    const double power2 = value_at(pow2, 0);
    const double correction = std::sqrt(1 - power2);
    const double step = value_at(rate, 0) * correction / (1 - power1);
    const AdamMoments moments{beta1, beta2, {m, m_out}, {v, v_out}, {peak, peak_out}};
    visit_wide_float(param.dtype, [&](auto type) {
      using T = typename decltype(type)::type;
      const auto update = [&](int64_t first, int64_t count, const T* p, const T* g, T* out) {
        moments.descend(first, count, p, g, T(step), T(epsilon * correction), out);
      };
      update_blocks<T>(param, master, grad, param_out, master_out, 8 * sizeof(T), update);
    });
    if (pow1_out) set_value(pow1_out, 0, power1 * beta1);
    if (pow2_out) set_value(pow2_out, 0, power2 * beta2);
  }
};

void adam(Context context, TensorRef param, TensorRef grad, TensorRef learning_rate,
          TensorRef moment1, TensorRef moment2, MaybeIn moment2_max, TensorRef beta1_pow,
          TensorRef beta2_pow, MaybeIn master_param, MaybeIn skip_update, Scalar beta1,
          Scalar beta2, Scalar epsilon, bool, int64_t, bool multi_precision,
          bool use_global_beta_pow, bool amsgrad, TensorMut param_out, TensorMut moment1_out,
          TensorMut moment2_out, MaybeOut moment2_max_out, MaybeOut beta1_pow_out,
          MaybeOut beta2_pow_out, MaybeOut master_param_out) {
  const Argument master = state_of(param, master_param, "master_param", multi_precision);
  const Argument m = state_of(param, moment1, "moment1");
  const Argument v = state_of(param, moment2, "moment2");
  const Argument peak = state_of(param, moment2_max, "moment2_max", amsgrad);
  const Argument pow1 = number_in(beta1_pow, "beta1_pow");
  const Argument pow2 = number_in(beta2_pow, "beta2_pow");
  const auto next = [&](const MaybeOut& out, const Argument& state, bool used = true) {
    return used ? next_state(context, out, state) : Argument{};
  };
  launch(context,
         {state_of(param, grad, "grad"), number_in(learning_rate, "learning_rate"),
          input(skip_update), input(param), output(context, param_out, param.dtype()), master,
          next(master_param_out, master), m, next(moment1_out, m), v, next(moment2_out, v), peak,
          next(moment2_max_out, peak), pow1, next(beta1_pow_out, pow1, !use_global_beta_pow), pow2,
          next(beta2_pow_out, pow2, !use_global_beta_pow)},
         Adam{beta1.to<double>(), beta2.to<double>(), epsilon.to<double>()});
}

struct AdamStep {
  double learning_rate, beta1, beta2, epsilon, weight_decay;
  bool decoupled, maximize;

  void operator()(Buffer steps, Buffer rate_factor, Buffer grad_scale, Buffer found_inf,
                  Buffer param, Buffer param_out, Buffer grad, Buffer grad_out, Buffer m,
                  Buffer m_out, Buffer v, Buffer v_out, Buffer peak, Buffer peak_out) const {
    const AdamMoments moments{beta1, beta2, {m, m_out}, {v, v_out}, {peak, peak_out}};
    if (found_inf && value_at(found_inf, 0) != 0) {
      carry_over({{param, param_out}, {grad, grad_out}, moments.m, moments.v, moments.peak});
      return;
    }
    const double rate = learning_rate * (rate_factor ? value_at(rate_factor, 0) : 1);
    const double correction = std::sqrt(1 - std::pow(beta2, value_at(steps, 0)));
    const double step = rate * correction / (1 - std::pow(beta1, value_at(steps, 0)));
    const double scale = grad_scale ? value_at(grad_scale, 0) : 1;
    visit_wide_float(param.dtype, [&](auto type) {
      using T = typename decltype(type)::type;
      const auto update = [&](int64_t first, int64_t count, const T* p, const T* g, T* out) {
        T adjusted[update_block];
        const auto adjust = [&](auto value_of) {
          for (int64_t i = 0; i < count; ++i) adjusted[i] = value_of(i);
          g = adjusted;
        };
        if (grad_scale) adjust([g, by = T(scale)](int64_t i) { return g[i] / by; });
        if (grad_out) write_block(grad_out.part(first, count), g);
        if (maximize) adjust([g](int64_t i) { return -g[i]; });
        if (weight_decay != 0 && !decoupled)
          adjust([g, p, by = T(weight_decay)](int64_t i) { return g[i] + by * p[i]; });
        const auto kept = static_cast<T>(decoupled ? 1 - rate * weight_decay : 1);
        for (int64_t i = 0; i < count; ++i) out[i] = p[i] * kept;
        moments.descend<T>(first, count, out, g, T(step), T(epsilon * correction), out);
      };
      update_blocks<T>(param, {}, grad, param_out, {}, 8 * sizeof(T), update);
    });
  }
};

void adam_step(Context context, TensorRef param, TensorRef grad, TensorRef moment1,
               TensorRef moment2, MaybeIn moment2_max, TensorRef step, MaybeIn rate_factor,
               MaybeIn grad_scale, MaybeIn found_inf, Scalar learning_rate, Scalar beta1,
               Scalar beta2, Scalar epsilon, Scalar weight_decay, bool decoupled, bool maximize,
               TensorMut param_out, TensorMut moment1_out, TensorMut moment2_out,
               MaybeOut moment2_max_out, MaybeOut grad_out) {
  launch(context,
         {input(step), input(rate_factor), input(grad_scale), input(found_inf), input(param),
          output(context, param_out, param.dtype()), input(grad),
          output(context, grad_out, grad.dtype()), input(moment1),
          output(context, moment1_out, moment1.dtype()), input(moment2),
          output(context, moment2_out, moment1.dtype()), input(moment2_max),
          output(context, moment2_max_out, moment1.dtype())},
         AdamStep{learning_rate.to<double>(), beta1.to<double>(), beta2.to<double>(),
                  epsilon.to<double>(), weight_decay.to<double>(), decoupled, maximize});
}

}  // namespace

void register_optimizers(Plugin& plugin) {
  plugin.kernel<sgd, FloatTypes>("sgd", first_output_has_key(2));
  plugin.kernel<adam, FloatTypes>("adam", first_output_has_key(7));
  plugin.kernel<adam_step, FloatTypes>("adam_step", first_output_has_key(4));
}

}  // namespace pd::plugins::host
