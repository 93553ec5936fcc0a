// softmax, and the losses of classification.
#include "ops/reference/reduction.hpp"

namespace check::ops {
namespace {

struct Probabilities {
  Approxes p, log_p;
};

Probabilities softmax_along(const Input& x, int64_t axis) {
  Probabilities out{Approxes(x.size), Approxes(x.size)};
  for (const Indices& line : lines_along(x.shape, axis)) {
    if (line.empty()) continue;
    const Approx top = x[line[x.greatest(line)]];
    Sum sum;
    for (const int64_t i : line) sum += out.p[i] = exp(x[i] - top);
    const Approx total = sum.total(), log_total = top + log(total);
    for (const int64_t i : line) {
      out.p[i] = out.p[i] / total;
      out.log_p[i] = x[i] - log_total;
    }
  }
  return out;
}

Results softmax(const Call& call) {
  const Input x = call.input("x");
  return {within_error(x.dtype, x.shape, softmax_along(x, call.integer("axis")).p)};
}

Results log_softmax(const Call& call) {
  const Input x = call.input("x");
  return {within_error(x.dtype, x.shape, softmax_along(x, call.integer("axis")).log_p)};
}

template <bool IsLog>
Results softmax_grad(const Call& call) {
  const Input out = call.input("out"), out_grad = call.input("out_grad");
  Approxes x_grad(out.size);
  for (const Indices& line : lines_along(out.shape, call.integer("axis"))) {
    Sum sum;
    for (const int64_t i : line) sum += IsLog ? out_grad[i] : out_grad[i] * out[i];
    const Approx total = sum.total();
    for (const int64_t i : line) {
      // The extra ulp lets a kernel make exp from exp2, or multiply out the brackets.
      x_grad[i] = IsLog ? out_grad[i] - exp(add_ulps(out[i])) * total
                        : out[i] * (add_ulps(out_grad[i]) - total);
    }
  }
  return {within_error(out.dtype, out.shape, x_grad)};
}

// A label that is not ignored. `k` is its position among the labels, and `element` is the element
// of the input that it selects.
struct Target {
  int64_t k, element;
  Approx weight;
};

std::vector<Target> targets(const Call& call) {
  const Input label = call.input("label");
  const std::vector<Indices> classes = lines_along(call.input("input").shape, 1);
  const int64_t ignored = call.integer("ignore_index");
  std::vector<Target> all;
  for (int64_t k = 0; k < label.size; ++k) {
    const int64_t c = label.integer(k);
    if (c != ignored)
      all.push_back({k, classes[k].at(c), call.has("weight") ? call.input("weight")[c] : 1});
  }
  return all;
}

Results nll_loss(const Call& call) {
  const Input input = call.input("input"), label = call.input("label");
  const std::string reduction = call.text("reduction");
  Approxes losses(label.size);
  Sum sum, weights;
  for (const auto& [k, element, weight] : targets(call)) {
    sum += losses[k] = -input[element] * weight;
    weights += weight;
  }
  if (reduction == "none")
    return {within_error(call.key, label.shape, losses), within_error(call.key, {}, {0})};
  const Approx total_weight = weights.total();
  const bool divides = reduction == "mean" && total_weight.value != 0;
  return {within_error(call.key, {}, {divides ? sum.total() / total_weight : sum.total()}),
          within_error(call.key, {}, {total_weight})};
}

Results nll_loss_grad(const Call& call) {
  const Input input = call.input("input"), out_grad = call.input("out_grad");
  const std::string reduction = call.text("reduction");
  const Approx total_weight = call.input("total_weight")[0];
  const bool divides = reduction == "mean" && total_weight.value != 0;
  Approxes input_grad(input.size);
  for (const auto& [k, element, weight] : targets(call)) {
    const Approx grad = -out_grad[reduction == "none" ? k : 0] * weight;
    input_grad[element] = divides ? grad / total_weight : grad;
  }
  return {within_error(input.dtype, input.shape, input_grad)};
}

Results cross_entropy(const Call& call) {
  const Input input = call.input("input"), label = call.input("label");
  const int64_t axis = call.integer("axis"), ignored = call.integer("ignore_index");
  const bool is_soft = call.flag("soft_label");
  Probabilities q;
  if (call.flag("use_softmax")) {
    q = softmax_along(input, axis);
  } else {
    for (int64_t i = 0; i < input.size; ++i) {
      q.p.push_back(input[i]);
      q.log_p.push_back(log(input[i]));
    }
  }
  const std::vector<Indices> classes = lines_along(input.shape, axis);
  std::vector<Sum> loss(classes.size());
  for (size_t k = 0; k < classes.size(); ++k) {
    if (is_soft) {
      for (const int64_t i : classes[k]) loss[k] += -label[i] * q.log_p[i];
    } else if (label.integer(k) != ignored) {
      loss[k] += -q.log_p[classes[k].at(label.integer(k))];
    }
  }
  return {within_error(input.dtype, input.shape, q.p),
          within_error(input.dtype, with_dim(input.shape, axis, 1), totals(loss))};
}

Results cross_entropy_grad(const Call& call) {
  const Input label = call.input("label"), p = call.input("softmax");
  const Input loss_grad = call.input("loss_grad");
  const bool is_soft = call.flag("soft_label"), use_softmax = call.flag("use_softmax");
  const int64_t ignored = call.integer("ignore_index");
  const std::vector<Indices> classes = lines_along(p.shape, call.integer("axis"));
  Approxes input_grad(p.size);
  for (size_t k = 0; k < classes.size(); ++k) {
    if (!is_soft && label.integer(k) == ignored) continue;
    for (const int64_t i : classes[k]) {
      const Approx share = is_soft ? label[i] : i == classes[k].at(label.integer(k)) ? 1 : 0;
      if (use_softmax) {
        input_grad[i] = loss_grad[k] * p[i] - loss_grad[k] * share;
      } else if (is_soft || share.value == 1) {
        input_grad[i] = -loss_grad[k] * share / p[i];
      }
    }
  }
  return {within_error(p.dtype, p.shape, input_grad)};
}

// Cases.

void softmax_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x});
  const CaseRow rows[] = {{"empty axis", {3, 0}},
                          {"first axis, tail", {3, 67}, "axis=0"},
                          {"middle axis", {2, 5, 3}, "axis=-2"},
                          {"long row", {4099}},
                          {"long columns", {517, 2}, "axis=0"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  add_high_ranks(list);
  list.add("large logits", {list.random_between(995, 1005, {2, 19})});
  list.add("very negative logits", {list.random_between(-1005, -995, {2, 19})});
  list.add("logits far apart", {list.random_between(-200, 200, {3, 19})});
  list.add("masked with the lowest value", {list.filled({lowest(list.dtype), 1, 0.5}, {2, 19})});
  list.add("NaN and infinity in rows", {list.non_finite_lines(1)});
  list.add("NaN and infinity in columns", {list.non_finite_lines(0)}, "axis=0");
}

template <bool IsLog>
void softmax_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases(IsLog ? "log_softmax" : "softmax"))
    list.add(f.label, {f.outputs[0], list.random(f.outputs[0].shape)}, f.attrs);
}

