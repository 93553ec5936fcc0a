#include "ops/table.hpp"

namespace pd::onnx {

void add_view_rows(Table&) {}

}  // namespace pd::onnx
