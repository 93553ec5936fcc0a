#include "ops/table.hpp"

namespace pd::onnx {

void add_attention_rows(Table&) {}

}  // namespace pd::onnx