void nll_loss_cases(CaseList& list) {
  const auto add = [&](const std::string& label, const Shape& shape, const std::string& attrs,
                       bool has_weight) {
    Shape labels = shape;
    labels.erase(labels.begin() + 1);
    list.add(label,
             {list.random_between(-6, 0, shape),
              list.random_integers(0, shape[1] - 1, labels, PD_DTYPE_INT64),
              has_weight ? list.random_between(0.25, 2, {shape[1]}) : kOmitted},
             attrs);
  };
  for (const std::string reduction : {"mean", "sum", "none"}) {
    const std::string attrs = "reduction=" + reduction;
    add("empty, " + reduction, {0, 3}, attrs, false);
    add("small, " + reduction, {4, 3}, attrs, false);
    add("weight and ignore_index, " + reduction, {67, 5}, attrs + " ignore_index=1", true);
    add("rank 4, " + reduction, {2, 3, 4, 5}, attrs, true);
  }
  add("all ignored", {3, 1}, "ignore_index=0", false);
  add("long sum", {2063, 2}, "", false);
  add("random shape", list.random_shape(3), "", true);
  const Array labels = list.filled({1, -100, 0}, {3}, PD_DTYPE_INT64);
  list.add("default ignore_index", {list.random({3, 2}), labels});
  list.add("NaN and infinity elsewhere",
           {list.filled({-kInfinity, -1, kNaN, kNaN, -2, kNaN}, {3, 2}), labels});
}

void nll_loss_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("nll_loss"))
    list.add(label, {in[0], in[1], in[2], out[1], list.random(out[0].shape)}, attrs);
}

