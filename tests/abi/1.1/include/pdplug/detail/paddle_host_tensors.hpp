// The context and the copies of tensors that a CPU kernel gets when it stands in for a device's.
#ifndef PDPLUG_DETAIL_PADDLE_HOST_TENSORS_HPP
#define PDPLUG_DETAIL_PADDLE_HOST_TENSORS_HPP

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

// Whether an output already has the memory for its result, as that of an op in place does.
inline bool has_room(const PD_Tensor* out) {
  return has_values(out) && bytes_of(out) > 0 &&
         static_cast<size_t>(PD_DETAIL_PADDLES(PD_TensorGetByteSize)(out, nullptr)) >=
             bytes_of(out);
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
  // A graph has planned for each output to be on the device. Eagerly, one that has memory elsewhere
  // keeps that.
  HostTensors(const PD_DeviceContext* device, bool is_in_graph)
      : device_(device), cpu_(device), is_in_graph_(is_in_graph) {}

  void* context() { return &cpu_; }

  // Each of these passes null on. Inputs come first.
  PD_Tensor* input(PD_Tensor* tensor) { return tensor ? add_input(tensor).value() : nullptr; }
  PD_Tensor* output(PD_Tensor* tensor) {
    if (!tensor) return nullptr;
    const Copy* updated = find_input(tensor);
    Copy& copy = outputs_.emplace_back(tensor);
    if (updated) share(copy, updated->host);
    describe_like(copy.host, tensor);
    if (!updated && !is_in_graph_ && has_room(tensor))
      download(copy);  // a kernel may change a part
    return copy.host;
  }

  Optional& add_input(PD_Tensor* tensor) {
    require_dense(tensor);
    const Copy* same = find_input(tensor);
    Copy& copy = inputs_.emplace_back(tensor);
    if (!has_values(tensor)) {
      share(copy, tensor);
      return copy.object;
    }
    if (same) share(copy, same->host);
    describe_like(copy.host, tensor);
    if (!same) download(copy);
    return copy.object;
  }

  void upload_outputs() {
    for (const Copy& copy : outputs_) {
      describe_like(copy.original, copy.host);
      if (!PD_DETAIL_PADDLES(PD_TensorGetHolder)(copy.host, nullptr)) continue;
      if (bytes_of(copy.host) > 0 && !has_values(copy.host)) continue;
      if (!offset_in_last_output(copy)) upload(copy);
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

  void download(Copy& copy) {
    C_Device_st device{device_id_of(copy.original)};
    if (device.id == kHostId) return share(copy, copy.original);
    copy_to_host(&device, allocate(&cpu_, copy.host, dtype_number(copy.original)),
                 data_of(copy.original), bytes_of(copy.original));
  }

  void upload(const Copy& copy) const {
    const int32_t dtype = dtype_number(copy.host);
    if (is_in_graph_ || dtype != dtype_number(copy.original) || !has_room(copy.original))
      allocate(device_, copy.original, dtype);
    if (!has_values(copy.host)) return;
    C_Device_st device{device_id_of(copy.original)};
    if (device.id == kHostId) {
      std::memmove(data_of(copy.original), data_of(copy.host), bytes_of(copy.host));
    } else {
      copy_to_device(&device, data_of(copy.original), data_of(copy.host), bytes_of(copy.host));
    }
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
  bool is_in_graph_;
  std::list<Copy> inputs_;
  std::list<Copy> outputs_;
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
