// Convolution in one to three dims, and unfold and fold.
#include "ops/catalog.hpp"
#include "ops/reference/products.hpp"
#include "ops/reference/spatial_windows.hpp"

namespace check::ops {
namespace {

// A convolution slides windows over its input. A transposed one slides them over its result.
Products spatial_products(const Call& call) {
  const Shape input = call.input("input").shape, filter = call.input("filter").shape;
  const bool transposed = call.flag("transposed");
  const int64_t groups = call.integer("groups"), channels = filter[1] * groups;
  Products products{with_dim(input, 1, transposed ? channels : filter[0]), {}};
  Windows windows;
  for (size_t d = 0; d + 2 < input.size(); ++d) {
    const int64_t stride = for_dim(call, "strides", d), padding = for_dim(call, "paddings", d);
    const int64_t dilation = for_dim(call, "dilations", d), in = input[2 + d];
    const int64_t lost = (filter[2 + d] - 1) * dilation - 2 * padding;
    const int64_t out = transposed
                            ? (in - 1) * stride + 1 + lost + for_dim(call, "output_paddings", d)
                            : (in - 1 - lost) / stride + 1;
    products.shape[2 + d] = out;
    windows.add_dim(transposed ? out : in, transposed ? in : out, filter[2 + d], stride, padding,
                    dilation);
  }
  const int64_t area = count(transposed ? products.shape : input, 2);
  const int64_t places = count(windows.counts), taps = count(filter, 2);
  products.for_each_term = [=](const Products::Visit& visit) {
    for (int64_t i = 0; i < input[0] * filter[0] * places; ++i) {
      const int64_t n = i / places / filter[0], o = i / places % filter[0];
      for (int64_t k = 0; k < filter[1] * taps; ++k) {
        const int64_t pixel = windows.pixels[i % places][k % taps];
        if (pixel < 0) continue;
        const int64_t channel = o / (filter[0] / groups) * filter[1] + k / taps;
        const int64_t covered = (n * channels + channel) * area + pixel;
        visit({transposed ? covered : i, transposed ? i : covered, o * filter[1] * taps + k});
      }
    }
  };
  return products;
}

int64_t channel_of(int64_t index, const Shape& shape) { return index / count(shape, 2) % shape[1]; }

Results convolution(const Call& call) {
  const Input input = call.input("input"), filter = call.input("filter");
  const Products products = spatial_products(call);
  std::vector<Sum> out(count(products.shape));
  products.for_each_term([&](const Products::Term& term) {
    out[term.out].add_matrix_product(input[term.x], filter[term.y]);
  });
  for (int64_t i = 0; call.has("bias") && i < count(products.shape); ++i)
    out[i] += call.input("bias")[channel_of(i, products.shape)];
  return {within_error(input.dtype, products.shape, totals(out))};
}

Results convolution_grad(const Call& call) {
  const Input out_grad = call.input("out_grad");
  Results results =
      spatial_products(call).gradients(call.input("input"), call.input("filter"), out_grad);
  std::vector<Sum> bias_grad(out_grad.shape[1]);
  for (int64_t i = 0; i < out_grad.size; ++i)
    bias_grad[channel_of(i, out_grad.shape)] += out_grad[i];
  results.push_back(within_error(call.key, {out_grad.shape[1]}, totals(bias_grad)));
  return results;
}

// For each element of the columns of those images, the element that it copies, or -1.
struct Columns {
  Shape shape;
  Indices sources;

