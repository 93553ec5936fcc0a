#include "ops/table.hpp"

namespace pd::onnx {

void add_pooling_rows(Table&) {}

}  // namespace pd::onnx
