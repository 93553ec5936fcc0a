#include "ops/catalog.hpp"
#include "ops/reference/windows.hpp"

namespace check::ops {
namespace {

// A window along one axis, cut to the padded input.
struct Extent {
  int64_t begin, end;
};

std::vector<Extent> extents(const Call& call, int axis, int64_t size,
                            const std::string& algorithm) {
  if (call.flag("global_pooling")) return {{0, size}};
  const int64_t kernel = call.integers("kernel_size")[axis];
  std::vector<Extent> all;
  if (call.flag("adaptive")) {
    for (int64_t i = 0; i < kernel; ++i)
      all.push_back({i * size / kernel, ((i + 1) * size + kernel - 1) / kernel});
    return all;
  }
  const SlidingWindow slide(call, axis, size, kernel, 1, algorithm);
  for (int64_t i = 0; i < slide.windows(call.flag("ceil_mode")); ++i)
    all.push_back({slide.at(i, 0), std::min(slide.at(i, kernel), size + slide.after)});
  return all;
}

struct Window {
  Indices inside;       // the elements of the input that it covers
  int64_t padded_size;  // how many it covers with the padding
};

struct Pooling {
  Shape shape;
  std::vector<Window> windows;  // one for each element of the result
};

Pooling pooling(const Call& call, const std::string& data_format, const std::string& algorithm) {
  const Images in = Images::of(call.input("x").shape, data_format);
  const std::vector<Extent> rows = extents(call, 0, in.height, algorithm);
  const std::vector<Extent> columns = extents(call, 1, in.width, algorithm);
  const Images out{in.channels_last, in.batch, in.channels, static_cast<int64_t>(rows.size()),
                   static_cast<int64_t>(columns.size())};
  Pooling p{out.shape(), std::vector<Window>(count(out.shape()))};
  for (size_t i = 0; i < p.windows.size(); ++i) {
    const auto [n, c, row, column] = out.place(i);
    const Extent down = rows[row], across = columns[column];
    p.windows[i].padded_size = (down.end - down.begin) * (across.end - across.begin);
    for (int64_t h = down.begin; h < down.end; ++h) {
      for (int64_t w = across.begin; w < across.end; ++w) {
        if (h >= 0 && h < in.height && w >= 0 && w < in.width)
          p.windows[i].inside.push_back(in.index(n, c, h, w));
      }
    }
  }
  return p;
}

Pooling pooling(const Call& call) {
  return pooling(call, call.text("data_format"), call.text("padding_algorithm"));
}

Real divisor(const Window& window, bool exclusive) {
  return exclusive ? window.inside.size() : window.padded_size;
}

// The value of a window that is wholly outside the input.
const Approx kUnspecified(0, kInfinity);

Results pool2d(const Call& call) {
  const Input x = call.input("x");
  const bool is_max = call.text("pooling_type") == "max", exclusive = call.flag("exclusive");
  const Pooling p = pooling(call);
  Approxes out;
  for (const Window& window : p.windows) {
    if (window.inside.empty()) {
      out.push_back(kUnspecified);
    } else if (is_max) {
      out.push_back(x[window.inside[x.greatest(window.inside)]]);
    } else {
      Sum sum;
      for (const int64_t i : window.inside) sum += x[i];
      out.push_back(sum.total() / divisor(window, exclusive));
    }
  }
  return {within_error(x.dtype, p.shape, out)};
}

Results pool2d_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const bool is_max = call.text("pooling_type") == "max", exclusive = call.flag("exclusive");
  const Pooling p = pooling(call);
  std::vector<Sum> x_grad(x.size);
  for (size_t k = 0; k < p.windows.size(); ++k) {
    const Window& window = p.windows[k];
    if (!is_max) {
      for (const int64_t i : window.inside) x_grad[i] += out_grad[k] / divisor(window, exclusive);
    } else if (!window.inside.empty()) {
      x_grad[window.inside[x.greatest(window.inside)]] += out_grad[k];
    }
  }
  return {within_error(x.dtype, x.shape, totals(x_grad))};
}

// The mask may point to any NaN in a window, so no case has a window with two.
Results max_pool2d_with_index(const Call& call) {
  const Input x = call.input("x");
  const Pooling p = pooling(call, "NCHW", "EXPLICIT");
  Approxes out(p.windows.size(), kUnspecified), mask(p.windows.size(), -1);
  for (size_t k = 0; k < p.windows.size(); ++k) {
    const Indices& inside = p.windows[k].inside;
    if (inside.empty()) continue;
    const int64_t best = inside[x.greatest(inside)];
    out[k] = x[best];
    mask[k] = best % count(x.shape, 2);
  }
  return {within_error(x.dtype, p.shape, out), within_error(PD_DTYPE_INT32, p.shape, mask)};
}

Results max_pool2d_with_index_grad(const Call& call) {
  const Input x = call.input("x"), mask = call.input("mask"), out_grad = call.input("out_grad");
  std::vector<Sum> x_grad(x.size);
  for (int64_t k = 0; k < mask.size; ++k) {
    const int64_t image = k / count(mask.shape, 2);
    if (mask.integer(k) != -1) x_grad[image * count(x.shape, 2) + mask.integer(k)] += out_grad[k];
  }
  return {within_error(x.dtype, x.shape, totals(x_grad))};
}

// Cases.

// Adds the cases that both forward ops share. `kind` is appended to each label, and `extra` to each
// list of attributes.
void add_windows(CaseList& list, const std::string& kind, const std::string& extra) {
  const auto add = [&](const char* label, const Array& x, const std::string& attrs) {
    list.add(label + kind, {x}, attrs + " " + extra);
  };
  const CaseRow rows[] = {
      {"one element", {1, 1, 1, 1}, "kernel_size=[1,1]"},
      {"empty batch", {0, 2, 4, 4}, "kernel_size=[2,2]"},
      {"small", {1, 1, 3, 4}, "kernel_size=[2,3]"},
      {"gaps between windows", {2, 2, 6, 9}, "kernel_size=[2,2] strides=[3,4]"},
      {"paddings", {2, 3, 6, 7}, "kernel_size=[3,4] strides=[2,1] paddings=[1,2]"},
      {"ceil_mode", {1, 2, 6, 7}, "kernel_size=[3,2] strides=[2,2] paddings=[1,0] ceil_mode=true"},
      {"window outside",
       {1, 2, 5, 5},
       "kernel_size=[2,2] strides=[2,2] paddings=[1,1] ceil_mode=true"},
      {"adaptive", {2, 2, 7, 10}, "kernel_size=[3,4] adaptive=true"},
      {"adaptive, enlarging", {1, 2, 2, 3}, "kernel_size=[5,4] adaptive=true"},
      {"adaptive, ignoring the window's steps",
       {1, 2, 5, 7},
       "kernel_size=[2,3] adaptive=true strides=[3,2] paddings=[1,1] ceil_mode=true"},
      {"global_pooling, ignoring the window",
       {2, 3, 3, 4},
       "kernel_size=[3,3] global_pooling=true strides=[2,2] paddings=[1,1] ceil_mode=true"},
      {"global_pooling, ignoring adaptive",
       {1, 2, 4, 5},
       "kernel_size=[2,3] global_pooling=true adaptive=true"},
      {"tail of a row", {1, 2, 4, 67}, "kernel_size=[2,2] strides=[2,2]"}};
  for (const CaseRow& row : rows) add(row.label, list.random(row.x), row.attrs);
  add("global_pooling", list.random_between(0.5, 1.5, {1, 2, 33, 35}),
      "kernel_size=[2,2] global_pooling=true");
  const Shape strides = list.random_shape(2, 3);
  const Shape kernel_size = list.random_shape(2, 3);
  add("random shape",
      list.random({list.random_integer(1, 2), list.random_integer(1, 5), list.random_integer(3, 9),
                   list.random_integer(3, 9)}),
      "kernel_size=" + text_of(kernel_size) + " strides=" + text_of(strides));
  const char* const padded = "kernel_size=[3,3] paddings=[1,1]";
  add("all negative", list.random_between(-9, -1, {1, 2, 4, 5}), padded);
  add("duplicates", list.random_integers(0, 2, {1, 2, 5, 6}), padded);
  add("NaN and infinity", with_value(with_value(list.random({1, 2, 4, 5}), 7, kNaN), 27, kInfinity),
      padded);
  add("all -infinity", list.filled({-kInfinity}, {1, 1, 3, 4}), padded);
}

void pool2d_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"NHWC", {2, 5, 6, 19}, "kernel_size=[3,2] strides=[1,2] paddings=[1,0] data_format=NHWC"},
      {"NHWC, adaptive", {1, 5, 7, 3}, "kernel_size=[2,3] adaptive=true data_format=NHWC"},
      {"four paddings", {1, 2, 4, 5}, "kernel_size=[3,3] paddings=[0,1,2,1]"},
      {"SAME padding", {1, 2, 6, 7}, "kernel_size=[3,4] strides=[2,2] padding_algorithm=SAME"},
      {"SAME padding, ignoring paddings",
       {1, 2, 5, 6},
       "kernel_size=[3,2] paddings=[2,1] padding_algorithm=SAME"},
      {"SAME padding, strides past the window",
       {1, 2, 6, 8},
       "kernel_size=[1,2] strides=[3,4] padding_algorithm=SAME"},
      {"global_pooling, ignoring SAME",
       {1, 2, 4, 5},
       "kernel_size=[3,3] global_pooling=true padding_algorithm=SAME"},
      {"adaptive, ignoring SAME",
       {1, 2, 5, 7},
       "kernel_size=[3,3] adaptive=true padding_algorithm=SAME"},
      {"NHWC, global_pooling",
       {2, 3, 4, 5},
       "kernel_size=[1,1] global_pooling=true data_format=NHWC"},
      {"NHWC, SAME padding",
       {1, 5, 6, 2},
       "kernel_size=[3,3] strides=[2,2] padding_algorithm=SAME data_format=NHWC"},
      {"VALID padding, ceil_mode",
       {1, 2, 6, 6},
       "kernel_size=[3,3] strides=[2,2] paddings=[1,1] ceil_mode=true padding_algorithm=VALID"},
      {"VALID padding", {1, 2, 5, 5}, "kernel_size=[3,3] paddings=[1,1] padding_algorithm=VALID"}};
  for (const std::string type : {"max", "avg"}) {
    add_windows(list, ", " + type, "pooling_type=" + type);
    for (const CaseRow& row : rows)
      list.add(row.label + (", " + type), {list.random(row.x)},
               row.attrs + (" pooling_type=" + type));
  }
  const std::string inclusive = "pooling_type=avg exclusive=false kernel_size=[3,3] paddings=[1,1]";
  list.add("not exclusive", {list.random({1, 2, 4, 5})}, inclusive);
  list.add("not exclusive, ceil_mode", {list.random({1, 2, 6, 6})},
           inclusive + " strides=[2,2] ceil_mode=true");
  for (const std::string other : {"global_pooling=true", "adaptive=true", "padding_algorithm=SAME"})
    list.add("not exclusive, " + other, {list.random({1, 2, 4, 6})},
             (inclusive + " strides=[2,2] ").append(other));
}