  Columns(const Call& call, const Shape& images) {
    const Shape kernel = call.integers("kernel_sizes"), strides = call.integers("strides");
    const Shape paddings = call.integers("paddings"), dilations = call.integers("dilations");
    Windows windows;
    for (size_t d = 0; d < 2; ++d) {
      const int64_t last_start =
          paddings[d] + images[2 + d] + paddings[2 + d] - 1 - (kernel[d] - 1) * dilations[d];
      windows.add_dim(images[2 + d], last_start / strides[d] + 1, kernel[d], strides[d],
                      paddings[d], dilations[d]);
    }
    const int64_t taps = count(kernel);
    shape = {images[0], images[1] * taps, count(windows.counts)};
    for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
      for (const Indices& window : windows.pixels) {
        const int64_t pixel = window[row % taps];
        sources.push_back(pixel < 0 ? -1 : row / taps * count(images, 2) + pixel);
      }
    }
  }
};

Results unfold(const Call& call) {
  const Input x = call.input("x");
  const Columns columns(call, x.shape);
  return {x.gathered(columns.shape, columns.sources)};
}

Results fold(const Call& call) {
  const Input x = call.input("x");
  const Shape size = call.integers("output_sizes");
  const Shape images{x.shape[0], x.shape[1] / count(call.integers("kernel_sizes")), size[0],
                     size[1]};
  return {x.added_into(x.dtype, images, Columns(call, images).sources)};
}

// Cases.

void convolution_cases(CaseList& list) {
  struct Row {
    const char* label;
    Shape x;
    const char* attrs;
    Shape filter;
    int64_t biases;
  };
  const Row rows[] = {
      {"empty batch", {0, 2, 4}, "", {3, 2, 3}, 3},
      {"1-D", {2, 4, 9}, "strides=[2] paddings=[1] dilations=[2] groups=2", {6, 2, 3}, 6},
      {"1-D, long filter", {2, 1, 259}, "", {2, 1, 257}, 2},
      {"2-D", {2, 2, 4, 5}, "strides=[1,2] paddings=[1,0]", {3, 2, 3, 2}, 3},
      {"3-D", {2, 4, 4, 3, 3}, "paddings=[1,0,1] groups=2", {2, 2, 3, 2, 2}, 2},
      {"3-D, steps",
       {1, 2, 6, 3, 3},
       "strides=[2] paddings=[2] dilations=[3,1,1]",
       {2, 2, 2, 1, 2},
       2},
      {"3-D, taps in the padding", {1, 1, 1, 2, 2}, "paddings=[2,0,0]", {2, 1, 5, 1, 1}, 2},
      {"transposed 1-D", {2, 4, 3}, "transposed=true strides=[3] groups=2", {4, 3, 2}, 6},
      {"transposed 2-D",
       {1, 2, 3, 4},
       "transposed=true strides=[2] paddings=[1] output_paddings=[1,0]",
       {2, 3, 3, 3},
       3},
      {"transposed 3-D",
       {2, 2, 2, 2, 3},
       "transposed=true strides=[2,1,1] paddings=[1,0,1] output_paddings=[1,0,0]",
       {2, 1, 3, 2, 2},
       1},
      {"transposed, output_paddings past the stride",
       {1, 1, 3, 3},
       "transposed=true dilations=[3] paddings=[2] output_paddings=[2,1]",
       {1, 2, 2, 2},
       2}};
  for (const Row& row : rows) {
    list.add(row.label, {list.random(row.x), list.random(row.filter), list.random({row.biases})},
             row.attrs);
  }
  list.add("no bias", {list.random({1, 2, 5}), list.random({3, 2, 2})});
  list.add("no bias, 3-D", {list.random({1, 2, 4, 2, 2}), list.random({3, 2, 3, 1, 2})});
}

void convolution_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("convolution"))
    list.add(label, {in[0], in[1], list.random(out[0].shape)}, attrs);
}

void unfold_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"empty batch", {0, 2, 3, 3}, "kernel_sizes=[2,2]"},
      {"one element", {1, 1, 1, 1}, "kernel_sizes=[1,1]"},
      {"small", {2, 2, 3, 4}, "kernel_sizes=[2,3]"},
      {"patches", {1, 2, 4, 6}, "kernel_sizes=[2,3] strides=[2,3]"},
      {"strides", {1, 2, 7, 8}, "kernel_sizes=[3,2] strides=[2,3]"},
      {"paddings", {1, 2, 3, 4}, "kernel_sizes=[3,3] paddings=[1,2,1,2]"},
      {"four paddings", {1, 2, 3, 4}, "kernel_sizes=[2,3] paddings=[0,1,2,3]"},
      {"dilations", {1, 2, 7, 8}, "kernel_sizes=[2,3] dilations=[3,2] strides=[2,2]"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
}

void fold_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("unfold")) {
    list.add(label, {list.random(out[0].shape)},
             attrs + "output_sizes=" + text_of({in[0].shape[2], in[0].shape[3]}));
  }
}

}  // namespace

Family spatial_convolution_ops() {
  return {{"convolution", convolution, convolution_cases},
          {"convolution_grad", convolution_grad, convolution_grad_cases},
          {"fold", fold, fold_cases},
          {"unfold", unfold, unfold_cases}};
}

}  // namespace check::ops
