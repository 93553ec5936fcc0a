// The ops that write through indices.
#include "ops/builtin/indices.hpp"
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

void describe_put_along_axis(const OpArguments& op) {
  const Input arr = op.input(0);
  check_along_axis(op);
  require_indices_within(op.input(1), op.input(2).require_dtype_of(arr));
  const size_t reduce =
      op.attr(1).one_of({"assign", "add", "mul", "multiply", "mean", "amin", "amax"});
  if (reduce != 0) arr.require_dtype(kNumbersAndBool);
  op.describe_like(0, arr);
}

void describe_index_add(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.input(2).require_dtype_of(x).require_shape(selected_dims(op));
  op.describe_like(0, x);
}

void describe_index_put(const OpArguments& op) {
  const Input x = op.input(0);
  const Input indices = op.input(1);
  const Input value = op.input(2).require_dtype_of(x);
  if (op.attr(0).flag()) x.require_dtype(kNumbersAndBool);
  const size_t depth = indices.tensor().items().size();
  if (depth == 0 || depth > x.rank()) {
    fail(PD_ERROR_INVALID_ARGUMENT, "input 'indices' has ", depth,
         " tensors; expected from 1 to the rank of 'x', ", x.rank());
  }
  DimArray lookups;
  for (size_t d = 0; d < depth; ++d)
    lookups = broadcast_dims(indices, lookups, indices.item(d).require_dtype(kIndices));
  const DimArray named = concat_dims(lookups, dims_from(x.dims(), depth));
  if (!broadcasts_to(value.dims(), named))
    value.refuse_shape(", which does not broadcast to ", Dims(named));
  op.describe_like(0, x);
}

void describe_histc(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.attr(0).check_at_least(1);
  for (const Attribute& bound : {op.attr(1), op.attr(2)}) {
    bound.finite_number();
    if (kIndices.has(x.dtype())) bound.integer();
  }
  if (op.attr(2).number() < op.attr(1).number()) op.attr(2).refuse("is less than 'min'");
  const int64_t bins = op.attr(0).integer();
  op.describe(0, x.dtype(), {&bins, 1});
}

constexpr OpRow kScatterOps[] = {
    {kSince1_1, kEveryModel, kCore,
     "put_along_axis(Tensor arr, Tensor indices, Tensor values, int axis, str reduce = \"assign\", "
     "bool include_self = true) -> (Tensor out)",
     "`arr`, with each of `values` put where `take_along_axis` would take it from. `values` may be "
     "larger than `indices`. If an index repeats, \"assign\" keeps any one of its values. The "
     "other "
     "choices of `reduce`, which a kernel may refuse except for \"add\", are \"mul\" or "
     "\"multiply\", \"mean\", \"amin\" and \"amax\". They combine the values, with the old element "
     "if `include_self`, and round once; a mean of integers rounds toward zero. `out` may be "
     "`arr`.",
     infer<kAllDtypes, describe_put_along_axis>,
     Samples{"arr=[3,4] indices=int64[3,2]<4 values=[3,2] axis=1",
             "arr=[2048,1024] indices=int64[2048,1024]<1024 values=[2048,1024] axis=1"},
     Schema::kUpdatesInPlace},
    {kSince1_1, kTransformers, kComposite,
     "index_add(Tensor x, Tensor index, Tensor add_value, int axis = 0) -> (Tensor out)",
     "`x`, with each slice of `add_value` added where `index_select` would take it from. `out` may "
     "be `x`.",
     infer<kNumbersAndBool, describe_index_add>,
     Samples{"x=[3,4] index=int64[5]<4 add_value=[3,5] axis=1",
             "x=[2048,1024] index=int64[2048]<2048 add_value=[2048,1024]"},
     Schema::kUpdatesInPlace},
    {kSince1_1, kTransformers, kComposite,
     "index_put(Tensor x, Tensor[] indices, Tensor value, bool accumulate = false) -> (Tensor out)",
     "`x` after `x[indices[0], indices[1], ...] = value`, as in NumPy. The indices are int32 or "
     "int64. If some repeat, any one of their values is kept, or if `accumulate`, all are added to "
     "the old element. `out` may be `x`.",
     infer<kAllDtypes, describe_index_put>,
     Samples{"x=[3,4,2] indices=int64[2]<3 indices=int64[2]<4 value=[2,2]",
             "x=[2048,1024] indices=int64[2048]<2048 value=[2048,1024]"},
     Schema::kUpdatesInPlace},
    {kSince1_1, kTransformers, kComposite,
     "histc(Tensor x, int64 bins = 100, Scalar min = 0, Scalar max = 0) -> (Tensor out)",
     "How many elements lie in each of `bins` equal parts of the range from `min` to `max`, in the "
     "dtype of `x`. The last part includes `max`. If the bounds are equal, the least and greatest "
     "element are used instead, or if those are equal too, 1 less and 1 more.",
     infer<kFloatsAndIndices, describe_histc>,
     Samples{"x=[3,4] bins=4 min=-2 max=2", "x=[2048,1024] bins=64 min=-4 max=4"}},
};

}  // namespace

OpRows scatter_ops() { return rows_of(kScatterOps); }

}  // namespace pdplug
