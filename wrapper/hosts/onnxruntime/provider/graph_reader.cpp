#include "provider/graph_reader.hpp"

#include "provider/memory.hpp"

namespace pd::onnx {
namespace {

template <class T>
T single_value(Ort::ConstOpAttr attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class T>
std::vector<T> list_of(Ort::ConstOpAttr attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

Attribute tensor_attribute(Ort::ConstOpAttr attribute) {
  Ort::Value tensor;
  Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
  if (dtype_from_onnx(tensor.GetTensorTypeAndShapeInfo().GetElementType()) == PD_DTYPE_UNDEFINED)
    return {};
  return Value(view_of(tensor).tensor().copy_to(Place::host()));
}

Attribute read_attribute(Ort::ConstOpAttr attribute) {
  try {
    switch (attribute.GetType()) {
      case ORT_OP_ATTR_INT:
        return single_value<int64_t>(attribute);
      case ORT_OP_ATTR_FLOAT:
        return single_value<float>(attribute);
      case ORT_OP_ATTR_STRING:
        return single_value<std::string>(attribute);
      case ORT_OP_ATTR_INTS:
        return list_of<int64_t>(attribute);
      case ORT_OP_ATTR_FLOATS:
        return list_of<float>(attribute);
      case ORT_OP_ATTR_STRINGS:
        return list_of<std::string>(attribute);
      case ORT_OP_ATTR_TENSOR:
        return tensor_attribute(attribute);
      default:
        return {};
    }
  } catch (const Ort::Exception&) {
    return {};  // a kind that ONNX Runtime cannot give to a provider, such as a sparse tensor
  }
}

void describe(TensorInfo& tensor, Ort::ConstValueInfo edge) {
  const OrtTypeInfo* handle = nullptr;
  const bool is_typed = Ort::Status(Ort::GetApi().GetValueInfoTypeInfo(edge, &handle)).IsOK();
  const Ort::ConstTypeInfo type(handle);
  if (!is_typed || !handle || type.GetONNXType() != ONNX_TYPE_TENSOR) return;
  const Ort::ConstTensorTypeAndShapeInfo info = type.GetTensorTypeAndShapeInfo();
  const ONNXTensorElementDataType element = info.GetElementType();
  const bool is_int4 = element == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4;
  tensor.is_4_bit = is_int4 || element == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4;
  tensor.dtype = !tensor.is_4_bit ? dtype_from_onnx(element)
                 : is_int4        ? PD_DTYPE_INT8
                                  : PD_DTYPE_UINT8;
  if (info.HasShape()) tensor.shape = info.GetShape();
  if (tensor.dtype == PD_DTYPE_UNDEFINED || !edge.IsConstantInitializer()) return;
  Ort::ConstValue values;
  Ort::ThrowOnError(edge.GetInitializer(values));
  tensor.is_constant = true;
  tensor.shape = values.GetTensorTypeAndShapeInfo().GetShape();
  tensor.constant = tensor.is_4_bit ? bytes_of(values) : view_of(values);
}

class Reader {
 public:
  explicit Reader(const std::vector<Ort::ConstNode>& nodes) {
    graph.nodes.reserve(nodes.size());
    for (const Ort::ConstNode& node : nodes) graph.nodes.push_back(read(node));
  }

  std::vector<TensorInfo*> tensors_for(const std::vector<Ort::ConstValueInfo>& edges) {
    std::vector<TensorInfo*> tensors(edges.size());
    for (size_t i = 0; i < edges.size(); ++i) tensors[i] = tensor_for(edges[i]);
    return tensors;
  }

  Graph graph;

 private:
  TensorInfo* tensor_for(Ort::ConstValueInfo edge) {
    if (!edge) return nullptr;
    const auto [entry, is_new] = by_name_.try_emplace(edge.GetName());
    if (!is_new) return entry->second;
    TensorInfo& tensor = *graph.tensors.emplace_back(std::make_unique<TensorInfo>());
    tensor.name = entry->first;
    describe(tensor, edge);
    return entry->second = &tensor;
  }

  Node read(Ort::ConstNode from) {
    Node node;
    const std::string domain = from.GetDomain();
    node.type =
        (domain.empty() || domain == "ai.onnx" ? "" : domain + ".") + from.GetOperatorType();
    node.version = from.GetSinceVersion();
    node.inputs = tensors_for(from.GetInputs());
    // What the body of an If or a Loop reads orders the node too.
    for (TensorInfo* input : tensors_for(from.GetImplicitInputs())) node.inputs.push_back(input);
    node.outputs = tensors_for(from.GetOutputs());
    node.name = from.GetName();
    if (node.name.empty() && node.has_output(0)) node.name = node.output(0).name;
    for (const Ort::ConstOpAttr& attribute : from.GetAttributes())
      node.attributes.emplace(attribute.GetName(), read_attribute(attribute));
    return node;
  }

  std::unordered_map<std::string, TensorInfo*> by_name_;
};

}  // namespace

Graph read_nodes(const std::vector<Ort::ConstNode>& nodes) { return Reader(nodes).graph; }

Graph read_partition(Ort::ConstGraph partition, Ort::ConstNode fused) {
  Reader reader(partition.GetNodes());
  reader.graph.inputs = reader.tensors_for(fused.GetInputs());
  reader.graph.outputs = reader.tensors_for(fused.GetOutputs());
  return std::move(reader.graph);
}

}  // namespace pd::onnx
