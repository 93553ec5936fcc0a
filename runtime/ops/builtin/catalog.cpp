#include "core/lazy.hpp"
#include "ops/builtin/definition.hpp"

namespace pdplug {

const std::deque<Schema>& builtin_schemas() {
  static Lazy<std::deque<Schema>> schemas;
  return schemas.get([] {
    auto list = std::make_unique<std::deque<Schema>>();
    for (const Definitions family :
         {movement_ops(), creation_ops(), elementwise_ops(), indexing_ops(), reduction_ops(),
          matmul_ops(), normalisation_ops(), window_ops(), loss_ops(), optimizer_ops()}) {
      for (const Definition& op : family)
        list->emplace_back(Signature::parse(op.signature), op.infer, op.flags, op.tier, op.summary);
    }
    return list;
  });
}

}  // namespace pdplug
