// NVIDIA GPUs, on the public headers and the CUDA Toolkit alone. docs/cuda.md is the guide to it.
#include "cuda/device.hpp"
#include "cuda/layers.hpp"
#include "cuda/ops.hpp"

namespace pd::cuda {
namespace {

void init(Plugin& plugin) {
  register_device(plugin, "cuda");
  register_map_ops(plugin);
  register_grid_ops(plugin);
  register_index_ops(plugin);

  plugin.kernel<softmax, FloatTypes>("softmax");
  plugin.kernel<layer_norm, FloatTypes>(
      "layer_norm", KernelOptions().output(1, PD_DTYPE_UNDEFINED).output(2, PD_DTYPE_UNDEFINED));
  plugin.kernel<matmul, FloatTypes>("matmul");
  plugin.kernel<embedding, AllTypes>("embedding", KernelOptions().input(0, PD_DTYPE_UNDEFINED));
}

}  // namespace
}  // namespace pd::cuda

PD_CPP_PLUGIN("cuda", PDPLUG_VERSION, pd::cuda::init);
