#include "graph/node.hpp"

namespace pd::onnx {
namespace {

template <class T>
T attribute_of(const Node& node, std::string_view name, std::optional<T> otherwise) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end() && otherwise) return *std::move(otherwise);
  require(found != node.attributes.end(), "the attribute '", name, "' is missing");
  const T* value = std::get_if<T>(&found->second);
  if (!value) fail(PD_ERROR_UNSUPPORTED, "the attribute '", name, "' has an unexpected type");
  return *value;
}

}  // namespace

const TensorInfo& Node::input(size_t index) const {
  require(has_input(index), "input ", index, " is missing");
  return *inputs[index];
}

const TensorInfo& Node::output(size_t index) const {
  require(has_output(index), "output ", index, " is missing");
  return *outputs[index];
}

int64_t Node::integer(std::string_view attribute, std::optional<int64_t> otherwise) const {
  return attribute_of(*this, attribute, otherwise);
}

float Node::real(std::string_view attribute, std::optional<float> otherwise) const {
  return attribute_of(*this, attribute, otherwise);
}

std::string Node::text(std::string_view attribute, std::optional<std::string> otherwise) const {
  return attribute_of(*this, attribute, std::move(otherwise));
}

Dims Node::integers(std::string_view attribute) const {
  return attribute_of<Dims>(*this, attribute, Dims());
}

std::vector<float> Node::reals(std::string_view attribute) const {
  return attribute_of<std::vector<float>>(*this, attribute, std::vector<float>());
}

Value Node::tensor(std::string_view attribute) const {
  return attribute_of<Value>(*this, attribute, Value());
}

DataType dtype_from_onnx(int64_t type) {
  static constexpr std::pair<int64_t, DataType> kTypes[] = {
      {1, PD_DTYPE_FLOAT32},  {2, PD_DTYPE_UINT8},    {3, PD_DTYPE_INT8},    {4, PD_DTYPE_UINT16},
      {5, PD_DTYPE_INT16},    {6, PD_DTYPE_INT32},    {7, PD_DTYPE_INT64},   {9, PD_DTYPE_BOOL},
      {10, PD_DTYPE_FLOAT16}, {11, PD_DTYPE_FLOAT64}, {12, PD_DTYPE_UINT32}, {13, PD_DTYPE_UINT64},
      {16, PD_DTYPE_BFLOAT16}};
  for (const auto& [number, dtype] : kTypes) {
    if (number == type) return dtype;
  }
  return PD_DTYPE_UNDEFINED;
}

}  // namespace pd::onnx
