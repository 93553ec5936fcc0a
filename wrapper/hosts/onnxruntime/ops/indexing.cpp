// The ops that pick or replace elements by their position.
#include "composite/indices.hpp"
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

int64_t axis_of_data(const Operands& in, int64_t otherwise) {
  return checked_axis(in.node.integer("axis", otherwise), in[0].rank());
}

Results gather_slices(const Operands& in) {
  const Value data = in[0], indices = in[1];
  const int64_t axis = axis_of_data(in, 0);
  Dims dims = data.shape().to_vector();
  dims.insert(dims.erase(dims.begin() + axis), indices.shape().begin(), indices.shape().end());
  if (const Value known = in.single_constant(1)) {
    const int64_t index = known.to(PD_DTYPE_INT64).tensor().to_vector<int64_t>()[0];
    require(index >= -data.dim(axis) && index < data.dim(axis), "the index ", index,
            " is out of range for a dim of ", data.dim(axis));
    return {data.select(axis, index).reshape(dims)};
  }
  // A kernel for `embedding` takes no negative index, and would need a copy of a strided table.
  if (axis == 0 && data.rank() == 2 && data.size() > 0 && data.tensor().is_contiguous()) {
    const char* name = in.node.input(1).name.c_str();
    const Value rows = from_start(valid_indices(indices, data.dim(0), name), data.dim(0));
    return {call("embedding", {rows, data})};
  }
  const Value list = indices.reshape({indices.size()});
  return {call("index_select", {data, list}, {{"axis", axis}}).reshape(dims)};
}

Results gather_elements(const Operands& in) { return {take(in[0], in[1], axis_of_data(in, 0))}; }

Results gather_tuples(const Operands& in) {
  const Value data = in[0], indices = in[1];
  const int64_t batch_dims = in.node.integer("batch_dims", 0);
  require(batch_dims >= 0 && batch_dims < static_cast<int64_t>(indices.rank()) &&
              indices.dim(-1) <= static_cast<int64_t>(data.rank()) - batch_dims,
          "indices of the shape ", indices.shape(), " do not fit data of the shape ", data.shape(),
          " with ", batch_dims, " batch dims");
  if (batch_dims == 0) return {call("gather_nd", {data, indices})};

  // Each tuple gains its own position in the batch dims.
  Dims column = indices.shape().to_vector();
  column.back() = 1;
  std::vector<Value> parts;
  for (int64_t d = 0; d < batch_dims; ++d) {
    require(indices.dim(d) == data.dim(d), "the batch dims of the data, ", data.shape(),
            ", and of the indices, ", indices.shape(), ", differ");
    parts.push_back(spread(arange(in.place, data.dim(d)), column, d));
  }
  parts.push_back(indices);
  return {call("gather_nd", {data, concat(parts, -1)})};
}

// The `reduce` of put_along_axis, or null if it has no such choice.
const char* scatter_reduction(const Node& node) {
  static constexpr std::pair<const char*, const char*> kNames[] = {
      {"none", "assign"}, {"add", "add"}, {"mul", "mul"}, {"min", "amin"}, {"max", "amax"}};
  const std::string reduction = node.text("reduction", "none");
  for (const auto& [theirs, ours] : kNames) {
    if (reduction == theirs) return ours;
  }
  return nullptr;
}

const char* check_scatter(const Node& node) {
  return scatter_reduction(node) ? nullptr : "its reduction is not supported";
}

Results scatter_elements(const Operands& in) {
  require(in[1].shape() == in[2].shape(), "the indices have the shape ", in[1].shape(),
          ", but the updates ", in[2].shape());
  return {call("put_along_axis", in.values,
               {{"axis", axis_of_data(in, 0)}, {"reduce", scatter_reduction(in.node)}})};
}

Results scatter_tuples(const Operands& in) {
  const Value data = in[0], indices = in[1], updates = in[2];
  require(indices.rank() > 0 && indices.dim(-1) <= static_cast<int64_t>(data.rank()),
          "indices of the shape ", indices.shape(), " do not fit data of the shape ", data.shape());
  const int64_t depth = indices.dim(-1);
  const Shape lookups(indices.shape().data(), indices.rank() - 1);
  Dims dims = lookups.to_vector();
  dims.insert(dims.end(), data.shape().begin() + depth, data.shape().end());
  require(updates.shape() == Shape(dims), "the updates have the shape ", updates.shape(),
          "; expected ", Shape(dims));
  if (updates.size() == 0) return {data};
  require(data.size() > 0, "no index is in range for data of the shape ", data.shape());

  std::vector<Value> coordinates(depth);
  for (int64_t d = 0; d < depth; ++d)
    coordinates[d] =
        valid_indices(indices.select(-1, d), data.dim(d), in.node.input(1).name.c_str());
  const Value result = empty(in.place, data.dtype(), data.shape());
  store(result, data);
  const Selection chosen = select_elements(result, coordinates, lookups);
  put(chosen.view, chosen.indices, updates.reshape(chosen.indices.shape()), 0,
      scatter_reduction(in.node));
  return {result};
}

