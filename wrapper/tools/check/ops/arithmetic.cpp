#include "ops/arithmetic.hpp"

#include <strings.h>

#include <algorithm>
#include <cmath>

namespace check {
namespace ops {
namespace {

constexpr std::string_view kOpsThatMoveData[] = {
    "assign",       "concat",          "contiguous",   "embedding", "fill",    "flip",   "full",
    "full_like",    "gather_nd",       "index_select", "pad_nd",    "reshape", "roll",   "slice",
    "strided_copy", "take_along_axis", "transpose",    "tril",      "triu",    "unfold", "where"};

bool only_moves_data(const PD_OpInfo& op, const Call& call) {
  const std::string_view name = op.name;
  if (name == "cast") return call.dtype("dtype") == call.input("x").dtype;
  if (name == "index_put") return !call.flag("accumulate");
  if (name == "put_along_axis") return call.text("reduce") == "assign";
  if (name == "resize") return call.text("mode").find("nearest") == 0;
  return std::count(std::begin(kOpsThatMoveData), std::end(kOpsThatMoveData), name) > 0;
}

// Returns the magnitude below which a number of `dtype` may be flushed. A narrow float is computed
// in float32, where the subnormals of float16 are normal.
Real flush_limit(PD_DataType dtype) { return is_inexact(dtype) ? least_normal(wide(dtype)) : 0; }

bool is_below(Real number, Real limit) { return number != 0 && std::fabs(number) < limit; }

Value flushed(Value value, Real limit) {
  for (Real* part : {&value.real, &value.imag}) {
    if (is_below(*part, limit)) *part = std::copysign(0.0L, *part);
  }
  return value;
}

bool has_subnormal_input(const Case& c) {
  for (const Argument& argument : c.inputs) {
    for (const Array& array : argument) {
      const Real limit = flush_limit(array.dtype);
      for (const Value& value : array.values) {
        if (is_below(value.real, limit) || is_below(value.imag, limit)) return true;
      }
    }
  }
  return false;
}

Case with_inputs_flushed(Case c) {
  for (Argument& argument : c.inputs) {
    for (Array& array : argument) {
      const Real limit = flush_limit(array.dtype);
      for (Value& value : array.values) value = flushed(value, limit);
    }
  }
  return c;
}

Real tolerance_at(const Expected& expected, size_t i) {
  return expected.tolerance.empty() ? 0 : expected.tolerance[i];
}

// Lets each element of `result` be zero where that of `source` is subnormal. Hardware may flush
// before it rounds, so that includes the least normal number.
void allow_flushed_results(Expected& result, const Expected& source) {
  const Real limit = std::nextafter(flush_limit(source.array.dtype), kInfinity);
  for (size_t i = 0; i < source.array.values.size(); ++i) {
    const Value value = source.array.values[i];
    if (is_below(value.real, limit) || is_below(value.imag, limit))
      result.alternatives.insert({i, {flushed(value, limit), tolerance_at(source, i)}});
  }
}

// Lets each element of `result` also be that of `other`, which was computed with flushing.
// Subnormal inputs allow more. A device that cannot tell one from zero may pass on either, as in a
// maximum. And a function such as log may take one for any number from itself down to zero.
void allow_other_results(Expected& result, const Expected& other, bool inputs_changed) {
  const PD_DataType dtype = result.array.dtype;
  if (other.array.shape != result.array.shape) return;
  const Real limit = inputs_changed ? flush_limit(dtype) : 0;
  const bool spans = inputs_changed && is_inexact(dtype) && !is_complex(dtype);
  for (size_t i = 0; i < other.array.values.size(); ++i) {
    const Value value = other.array.values[i], own = result.array.values[i];
    const bool is_tiny = std::fabs(value.real) < limit;
    const Real tolerance =
        std::fmax(tolerance_at(other, i), is_tiny ? std::nextafter(limit, 0.0L) : 0);
    if (is_tiny || value.real != own.real || value.imag != own.imag)
      result.alternatives.insert({i, {value, tolerance, spans}});
  }
  allow_flushed_results(result, other);
}

// Gives the thread's Approx numbers their rules, for as long as it lasts.
class RulesScope {
 public:
  explicit RulesScope(const ErrorRules& rules) : outer_(error_rules) { error_rules = rules; }
  RulesScope(const RulesScope&) = delete;
  RulesScope& operator=(const RulesScope&) = delete;
  ~RulesScope() { error_rules = outer_; }

