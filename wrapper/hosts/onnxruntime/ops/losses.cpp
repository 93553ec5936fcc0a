#include "ops/table.hpp"

namespace pd::onnx {

void add_loss_rows(Table&) {}

}  // namespace pd::onnx
