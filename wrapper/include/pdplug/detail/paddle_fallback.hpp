// Running Paddle's CPU kernel of an op for a device that has none.
//
// Paddle's own fallback gives every output new memory, so an op in place leaves the tensor's other
// views unchanged. It also draws from the CPU's generator, which is not saved with the device's.
// This one writes into the memory that an output has, and draws from the device's generator.
#ifndef PDPLUG_DETAIL_PADDLE_FALLBACK_HPP
#define PDPLUG_DETAIL_PADDLE_FALLBACK_HPP

#include <pdplug/detail/paddle_generator.hpp>
#include <pdplug/detail/paddle_kernel_table.hpp>
#include <pdplug/detail/paddle_ordering.hpp>
#include <pdplug/detail/paddle_tensor.hpp>

#include <list>
#include <optional>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// In Paddle's own numbering, which has the float8 types that its C API refuses.
inline int32_t dtype_number(const PD_Tensor* tensor) {
  return PD_DETAIL_MANGLED(int32_t(const PD_Tensor*), "_ZNK3phi11DenseTensor5dtypeEv")(tensor);
}

inline size_t bytes_of(const PD_Tensor* tensor) {
  constexpr uint8_t kSizes[kPaddlesDtypeCount] = {0, 1, 1, 1,  2, 2, 4, 4, 8, 8,
                                                  4, 8, 8, 16, 0, 2, 2, 1, 1};
  const int64_t count = PD_DETAIL_PADDLES(PD_TensorGetElementCount)(tensor, nullptr);
  return static_cast<size_t>(count) * kSizes[dtype_number(tensor)];
}

// Keeps the tensor's memory if that is on the context's device and is large enough.
inline void* allocate(const void* context, PD_Tensor* tensor, int32_t dtype) {
  return PD_DETAIL_MANGLED(void*(const void*, PD_Tensor*, int32_t, size_t, bool, bool),
                           "_ZNK3phi13DeviceContext5AllocEPNS_10TensorBaseENS_8DataTypeEmbb")(
      context, tensor, dtype, 0, false, false);
}

inline void describe_like(PD_Tensor* tensor, const PD_Tensor* model) {
  set_dims_like(tensor, model);
  PD_DETAIL_PADDLES(PD_TensorSetDataLayout)(
      tensor, PD_DETAIL_PADDLES(PD_TensorGetDataLayout)(model, nullptr), nullptr);
  PD_DETAIL_PADDLES(PD_TensorShareLoDWith)(tensor, model, nullptr);
}

// One of Paddle's C++ objects inside a paddle::optional, with ample room.
struct alignas(16) Optional {
  PD_Tensor* value() {
    return PD_DETAIL_PADDLES(PD_OptionalTensorGetPointer)(reinterpret_cast<PD_Tensor*>(this));
  }

  bool has_value = true;
  char room[1023];
};

// A context for the CPU's kernels, with the allocators of the host and the generator of a device.
class CpuContext {
 public:
  explicit CpuContext(const PD_DeviceContext* device) {
    using Getter = void*(const void*);
    using Setter = void(void*, void*);
    void* allocator =
        PD_DETAIL_MANGLED(Getter, "_ZNK3phi13DeviceContext16GetHostAllocatorEv")(device);
    void* zero_allocator =
        PD_DETAIL_MANGLED(Getter, "_ZNK3phi13DeviceContext20GetHostZeroAllocatorEv")(device);
    void* generator = generator_of(device);
    PD_DETAIL_MANGLED(void(void*), "_ZN3phi10CPUContextC1Ev")(this);
#define PD_DETAIL_SET(name, value) \
  PD_DETAIL_MANGLED(Setter, "_ZN3phi13DeviceContext" name)(this, value)
    PD_DETAIL_SET("12SetAllocatorEPKNS_9AllocatorE", allocator);
    PD_DETAIL_SET("16SetHostAllocatorEPKNS_9AllocatorE", allocator);
    PD_DETAIL_SET("16SetZeroAllocatorEPKNS_9AllocatorE", zero_allocator);
    PD_DETAIL_SET("20SetHostZeroAllocatorEPKNS_9AllocatorE", zero_allocator);
    PD_DETAIL_SET("12SetGeneratorEPNS_9GeneratorE", generator);
    PD_DETAIL_SET("16SetHostGeneratorEPNS_9GeneratorE", generator);
#undef PD_DETAIL_SET
  }
  CpuContext(const CpuContext&) = delete;
  CpuContext& operator=(const CpuContext&) = delete;
  ~CpuContext() { PD_DETAIL_MANGLED(void(void*), "_ZN3phi10CPUContextD1Ev")(this); }

 private:
  [[maybe_unused]] alignas(16) char room_[256];
};

// The tensors that the CPU's kernel gets in place of one call's. Those that share their memory on
// the device share it on the host, as some kernels of ops in place expect.
class HostTensors {
 public:
  explicit HostTensors(const PD_DeviceContext* device) : device_(device), cpu_(device) {}

  void* context() { return &cpu_; }

  // Each of these passes null on. Inputs come first.
  PD_Tensor* input(PD_Tensor* tensor) { return tensor ? add_input(tensor).value() : nullptr; }
  PD_Tensor* output(PD_Tensor* tensor) {
    if (!tensor) return nullptr;
    const Copy* updated = find_input(tensor);
    Copy& copy = outputs_.emplace_back(tensor);
    if (updated) share(copy, updated->host);
    describe_like(copy.host, tensor);
    return copy.host;
  }

