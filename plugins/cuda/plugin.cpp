// NVIDIA GPUs, on the public headers and the CUDA Toolkit alone. docs/cuda.md is the guide to it.
#include "common/kernels.hpp"
#include "cuda/device.hpp"
#include "cuda/layers.hpp"
#include "cuda/loops.hpp"

namespace pd::cuda {
namespace {

using plugins::Loop;

struct RunOnStream {
  static void copy(Context context, const Loop<2>& loop) {
    queue_copy(loop, context.stream<cudaStream_t>());
  }
  static void fill(Context context, const Loop<1>& loop, const plugins::Element& value) {
    queue_fill(loop, value, context.stream<cudaStream_t>());
  }
  static void binary(Context context, plugins::BinaryOp op, const Loop<3>& loop) {
    queue_binary(op, loop, context.stream<cudaStream_t>());
  }
};

void init(Plugin& plugin) {
  plugin.device<Device>("cuda");
  plugins::Kernels<RunOnStream>::register_all(plugin);

  plugin.kernel<softmax, FloatTypes>("softmax");
  plugin.kernel<layer_norm, FloatTypes>(
      "layer_norm", KernelOptions().output(1, PD_DTYPE_UNDEFINED).output(2, PD_DTYPE_UNDEFINED));
  plugin.kernel<matmul, FloatTypes>("matmul");
  plugin.kernel<embedding, AllTypes>("embedding");
  plugin.kernel<sum, ReducibleTypes>("sum", KernelOptions().output(0, PD_DTYPE_UNDEFINED));
  plugin.kernel<mean, FloatTypes>("mean");
  plugin.kernel<max, ReducibleTypes>("max");
}

}  // namespace
}  // namespace pd::cuda

PD_CPP_PLUGIN("cuda", PDPLUG_VERSION, pd::cuda::init);
