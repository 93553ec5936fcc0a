#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {

void register_ops(Plugin& plugin) {
  register_attention(plugin);
  register_batch_norm(plugin);
  register_conv(plugin);
  register_elementwise(plugin);
  register_generators(plugin);
  register_group_norm(plugin);
  register_indexing(plugin);
  register_integer_matmul(plugin);
  register_layer_norm(plugin);
  register_linear(plugin);
  register_loss_scaling(plugin);
  register_losses(plugin);
  register_matmul(plugin);
  register_optimizers(plugin);
  register_pool(plugin);
  register_reductions(plugin);
  register_rms_norm(plugin);
  register_rotary(plugin);
  register_scans(plugin);
  register_scatter(plugin);
  register_softmax(plugin);
  register_sorting(plugin);
  register_swiglu(plugin);
}

}  // namespace pd::plugins::host
