// What the quantized convolutions share with Conv.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_OPS_CONVOLUTION_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_OPS_CONVOLUTION_HPP

#include "graph/node.hpp"

namespace pd::onnx {

// Convolves by the node's attributes, which are those of Conv, and pads with zeros. The tensors
// share a float dtype, and `bias` may be absent. It checks their shapes.
Value convolve(const Node& node, const Value& input, const Value& filter, const Value& bias);

// The check for the row of a node that has such attributes, and the images as its first input.
const char* check_convolution(const Node& node);

}  // namespace pd::onnx

#endif
