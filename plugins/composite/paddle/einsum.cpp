// Einstein sums. Paddle's Python has reduced each to one or two operands, and named the result's
// labels. The gradient gets the operands only through a cache, whose layout is the kernel's choice.
// Here it holds plain copies, which Paddle's CPU would misread, so neither op may refuse a call.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

// Those of `labels` that are among `others`, or with `wanted` false, that are not.
std::string labels_among(std::string_view labels, std::string_view others, bool wanted = true) {
  std::string kept;
  for (const char label : labels) {
    if (has_label(others, label) == wanted) kept += label;
  }
  return kept;
}

// A tensor with a label for each dim. No two are the same.
struct Labelled {
  // The dims that have these labels, with 1 for a label that is not here.
  Dims dims_of(std::string_view wanted) const {
    Dims dims;
    for (const char label : wanted)
      dims.push_back(has_label(labels, label) ? value.shape()[labels.find(label)] : 1);
    return dims;
  }

  int64_t size_of(std::string_view wanted) const {
    int64_t size = 1;
    for (const int64_t dim : dims_of(wanted)) size *= dim;
    return size;
  }

  // The tensor with a dim for each of `wanted`, in that order, and summed over its other labels.
  Value arranged(std::string_view wanted) const {
    Dims order, summed;
    for (const char label : labels_among(wanted, labels) + labels_among(labels, wanted, false)) {
      if (!has_label(wanted, label)) summed.push_back(static_cast<int64_t>(order.size()));
      order.push_back(static_cast<int64_t>(labels.find(label)));
    }
    const Value moved = value.permute(order);
    return (summed.empty() ? moved : sum(moved, summed)).reshape(dims_of(wanted));
  }

  Value value;
  std::string labels;
};

// A view of `x`, whose dims `term` names. A label that repeats takes the diagonal. Dims of 1 are
// left out, which makes them broadcast. Those of "..." are numbered from its end.
Labelled labelled(const Value& x, std::string term) {
  if (const size_t at = term.find("..."); at != std::string::npos) {
    term.erase(at, 3);
    for (char number = 1; term.size() < x.rank(); ++number) term.insert(at, 1, number);
  }
  require(term.size() == x.rank(), "the labels '", term, "' do not fit the shape ", x.shape());
  std::string labels;
  Dims dims, strides;
  for (size_t d = 0; d < x.rank(); ++d) {
    if (x.shape()[d] == 1) continue;
    if (has_label(labels, term[d])) {
      strides[labels.find(term[d])] += x.strides()[d];
      continue;
    }
    labels += term[d];
    dims.push_back(x.shape()[d]);
    strides.push_back(x.strides()[d]);
  }
  return {x.as_strided(dims, strides), labels};
}

// The product, summed over each label that is not in `kept`.
Labelled contracted(const Labelled& x, const Labelled& y, const std::string& kept) {
  const std::string shared = labels_among(x.labels, y.labels);
  const std::string batch = labels_among(shared, kept), inner = labels_among(shared, kept, false);
  const std::string rows = labels_among(labels_among(x.labels, kept), shared, false);
  const std::string columns = labels_among(labels_among(y.labels, kept), shared, false);
  const auto matrices = [&](const Labelled& operand, const std::string& outer) {
    return operand.arranged(batch + outer + inner)
        .reshape({operand.size_of(batch), operand.size_of(outer), operand.size_of(inner)});
  };
  Dims dims = x.dims_of(batch + rows);
  for (const int64_t dim : y.dims_of(columns)) dims.push_back(dim);
  return {matmul(matrices(x, rows), matrices(y, columns), false, true).reshape(dims),
          batch + rows + columns};
}

// Stores the sum for one or two operands. Off the diagonal that `term` may name, it is 0.
void store_einsum(const Value& out, const std::string& term, Span<Labelled> operands) {
  const Labelled target = labelled(out, term);
  if (target.value.size() < out.size()) store(out, 0);
  const Labelled result =
      operands.size() == 1 ? operands[0] : contracted(operands[0], operands[1], target.labels);
  store(target.value, result.arranged(target.labels));
}

// The labels of each operand, and then those of the result.
std::vector<std::string> terms_of(std::string_view equation, size_t operands) {
  std::vector<std::string> terms(1);
  for (const char letter : equation) {
    if (letter == ',' || letter == '>') {
      terms.emplace_back();
    } else if (letter != '-') {
      terms.back() += letter;
    }
  }
  require(operands <= 2 && terms.size() == operands + 1, "the equation '", equation,
          "' must name one or two operands and a result, and there are ", operands, " operands");
  return terms;
}

void einsum(Context context, Span<TensorRef> x, std::string_view equation, TensorMut out,
            Span<TensorMut> cache, Span<TensorMut>) {
  const std::vector<std::string> terms = terms_of(equation, x.size());
  std::vector<Labelled> operands;
  operands.reserve(x.size());
  for (size_t i = 0; i < x.size(); ++i) operands.push_back(labelled(x[i], terms[i]));
  store_einsum(allocated(context, out), terms.back(), operands);
  for (size_t i = 0; i < cache.size(); ++i) {
    if (cache[i].has_storage()) continue;  // it is not wanted
    cache[i].set_dtype(x[i].dtype());
    cache[i].set_shape(x[i].shape());
    store(allocated(context, cache[i]), x[i]);
  }
}

void einsum_grad(Context context, Span<TensorRef> x, Span<TensorRef> cache, TensorRef out_grad,
                 std::string_view equation, Span<TensorMut> x_grad) {
  const std::vector<std::string> terms = terms_of(equation, x.size());
  for (size_t i = 0; i < x_grad.size(); ++i) {
    if (x_grad[i].size() == 0) continue;
    std::vector<Labelled> operands{labelled(out_grad, terms.back())};
    if (x.size() == 2) operands.push_back(labelled(cache[1 - i], terms[1 - i]));
    store_einsum(allocated(context, x_grad[i]), terms[i], operands);
  }
}

}  // namespace

void define_einsum(Plugin& plugin) {
  const std::string needs = "matmul:key sum:key fill:key";
  define<einsum, Floats>(
      plugin,
      "einsum(Tensor[] x, str equation) -> (Tensor out, Tensor[] inner_cache, Tensor[] xshape)",
      needs);
  define<einsum_grad, Floats>(plugin,
                              "einsum_grad(Tensor[] x_shape, Tensor[] inner_cache, Tensor out_grad,"
                              " str equation) -> (Tensor[] x_grad)",
                              needs);
}

}  // namespace pd::composite::paddle
