#include "ops/table.hpp"

namespace pd::onnx {

void add_elementwise_rows(Table&) {}

}  // namespace pd::onnx
