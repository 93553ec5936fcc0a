// An ONNX node and its tensors, as they are known before any run. Nothing here refers to ONNX
// Runtime's own graph, which lives only while a session is being made.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_GRAPH_NODE_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_GRAPH_NODE_HPP

#include <map>
#include <variant>

#include "composite/value.hpp"

namespace pd::onnx {

using composite::Dims;
using composite::Value;

// An edge of the graph.
struct TensorInfo {
  std::string name;
  DataType dtype = PD_DTYPE_UNDEFINED;  // undefined if pdplug has no such type
  bool is_4_bit = false;                // ONNX's int4 or uint4; `dtype` is then int8 or uint8
  std::optional<Dims> shape;            // if the rank is known; -1 stands for a dim that is not
  bool is_constant = false;
  bool is_prepared = false;  // a constant that a row's `prepare` has made

  // A constant's values on the host. For 4 bits they are a uint8 vector, with two in each byte and
  // the low ones first. Large ones are let go of once they are on the device, so only a row's
  // `only_if` and `prepare` may read this.
  Value constant;
  // A constant's values on the device, unless each program makes them itself.
  Value weight;
};

using Attribute = std::variant<std::monostate,  // a graph, or a tensor of an unknown type
                               int64_t, float, std::string, Dims, std::vector<float>,
                               std::vector<std::string>, Value>;

struct Node {
  std::string type;  // such as "Add", or with a domain, "com.microsoft.Gelu"
  std::string name;
  int version = 0;  // of the opset in which this definition of the op first appeared
  std::vector<TensorInfo*> inputs;  // null for one that is left out
  std::vector<TensorInfo*> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;

  bool has_input(size_t index) const { return index < inputs.size() && inputs[index]; }
  bool has_output(size_t index) const { return index < outputs.size() && outputs[index]; }
  // These two fail if it is left out.
  const TensorInfo& input(size_t index) const;
  const TensorInfo& output(size_t index) const;

  // Attributes. One that is absent gives `otherwise`, or fails if there is none.
  bool has(std::string_view attribute) const { return attributes.count(attribute) > 0; }
  int64_t integer(std::string_view attribute, std::optional<int64_t> otherwise = {}) const;
  float real(std::string_view attribute, std::optional<float> otherwise = {}) const;
  std::string text(std::string_view attribute, std::optional<std::string> otherwise = {}) const;
  // A list that is absent is empty, and a tensor that is absent is an absent Value, on the host.
  Dims integers(std::string_view attribute) const;
  std::vector<float> reals(std::string_view attribute) const;
  Value tensor(std::string_view attribute) const;
};

// The dtype for one of ONNX's TensorProto.DataType numbers, or PD_DTYPE_UNDEFINED.
DataType dtype_from_onnx(int64_t type);

}  // namespace pd::onnx

#endif
