// The kernels that the cpu and sim plugins share. Each family has a file, and launch.hpp says how
// they are written.
#ifndef PDPLUG_PLUGINS_CPU_OPS_OPS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_OPS_HPP

#include <pdplug/plugin.hpp>

namespace pd::plugins::host {

// For a kernel whose other outputs have dtypes of their own, which Paddle must be told.
inline KernelOptions first_output_has_key(size_t outputs) {
  KernelOptions options;
  for (size_t i = 1; i < outputs; ++i) options.output(i, PD_DTYPE_UNDEFINED);
  return options;
}

// For a kernel with indices or labels at `input`, which Paddle would cast to the kernel's dtype if
// that is complex.
inline KernelOptions indexed_by(size_t input) {
  return KernelOptions().input(input, PD_DTYPE_UNDEFINED);
}

// The kernel for `concat`, which Kernels::register_all takes.
void concat_at_once(Context context, Span<TensorRef> x, Scalar axis, TensorMut out);

void register_attention(Plugin& plugin);
void register_batch_norm(Plugin& plugin);
void register_conv(Plugin& plugin);
void register_elementwise(Plugin& plugin);
void register_generators(Plugin& plugin);
void register_group_norm(Plugin& plugin);
void register_indexing(Plugin& plugin);
void register_integer_matmul(Plugin& plugin);
void register_layer_norm(Plugin& plugin);
void register_linear(Plugin& plugin);
void register_loss_scaling(Plugin& plugin);
void register_losses(Plugin& plugin);
void register_matmul(Plugin& plugin);
void register_optimizers(Plugin& plugin);
void register_pool(Plugin& plugin);
void register_reductions(Plugin& plugin);
void register_rms_norm(Plugin& plugin);
void register_rotary(Plugin& plugin);
void register_scans(Plugin& plugin);
void register_scatter(Plugin& plugin);
void register_softmax(Plugin& plugin);
void register_sorting(Plugin& plugin);
void register_swiglu(Plugin& plugin);

void register_ops(Plugin& plugin);  // all of those

}  // namespace pd::plugins::host

#endif
