#include "ops/table.hpp"

namespace pd::onnx {

void add_product_rows(Table&) {}

}  // namespace pd::onnx
