// TensorScatter, which writes new tokens into a cache of a fixed length.
#include <limits>

#include "composite/indices.hpp"
#include "ops/attention_parts.hpp"

namespace pd::onnx {
namespace {

// Where each of `count` tokens goes, as [batch, count], for each row's first position.
Value scatter_positions(const Value& starts, int64_t count, int64_t capacity, bool is_circular) {
  const int64_t last_start = is_circular ? std::numeric_limits<int64_t>::max() : capacity - count;
  const auto wrapped = [&](const Value& x) {
    return is_circular ? binary("remainder", x, capacity) : x;
  };
  const Value valid = in_range(starts, 0, last_start, "write_indices");
  return wrapped(wrapped(valid).unsqueeze(1) + arange(starts.place(), count));
}

Results tensor_scatter(const Operands& in) {
  const Value past = in[0], update = in[1], starts = in[2];
  const int64_t axis = checked_axis(in.node.integer("axis", -2), past.rank());
  require(axis > 0, "the axis must not be that of the batch");
  Dims shape = past.shape().to_vector();
  shape[axis] = -1;
  with_checked_shape(update, shape, "update");
  const int64_t batch = past.dim(0), capacity = past.dim(axis), count = update.dim(axis);
  require(count <= capacity, "'update' has the length ", count, ", but 'past_cache' only ",
          capacity);
  if (starts) with_checked_shape(starts, {batch}, "write_indices");
  if (update.size() == 0) return {past};

  const Value present = in.in_place ? past : empty(in.place, past.dtype(), past.shape());
  if (!in.in_place) store(present, past);
  if (!starts) {
    store(present.slice(axis, 0, count), update);
    return {present};
  }
  const bool is_circular = in.node.text("mode", "linear") == "circular";
  Dims dims(past.rank(), 1);
  dims[0] = batch;
  dims[axis] = count;
  const Value positions = scatter_positions(starts, count, capacity, is_circular).reshape(dims);
  put(present, positions.expand(update.shape()), update, axis);
  return {present};
}

const char* check_tensor_scatter(const Node& node) {
  const std::string mode = node.text("mode", "linear");
  return mode == "linear" || mode == "circular" ? nullptr : "its mode is unknown";
}

}  // namespace

void add_tensor_scatter_rows(Table& table) {
  table.add("TensorScatter", 24, tensor_scatter).updates(0, 0).only_if(check_tensor_scatter);
}

}  // namespace pd::onnx
