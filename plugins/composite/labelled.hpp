// The steps of an Einstein sum, which Paddle's composites and the ONNX Runtime provider share.
#ifndef PDPLUG_PLUGINS_COMPOSITE_LABELLED_HPP
#define PDPLUG_PLUGINS_COMPOSITE_LABELLED_HPP

#include <string>

#include "composite/value.hpp"

namespace pd::composite {

// A tensor with a label for each dim. No two are the same.
struct Labelled {
  // The dims that have these labels, with 1 for a label that is not here.
  Dims dims_of(std::string_view wanted) const;
  int64_t size_of(std::string_view wanted) const;
  // The tensor with a dim for each of `wanted`, in that order, and summed over its other labels.
  Value arranged(std::string_view wanted) const;

  Value value;
  std::string labels;
};

// A label for each dim of `shape`, from a term of an equation. The dims of "..." are numbered from
// its end, starting at 1, so their labels are below every letter.
std::string labels_for(Shape shape, std::string term);

// A view of `x`, whose dims `term` names. A label that repeats takes the diagonal, and its dims
// must be equal. Dims of 1 are left out, which makes them broadcast.
Labelled labelled(const Value& x, const std::string& term);

// The product, summed over each label that is not in `kept`.
Labelled contracted(const Labelled& x, const Labelled& y, const std::string& kept);

}  // namespace pd::composite

#endif
