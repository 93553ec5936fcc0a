// Three core ops, for a device that was written for 1.0 and so lacks them. They are made of its own
// `embedding` and `embedding_grad` kernels, and take time in proportion to the whole tensor.
#include "composite/definitions.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

// `embedding` reports an index that is out of range. The table here has one row, so each good value
// is looked up as 0, and each bad one as itself, or as -1 if it is 0.
void check_range(Context context, TensorRef x, int64_t min, int64_t max, std::string_view,
                 TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() == 0) return;
  const Value values = Value(x).to(PD_DTYPE_INT64);
  const Value clamped = maximum(minimum(values, max), min);
  const Value shown = min <= 0 && max >= 0 ? values : where(values == 0, -1, values);
  const Value ids = min <= max ? where(values == clamped, 0, shown) : shown;
  call("embedding", {ids, full(result.place(), PD_DTYPE_FLOAT32, {1, 1}, 0)});
  store(result, clamped);
}

// The part of `arr` that the indices can reach, as a table, and the rows of it that they name. The
// axis comes first. Indices that vary along the axis alone name whole slices, and others elements.
class Table {
 public:
  Table(const Value& arr, const Value& indices, int64_t axis) : axis_(axis) {
    const Value ids = with_axis_first(indices);
    const int64_t length = arr.dim(axis);
    const int64_t width = ids.size() / ids.dim(0);
    part = reached(arr, ids);
    bool names_slices = true;
    for (size_t d = 1; d < ids.rank(); ++d)
      names_slices &= ids.shape()[d] == 1 || ids.strides()[d] == 0;
    const Value distinct = names_slices ? ids.as_strided({ids.dim(0)}, {ids.strides()[0]})
                                        : ids.reshape({ids.dim(0), width});
    rows = from_start(valid_indices(distinct, length, "indices"), length);
    if (!names_slices) rows = (rows * width + arange(arr.place(), width)).reshape({-1});
    shape = names_slices ? Dims{length, width} : Dims{length * width, 1};
  }

  Value with_axis_first(const Value& x) const {
    return x.rank() == 0 ? x.unsqueeze(0) : x.move_axis(axis_, 0);
  }

  Value part;
  Dims shape;  // of `part` as a table
  Value rows;

 private:
  Value reached(const Value& arr, const Value& ids) const {
    Dims dims = ids.shape().to_vector();
    dims[0] = arr.dim(axis_);
    const Value moved = with_axis_first(arr);
    return moved.as_strided(dims, moved.strides());
  }

  int64_t axis_;
};

void take_along_axis(Context context, TensorRef arr, TensorRef indices, int32_t axis,
                     TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() == 0) return;
  const Table table(arr, indices, axis);
  store(table.with_axis_first(result),
        call("embedding", {table.rows, table.part.reshape(table.shape)}));
}

// A sum into scattered rows is the gradient of an embedding. Nothing in 1.0 can choose one of
// several values for an element, so "assign" is refused.
void put_along_axis(Context context, TensorRef arr, TensorRef indices, TensorRef values,
                    int32_t axis, std::string_view reduce, bool include_self, TensorMut out) {
  if (reduce != "add" || !include_self)
    fail(PD_ERROR_UNSUPPORTED, "`embedding_grad` can only add to the old elements");
  const Value result = updated(context, arr, out);
  if (indices.size() == 0) return;
  const Table table(result, indices, axis);
  const Value terms =
      table.with_axis_first(Value(values).as_strided(indices.shape(), values.strides()));
  const Value old = widened(table.part).reshape(table.shape);
  // A row that no index names has a sum of 0. Adding that would change a -0, so this subtracts.
  const Value negated = (-widened(terms)).reshape({table.rows.size(), table.shape[1]});
  store(table.part, old - call("embedding_grad", {table.rows, old, negated}));
}

}  // namespace

void define_index_by_embedding(Plugin& plugin) {
  define<check_range>(plugin, "check_range",
                      "embedding:float32! fill:float32 cast:int64 fill:int64 maximum:int64 "
                      "minimum:int64 equal:int64 where:int64");
  const std::string finds_rows = std::string(kRangeNeeds) + kSelectionNeeds;
  define<take_along_axis>(plugin, "take_along_axis", finds_rows + "embedding:key!");
  define<put_along_axis, plugins::FloatTypes>(plugin, "put_along_axis",
                                              finds_rows + "embedding_grad! multiply subtract");
}

}  // namespace pd::composite
