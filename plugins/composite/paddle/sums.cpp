// The sum of many tensors, with which a graph adds up gradients.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void add_n(Context context, Span<TensorRef> x, TensorMut out) {
  Value total = widened(x[0]);
  for (size_t i = 1; i < x.size(); ++i) total = total + widened(x[i]);
  store(allocated(context, out), total);
}

}  // namespace

void define_sums(Plugin& plugin) {
  define<add_n, Numbers>(plugin, "add_n(Tensor[] x) -> (Tensor out)", "add");
}

}  // namespace pd::composite::paddle
