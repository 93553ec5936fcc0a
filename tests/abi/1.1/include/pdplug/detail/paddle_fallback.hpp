// Running Paddle's CPU kernel of an op for a device that has none.
//
// Paddle's own fallback gives every output new memory, so an op in place leaves the tensor's other
// views unchanged. It also draws from the CPU's generator, which is not saved with the device's.
// This one writes into the memory that an output has, and draws from the device's generator.
#ifndef PDPLUG_DETAIL_PADDLE_FALLBACK_HPP
#define PDPLUG_DETAIL_PADDLE_FALLBACK_HPP

#include <pdplug/detail/paddle_host_tensors.hpp>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// `kernel` has that signature.
[[gnu::cold]] inline void run_on_cpu(const PaddlesKernel& kernel, const Signature& signature,
                                     EagerArguments arguments) {
  HostTensors host(static_cast<PD_DeviceContext*>(arguments.words[0]), false);
  arguments.words[0] = host.context();
  std::list<std::vector<PD_Tensor*>> lists;
  std::list<Optional> optional_lists;
  const auto replace = [&](void*& word, Kind kind, PD_Tensor* (HostTensors::*copy_of)(PD_Tensor*)) {
    if (kind == PD_ARG_TYPE_CONTEXT) return;  // a sparse gradient, which Paddle has brought
    void* given = word;
    const PD_List list = tensors_in(given, kind);
    auto** tensors = static_cast<PD_Tensor**>(list.data);
    if (!given) return;
    if (!is_list(kind)) {
      word = is_optional(kind) ? static_cast<void*>(&host.add_input(*tensors))
                               : (host.*copy_of)(*tensors);
      return;
    }
    word = &lists.emplace_back();
    for (size_t i = 0; i < list.size; ++i) lists.back().push_back((host.*copy_of)(tensors[i]));
    if (!is_optional(kind)) return;
    // The kernel only reads it, so a copy of the vector's three pointers serves.
    std::memcpy(optional_lists.emplace_back().value(), word, 3 * sizeof(void*));
    word = &optional_lists.back();
  };
  for (size_t i = 0; i < signature.inputs.size(); ++i)
    replace(arguments.words[1 + i], signature.inputs[i], &HostTensors::input);
  for (size_t i = 0; i < signature.outputs.size(); ++i)
    replace(arguments.words[signature.first_output_word() + i], signature.outputs[i],
            &HostTensors::output);
  arguments.pass_to(kernel.eager);
  host.upload_outputs();
}

// The kernel gets the graph's own context, for its attributes, with other tensors for a while.
[[gnu::cold]] inline void run_on_cpu(const PaddlesKernel& kernel, PD_KernelContext* context) {
  struct KernelContext {
    void* device;
    SmallVector<PD_Tensor*, 6> inputs;
    SmallVector<PD_Tensor*, 6> outputs;
  }& call = *reinterpret_cast<KernelContext*>(context);
  struct Restore {
    ~Restore() {
      call.device = device;
      std::copy(inputs.begin(), inputs.end(), call.inputs.begin());
      std::copy(outputs.begin(), outputs.end(), call.outputs.begin());
    }
    KernelContext& call;
    void* device = call.device;
    std::vector<PD_Tensor*> inputs{call.inputs.begin(), call.inputs.end()};
    std::vector<PD_Tensor*> outputs{call.outputs.begin(), call.outputs.end()};
  } const restore{call};

  HostTensors host(static_cast<PD_DeviceContext*>(call.device), true);
  call.device = host.context();
  const bool reads_sparse = signature_of(kernel).has(PD_ARG_TYPE_CONTEXT);
  for (PD_Tensor*& tensor : call.inputs) {
    if (tensor && (!reads_sparse || is_dense(tensor))) tensor = host.input(tensor);
  }
  for (PD_Tensor*& tensor : call.outputs) tensor = host.output(tensor);
  kernel.run_in_graph(context);
  host.upload_outputs();
}

inline bool* fallback_flag() {
  return PD_DETAIL_MANGLED(bool, "_ZN12paddle_flags32FLAGS_enable_api_kernel_fallbackE");
}

// For `view[indices] = value`, Paddle gives a new, dense output if the view is not contiguous, but
// describes the subscript by the view's strides. Its CPU's kernel then writes the wrong elements.
inline void refuse_strided_view(const PD_Tensor* out) {
  if (PD_DETAIL_PADDLES(PD_TensorGetHolder)(out, nullptr)) return;
  throw_to_paddle(
      "Paddle cannot assign through tensor indices to a view that is not contiguous; subscript the "
      "tensor that it is a view of, or call `index_put_` on the view",
      PD_ERROR_INVALID_ARGUMENT);
}

// An op that Paddle's CPU has a kernel of. It is never freed.
struct PaddlesOp {
  std::string name;
  Signature signature;
};

class CpuFallback : public KernelObject {
 public:
  CpuFallback(const PaddlesOp& op, PD_DataType dtype)
      : KernelObject(op.signature.word_count()), op(op), dtype(dtype) {}

  void run_eagerly(EagerArguments& arguments) const override {
    if (!*fallback_flag()) {
      throw_to_paddle(std::string("plugin '") + plugin_name + "' cannot run op '" + op.name +
                          "', and FLAGS_enable_api_kernel_fallback is off",
                      PD_ERROR_NOT_FOUND);
    }
    if (op.name == "index_elementwise_put" || op.name == "index_elementwise_put_with_tensor")
      refuse_strided_view(
          static_cast<PD_Tensor*>(arguments.words[op.signature.first_output_word()]));
    const LentGenerator lent(op.name, static_cast<PD_DeviceContext*>(arguments.words[0]));
    run_on_cpu(*cpus_kernel(), op.signature, arguments);
  }
  void run_in_graph(PD_KernelContext* context) const override {
    const LentGenerator lent(op.name, PD_DETAIL_PADDLES(PD_KernelContextGetDeviceContext)(context));
    run_on_cpu(*cpus_kernel(), context);
  }

  // Null if the CPU lacks this dtype, and then neither of the above may be called.
  const PaddlesKernel* cpus_kernel() const {
    return paddles_kernel(op.name.c_str(), kCpuBackend, paddles_number(dtype));
  }

  const PaddlesOp& op;
  const PD_DataType dtype;
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
