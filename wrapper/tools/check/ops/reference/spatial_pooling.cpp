// Pooling in one to three dims.
#include <algorithm>

#include "ops/catalog.hpp"
#include "ops/reference/spatial_windows.hpp"

namespace check::ops {
namespace {

// A window is cut off where the padding ends.
std::vector<TapPositions> pool_taps(const Call& call, size_t d, int64_t size, int64_t dilation) {
  const int64_t kernel = for_dim(call, "kernel_size", d), stride = for_dim(call, "strides", d);
  const int64_t padding = for_dim(call, "paddings", d);
  std::vector<TapPositions> all;
  if (call.flag("adaptive")) {
    for (int64_t i = 0; i < kernel; ++i) {
      const int64_t begin = i * size / kernel, end = ((i + 1) * size + kernel - 1) / kernel;
      all.push_back(taps_from(begin, end - begin, 1));
    }
    return all;
  }
  const int64_t end = size + padding, overhang = call.flag("ceil_mode") ? stride - 1 : 0;
  for (int64_t start = -padding; start < size && start + (kernel - 1) * dilation < end + overhang;
       start += stride) {
    all.push_back(taps_from(start, std::min(kernel, (end - 1 - start) / dilation + 1), dilation));
  }
  return all;
}

struct SpatialPooling {
  Shape shape;
  // For each element of the result, those of x in its window, and their number with the padding.
  std::vector<Indices> inside;
  std::vector<size_t> padded_sizes;

  SpatialPooling(const Call& call, bool has_dilations) {
    const Shape x = call.input("x").shape;
    Windows windows;
    for (size_t d = 0; d + 2 < x.size(); ++d) {
      const int64_t dilation = has_dilations ? for_dim(call, "dilations", d) : 1;
      windows.add_dim(x[2 + d], pool_taps(call, d, x[2 + d], dilation));
    }
    shape = windows.batch_shape(x[0], x[1]);
    for (int64_t plane = 0; plane < x[0] * x[1]; ++plane) {
      for (const Indices& window : windows.pixels) {
        padded_sizes.push_back(window.size());
        inside.emplace_back();
        for (const int64_t pixel : window) {
          if (pixel >= 0) inside.back().push_back(plane * count(x, 2) + pixel);
        }
      }
    }
  }

  Real divisor(const Call& call, size_t k) const {
    if (call.integer("divisor") != 0) return call.real("divisor");
    return call.flag("exclusive") ? inside[k].size() : padded_sizes[k];
  }
};

// An index may point to any NaN in a window, so no case has a window with two.
Results max_pool(const Call& call) {
  const Input x = call.input("x");
  const SpatialPooling p(call, true);
  Approxes out, indices;
  for (const Indices& window : p.inside) {
    const int64_t best = window[x.greatest(window)];
    out.push_back(x[best]);
    indices.emplace_back(best % count(x.shape, 2));
  }
  return {within_error(x.dtype, p.shape, out), within_error(PD_DTYPE_INT64, p.shape, indices)};
}

Results max_pool_grad(const Call& call) {
  const Input x = call.input("x"), indices = call.input("indices");
  const Input out_grad = call.input("out_grad");
  std::vector<Sum> x_grad(x.size);
  for (int64_t k = 0; k < indices.size; ++k)
    x_grad[k / count(indices.shape, 2) * count(x.shape, 2) + indices.integer(k)] += out_grad[k];
  return {within_error(x.dtype, x.shape, totals(x_grad))};
}

Results avg_pool(const Call& call) {
  const Input x = call.input("x");
  const SpatialPooling p(call, false);
  Approxes out;
  for (size_t k = 0; k < p.inside.size(); ++k) {
    Sum sum;
    for (const int64_t i : p.inside[k]) sum += x[i];
    out.push_back(sum.total() / p.divisor(call, k));
  }
  return {within_error(x.dtype, p.shape, out)};
}

Results avg_pool_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const SpatialPooling p(call, false);
  std::vector<Sum> x_grad(x.size);
  for (size_t k = 0; k < p.inside.size(); ++k) {
    const Approx share = out_grad[k] / p.divisor(call, k);
    for (const int64_t i : p.inside[k]) x_grad[i] += share;
  }
  return {within_error(x.dtype, x.shape, totals(x_grad))};
}

// Cases.

void add_pool_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"empty batch", {0, 2, 4}, "kernel_size=[2]"},
      {"1-D", {2, 2, 9}, "kernel_size=[3] strides=[2] paddings=[1]"},
      {"2-D", {1, 2, 5, 6}, "kernel_size=[3,2] strides=[1,2] paddings=[1,0]"},
      {"2-D, ceil_mode drops a window in one dim",
       {1, 2, 5, 6},
       "kernel_size=[2,3] strides=[2] paddings=[1] ceil_mode=true"},
      {"2-D, adaptive", {1, 2, 5, 3}, "kernel_size=[3,4] adaptive=true"},
      {"3-D", {2, 2, 4, 4, 6}, "kernel_size=[2] strides=[2]"},
      {"3-D, ceil_mode",
       {1, 2, 4, 5, 3},
       "kernel_size=[3] strides=[2] paddings=[1] ceil_mode=true"},
      {"3-D, adaptive", {1, 2, 5, 4, 2}, "kernel_size=[3,2,3] adaptive=true strides=[2]"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  const char* const padded = "kernel_size=[3] paddings=[1]";
  list.add("duplicates", {list.random_integers(0, 2, {1, 1, 3, 4, 4})}, padded);
  if (!is_inexact(list.dtype)) return;
  list.add("NaN and infinity",
           {with_value(with_value(list.random({1, 2, 3, 3, 3}), 0, kNaN), 30, kInfinity)}, padded);
  list.add("all -infinity", {list.filled({-kInfinity}, {1, 1, 3, 3, 3})}, padded);
}

void spatial_max_cases(CaseList& list) {
  add_pool_cases(list);
  list.add("dilations", {list.random({1, 2, 7, 6})}, "kernel_size=[2,3] dilations=[3,2]");
  list.add("dilations, paddings and ceil_mode", {list.random({1, 2, 6, 7})},
           "kernel_size=[3,4] strides=[2,3] paddings=[1,2] dilations=[2,3] ceil_mode=true");
}

void spatial_max_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("max_pool"))
    list.add(label, {in[0], out[1], list.random(out[0].shape)}, attrs);
}

void avg_pool_cases(CaseList& list) {
  add_pool_cases(list);
  const std::string window = "kernel_size=[3] strides=[2] paddings=[1] ceil_mode=true ";
  list.add("2-D, not exclusive", {list.random({1, 2, 4, 5})}, window + "exclusive=false");
  list.add("3-D, not exclusive", {list.random({1, 1, 4, 5, 6})}, window + "exclusive=false");
  list.add("divisor", {list.random({1, 2, 4, 5})}, window + "divisor=5");
}

void avg_pool_grad_cases(CaseList& list) { list.add_gradients_of("avg_pool"); }

}  // namespace

Family spatial_pooling_ops() {
  return {{"avg_pool", avg_pool, avg_pool_cases},
          {"avg_pool_grad", avg_pool_grad, avg_pool_grad_cases},
          {"max_pool", max_pool, spatial_max_cases},
          {"max_pool_grad", max_pool_grad, spatial_max_grad_cases}};
}

}  // namespace check::ops
