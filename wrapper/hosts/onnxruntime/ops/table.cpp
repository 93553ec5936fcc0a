#include "ops/table.hpp"

namespace pd::onnx {
namespace {

template <class T>
std::vector<T> elements_of(const Value& value) {
  return value ? value.to(dtype_of<T>).tensor().template to_vector<T>() : std::vector<T>();
}

const Value& single(const Operands& in, size_t index) {
  require(in[index] && in[index].size() == 1, "input ", index, " must have one element");
  return in.values[index];
}

DataTypes family_of(DataType dtype) {
  return is_float(dtype) ? kFloats : dtype == PD_DTYPE_BOOL ? kBool : kIntegers;
}

struct IsOff {
  bool operator()(std::monostate) const { return false; }
  bool operator()(const Value&) const { return false; }
  template <class T>
  bool operator()(const T& value) const {
    return value == T();
  }
};

// Each of these fails with the reason for which the node is declined.

void check_types(const Node& node, const Row& row) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const TensorInfo* input = node.inputs[i];
    if (!input) continue;
    const bool can_unpack = input->is_constant && row.four_bit_inputs.has(i);
    require(input->dtype != PD_DTYPE_UNDEFINED && (!input->is_4_bit || can_unpack), "the type of '",
            input->name, "' is not supported");
    require(i > 0 || (family_of(input->dtype) & row.first_input_types) != 0, input->dtype,
            " is not supported");
  }
  for (const TensorInfo* output : node.outputs) {
    if (output && (output->dtype == PD_DTYPE_UNDEFINED || output->is_4_bit))
      fail(PD_ERROR_UNSUPPORTED, "the type of '", output->name, "' is not supported");
  }
}

void check_known(const Node& node, size_t input_count, std::string_view attributes) {
  for (size_t i = input_count; i < node.inputs.size(); ++i)
    require(!node.inputs[i], "input ", i, " is not supported");
  const std::string names = " " + std::string(attributes) + " ";
  for (const auto& [name, value] : node.attributes) {
    require(names.find(" " + name + " ") != std::string::npos || std::visit(IsOff(), value),
            "the attribute '", name, "' is not supported");
  }
}

}  // namespace

Dims Operands::integers(size_t index) const { return elements_of<int64_t>((*this)[index]); }

std::vector<double> Operands::reals(size_t index) const {
  return elements_of<double>((*this)[index]);
}

int64_t Operands::integer(size_t index) const {
  return elements_of<int64_t>(single(*this, index))[0];
}

double Operands::real(size_t index) const { return elements_of<double>(single(*this, index))[0]; }

Number Operands::number(size_t index) const { return number_in(single(*this, index)); }

Dims Operands::integers(std::string_view attribute, size_t index) const {
  return node.has(attribute) ? node.integers(attribute) : integers(index);
}

Value Operands::single_constant(size_t index) const {
  if (!node.has_input(index) || !node.input(index).constant || values[index].size() != 1) return {};
  return TensorRef(node.input(index).constant.tensor());
}

Value Operands::upload(Span<int64_t> elements, Shape shape) const {
  return Value(Tensor::from(elements, shape, place));
}

const Table& Table::all() {
  static const Table table = [] {
    Table rows;
    for (const auto add_rows : {add_activation_rows,
                                add_attention_rows,
                                add_convolution_rows,
                                add_creation_rows,
                                add_elementwise_rows,
                                add_gelu_rows,
                                add_group_query_attention_rows,
                                add_indexing_rows,
                                add_integer_product_rows,
                                add_loss_rows,
                                add_multi_head_attention_rows,
                                add_normalization_rows,
                                add_packed_weight_rows,
                                add_padding_rows,
                                add_pooling_rows,
                                add_product_rows,
                                add_quantized_rows,
                                add_reduction_rows,
                                add_resize_rows,
                                add_rotary_rows,
                                add_softmax_rows,
                                add_tensor_scatter_rows,
                                add_view_rows})
      add_rows(rows);
    return rows;
  }();
  return table;
}

Row& Table::add(const char* type, int since, Lowering lowering) {
  const auto [entry, is_new] = rows_.emplace(type, Row{since, std::move(lowering)});
  require(is_new, type, " has two rows");
  return entry->second;
}

std::optional<std::string> Table::objection(const Node& node) const {
  const auto found = rows_.find(node.type);
  if (found == rows_.end()) return "pdplug has no such op";
  const Row& row = found->second;
  try {
    require(node.version >= row.since && node.version <= (row.known ? row.since : kNewestOpset),
            "version ", node.version, " of the op is not supported");
    check_types(node, row);
    if (row.known) check_known(node, row.known->first, row.known->second);
    if (const char* reason = row.check ? row.check(node) : nullptr) return reason;
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

Lowering same_as(const char* op) {
  return [op](const Operands& in) { return Results{call(op, in.values)}; };
}

Number number_in(const Value& value) {
  if (is_float(value.dtype())) return elements_of<double>(value)[0];
  if (value.dtype() == PD_DTYPE_UINT64) return elements_of<uint64_t>(value)[0];
  return elements_of<int64_t>(value)[0];
}

int64_t checked_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "the axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + count : axis;
}

}  // namespace pd::onnx
