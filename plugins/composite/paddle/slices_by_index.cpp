// The ops that read or write whole slices, which a vector of indices or of index tuples names.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// Paddle also takes one index of rank 0, or a column of them.
Value index_vector(TensorRef index) {
  require(index.rank() <= 1 || (index.rank() == 2 && index.shape()[1] == 1),
          "the index must be a vector, but has the shape ", index.shape());
  return Value(index).reshape({index.size()});
}

// `out` is dense, and has as many elements as the slices.
void store_slices(const Value& out, const Value& x, const Value& index, int64_t axis) {
  if (!out) return;
  store(out.reshape(with_dim(x.shape(), axis, index.size())), "index_select", {x, index},
        {{"axis", axis}});
}

void add_slices(const Value& sums, const Value& index, const Value& terms, int64_t axis) {
  store(sums, "index_add", {sums, index, terms.reshape(with_dim(sums.shape(), axis, index.size()))},
        {{"axis", axis}});
}

void clear_rows(const Value& x, const Value& index) { put_at(x, {index}, constant(x, 0)); }

void gather(Context context, TensorRef x, TensorRef index, Scalar axis, TensorMut out) {
  const auto along = static_cast<int64_t>(checked_axis(axis.to<int64_t>(), x.rank()));
  const Value chosen = index_vector(index);
  Dims shape = with_dim(x.shape(), along, index.size());
  if (index.rank() == 0) shape.erase(shape.begin() + along);
  store_slices(allocated_as(context, out, shape), x, chosen, along);
}

void gather_grad(Context context, TensorRef, TensorRef index, TensorRef out_grad, Scalar axis,
                 TensorMut x_grad) {
  add_slices(zeroed(context, x_grad), index_vector(index), out_grad, axis.to<int64_t>());
}

void index_select_grad(Context context, TensorRef, TensorRef index, TensorRef out_grad,
                       int32_t axis, TensorMut x_grad) {
  add_slices(zeroed(context, x_grad), index_vector(index), out_grad, axis);
}

void index_add_grad(Context context, TensorRef index, TensorRef, TensorRef out_grad, int32_t axis,
                    MaybeOut x_grad, MaybeOut add_value_grad) {
  store_slices(allocated(context, add_value_grad), out_grad, index_vector(index), axis);
  copied(context, x_grad, out_grad);
}

// Without `overwrite`, each row that is named becomes the sum of its updates.
void scatter(Context context, TensorRef x, TensorRef index, TensorRef updates, bool overwrite,
             TensorMut out) {
  const Value rows = index_vector(index);
  const Dims shape = with_dim(x.shape(), 0, rows.size());
  const Value result = updated(context, x, out);
  if (updates.size() == 0 || rows.size() == 0) return;
  // Paddle ignores the updates that have no index.
  const Value used = index.rank() == 0 ? Value(updates) : Value(updates).slice(0, 0, rows.size());
  if (overwrite) return put_at(result, {rows}, used.reshape(shape));
  clear_rows(result, rows);
  add_slices(result, rows, used, 0);
}

void scatter_grad(Context context, TensorRef index, TensorRef, TensorRef out_grad, bool,
                  MaybeOut x_grad, MaybeOut updates_grad) {
  const Value rows = index_vector(index);
  if (Value used = allocated(context, updates_grad)) {
    if (index.rank() > 0) {
      store(used.slice(0, rows.size(), used.dim(0)), 0);
      used = used.slice(0, 0, rows.size());
    }
    store_slices(used, out_grad, rows, 0);
  }
  if (x_grad) clear_rows(copied(context, x_grad, out_grad), rows);
}

// Adds to the slices that `gather_nd` would take.
void add_at_tuples(const Value& sums, const Value& tuples, const Value& terms) {
  if (terms.size() == 0) return;
  if (tuples.dim(-1) == 0) return store(sums, widened(sums) + sum_to(widened(terms), sums.shape()));
  std::vector<Value> indices(tuples.dim(-1));
  for (int64_t d = 0; d < tuples.dim(-1); ++d) indices[d] = tuples.select(-1, d);
  put_at(sums, indices, terms, true);
}

void gather_nd_grad(Context context, TensorRef, TensorRef index, TensorRef out_grad,
                    TensorMut x_grad) {
  add_at_tuples(zeroed(context, x_grad), index, out_grad);
}

void scatter_nd_add(Context context, TensorRef x, TensorRef index, TensorRef updates,
                    TensorMut out) {
  add_at_tuples(updated(context, x, out), index, updates);
}

void scatter_nd_add_grad(Context context, TensorRef index, TensorRef, TensorRef out_grad,
                         MaybeOut x_grad, MaybeOut updates_grad) {
  store(allocated(context, updates_grad), "gather_nd", {out_grad, index});
  copied(context, x_grad, out_grad);
}

}  // namespace

void define_slices_by_index(Plugin& plugin) {
  define<gather, NumbersAndBool>(
      plugin, "gather(Tensor x, Tensor index, Scalar axis) -> (Tensor out)", "index_select:key");
  const std::string taken = "(Tensor x, Tensor index, Tensor out_grad";
  define<gather_grad, Numbers>(plugin, "gather_grad" + taken + ", Scalar axis) -> (Tensor x_grad)",
                               "fill:key index_add:key");
  define<index_select_grad, Numbers>(plugin,
                                     "index_select_grad" + taken + ", int axis) -> (Tensor x_grad)",
                                     "fill:key index_add:key");
  define<gather_nd_grad, Numbers>(plugin, "gather_nd_grad" + taken + ") -> (Tensor x_grad)",
                                  "fill:key index_put:key add sum");

  const std::string updates = "(Tensor index, Tensor updates, Tensor out_grad";
  const std::string grads = ") -> (Tensor? x_grad, Tensor? updates_grad)";
  define<index_add_grad, Numbers>(plugin, "index_add_grad" + updates + ", int axis" + grads,
                                  "index_select:key");
  define<scatter, Numbers>(
      plugin, "scatter(Tensor x, Tensor index, Tensor updates, bool overwrite) -> (Tensor out)",
      "fill:key index_put:key index_add:key", PD_OP_UPDATES_IN_PLACE);
  define<scatter_grad, Numbers>(plugin, "scatter_grad" + updates + ", bool overwrite" + grads,
                                "fill:key index_put:key index_select:key");
  define<scatter_nd_add, Numbers>(
      plugin, "scatter_nd_add(Tensor x, Tensor index, Tensor updates) -> (Tensor out)",
      "index_put:key add sum", PD_OP_UPDATES_IN_PLACE);
  define<scatter_nd_add_grad, Numbers>(plugin, "scatter_nd_add_grad" + updates + grads,
                                       "gather_nd:key");
}

}  // namespace pd::composite::paddle
