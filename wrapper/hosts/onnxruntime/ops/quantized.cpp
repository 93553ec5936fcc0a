#include "ops/table.hpp"

namespace pd::onnx {

void add_quantized_rows(Table&) {}

}  // namespace pd::onnx