void pool2d_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("pool2d"))
    list.add(f.label, {f.inputs[0], f.outputs[0], list.random(f.outputs[0].shape)}, f.attrs);
}

void max_pool_cases(CaseList& list) { add_windows(list, "", ""); }

void max_pool_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("max_pool2d_with_index"))
    list.add(f.label, {f.inputs[0], f.outputs[1], list.random(f.outputs[0].shape)}, f.attrs);
}

void max_pool_grad_faults(CaseList& list) {
  const auto add = [&](const char* label, Real index) {
    const Array mask = list.filled({0, index}, {1, 1, 1, 2}, PD_DTYPE_INT32);
    list.add(label, {list.random({1, 1, 2, 3}), mask, list.random(mask.shape)},
             "kernel_size=[2,2]");
  };
  add("mask is just past the image", 6);
  add("mask is below -1", -2);
}

}  // namespace

Family pooling_ops() {
  return {{"max_pool2d_with_index", max_pool2d_with_index, max_pool_cases},
          {"max_pool2d_with_index_grad", max_pool2d_with_index_grad, max_pool_grad_cases,
           max_pool_grad_faults},
          {"pool2d", pool2d, pool2d_cases},
          {"pool2d_grad", pool2d_grad, pool2d_grad_cases}};
}

}  // namespace check::ops
