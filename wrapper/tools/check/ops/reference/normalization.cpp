// layer_norm and batch_norm. Each standardises groups of elements: rows, or channels.
#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Approx mean_over(const Indices& group, const Approxes& values) {
  Sum sum;
  for (const int64_t i : group) sum += values[i];
  return sum.total() / group.size();
}

// Returns the elements of an optional input, or `size` copies of `absent` if it is left out.
Approxes values_or(const Call& call, const char* name, int64_t size, Real absent) {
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

Statistics statistics_of(const Input& x, const std::vector<Indices>& groups) {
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
Statistics given_statistics(const Call& call, const char* mean_name, const char* variance_name) {
  const Input mean = call.input(mean_name), variance = call.input(variance_name);
  Statistics statistics;
  for (int64_t k = 0; k < mean.size; ++k) {
    statistics.mean.push_back(add_ulps(mean[k], 4));
    statistics.variance.push_back(add_ulps(variance[k], 4));
  }
  return statistics;
}

Approxes inverse_deviations(const Call& call, Approxes variances) {
  const Real epsilon = call.real("epsilon");
  for (Approx& variance : variances) variance = 1 / sqrt(variance + epsilon);
  return variances;
}

// What both ops do: out = (x - mean) * inverse_deviation * scale + bias.
struct Normalization {
  std::vector<Indices> groups;
  Approxes mean, inverse_deviation;  // for each group
  Shape parameters;                  // how scale and bias broadcast against x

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
  Gradients gradients(const Call& call, bool are_constants) const {
    const Input x = call.input("x"), out_grad = call.input("out_grad");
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

// Makes a group of each row. A row is the dims from begin_norm_axis on.
Normalization by_rows(const Call& call) {
  const Shape shape = call.input("x").shape;
  const Shape row(shape.begin() + axis_in(shape, call.integer("begin_norm_axis")), shape.end());
  Shape per_row(shape.begin(), shape.end() - row.size());
  per_row.resize(shape.size(), 1);
  return {broadcast_targets(per_row, shape), {}, {}, row};
}

Results layer_norm(const Call& call) {
  const Input x = call.input("x");
  Normalization n = by_rows(call);
  const Statistics statistics = statistics_of(x, n.groups);
  n.mean = statistics.mean;
  n.inverse_deviation = inverse_deviations(call, statistics.variance);
  const Shape rows(x.shape.begin(), x.shape.end() - n.parameters.size());
  return {n.result(call), within_error(wide(x.dtype), rows, statistics.mean),
          within_error(wide(x.dtype), rows, statistics.variance)};
}

Results layer_norm_grad(const Call& call) {
  Normalization n = by_rows(call);
  const Statistics statistics = given_statistics(call, "mean", "variance");
  n.mean = statistics.mean;
  n.inverse_deviation = inverse_deviations(call, statistics.variance);
  const auto like = [&](const char* name, const Approxes& grad) {
    if (!call.has(name)) return Expected{};
    return within_error(call.input(name).dtype, call.input(name).shape, grad);
  };
  const Normalization::Gradients grad = n.gradients(call, false);
  return {like("x", grad.x), like("scale", grad.scale), like("bias", grad.bias)};
}

Normalization by_channels(const Call& call) {
  const Shape shape = call.input("x").shape;
  const size_t axis = call.text("data_format") == "NHWC" ? shape.size() - 1 : 1;
  const Shape per_channel = with_dim(Shape(shape.size(), 1), axis, shape[axis]);
  return {broadcast_targets(per_channel, shape), {}, {}, per_channel};
}

Expected per_channel(const Call& call, const Approxes& values) {
  return within_error(wide(call.key), {static_cast<int64_t>(values.size())}, values);
}

Results batch_norm(const Call& call) {
  const bool is_global =
      (call.flag("is_test") && !call.flag("trainable_statistics")) || call.flag("use_global_stats");
  Normalization n = by_channels(call);
  const Statistics statistics = is_global ? given_statistics(call, "mean", "variance")
                                          : statistics_of(call.input("x"), n.groups);
  n.mean = statistics.mean;
  n.inverse_deviation = inverse_deviations(call, statistics.variance);
  const auto running = [&](const char* name, Approxes batch) {
    const Input old = call.input(name);
    if (is_global) return old.copy();
    const Approx momentum = call.real("momentum");
    for (int64_t c = 0; c < old.size; ++c) batch[c] = old[c] * momentum + batch[c] * (1 - momentum);
    return per_channel(call, batch);
  };
  return {n.result(call),
          running("mean", statistics.mean),
          running("variance", statistics.variance),
          per_channel(call, n.mean),
          per_channel(call, n.inverse_deviation),
          {}};
}

Results batch_norm_grad(const Call& call) {
  const bool is_global = call.flag("is_test") || call.flag("use_global_stats");
  Normalization n = by_channels(call);
  const Statistics given = is_global ? given_statistics(call, "mean_out", "variance_out")
                                     : given_statistics(call, "saved_mean", "saved_variance");
  n.mean = given.mean;
  // Despite its name, saved_variance is the inverse deviation.
  n.inverse_deviation = is_global ? inverse_deviations(call, given.variance) : given.variance;
  const Normalization::Gradients grad = n.gradients(call, is_global);
  return {within_error(call.key, call.input("x").shape, grad.x), per_channel(call, grad.scale),
          per_channel(call, grad.bias)};
}

// Cases.

// Returns values whose variance is lost entirely if it is computed as mean(x^2) - mean(x)^2.
Array large_mean(CaseList& list, const Shape& shape) {
  const Real mean = list.dtype == PD_DTYPE_FLOAT64   ? 1e7L
                    : list.dtype == PD_DTYPE_FLOAT32 ? 4000
                    : list.dtype == PD_DTYPE_FLOAT16 ? 1000
                                                     : 120;
  return list.random_between(mean - 2, mean + 2, shape);
}

void layer_norm_cases(CaseList& list) {
  const auto add = [&](const char* label, const Array& x, const Shape& row,
                       const char* attrs = "") {
    list.add(label, {x, list.random(row), list.random(row)}, attrs);
  };
  const CaseRow rows[] = {{"empty", {0, 3}, "", {3}},
                          {"rows of one element", {3, 1}, "", {1}},
                          {"small", {2, 3}, "", {3}},
                          {"epsilon", {2, 5}, "epsilon=0.5", {5}},
                          {"begin_norm_axis", {2, 3, 8}, "begin_norm_axis=2", {8}},
                          {"one row of everything", {3, 5}, "begin_norm_axis=0", {15}},
                          {"negative begin_norm_axis", {2, 3, 5}, "begin_norm_axis=-1", {5}},
                          {"flat scale and bias", {2, 3, 4}, "", {12}},
                          {"shaped scale and bias", {2, 3, 4}, "", {3, 4}},
                          {"tail", {3, 67}, "", {67}},
                          {"many rows", {517, 4}, "", {4}}};
  for (const CaseRow& row : rows) add(row.label, list.random(row.x), row.y, row.attrs);
  const Shape shape = list.random_shape(2, 20);
  add("random shape", list.random(shape), {shape[1]});
  add("long rows", list.random_between(0.5, 4, {2, 1031}), {1031});
  add("large mean", large_mean(list, {2, 67}), {67});
  add("squares past float16's range", list.random_between(-900, 900, {2, 19}), {19});
  add("equal values", list.filled({0.7}, {2, 19}), {19});
  add("NaN", with_value(list.random({3, 19}), 37, kNaN), {19});
  const Array x = list.random({2, 19}), parameter = list.random({19});
  list.add("no scale or bias", {x});
  list.add("no bias", {x, parameter});
  list.add("no scale", {x, kOmitted, parameter});
  const PD_DataType w = wide(list.dtype);
  if (w != list.dtype)
    list.add("float32 scale and bias", {x, list.random({19}, w), list.random({19}, w)});
}

void layer_norm_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("layer_norm"))
    list.add(label, {in[0], in[1], in[2], out[1], out[2], list.random(out[0].shape)}, attrs);
}

void batch_norm_cases(CaseList& list) {
  const PD_DataType w = wide(list.dtype);
  const auto add = [&](const char* label, const Array& x, const Shape& channels,
                       const char* attrs = "", bool has_scale = true, bool has_bias = true) {
    list.add(label,
             {x, list.random(channels, w), list.random_between(0.25, 4, channels, w),
              has_scale ? list.random(channels, w) : kOmitted,
              has_bias ? list.random(channels, w) : kOmitted},
             attrs);
  };
  const CaseRow rows[] = {
      {"empty, is_test", {0, 3}, "is_test=true", {3}},
      {"rank 2", {4, 3}, "", {3}},
      {"rank 3, momentum and epsilon", {2, 3, 5}, "momentum=0.25 epsilon=0.5", {3}},
      {"rank 4", {2, 3, 4, 5}, "", {3}},
      {"rank 5", {2, 2, 2, 3, 2}, "", {2}},
      {"NHWC, tail", {2, 3, 2, 19}, "data_format=NHWC", {19}},
      {"NHWC, is_test", {2, 3, 19}, "data_format=NHWC is_test=true", {19}},
      {"is_test, tail", {2, 3, 1, 67}, "is_test=true epsilon=0.125", {3}},
      {"use_global_stats", {2, 3, 2, 2}, "use_global_stats=true", {3}},
      {"use_global_stats, trainable_statistics",
       {2, 3, 2, 2},
       "use_global_stats=true is_test=true trainable_statistics=true",
       {3}},
      {"NHWC, use_global_stats", {2, 2, 2, 3}, "data_format=NHWC use_global_stats=true", {3}},
      {"trainable_statistics", {2, 3, 2, 2}, "is_test=true trainable_statistics=true", {3}}};
  for (const CaseRow& row : rows) add(row.label, list.random(row.x), row.y, row.attrs);
  const Shape shape = with_dim(list.random_shape(4, 5), 0, 2);
  add("random shape", list.random(shape), {shape[1]});
  add("long sum", list.random_between(0.5, 4, {3, 2, 19, 19}), {2});
  add("large mean", large_mean(list, {2, 2, 5, 7}), {2});
  add("equal values", list.filled({0.7}, {2, 2, 9}), {2});
  add("NaN", with_value(list.random({2, 3, 5}), 21, kNaN), {3});
  add("no scale or bias", list.random({2, 3, 4}), {3}, "", false, false);
  add("no bias", list.random({2, 3, 4}), {3}, "", true, false);
  add("no scale, is_test", list.random({2, 3, 4}), {3}, "is_test=true", false, true);
}

void batch_norm_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("batch_norm")) {
    const bool has_running = label != "rank 2";
    list.add(label,
             {in[0], in[3], in[4], has_running ? out[1] : kOmitted, has_running ? out[2] : kOmitted,
              out[3], out[4], kOmitted, list.random(out[0].shape)},
             attrs);
  }
}

}  // namespace

Family normalization_ops() {
  return {{"batch_norm", batch_norm, batch_norm_cases},
          {"batch_norm_grad", batch_norm_grad, batch_norm_grad_cases},
          {"layer_norm", layer_norm, layer_norm_cases},
          {"layer_norm_grad", layer_norm_grad, layer_norm_grad_cases}};
}

}  // namespace check::ops
