#include "ops/catalog.hpp"
#include "ops/reference/products.hpp"
#include "ops/reference/windows.hpp"

namespace check::ops {
namespace {

Products convolution_products(const Call& call) {
  const Images in = Images::of(call.input("input").shape, call.text("data_format"));
  // One image for each output channel, with the input channels of its group.
  const Images filter = Images::of(call.input("filter").shape, "NCHW");
  const Shape dilations = call.integers("dilations");
  const std::string algorithm = call.text("padding_algorithm");
  const SlidingWindow down(call, 0, in.height, filter.height, dilations[0], algorithm);
  const SlidingWindow across(call, 1, in.width, filter.width, dilations[1], algorithm);
  const Images out{in.channels_last, in.batch, filter.batch, down.windows(), across.windows()};
  const int64_t outputs_per_group = out.channels / call.integer("groups");

  Products products{out.shape(), {}};
  products.for_each_term = [=](const Products::Visit& visit) {
    for (int64_t i = 0; i < count(out.shape()); ++i) {
      const auto [n, o, row, column] = out.place(i);
      const int64_t first_channel = o / outputs_per_group * filter.channels;
      for (int64_t c = 0; c < filter.channels; ++c) {
        for (int64_t kh = 0; kh < filter.height; ++kh) {
          for (int64_t kw = 0; kw < filter.width; ++kw) {
            const int64_t h = down.at(row, kh), w = across.at(column, kw);
            if (h < 0 || h >= in.height || w < 0 || w >= in.width) continue;
            visit({i, in.index(n, first_channel + c, h, w), filter.index(o, c, kh, kw)});
          }
        }
      }
    }
  };
  return products;
}

Results conv2d(const Call& call) {
  return convolution_products(call).result(call.input("input"), call.input("filter"));
}

Results conv2d_grad(const Call& call) {
  return convolution_products(call).gradients(call.input("input"), call.input("filter"),
                                              call.input("out_grad"));
}

// Cases.

void conv2d_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"one element", {1, 1, 1, 1}, "", {1, 1, 1, 1}},
      {"empty batch", {0, 2, 4, 4}, "", {3, 2, 3, 3}},
      {"small", {1, 1, 3, 4}, "", {1, 1, 2, 3}},
      {"strides", {2, 2, 7, 9}, "strides=[2,3]", {3, 2, 2, 2}},
      {"paddings", {2, 2, 4, 5}, "paddings=[1,2]", {3, 2, 3, 3}},
      {"four paddings", {1, 2, 4, 5}, "paddings=[0,1,3,2]", {2, 2, 3, 2}},
      {"SAME padding",
       {1, 2, 6, 7},
       "padding_algorithm=SAME strides=[2,2] dilations=[2,2]",
       {2, 2, 3, 4}},
      {"SAME padding, ignoring paddings",
       {1, 2, 4, 5},
       "padding_algorithm=SAME paddings=[2,3]",
       {2, 2, 3, 2}},
      {"SAME padding, strides past the filter",
       {1, 2, 6, 8},
       "padding_algorithm=SAME strides=[3,4]",
       {2, 2, 1, 2}},
      {"NHWC, SAME padding",
       {1, 5, 6, 2},
       "data_format=NHWC padding_algorithm=SAME strides=[2,2]",
       {3, 2, 3, 3}},
      {"VALID padding, dilations",
       {1, 2, 6, 7},
       "padding_algorithm=VALID dilations=[2,3] strides=[2,1]",
       {2, 2, 2, 2}},
      {"1x1, strides and paddings", {1, 3, 4, 5}, "strides=[2,2] paddings=[1,1]", {2, 3, 1, 1}},
      {"depthwise, two filters each", {1, 3, 5, 5}, "groups=3 strides=[2,2]", {6, 1, 3, 3}},
      {"VALID padding", {1, 2, 5, 5}, "padding_algorithm=VALID paddings=[1,1]", {2, 2, 3, 3}},
      {"dilations", {1, 2, 7, 9}, "dilations=[2,3] paddings=[1,1]", {2, 2, 3, 2}},
      {"groups", {2, 4, 4, 4}, "groups=2", {6, 2, 2, 2}},
      {"depthwise", {1, 19, 5, 5}, "groups=19 paddings=[1,1]", {19, 1, 3, 3}},
      {"NHWC", {2, 5, 6, 3}, "data_format=NHWC paddings=[1,0]", {4, 3, 3, 2}},
      {"NHWC, groups",
       {1, 7, 6, 6},
       "data_format=NHWC groups=3 strides=[2,1] dilations=[1,2]",
       {6, 2, 2, 2}},
      {"tail of channels, 1x1", {2, 19, 3, 5}, "", {35, 19, 1, 1}},
      {"tail of a row", {1, 3, 4, 67}, "paddings=[1,1]", {2, 3, 3, 3}},
      {"7x7, as in a first layer", {1, 3, 8, 8}, "strides=[2,2] paddings=[3,3]", {2, 3, 7, 7}},
      {"tall filter", {2, 1, 257, 2}, "", {2, 1, 257, 1}},
      {"wide filter", {2, 1, 1, 259}, "", {1, 1, 1, 257}},
      {"many positions", {3, 1, 20, 21}, "", {1, 1, 2, 2}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random(row.y)}, row.attrs);
  const Shape n = list.random_shape(6, 3);
  const Shape dilations = list.random_shape(2, 2);
  const Shape strides = list.random_shape(2, 3);
  list.add("random shape",
           {list.random({n[0], n[1], list.random_integer(5, 9), list.random_integer(5, 9)}),
            list.random({n[2], n[1], n[3], n[4]})},
           "strides=" + text_of(strides) + " paddings=" + text_of({n[5] - 1, 1}) +
               " dilations=" + text_of(dilations));
  list.add("long sum", {list.random_between(0.5, 1.5, {1, 115, 3, 4}),
                        list.random_between(0.5, 1.5, {2, 115, 3, 3})});
  list.add("NaN and infinity",
           {with_value(with_value(list.random({1, 2, 5, 5}), 0, kNaN), 43, kInfinity),
            list.random_between(0.5, 1.5, {2, 2, 2, 2})});
}

void conv2d_grad_cases(CaseList& list) { list.add_gradients_of("conv2d"); }

}  // namespace

Family convolution_ops() {
  return {{"conv2d", conv2d, conv2d_cases}, {"conv2d_grad", conv2d_grad, conv2d_grad_cases}};
}

}  // namespace check::ops
