#include "ops/table.hpp"

namespace pd::onnx {

void add_normalization_rows(Table&) {}

}  // namespace pd::onnx
