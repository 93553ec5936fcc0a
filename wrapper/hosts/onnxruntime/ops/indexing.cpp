#include "ops/table.hpp"

namespace pd::onnx {

void add_indexing_rows(Table&) {}

}  // namespace pd::onnx
