// The ops that write through indices. In place, they cost what the indices name and no more.
#include <limits>

#include "composite/definitions.hpp"
#include "composite/dims.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

void index_add(Context context, TensorRef x, TensorRef index, TensorRef add_value, int32_t axis,
               TensorMut out) {
  const Value valid = valid_indices(index, Value(x).dim(axis), "index");
  store(allocated(context, out), "put_along_axis",
        {x, spread(valid, add_value.shape(), axis), add_value},
        {{"axis", axis}, {"reduce", "add"}});
}

void index_put(Context context, TensorRef x, Span<TensorRef> indices, TensorRef value,
               bool accumulate, TensorMut out) {
  const Value result = updated(context, x, out);
  Dims lookups;
  for (const TensorRef& index : indices) lookups = broadcast_dims(lookups, index.shape());
  if (std::count(lookups.begin(), lookups.end(), 0) > 0) return;
  std::vector<Value> valid(indices.size());
  for (size_t d = 0; d < indices.size(); ++d)
    valid[d] = valid_indices(indices[d], x.shape()[d], "indices");
  if (x.size() == 0) return;
  Dims shape = lookups;
  shape.insert(shape.end(), x.shape().begin() + indices.size(), x.shape().end());
  const Selection chosen = select_elements(result, valid, lookups);
  put(chosen.view, chosen.indices, Value(value).expand(shape).reshape(chosen.indices.shape()), 0,
      accumulate ? "add" : "assign");
}

// Returns the least and greatest element.
std::pair<Value, Value> range_of(const Value& x) {
  const Value low = call("min", {x});
  const Value high = call("max", {x});
  if (is_float(x.dtype())) {
    const Value is_finite = high - low < std::numeric_limits<double>::infinity();
    in_range(is_finite.to(PD_DTYPE_INT64), 1, 1, "whether the range of the input is finite");
  }
  return {low, high};
}

void histc(Context context, TensorRef x, int64_t bins, Scalar min, Scalar max, TensorMut out) {
  const Value result = allocated(context, out);
  if (x.size() == 0) return store(result, 0);
  const Value values =
      Value(x).to(is_float(x.dtype()) ? wide(x.dtype()) : PD_DTYPE_INT64).reshape({x.size()});
  const auto [low, high] = min.to<double>() == max.to<double>()
                               ? range_of(values)
                               : std::pair(constant(values, min), constant(values, max));
  // An empty range grows by 1 each way. Large bounds would lose that 1, so the differences get it.
  const Value margin = (low == high).to(values.dtype());
  const Value width = high - low + margin + margin;
  const Value bin = ((values - low + margin) * bins / width).to(PD_DTYPE_INT64);
  // An element that is outside the range goes to one more bin, which is dropped.
  const Value is_inside = (low <= values) & (values <= high);
  const Value slots = where(is_inside, maximum(minimum(bin, bins - 1), 0), bins);
  const Value counts = full(result.place(), PD_DTYPE_INT64, {bins + 1}, 0);
  put(counts, slots, constant(counts, 1).expand(slots.shape()), 0, "add");
  store(result, counts.slice(0, 0, bins));
}

}  // namespace

void define_scatter(Plugin& plugin) {
  const std::string puts = std::string(kRangeNeeds) + "put_along_axis:key";
  define<index_add>(plugin, "index_add", puts);
  define<index_put>(plugin, "index_put", std::string(kSelectionNeeds) + puts);
  std::string counts =
      "check_range:int64 put_along_axis:int64 maximum:int64 minimum:int64 "
      "where:int64 fill:int64 cast:int64 cast:bool bitwise_and:bool";
  for (const std::string op :
       {"min", "max", "add", "subtract", "multiply", "divide", "less_than", "less_equal", "equal"})
    counts.append(" ").append(op).append(" ").append(op).append(":int64");
  define<histc>(plugin, "histc", counts);
}

}  // namespace pd::composite
