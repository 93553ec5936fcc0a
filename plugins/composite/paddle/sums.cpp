// What a graph adds by itself: copies, and the sums of gradients.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void add_n(Context context, Span<TensorRef> x, TensorMut out) {
  Value total = widened(x[0]);
  for (size_t i = 1; i < x.size(); ++i) total = total + widened(x[i]);
  store(allocated(context, out), total);
}

// How a graph calls `assign`.
void assign_raw(Context context, MaybeIn x, TensorMut out) {
  if (x) store(allocated(context, out), *x);
}

}  // namespace

void define_sums(Plugin& plugin) {
  define<add_n, Numbers>(plugin, "add_n(Tensor[] x) -> (Tensor out)", "add");
  define<assign_raw, AllTypes>(plugin, "assign_raw(Tensor? x) -> (Tensor out)", "");
}

}  // namespace pd::composite::paddle
