// Turns the rows of the built-in ops into schemas.
#include "core/lazy.hpp"
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

BuiltinInfo builtin_info(const OpRow& row) {
  BuiltinInfo info;
  info.since_minor = row.since;
  info.tier = row.tier;
  info.level = row.level;
  info.summary = row.summary;
  info.samples = row.samples.small;
  info.timed_sample = row.samples.timed;
  info.timed_flops = row.samples.timed_flops;
#define PD_DTYPE_ITEM(dtype, name, size) dtype,
  for (const PD_DataType dtype : {PD_FOR_EACH_DTYPE(PD_DTYPE_ITEM)}) {
    if (row.inference.dtypes.has(dtype)) info.dtypes.push_back(dtype);
  }
#undef PD_DTYPE_ITEM
  return info;
}

}  // namespace

const std::deque<Schema>& builtin_schemas() {
  static Lazy<std::deque<Schema>> schemas;
  return schemas.get([] {
    auto list = std::make_unique<std::deque<Schema>>();
    for (const OpRows family :
         {movement_ops(),   creation_ops(),    elementwise_ops(),   math_ops(),
          activation_ops(), indexing_ops(),    scatter_ops(),       sorting_ops(),
          padding_ops(),    reduction_ops(),   matmul_ops(),        quantization_ops(),
          attention_ops(),  transformer_ops(), normalisation_ops(), window_ops(),
          spatial_ops(),    resize_ops(),      loss_ops(),          optimizer_ops()}) {
      for (const OpRow& row : family) {
        list->emplace_back(Signature::parse(row.signature), row.inference.function, row.flags,
                           builtin_info(row));
      }
    }
    return list;
  });
}

}  // namespace pdplug