void cross_entropy_cases(CaseList& list) {
  const auto hard = [&](const char* label, const Array& input, int64_t axis,
                        const std::string& attrs = "", PD_DataType dtype = PD_DTYPE_INT64) {
    const int64_t classes = input.shape[axis_in(input.shape, axis)];
    list.add(label,
             {input, list.random_integers(0, classes - 1, with_dim(input.shape, axis, 1), dtype)},
             "axis=" + std::to_string(axis) + " " + attrs);
  };
  // The soft labels are sixteenths, so that each line adds up to exactly 1 in every dtype.
  const auto soft = [&](const char* label, const Array& input, int64_t axis,
                        const char* attrs = "") {
    Array shares = list.filled({0}, input.shape);
    for (const Indices& line : lines_along(input.shape, axis)) {
      for (int n = 0; n < 16; ++n)
        shares.values[line[list.random_integer(0, line.size() - 1)]].real += 0.0625;
    }
    list.add(label, {input, shares}, "soft_label=true axis=" + std::to_string(axis) + " " + attrs);
  };
  hard("empty", list.random({0, 3}), -1);
  hard("one class", list.random({2, 1}), -1);
  hard("rank 1", list.random({5}), 0);
  hard("int32 labels", list.random({4, 3}), 1, "", PD_DTYPE_INT32);
  hard("ignore_index", list.random({19, 3}), -1, "ignore_index=1");
  hard("middle axis", list.random({2, 5, 3}), -2);
  hard("tail", list.random({3, 67}), -1, "numeric_stable_mode=false");
  hard("long rows", list.random({2, 1031}), -1);
  const int64_t random_axis = list.random_integer(-3, 2);
  hard("random shape", list.random(list.random_shape(3)), random_axis);
  hard("large logits", list.random_between(995, 1005, {2, 19}), -1, "numeric_stable_mode=false");
  hard("logits far apart", list.random_between(-200, 200, {5, 19}), -1);
  hard("NaN and infinity", list.non_finite_lines(1), -1);
  hard("no softmax", list.random_between(0.01, 1, {19, 3}), -1, "use_softmax=false ignore_index=2");
  soft("soft labels, tail", list.random({3, 67}), -1);
  soft("soft labels, middle axis", list.random({2, 5, 3}), 1);
  soft("soft labels, logits far apart", list.random_between(-200, 200, {3, 5}), -1);
  soft("soft labels, no softmax", list.random_between(0.01, 1, {3, 5}), -1, "use_softmax=false");
  list.add("defaults", {list.random({3, 2}), list.filled({1, -100, 0}, {3, 1}, PD_DTYPE_INT64)});
}

void cross_entropy_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("cross_entropy_with_softmax"))
    list.add(label, {in[1], out[0], list.random(out[1].shape)}, attrs);
}

std::vector<LabelledArray> labels_outside_3_classes(const CaseList& list, const Shape& shape) {
  return {{"label is just past the last class", list.filled({0, 3}, shape, PD_DTYPE_INT64)},
          {"label is negative", list.filled({0, -1}, shape, PD_DTYPE_INT64)},
          {"label is 2^32", list.filled({0, 0x1p32L}, shape, PD_DTYPE_INT64)}};
}

void nll_loss_faults(CaseList& list) {
  for (const auto& [label, labels] : labels_outside_3_classes(list, {2}))
    list.add(label, {list.random({2, 3}), labels});
}

void nll_loss_grad_faults(CaseList& list) {
  for (const auto& [label, labels] : labels_outside_3_classes(list, {2}))
    list.add(label, {list.random({2, 3}), labels, kOmitted, list.filled({2}, {}), list.random({})});
}

void cross_entropy_faults(CaseList& list) {
  for (const auto& [label, labels] : labels_outside_3_classes(list, {2, 1}))
    list.add(label, {list.random({2, 3}), labels});
}

void cross_entropy_grad_faults(CaseList& list) {
  for (const auto& [label, labels] : labels_outside_3_classes(list, {2, 1}))
    list.add(label, {labels, list.filled({0.25, 0.25, 0.5}, {2, 3}), list.random({2, 1})});
}

}  // namespace

Family loss_ops() {
  return {{"cross_entropy_with_softmax", cross_entropy, cross_entropy_cases, cross_entropy_faults},
          {"cross_entropy_with_softmax_grad", cross_entropy_grad, cross_entropy_grad_cases,
           cross_entropy_grad_faults},
          {"log_softmax", log_softmax, softmax_cases},
          {"log_softmax_grad", softmax_grad<true>, softmax_grad_cases<true>},
          {"nll_loss", nll_loss, nll_loss_cases, nll_loss_faults},
          {"nll_loss_grad", nll_loss_grad, nll_loss_grad_cases, nll_loss_grad_faults},
          {"softmax", softmax, softmax_cases},
          {"softmax_grad", softmax_grad<false>, softmax_grad_cases<false>}};
}

}  // namespace check::ops