 private:
  ErrorRules outer_;
};

ErrorRules rules_for(uint32_t arithmetic, PD_DataType dtype) {
  const PD_DataType computed_in = is_inexact(dtype) ? wide(dtype) : PD_DTYPE_FLOAT32;
  ErrorRules rules;
  rules.unit = epsilon(computed_in);
  if ((arithmetic & PD_ARITHMETIC_FLUSH_SUBNORMALS) != 0)
    rules.flush_limit = least_normal(computed_in);
  if (!is_inexact(dtype) || computed_in != PD_DTYPE_FLOAT32) return rules;
  rules.tf32 = (arithmetic & PD_ARITHMETIC_TF32) != 0;
  rules.approximate_functions = (arithmetic & PD_ARITHMETIC_APPROXIMATE_FUNCTIONS) != 0;
  return rules;
}

}  // namespace

// A kernel may flush some numbers and not others. So the reference runs once with a bound that
// allows for the loss of any subnormal number, and once more with all of them flushed. The second
// run covers what no bound does, such as a comparison that changes, or a division by zero.
Results compute_with(uint32_t arithmetic, const Reference& known, const PD_OpInfo& op,
                     PD_DataType dtype, const Case& c) {
  if (arithmetic != 0) arithmetic &= arithmetic_that_affects(op, dtype, c);
  const RulesScope scope(rules_for(arithmetic, dtype));
  Results results = known.compute({op, dtype, c});
  if ((arithmetic & PD_ARITHMETIC_FLUSH_SUBNORMALS) == 0) return results;
  for (Expected& result : results) {
    if (result.array.dtype != PD_DTYPE_UNDEFINED) allow_flushed_results(result, result);
  }
  const bool inputs_change = has_subnormal_input(c);
  if (!error_rules.met_a_subnormal && !inputs_change) return results;
  error_rules.always_flushes = true;
  const Case flushed_case = with_inputs_flushed(c);
  const Results others = known.compute({op, dtype, flushed_case});
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].array.dtype != PD_DTYPE_UNDEFINED)
      allow_other_results(results[i], others[i], inputs_change);
  }
  return results;
}

}  // namespace ops

uint32_t arithmetic_that_affects(const PD_OpInfo& op, PD_DataType dtype, const Case& c) {
  if (op.tier != 0 && ops::only_moves_data(op, {op, dtype, c})) return 0;
  return (op.flags & PD_OP_ELEMENTWISE) != 0 ? kAnyArithmetic & ~uint32_t{PD_ARITHMETIC_TF32}
                                             : kAnyArithmetic;
}

uint32_t declared_arithmetic(const PD_KernelInfo& kernel, const std::string& device_type) {
  // A composite may call any kernel on its device. Paddle spells the host "CPU".
  const auto may_run = [&](const PD_KernelInfo* other) {
    return other == &kernel ||
           (kernel.needs && strcasecmp(other->device_type, device_type.c_str()) == 0);
  };
  uint32_t flags = 0;
  for (size_t i = 0; const PD_PluginInfo* plugin = PD_GetPluginAt(i); ++i) {
    if (plugin->arithmetic == 0) continue;
    if (plugin->device_type == device_type ||
        std::any_of(plugin->kernels, plugin->kernels + plugin->kernel_count, may_run) ||
        std::count(plugin->composites, plugin->composites + plugin->composite_count, &kernel) > 0)
      flags |= plugin->arithmetic;
  }
  return flags;
}

}  // namespace check
