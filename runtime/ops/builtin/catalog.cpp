#include "ops/builtin/definition.hpp"

namespace pdplug {

const std::vector<const Schema*>& builtin_schemas() {
  static const auto* const schemas = [] {
    auto list = std::make_unique<std::vector<const Schema*>>();
    for (const Definitions family :
         {movement_ops(), creation_ops(), elementwise_ops(), indexing_ops(), reduction_ops(),
          matmul_ops(), normalisation_ops(), window_ops(), loss_ops(), optimizer_ops()}) {
      for (const Definition& op : family) {
        list->push_back(
            new Schema(Signature::parse(op.signature), op.infer, op.flags, op.tier, op.summary));
      }
    }
    return list.release();
  }();
  return *schemas;
}

}  // namespace pdplug
