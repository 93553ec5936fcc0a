// Layer, batch and group norm.
#include "ops/catalog.hpp"
#include "ops/reference/standardize.hpp"

namespace check::ops {
namespace {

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
  n.set_statistics(call, statistics);
  const Shape rows(x.shape.begin(), x.shape.end() - n.parameters.size());
  return {n.result(call), within_error(wide(x.dtype), rows, statistics.mean),
          within_error(wide(x.dtype), rows, statistics.variance)};
}

// The gradients of layer_norm and of group_norm.
Results input_gradients(const Call& call, Normalization n, const Input& out_grad) {
  n.set_statistics(call, given_statistics(call, "mean", "variance"));
  const auto like = [&](const char* name, const Approxes& grad) {
    if (!call.has(name)) return Expected{};
    return within_error(call.input(name).dtype, call.input(name).shape, grad);
  };
  const Normalization::Gradients grad = n.gradients(call, out_grad, false);
  return {like("x", grad.x), like("scale", grad.scale), like("bias", grad.bias)};
}

Results layer_norm_grad(const Call& call) {
  return input_gradients(call, by_rows(call), call.input("out_grad"));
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
  n.set_statistics(call, statistics);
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
  const Normalization::Gradients grad = n.gradients(call, call.input("out_grad"), is_global);
  return {within_error(call.key, call.input("x").shape, grad.x), per_channel(call, grad.scale),
          per_channel(call, grad.bias)};
}

Results batch_norm_training(const Call& call) {
  const Input x = call.input("x");
  Normalization n = by_channels(call);
  const Statistics statistics = statistics_of(x, n.groups);
  n.set_statistics(call, statistics);
  const auto running = [&](const char* name, Approxes batch, Approx correction) {
    if (!call.has(name)) return Expected{};
    const Input old = call.input(name);
    const Approx momentum = call.real("momentum");
    for (int64_t c = 0; c < old.size; ++c)
      batch[c] = old[c] * (1 - momentum) + batch[c] * correction * momentum;
    return within_error(old.dtype, old.shape, batch);
  };
  const Approx size = n.groups[0].size();
  return {n.result(call), running("mean", statistics.mean, 1),
          running("variance", statistics.variance, size / (size - 1)), per_channel(call, n.mean),
          per_channel(call, n.inverse_deviation)};
}

Normalization by_groups(const Call& call) {
  const Shape shape = call.input("x").shape;
  const int64_t groups = call.integer("groups");
  Normalization n = by_channels(call);
  const int64_t width = count(n.parameters) / groups;
  const Indices channels = broadcast_sources(n.parameters, shape);
  n.groups.assign(shape[0] * groups, {});
  for (int64_t i = 0; i < count(shape); ++i)
    n.groups[i / count(shape, 1) * groups + channels[i] / width].push_back(i);
  return n;
}

Results group_norm(const Call& call) {
  const Input x = call.input("x");
  Normalization n = by_groups(call);
  const Statistics statistics = statistics_of(x, n.groups);
  n.set_statistics(call, statistics);
  const Shape groups{x.shape[0], call.integer("groups")};
  return {n.result(call), within_error(wide(x.dtype), groups, statistics.mean),
          within_error(wide(x.dtype), groups, statistics.variance)};
}

Results group_norm_backward(const Call& call) {
  return input_gradients(call, by_groups(call), call.input("y_grad"));
}

// Cases.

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
                          {"whole vectors", {2, 128}, "", {128}},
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

void batch_norm_training_cases(CaseList& list) {
  const CaseRow rows[] = {{"rank 2", {2, 3}, "", {3}},
                          {"momentum and epsilon", {2, 3, 5}, "momentum=0.75 epsilon=0.5", {3}},
                          {"NHWC", {2, 3, 2, 5}, "data_format=NHWC", {5}}};
  for (const CaseRow& row : rows) {
    const auto add = [&](const char* kind, PD_DataType type) {
      list.add(
          row.label + std::string(kind),
          {list.random(row.x), list.random(row.y, type), list.random_between(0.25, 4, row.y, type),
           list.random(row.y, type), list.random(row.y, type)},
          row.attrs);
    };
    add("", list.dtype);
    add(", wide vectors", wide(list.dtype));
  }
  list.add("x alone", {list.random({2, 3, 4})});
  list.add("no running statistics", {list.random({2, 3, 4}), kOmitted, kOmitted, list.random({3})});
}

void group_norm_cases(CaseList& list) {
  const auto add = [&](const char* label, const Array& x, const Shape& channels,
                       const char* attrs) {
    list.add(label, {x, list.random(channels), list.random(channels)}, attrs);
  };
  const CaseRow rows[] = {{"empty", {0, 4, 3}, "groups=2", {4}},
                          {"rank 2", {3, 8}, "groups=2 epsilon=0.5", {8}},
                          {"one group", {2, 3, 2, 3}, "", {3}},
                          {"a group for each channel, tail", {2, 3, 35}, "groups=3", {3}},
                          {"rank 5", {1, 6, 2, 2, 3}, "groups=2", {6}},
                          {"NHWC", {2, 3, 2, 6}, "groups=3 data_format=NHWC", {6}}};
  for (const CaseRow& row : rows) add(row.label, list.random(row.x), row.y, row.attrs);
  add("large mean", large_mean(list, {1, 4, 19}), {4}, "groups=2");
  add("squares past float16's range", list.random_between(-900, 900, {1, 2, 9}), {2}, "");
  add("NaN", with_value(list.random({2, 4, 3}), 7, kNaN), {4}, "groups=2");
  const Array x = list.random({2, 4, 3}), parameter = list.random({4}, wide(list.dtype));
  list.add("no scale or bias", {x}, "groups=2");
  list.add("no bias, wide scale", {x, parameter}, "groups=2");
  list.add("no scale, wide bias", {x, kOmitted, parameter}, "groups=2");
}

void group_norm_backward_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("group_norm"))
    list.add(label, {in[0], in[1], in[2], out[1], out[2], list.random(out[0].shape)}, attrs);
}

}  // namespace

Family normalization_ops() {
  return {{"batch_norm", batch_norm, batch_norm_cases},
          {"batch_norm_grad", batch_norm_grad, batch_norm_grad_cases},
          {"batch_norm_training", batch_norm_training, batch_norm_training_cases},
          {"group_norm", group_norm, group_norm_cases},
          {"group_norm_backward", group_norm_backward, group_norm_backward_cases},
          {"layer_norm", layer_norm, layer_norm_cases},
          {"layer_norm_grad", layer_norm_grad, layer_norm_grad_cases}};
}

}  // namespace check::ops