// ONNX Runtime takes a scalar for a vector.
Results non_zero(const Operands& in) {
  return {call("nonzero", {in[0].rank() == 0 ? in[0].unsqueeze(0) : in[0]}).transpose(0, 1)};
}

Results compress(const Operands& in) {
  const bool has_axis = in.node.has("axis");
  const Value data = has_axis ? in[0] : in[0].reshape({in[0].size()});
  const int64_t axis = has_axis ? axis_of_data(in, 0) : 0;
  const Value condition = in[1].reshape({in[1].size()}).slice(0, 0, data.dim(axis));
  const Value kept = call("nonzero", {condition}).select(1, 0);
  return {call("index_select", {data, kept}, {{"axis", axis}})};
}

// Among equal elements the first must win, which a kernel for `topk` does not promise.
Results top_k(const Operands& in) {
  const int64_t axis = axis_of_data(in, -1);
  const int64_t k = in.node.has("k") ? in.node.integer("k") : in.integer(1);
  require(k >= 0 && k <= in[0].dim(axis), "k is ", k, ", but the axis has the size ",
          in[0].dim(axis));
  const bool largest = in.node.integer("largest", 1) != 0;
  const Results sorted =
      call_many(2, "argsort", {in[0]}, {{"axis", axis}, {"descending", largest}, {"stable", true}});
  return {sorted[0].slice(axis, 0, k), sorted[1].slice(axis, 0, k)};
}

Results one_hot(const Operands& in) {
  const int64_t axis = checked_axis(in.node.integer("axis", -1), in[0].rank() + 1);
  const int64_t depth = in.integer(1);
  require(depth > 0, "the depth is ", depth, "; it must be positive");
  require(in[2].shape() == Shape({2}), "the values have the shape ", in[2].shape(),
          "; expected [2]");
  const Value indices = from_start(in[0].to(PD_DTYPE_INT64), depth).unsqueeze(axis);
  Dims dims = indices.shape().to_vector();
  dims[axis] = depth;
  const Value is_on = indices == spread(arange(in.place, depth), dims, axis);
  return {where(is_on, in[2].select(0, 1), in[2].select(0, 0))};
}

Results trilu(const Operands& in) {
  require(in[0].rank() >= 2, "the input has the shape ", in[0].shape(), "; expected matrices");
  const int64_t diagonal = std::clamp(in[1] ? in.integer(1) : 0, -in[0].dim(-2), in[0].dim(-1));
  const char* op = in.node.integer("upper", 1) != 0 ? "triu" : "tril";
  return {call(op, {in[0]}, {{"diagonal", diagonal}})};
}

Results reverse_sequence(const Operands& in) {
  const Value data = in[0];
  const int64_t time = in.node.integer("time_axis", 0), batch = in.node.integer("batch_axis", 1);
  require(data.rank() >= 2 && std::min(time, batch) == 0 && std::max(time, batch) == 1,
          "the time and the batch must be the first two axes of the input");
  require(in[1].shape() == Shape({data.dim(batch)}), "the lengths have the shape ", in[1].shape(),
          ", but there are ", data.dim(batch), " sequences");
  Dims grid(data.rank(), 1);
  for (const int64_t axis : {0, 1}) grid[axis] = data.dim(axis);
  const Value lengths = spread(in_range(in[1], 0, data.dim(time), "sequence_lens"), grid, batch);
  const Value steps = spread(arange(in.place, data.dim(time)), grid, time);
  const Value sources = where(steps < lengths, lengths - steps - 1, steps);
  return {take(data, sources.expand(data.shape()), time)};
}

}  // namespace

void add_indexing_rows(Table& table) {
  table.add("Gather", 1, gather_slices);
  table.add("GatherElements", 11, gather_elements);
  table.add("GatherND", 11, gather_tuples);
  table.add("Scatter", 9, scatter_elements);
  table.add("ScatterElements", 11, scatter_elements).only_if(check_scatter);
  table.add("ScatterND", 11, scatter_tuples).only_if(check_scatter);
  table.add("NonZero", 9, non_zero).mark(Row::kEager);
  table.add("Compress", 9, compress).mark(Row::kEager);
  table.add("TopK", 1, top_k).reads_on_host({1});
  table.add("OneHot", 9, one_hot).reads_on_host({1}).mark(Row::kGrows);
  table.add("Trilu", 14, trilu).reads_on_host({1});
  table.add("ReverseSequence", 10, reverse_sequence);
}

}  // namespace pd::onnx
