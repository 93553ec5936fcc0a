// What layer, batch and group norm share: each standardises groups of elements.
#pragma once

#include "ops/call.hpp"
#include "ops/case_list.hpp"

namespace check::ops {

inline Approx mean_over(const Indices& group, const Approxes& values) {
  Sum sum;
  for (const int64_t i : group) sum += values[i];
  return sum.total() / group.size();
}

// Returns the elements of an optional input, or `size` copies of `absent` if it is left out.
inline Approxes values_or(const Call& call, const char* name, int64_t size, Real absent) {
  Approxes values(size, absent);
  if (!call.has(name)) return values;
  const Input input = call.input(name);
  for (int64_t i = 0; i < size; ++i) values[i] = input[i];
  return values;
}

// The mean and the variance of each group.
struct Statistics {
  Approxes mean, variance;
};

inline Statistics statistics_of(const Input& x, const std::vector<Indices>& groups) {
  Statistics statistics;
  for (const Indices& group : groups) {
    Sum sum, squares;
    for (const int64_t i : group) sum += x[i];
    const Approx mean = sum.total() / group.size();
    for (const int64_t i : group) squares += (x[i] - mean) * (x[i] - mean);
    statistics.mean.push_back(mean);
    statistics.variance.push_back(squares.total() / group.size());
  }
  return statistics;
}

// Reads statistics that are inputs of the op. The added ulps let a kernel fold them into one
// multiplication and addition, or compute them again.
inline Statistics given_statistics(const Call& call, const char* mean_name,
                                   const char* variance_name) {
  const Input mean = call.input(mean_name), variance = call.input(variance_name);
  Statistics statistics;
  for (int64_t k = 0; k < mean.size; ++k) {
    statistics.mean.push_back(add_ulps(mean[k], 4));
    statistics.variance.push_back(add_ulps(variance[k], 4));
  }
  return statistics;
}

inline Approxes inverse_deviations(const Call& call, Approxes variances) {
  const Real epsilon = call.real("epsilon");
  for (Approx& variance : variances) variance = 1 / sqrt(variance + epsilon);
  return variances;
}

// What each op does: out = (x - mean) * inverse_deviation * scale + bias.
struct Normalization {
  std::vector<Indices> groups;
  Approxes mean, inverse_deviation;  // for each group
  Shape parameters;                  // how scale and bias broadcast against x

  void set_statistics(const Call& call, const Statistics& statistics) {
    mean = statistics.mean;
    inverse_deviation = inverse_deviations(call, statistics.variance);
  }

  Approxes standardized(const Input& x) const {
    Approxes z(x.size);
    for (size_t k = 0; k < groups.size(); ++k) {
      for (const int64_t i : groups[k]) z[i] = (x[i] - mean[k]) * inverse_deviation[k];
    }
    return z;
  }

  Expected result(const Call& call) const {
    const Input x = call.input("x");
    const Approxes scale = values_or(call, "scale", count(parameters), 1);
    const Approxes bias = values_or(call, "bias", count(parameters), 0);
    const Indices p = broadcast_sources(parameters, x.shape);
    Approxes out = standardized(x);
    for (int64_t i = 0; i < x.size; ++i) out[i] = out[i] * scale[p[i]] + bias[p[i]];
    return within_error(x.dtype, x.shape, out);
  }

  struct Gradients {
    Approxes x, scale, bias;
  };

  // Unless the statistics are constants, the gradient of x has terms for the mean and the variance.
  Gradients gradients(const Call& call, const Input& out_grad, bool are_constants) const {
    const Input x = call.input("x");
    const Approxes scale = values_or(call, "scale", count(parameters), 1);
    const Indices p = broadcast_sources(parameters, x.shape);
    const Approxes z = standardized(x);
    std::vector<Sum> scale_grad(scale.size()), bias_grad(scale.size());
    Approxes z_grad(x.size), z_grad_by_z(x.size), x_grad(x.size);
    for (int64_t i = 0; i < x.size; ++i) {
      scale_grad[p[i]] += out_grad[i] * z[i];
      bias_grad[p[i]] += out_grad[i];
      z_grad[i] = out_grad[i] * scale[p[i]];
      z_grad_by_z[i] = z_grad[i] * z[i];
    }
    for (size_t k = 0; k < groups.size(); ++k) {
      const Approx through_mean = are_constants ? 0 : mean_over(groups[k], z_grad);
      const Approx through_variance = are_constants ? 0 : mean_over(groups[k], z_grad_by_z);
      for (const int64_t i : groups[k])
        x_grad[i] = inverse_deviation[k] * (z_grad[i] - through_mean - z[i] * through_variance);
    }
    return {x_grad, totals(scale_grad), totals(bias_grad)};
  }
};

// Returns values whose variance is lost entirely if it is computed as mean(x^2) - mean(x)^2.
inline Array large_mean(CaseList& list, const Shape& shape) {
  const Real mean = list.dtype == PD_DTYPE_FLOAT64   ? 1e7L
                    : list.dtype == PD_DTYPE_FLOAT32 ? 4000
                    : list.dtype == PD_DTYPE_FLOAT16 ? 1000
                                                     : 120;
  return list.random_between(mean - 2, mean + 2, shape);
}

}  // namespace check::ops
