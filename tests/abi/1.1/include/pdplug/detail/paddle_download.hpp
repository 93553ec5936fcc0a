// The kernel `memcpy_d2h`, with which a graph brings a tensor to a kernel of the CPU.
//
// A backward graph drops the data of a tensor that it needs only for its shape. Paddle's own kernel
// fails on such a tensor, so the device gets one that passes it by, and calls Paddle's for the
// rest.
#ifndef PDPLUG_DETAIL_PADDLE_DOWNLOAD_HPP
#define PDPLUG_DETAIL_PADDLE_DOWNLOAD_HPP

#include <pdplug/detail/paddle_kernel_table.hpp>
#include <pdplug/detail/paddle_tensor.hpp>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

using DownloadEntry = void(const PD_DeviceContext*, const PD_Tensor*, int, PD_Tensor*);

inline DownloadEntry* paddles_download() {
  static auto* const kernel = paddles<DownloadEntry>(
      "_ZN3phi15MemcpyD2HKernelINS_13CustomContextEEEvRKT_RKNS_11DenseTensorEiPS5_");
  return kernel;
}

inline void download(const PD_DeviceContext* context, const PD_Tensor* x, int place,
                     PD_Tensor* out) {
  if (PD_DETAIL_PADDLES(PD_TensorGetHolder)(x, nullptr))
    return paddles_download()(context, x, place, out);
  set_dims_like(out, x);
}

inline void download_in_graph(PD_KernelContext* context) {
  download(PD_DETAIL_PADDLES(PD_KernelContextGetDeviceContext)(context),
           PD_DETAIL_PADDLES(PD_KernelContextInputAt)(context, 0),
           PD_DETAIL_PADDLES(PD_KernelContextInt32AttrAt)(context, 0),
           PD_DETAIL_PADDLES(PD_KernelContextOutputAt)(context, 0));
}

// Needs can_read_signatures(): the C API cannot say that an output is on the CPU.
inline void register_download(const char* device_type, PD_DataType dtype) {
  if (!paddles_download() || dtype > PD_DTYPE_COMPLEX128) return;
  const auto define_args = [](const PD_KernelKey*, PD_Kernel* kernel) {
    auto* args = PD_DETAIL_PADDLES(PD_KernelGetArgsDef)(kernel, nullptr);
    reinterpret_cast<ArgsDef*>(args)->outputs.room[0].key.backend = kCpuBackend;
  };
  PD_KernelArgumentType tensor = PD_ARG_TYPE_TENSOR;
  PD_KernelArgumentType place = PD_ARG_TYPE_INT32;
  PD_DETAIL_PADDLES(PD_RegisterPhiKernel)("memcpy_d2h", device_type, dtype, PD_LAYOUT_ANY, 1,
                                          &tensor, 1, &place, 1, &tensor, define_args,
                                          download_in_graph, PD_EAGER_ENTRY(download));
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
