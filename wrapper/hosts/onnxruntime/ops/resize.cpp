#include "ops/table.hpp"

namespace pd::onnx {

void add_resize_rows(Table&) {}

}  // namespace pd::onnx
