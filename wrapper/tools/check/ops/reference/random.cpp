// uniform and gaussian. No particular values are right, so their distribution is judged.
#include <algorithm>
#include <cmath>

#include "ops/catalog.hpp"

namespace check {
namespace ops {
namespace {

Results random_values(const Call& call) {
  const Shape shape = call.integers("shape");
  Expected result = exactly(call.dtype("dtype"), shape, std::vector<Value>(count(shape)));
  result.tolerance.assign(count(shape), kInfinity);
  return {result};
}

// Returns the share of the values that should lie below `x`.
Real share_below(const Call& call, bool is_uniform, Real x) {
  if (!is_uniform)
    return std::erfc((call.real("mean") - x) / (call.real("std") * std::sqrt(2.0L))) / 2;
  return (x - call.real("min")) / (call.real("max") - call.real("min"));
}

// A right kernel fails one of the tests below less than once in 10^11 runs.
std::string judge_distribution(const Call& call, bool is_uniform, std::vector<double> values) {
  const Real n = values.size();
  const Real step = epsilon(call.key);
  Real mean = 0, variance = 0, covariance = 0;
  for (const double value : values) mean += value / n;
  for (size_t i = 0; i < values.size(); ++i) {
    variance += (values[i] - mean) * (values[i] - mean);
    if (i > 0) covariance += (values[i] - mean) * (values[i - 1] - mean);
  }
  if (std::fabs(covariance) > variance * 8 / std::sqrt(n))
    return "each value is correlated with the one before";

  // Kolmogorov's test, at every 64th value, with a step of the dtype allowed for rounding.
  std::sort(values.begin(), values.end());
  const Real limit = std::sqrt(14 / n);
  for (size_t i = 0; i < values.size(); i += 64) {
    const Real rounding = std::fabs(values[i]) * step;
    const Real least = share_below(call, is_uniform, values[i] - rounding);
    const Real most = share_below(call, is_uniform, values[i] + rounding);
    if (i / n > most + limit || (i + 1) / n < least - limit) {
      return "the distribution is wrong: " + std::to_string(std::lround(100 * i / n)) +
             "% of the values are below " + std::to_string(values[i]) + ", not " +
             std::to_string(std::lround(100 * share_below(call, is_uniform, values[i]))) + "%";
    }
  }
  const auto distinct = std::unique(values.begin(), values.end()) - values.begin();
  if (step < 1e-6L && distinct < n * 0.6L) return "the same values come again and again";
  return "";
}

void add_random_shapes(CaseList& list, const std::string& dtype) {
  list.add("rank 0", {}, dtype + "shape=[]");
  list.add("empty", {}, dtype + "shape=[0,3]");
  list.add("tail", {}, dtype + "shape=[67]");
  list.add("random shape", {}, dtype + "shape=" + text_of(list.random_shape(3)));
  list.add("distribution", {}, dtype + "shape=[20011]");
}

void uniform_cases(CaseList& list) {
  const std::string dtype = std::string("dtype=") + PD_DataTypeGetName(list.dtype) + " ";
  const std::string seed = " seed=" + std::to_string(list.random_integer(1, 1000000));
  add_random_shapes(list, dtype);
  list.add("equal bounds", {}, dtype + "shape=[67] min=2.5 max=2.5");
  list.add("rounding up to max", {}, dtype + "shape=[1031] min=1 max=1.0078125" + seed);
  list.add("min and max", {}, dtype + "shape=[7,1171] min=-3 max=5.5" + seed);
}

void gaussian_cases(CaseList& list) {
  const std::string dtype = std::string("dtype=") + PD_DataTypeGetName(list.dtype) + " ";
  const std::string seed = " seed=" + std::to_string(list.random_integer(1, 1000000));
  add_random_shapes(list, dtype);
  list.add("std of 0", {}, dtype + "shape=[67] mean=2.5 std=0");
  list.add("mean and std", {}, dtype + "shape=[7,1171] mean=-3 std=2.5" + seed);
}

}  // namespace

Family random_ops() {
  return {{"uniform", random_values, uniform_cases}, {"gaussian", random_values, gaussian_cases}};
}

}  // namespace ops

bool is_random(const PD_OpInfo& op) {
  const ops::Reference* known = ops::find_reference(op);
  return known && known->compute == ops::random_values;
}

std::string judge_random(const PD_OpInfo& op, const Case& c, const Array& result) {
  const ops::Call call(op, result.dtype, c);
  const bool is_uniform = std::string_view(op.name) == "uniform";
  const ops::Real low = is_uniform ? call.real("min") : call.real("mean") - 10 * call.real("std");
  const ops::Real high = is_uniform ? call.real("max") : call.real("mean") + 10 * call.real("std");
  std::vector<double> values;
  for (const Value& value : result.values) {
    if (value.real != low && !(value.real > low && value.real < high)) {
      return "element " + std::to_string(values.size()) + " is " + std::to_string(value.real) +
             ", outside [" + std::to_string(low) + ", " + std::to_string(high) + ")";
    }
    values.push_back(value.real);
  }
  // Fewer values say too little about their distribution.
  return values.size() < 4096 ? "" : ops::judge_distribution(call, is_uniform, std::move(values));
}

}  // namespace check