  Optional& add_input(PD_Tensor* tensor) {
    require_dense(tensor);
    const Copy* same = find_input(tensor);
    Copy& copy = inputs_.emplace_back(tensor);
    if (!has_values(tensor) || is_on_host(tensor)) {
      share(copy, tensor);
    } else if (same) {
      share(copy, same->host);
      describe_like(copy.host, tensor);
    } else {
      describe_like(copy.host, tensor);
      C_Device_st device{device_id_of(device_)};
      copy_to_host(&device, allocate(&cpu_, copy.host, dtype_number(tensor)), data_of(tensor),
                   bytes_of(tensor));
    }
    return copy.object;
  }

  void upload_outputs() {
    C_Device_st device{device_id_of(device_)};
    for (const Copy& copy : outputs_) {
      describe_like(copy.original, copy.host);
      if (!PD_DETAIL_PADDLES(PD_TensorGetHolder)(copy.host, nullptr)) continue;
      if (bytes_of(copy.host) > 0 && !has_values(copy.host)) continue;
      if (offset_in_last_output(copy)) continue;
      void* data = allocate(device_, copy.original, dtype_number(copy.host));
      if (has_values(copy.host))
        copy_to_device(&device, data, data_of(copy.host), bytes_of(copy.host));
    }
    for (const Copy& copy : outputs_) {
      if (const auto offset = offset_in_last_output(copy))
        make_part_of(copy.original, outputs_.back().original, copy.host, *offset);
    }
  }

 private:
  struct Copy {
    explicit Copy(PD_Tensor* original) : original(original), host(object.value()) {
      PD_DETAIL_MANGLED(void(PD_Tensor*, int32_t), "_ZN3phi11DenseTensorC1ENS_8DataTypeE")(
          host, dtype_number(original));
    }
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;
    ~Copy() { PD_DETAIL_MANGLED(void(PD_Tensor*), "_ZN3phi11DenseTensorD1Ev")(host); }

    Optional object;
    PD_Tensor* original;
    PD_Tensor* host;
  };

  static void share(Copy& copy, const PD_Tensor* source) {
    PD_DETAIL_MANGLED(void(PD_Tensor*, const PD_Tensor*), "_ZN3phi11DenseTensoraSERKS0_")(copy.host,
                                                                                          source);
  }

  // In bytes, if the kernel has made this output a part of its last one, as `coalesce_tensor` does.
  std::optional<int64_t> offset_in_last_output(const Copy& copy) const {
    const auto holder = PD_DETAIL_PADDLES(PD_TensorGetHolder);
    const PD_Tensor* whole = outputs_.back().host;
    if (copy.host == whole || holder(copy.host, nullptr) != holder(whole, nullptr) ||
        !has_values(copy.host) || dtype_number(copy.host) != dtype_number(whole))
      return std::nullopt;
    const int64_t offset = offset_of(copy.host) - offset_of(whole);
    if (offset < 0 || static_cast<size_t>(offset) + bytes_of(copy.host) > bytes_of(whole))
      return std::nullopt;
    return offset;
  }

  static void make_part_of(PD_Tensor* part, const PD_Tensor* whole, const PD_Tensor* model,
                           int64_t offset) {
    PD_DETAIL_PADDLES(PD_TensorShareDataWith)(part, whole, nullptr);
    describe_like(part, model);
    PD_DETAIL_PADDLES(PD_TensorSetOffset)(part, offset_of(whole) + offset, nullptr);
  }

  // An input with the same elements in the same memory, or null.
  const Copy* find_input(const PD_Tensor* tensor) const {
    const auto holder = PD_DETAIL_PADDLES(PD_TensorGetHolder);
    if (!has_values(tensor)) return nullptr;
    for (const Copy& copy : inputs_) {
      if (holder(copy.original, nullptr) == holder(tensor, nullptr) &&
          offset_of(copy.original) == offset_of(tensor) &&
          dtype_number(copy.original) == dtype_number(tensor) &&
          bytes_of(copy.original) == bytes_of(tensor))
        return &copy;
    }
    return nullptr;
  }

  const PD_DeviceContext* device_;
  CpuContext cpu_;
  std::list<Copy> inputs_;
  std::list<Copy> outputs_;
};

// `kernel` has that signature.
[[gnu::cold]] inline void run_on_cpu(const PaddlesKernel& kernel, const Signature& signature,
                                     EagerArguments arguments) {
  HostTensors host(static_cast<PD_DeviceContext*>(arguments.words[0]));
  arguments.words[0] = host.context();
  std::list<std::vector<PD_Tensor*>> lists;
  std::list<Optional> optional_lists;
  const auto replace = [&](void*& word, Kind kind, PD_Tensor* (HostTensors::*copy_of)(PD_Tensor*)) {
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
    // The kernel only reads it, so a copy of the vector's bytes serves.
    std::memcpy(optional_lists.emplace_back().value(), word, sizeof lists.back());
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

  HostTensors host(static_cast<PD_DeviceContext*>(call.device));
  call.device = host.context();
  for (PD_Tensor*& tensor : call.inputs) tensor = host.input(tensor);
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
