// Bags of embeddings, and their gradient.
#include <algorithm>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Expected integers(const Shape& shape, const Indices& values) {
  Expected result = exactly(PD_DTYPE_INT64, shape, {});
  for (const int64_t value : values) result.array.values.push_back({static_cast<Real>(value)});
  return result;
}

Approx scaled(const Call& call, int64_t position, Approx x) {
  return call.has("scales") ? x * call.input("scales")[position] : x;
}

Results embedding_bag(const Call& call) {
  const Input x = call.input("x"), weight = call.input("weight"), offsets = call.input("offsets");
  const std::string mode = call.text("mode");
  const int64_t width = weight.shape[1], padding = call.integer("padding_idx");
  Indices bags(x.size, -1), sizes, max_rows;
  Approxes out;
  for (int64_t bag = 0; bag < offsets.size; ++bag) {
    const int64_t end = bag + 1 < offsets.size ? offsets.integer(bag + 1) : x.size;
    Indices members;
    for (int64_t i = offsets.integer(bag); i < end; ++i) {
      bags[i] = bag;
      if (x.integer(i) != padding) members.push_back(i);
    }
    sizes.push_back(members.size());
    for (int64_t j = 0; j < width; ++j) {
      Indices elements;
      Sum sum;
      for (const int64_t i : members) {
        elements.push_back(x.integer(i) * width + j);
        sum += scaled(call, i, weight[elements.back()]);
      }
      const int64_t greatest = members.empty() ? -1 : elements[weight.greatest(elements)];
      max_rows.push_back(members.empty() ? -1 : greatest / width);
      if (members.empty() || mode == "sum") {
        out.push_back(sum.total());
      } else {
        out.push_back(mode == "max" ? weight[greatest] : sum.total() / members.size());
      }
    }
  }
  const Shape shape{offsets.size, width};
  return {within_error(weight.dtype, shape, out), integers(x.shape, bags),
          integers(offsets.shape, sizes), mode == "max" ? integers(shape, max_rows) : Expected()};
}

Results embedding_bag_grad(const Call& call) {
  const Input x = call.input("x"), weight = call.input("weight"), bags = call.input("bags");
  const Input sizes = call.input("sizes"), out_grad = call.input("out_grad");
  const std::string mode = call.text("mode");
  const int64_t width = weight.shape[1], padding = call.integer("padding_idx");
  std::vector<Sum> weight_grad(weight.size), scales_grad(x.size);
  for (int64_t i = 0; mode == "max" && i < out_grad.size; ++i) {
    const int64_t row = call.input("max_rows").integer(i);
    if (row != -1) weight_grad[row * width + i % width] += out_grad[i];
  }
  for (int64_t i = 0; mode != "max" && i < x.size; ++i) {
    for (int64_t j = 0; x.integer(i) != padding && bags.integer(i) != -1 && j < width; ++j) {
      Approx grad = out_grad[bags.integer(i) * width + j];
      if (mode == "mean") grad = grad / std::max<int64_t>(sizes.integer(bags.integer(i)), 1);
      weight_grad[x.integer(i) * width + j] += scaled(call, i, grad);
      scales_grad[i].add_product(grad, weight[x.integer(i) * width + j]);
    }
  }
  return {
      within_error(weight.dtype, weight.shape, totals(weight_grad)),
      call.has("scales") ? within_error(weight.dtype, x.shape, totals(scales_grad)) : Expected()};
}

// Cases.

void embedding_bag_cases(CaseList& list) {
  const auto add = [&](const std::string& label, int64_t ids, const Shape& table,
                       const std::vector<Real>& offsets, const std::string& attrs,
                       bool has_scales = false, PD_DataType dtype = PD_DTYPE_INT64) {
    list.add(label,
             {list.random_integers(0, table[0] - 1, {ids}, dtype), list.random(table),
              list.filled(offsets, {static_cast<int64_t>(offsets.size())}, dtype),
              has_scales ? list.random({ids}) : kOmitted},
             attrs);
  };
  for (const std::string mode : {"sum", "mean", "max"}) {
    add(mode + ", some bags empty", 9, {5, 3}, {0, 0, 4, 5, 9}, "mode=" + mode);
    add(mode + ", padding_idx", 9, {3, 4}, {0, 1, 6}, "padding_idx=1 mode=" + mode);
  }
  add("no indices", 0, {4, 3}, {0, 0}, "");
  add("indices before the first bag", 5, {4, 3}, {2, 3}, "");
  add("scales", 7, {4, 5}, {0, 3}, "padding_idx=0", true);
  add("int32 indices, tail", 19, {7, 67}, {0, 2, 11}, "", false, PD_DTYPE_INT32);
}

void embedding_bag_faults(CaseList& list) {
  const auto add = [&](const char* label, Real row, const std::vector<Real>& offsets) {
    list.add(label, {list.filled({1, row}, {4}, PD_DTYPE_INT64), list.random({4, 3}),
                     list.filled(offsets, {3}, PD_DTYPE_INT64)});
  };
  add("x is just past the last row", 4, {0, 1, 2});
  add("an offset is past the end", 0, {0, 1, 5});
  add("the offsets fall", 0, {0, 3, 2});
}

void embedding_bag_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("embedding_bag")) {
    list.add(f.label,
             {f.inputs[0], f.inputs[1], f.outputs[1], f.outputs[2], f.inputs[3], f.outputs[3],
              list.random(f.outputs[0].shape)},
             f.attrs);
  }
}

}  // namespace

Family embedding_bag_ops() {
  return {{"embedding_bag", embedding_bag, embedding_bag_cases, embedding_bag_faults},
          {"embedding_bag_grad", embedding_bag_grad, embedding_bag_grad_cases}};
}

}  // namespace check::ops
