#include "ops/table.hpp"

namespace pd::onnx {

void add_reduction_rows(Table&) {}

}  // namespace pd::onnx
