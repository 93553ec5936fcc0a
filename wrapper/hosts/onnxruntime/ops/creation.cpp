#include "ops/table.hpp"

namespace pd::onnx {

void add_creation_rows(Table&) {}

}  // namespace pd::onnx
