#include "ops/table.hpp"

namespace pd::onnx {

void add_convolution_rows(Table&) {}

}  // namespace pd::onnx
