// The random ops. No particular values are right, so their distribution is judged.
#include <algorithm>
#include <cmath>
#include <functional>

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

Results masked_scale(const Call& call) {
  const Input x = call.input("x"), mask = call.input("mask");
  const Approx scale = add_ulps(call.real("scale"));
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = x[i] * mask[i] * scale;
  return {within_error(x.dtype, x.shape, out)};
}

struct Distribution {
  Real low, high;  // each value is `low`, or else lies between the two
  bool is_whole;   // whether the values are whole numbers
  std::function<Real(Real)> share_below;
};

Distribution distribution_of(std::string_view op, const Call& call) {
  if (op == "gaussian") {
    const Real mean = call.real("mean"), deviation = call.real("std");
    return {mean - 10 * deviation, mean + 10 * deviation, false,
            [=](Real x) { return std::erfc((mean - x) / (deviation * std::sqrt(2.0L))) / 2; }};
  }
  if (op == "random_exponential") {
    const Real rate = call.real("rate");
    return {0, 50 / rate, false, [=](Real x) { return -std::expm1(-rate * x); }};
  }
  if (op == "random_mask") {
    const Real chance = call.real("chance");
    return {chance == 1 ? 1.0L : 0, chance == 0 ? 1.0L : 2, true,
            [=](Real x) { return x == 1 ? 1 - chance : x / 2; }};
  }
  const bool is_whole = op == "random_integers";
  const Real low = call.real("min"), high = call.real("max") + (is_whole ? 1 : 0);
  return {low, high, is_whole, [=](Real x) { return (x - low) / (high - low); }};
}

// A right kernel fails one of the tests below less than once in 10^11 runs.
std::string judge_distribution(const Distribution& wanted, PD_DataType dtype,
                               std::vector<Real> values) {
  const Real n = values.size();
  const Real step = wanted.is_whole ? 0 : epsilon(dtype);
  Real mean = 0, variance = 0, covariance = 0;
  for (const Real value : values) mean += value / n;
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
    const Real least = wanted.share_below(values[i] - rounding);
    const Real most = wanted.share_below(values[i] + (wanted.is_whole ? 1 : rounding));
    if (i / n > most + limit || (i + 1) / n < least - limit) {
      return "the distribution is wrong: " + std::to_string(std::lround(100 * i / n)) +
             "% of the values are below " + std::to_string(values[i]) + ", not " +
             std::to_string(std::lround(100 * wanted.share_below(values[i]))) + "%";
    }
  }
  const auto distinct = std::unique(values.begin(), values.end()) - values.begin();
  const bool has_many_values = wanted.is_whole ? wanted.high - wanted.low > 1e6L : step < 1e-6L;
  if (has_many_values && distinct < n * 0.6L) return "the same values come again and again";
  return "";
}

std::string dtype_attribute(const CaseList& list) {
  return std::string("dtype=") + PD_DataTypeGetName(list.dtype) + " ";
}

std::string seed_attribute(CaseList& list) {
  return " seed=" + std::to_string(list.random_integer(1, 1000000));
}

void add_random_shapes(CaseList& list, const std::string& dtype) {
  list.add("rank 0", {}, dtype + "shape=[]");
  list.add("empty", {}, dtype + "shape=[0,3]");
  list.add("tail", {}, dtype + "shape=[67]");
  list.add("random shape", {}, dtype + "shape=" + text_of(list.random_shape(3)));
  list.add("distribution", {}, dtype + "shape=[20011]");
}

void uniform_cases(CaseList& list) {
  const std::string dtype = dtype_attribute(list), seed = seed_attribute(list);
  add_random_shapes(list, dtype);
  list.add("equal bounds", {}, dtype + "shape=[67] min=2.5 max=2.5");
  list.add("rounding up to max", {}, dtype + "shape=[1031] min=1 max=1.0078125" + seed);
  list.add("min and max", {}, dtype + "shape=[7,1171] min=-3 max=5.5" + seed);
}

