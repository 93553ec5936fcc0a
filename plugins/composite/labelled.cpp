#include "composite/labelled.hpp"

namespace pd::composite {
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

}  // namespace

Dims Labelled::dims_of(std::string_view wanted) const {
  Dims dims;
  for (const char label : wanted)
    dims.push_back(has_label(labels, label) ? value.shape()[labels.find(label)] : 1);
  return dims;
}

int64_t Labelled::size_of(std::string_view wanted) const {
  int64_t size = 1;
  for (const int64_t dim : dims_of(wanted)) size *= dim;
  return size;
}

Value Labelled::arranged(std::string_view wanted) const {
  Dims order, summed;
  for (const char label : labels_among(wanted, labels) + labels_among(labels, wanted, false)) {
    if (!has_label(wanted, label)) summed.push_back(static_cast<int64_t>(order.size()));
    order.push_back(static_cast<int64_t>(labels.find(label)));
  }
  const Value moved = value.permute(order);
  return (summed.empty() ? moved : sum(moved, summed)).reshape(dims_of(wanted));
}

std::string labels_for(Shape shape, std::string term) {
  if (const size_t at = term.find("..."); at != std::string::npos) {
    term.erase(at, 3);
    for (char number = 1; term.size() < shape.size(); ++number) term.insert(at, 1, number);
  }
  require(term.size() == shape.size(), "the labels '", term, "' do not fit the shape ", shape);
  return term;
}

Labelled labelled(const Value& x, const std::string& term) {
  const std::string all = labels_for(x.shape(), term);
  std::string labels;
  Dims dims, strides;
  for (size_t d = 0; d < x.rank(); ++d) {
    if (x.shape()[d] == 1) continue;
    if (has_label(labels, all[d])) {
      strides[labels.find(all[d])] += x.strides()[d];
      continue;
    }
    labels += all[d];
    dims.push_back(x.shape()[d]);
    strides.push_back(x.strides()[d]);
  }
  return {x.as_strided(dims, strides), labels};
}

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

}  // namespace pd::composite
