#include "program/fusion/dataflow.hpp"

#include "program/fusion/views.hpp"

namespace pdplug {
namespace {

// How many nodes a proof may look at, so that fusion takes time in proportion to the program.
constexpr int kMostCopiesOfNumber = 4;
constexpr int kMostNodesForHalves = 16;

// A plugin answers for the ops of its own that it names in a pattern.
bool has_side_effect(const Node& node) {
  if (node.is_pure() || !node.call().schema().is_builtin()) return false;
  return !node.calls("attention") || real_of(node.call().attrs[2]) != 0.0;  // its dropout
}

bool is_plain(const Tensor& tensor, const Place* place) {
  return tensor.numel() > 0 && tensor.layout() == PD_LAYOUT_NCHW && tensor.place() == place &&
         tensor.offset() % tensor.element_size() == 0 && tensor.rank() < PD_MAX_RANK;
}

}  // namespace

bool passes_values_on(const Node& node) {
  return node.is_copy || (node.calls("scale") && real_of(node.call().attrs[0]) == 1.0 &&
                          real_of(node.call().attrs[1]) == 0.0);
}

bool is_elementwise(const Node& node) {
  if (node.is_copy) return true;
  return node.call().schema().is_builtin() && node.call().schema().has(Schema::kElementwise);
}

std::optional<size_t> Dataflow::last_write(const Tensor& tensor, size_t time) const {
  const std::vector<size_t>& writes = uses_of(tensor).writes;
  const auto later = std::lower_bound(writes.begin(), writes.end(), time);
  return later == writes.begin() ? std::nullopt : std::optional(*std::prev(later));
}

std::optional<size_t> Dataflow::writer_of(const Value& value) const {
  const std::optional<size_t> index = last_write(value.view, value.time);
  if (!index) return std::nullopt;
  const Node& node = nodes_[*index];
  if (node.outputs.empty() || node.outputs[0].tensors.size() != 1 || has_side_effect(node))
    return std::nullopt;
  const Tensor& result = result_of(node);
  bool qualifies = result.storage() == value.view.storage() && result.dtype() == value.view.dtype();
  const auto check = [&](const Tensor& tensor) { qualifies &= is_plain(tensor, result.place()); };
  node.for_each_read(check);
  node.for_each_written(check);
  return qualifies ? index : std::nullopt;
}

std::optional<Value> Dataflow::source_of(const Value& value) const {
  const std::optional<size_t> writer = last_write(value.view, value.time);
  if (!writer || !passes_values_on(nodes_[*writer]) || !writer_of(value)) return std::nullopt;
  const Node& node = nodes_[*writer];
  const auto source = pull_back(value.view, result_of(node), node.inputs[0].tensors[0]);
  return source ? std::optional(Value{*source, *writer}) : std::nullopt;
}

std::optional<Number> Dataflow::number_in(const Value& value) const { return number_in(value, 0); }

std::optional<Number> Dataflow::number_in(const Value& value, int depth) const {
  const PD_DataType dtype = value.view.dtype();
  if (!is_float(dtype) || depth > kMostCopiesOfNumber) return std::nullopt;
  if (const std::optional<double> uploaded = buffer_of(value.view).number)
    return Number{*uploaded, dtype};
  if (const std::optional<Value> source = source_of(value)) {
    const std::optional<Number> number = number_in(*source, depth + 1);
    return number ? std::optional(Number{rounded_to(dtype, number->value), dtype}) : std::nullopt;
  }
  const std::optional<size_t> writer = writer_of(value);
  if (!writer) return std::nullopt;
  const Node& node = nodes_[*writer];
  if (!node.calls("full") && !node.calls("full_like") && !node.calls("fill")) return std::nullopt;
  const std::optional<double> given = real_of(node.call().attrs[node.calls("full") ? 1 : 0]);
  if (!given || !pull_back(value.view, result_of(node), result_of(node))) return std::nullopt;
  return Number{rounded_to(dtype, *given), dtype};
}

bool Dataflow::has_equal_halves(const Value& value) const {
  const Tensor& view = value.view;
  int budget = kMostNodesForHalves;
  return view.rank() > 0 && view.dims()[view.rank() - 1] % 2 == 0 &&
         has_equal_halves(value, budget);
}

// Two halves start as a concat of one tensor with itself, and elementwise calls keep them equal.
bool Dataflow::has_equal_halves(const Value& value, int& budget) const {
  if (has_uniform_rows(value.view)) return true;
  const std::optional<size_t> writer = writer_of(value);
  if (!writer || --budget < 0) return false;
  const Node& node = nodes_[*writer];
  const Tensor& result = result_of(node);
  if (node.calls("concat")) {
    const std::vector<Tensor>& parts = node.inputs[0].tensors;
    const size_t last = result.rank() - 1;
    return parts.size() == 2 && is_same_view(parts[0], parts[1]) &&
           result.dims()[last] == 2 * parts[0].dims()[last] &&
           pull_back_rows(value.view, result, parts[0]);
  }
  bool are_equal = is_elementwise(node);
  node.for_each_read([&](const Tensor& read) {
    const auto operand = are_equal ? pull_back(value.view, result, read) : std::nullopt;
    are_equal = operand && has_equal_halves({*operand, *writer}, budget);
  });
  return are_equal;
}

bool Dataflow::lasts_until(const Value& value, size_t later) const {
  return value.time >= later || !uses_of(value.view).is_written_in(value.time, later - 1);
}

bool Dataflow::has_one_reader(size_t index) const {
  const Tensor& result = result_of(nodes_[index]);
  const std::vector<size_t>& reads = uses_of(result).reads;
  return buffer_of(result).is_temporary() && !reads.empty() && reads.front() == reads.back();
}

bool Dataflow::is_seen_only_by(size_t index, const Tensor& written,
                               const std::vector<size_t>& readers) const {
  const Uses& uses = uses_of(written);
  // The values are gone once the next write has covered them, as a call in place does.
  const auto next = std::upper_bound(uses.writes.begin(), uses.writes.end(), index);
  bool is_covered = false;
  if (next != uses.writes.end() && is_elementwise(nodes_[*next])) {
    const Tensor& later = result_of(nodes_[*next]);
    is_covered = later.storage() == written.storage() &&
                 (covers_storage(later) || is_same_view(later, written));
  }
  if (!is_covered && !buffer_of(written).is_temporary()) return false;
  const auto first = std::upper_bound(uses.reads.begin(), uses.reads.end(), index);
  const auto end = is_covered ? std::upper_bound(first, uses.reads.end(), *next) : uses.reads.end();
  return std::all_of(first, end, [&](size_t reader) {
    return std::find(readers.begin(), readers.end(), reader) != readers.end();
  });
}

}  // namespace pdplug