void gaussian_cases(CaseList& list) {
  const std::string dtype = dtype_attribute(list), seed = seed_attribute(list);
  add_random_shapes(list, dtype);
  list.add("std of 0", {}, dtype + "shape=[67] mean=2.5 std=0");
  list.add("mean and std", {}, dtype + "shape=[7,1171] mean=-3 std=2.5" + seed);
}

void random_mask_cases(CaseList& list) {
  const std::string dtype = dtype_attribute(list);
  list.add("rank 0", {}, dtype + "shape=[]");
  list.add("empty", {}, dtype + "shape=[0,3]");
  list.add("never", {}, dtype + "shape=[67] chance=0");
  list.add("always", {}, dtype + "shape=[67] chance=1");
  list.add("distribution", {}, dtype + "shape=[7,601] chance=0.8" + seed_attribute(list));
}

void random_exponential_cases(CaseList& list) {
  const std::string dtype = dtype_attribute(list), seed = seed_attribute(list);
  add_random_shapes(list, dtype);
  list.add("high rate", {}, dtype + "shape=[67] rate=1000" + seed);
  list.add("low rate", {}, dtype + "shape=[67] rate=0.01" + seed);
  list.add("rate", {}, dtype + "shape=[7,601] rate=2.5" + seed);
}

void random_integers_cases(CaseList& list) {
  const std::string dtype = dtype_attribute(list), seed = seed_attribute(list);
  add_random_shapes(list, dtype);
  const auto add = [&](const std::string& label, Real low, Real high, const char* shape) {
    list.add(label, {},
             dtype + "shape=" + shape + " min=" + std::to_string(static_cast<int64_t>(low)) +
                 " max=" + std::to_string(static_cast<int64_t>(high)) + seed);
  };
  const Real low = lowest(list.dtype), high = highest(list.dtype);
  add("equal bounds", 7, 7, "[67]");
  add("negative bounds", -9, -5, "[67]");
  add("lowest values", low, low + 2, "[67]");
  add("highest values", high - 2, high, "[67]");
  add("over half of the range", low / 2, high, "[67]");
  add("one short of the whole range", low + 1, high, "[67]");
  add("no negative value", 0, high, "[67]");
  add("a die", 1, 6, "[4099]");
  add("a wide range", -100000000, 1000000000, "[4099]");
  add("whole range", low, high, "[4099]");
}

void masked_scale_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes())
    list.add(label, {x, list.random(x.shape, PD_DTYPE_BOOL)}, "scale=1.1");
  list.add("NaN and infinity",
           {list.filled({kNaN, kInfinity, -2}, {6}), list.filled({0, 1}, {6}, PD_DTYPE_BOOL)});
}

}  // namespace

Family random_ops() {
  return {{"gaussian", random_values, gaussian_cases},
          {"masked_scale", masked_scale, masked_scale_cases},
          {"random_exponential", random_values, random_exponential_cases},
          {"random_integers", random_values, random_integers_cases},
          {"random_mask", random_values, random_mask_cases},
          {"uniform", random_values, uniform_cases}};
}

}  // namespace ops

bool is_random(const PD_OpInfo& op) {
  const ops::Reference* known = ops::find_reference(op);
  return known && known->compute == ops::random_values;
}

std::string judge_random(const PD_OpInfo& op, const Case& c, const Array& result) {
  const ops::Distribution wanted = ops::distribution_of(op.name, ops::Call(op, result.dtype, c));
  const ops::Real low = wanted.low, high = wanted.high;
  std::vector<ops::Real> values;
  for (const Value& value : result.values) {
    if (value.real != low && !(value.real > low && value.real < high)) {
      return "element " + std::to_string(values.size()) + " is " + std::to_string(value.real) +
             ", outside [" + std::to_string(low) + ", " + std::to_string(high) + ")";
    }
    if (wanted.is_whole && value.real != std::trunc(value.real))
      return "element " + std::to_string(values.size()) + " is not a whole number";
    values.push_back(value.real);
  }
  // Fewer values say too little about their distribution.
  return values.size() < 4096 ? ""
                              : ops::judge_distribution(wanted, result.dtype, std::move(values));
}

}  // namespace check
