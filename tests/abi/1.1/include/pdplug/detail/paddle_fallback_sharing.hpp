// The ops whose kernel only makes an output share an input's memory, as that of Tensor.set_ does.
//
// On copies of the tensors, that sharing would be lost. But Paddle's CPU kernels of these ops touch
// no element, so they can take the device's own tensors.
#ifndef PDPLUG_DETAIL_PADDLE_FALLBACK_SHARING_HPP
#define PDPLUG_DETAIL_PADDLE_FALLBACK_SHARING_HPP

#include <pdplug/detail/paddle_fallback.hpp>

#include <string_view>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline bool only_shares_memory(std::string_view op) {
  return op == "set" || op == "share_data" || op == "depend";
}

class SharingKernel : public CpuFallback {
 public:
  using CpuFallback::CpuFallback;

  void run_eagerly(EagerArguments& arguments) const override {
    if (op.name == "set" && makes_new_memory(static_cast<PD_Tensor*>(arguments.words[1]),
                                             static_cast<PD_Tensor*>(arguments.words[2])))
      return run_on_cpu(*cpus_kernel(), op.signature, arguments);
    arguments.pass_to(cpus_kernel()->eager);
  }

  void run_in_graph(PD_KernelContext* context) const override {
    const auto input_at = PD_DETAIL_PADDLES(PD_KernelContextInputAt);
    if (op.name == "set" && makes_new_memory(input_at(context, 0), input_at(context, 1)))
      return run_on_cpu(*cpus_kernel(), context);
    cpus_kernel()->run_in_graph(context);
  }

 private:
  // If both are empty, `set` has no memory to share, and fills a new block.
  static bool makes_new_memory(const PD_Tensor* x, const PD_Tensor* source) {
    return !has_values(x) && !has_values(source);
  }
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
