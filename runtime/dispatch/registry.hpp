// Every op and kernel that is loaded. Lookups take no lock.
#pragma once

#include <unordered_map>

#include <pdplug/call.h>

#include "device/device.hpp"
#include "dispatch/kernel.hpp"
#include "dispatch/op_table.hpp"

namespace pdplug {

class Op {
 public:
  explicit Op(const Schema& schema) : schema(schema) {}

  // The first definition. A plugin may give its own kernels another, so a call uses its kernel's.
  const Schema& schema;

  // Prefers a kernel for `layout` itself, then a strided one, one for any layout, and any other.
  // With a `definition`, kernels for any other definition of the name are passed over.
  const Kernel* find_kernel(const DeviceType& backend, PD_DataType dtype, PD_DataLayout layout,
                            const Schema* definition = nullptr) const;

  // What the name means on `backend`: the definition of its kernels. Null if it has none.
  const Schema* definition_on(const DeviceType& backend) const;

  // Fails, listing the dtypes that have kernels.
  [[noreturn]] void fail_without_kernel(const Device& device, PD_DataType dtype,
                                        std::string_view remark = "") const;

  // By dtype; see bound_call.hpp. They are empty again whenever the op gains a kernel, and null
  // before it has any.
  using DefaultCalls = std::array<std::atomic<const PD_BoundOp*>, 16>;
  DefaultCalls* default_calls() const {
    const Kernels* kernels = kernels_.latest();
    return kernels ? &kernels->default_calls : nullptr;
  }

 private:
  friend class RegistryUpdate;
  struct Entry {
    uint64_t key;  // backend and dtype
    const Kernel* kernel;
    bool operator<(const Entry& other) const { return key < other.key; }
  };
  static uint64_t key_of(uint32_t backend, PD_DataType dtype) {
    return uint64_t{backend} << 32 | dtype;
  }

  struct Kernels {
    Kernels() = default;
    Kernels(const Kernels& other) : entries(other.entries) {}

    std::vector<Entry> entries;  // sorted
    mutable DefaultCalls default_calls{};
  };
  Published<Kernels> kernels_;
};

// "float32 kernel" for a message, or just "kernel" if no dtype chose it.
std::string kernel_words(PD_DataType dtype);

const OpTable& op_table();

// The same, but without pdplug's own ops until op_table() has been called.
inline Published<OpTable> published_ops;

// Fails, suggesting the nearest name, if there is no such op.
const Op& find_op(const char* name);

// Additions that all become visible at commit(), or not at all. The caller holds the loader's lock,
// and keeps what it adds alive for good.
class RegistryUpdate {
 public:
  RegistryUpdate();
  Op& add(const Schema& schema);
  void add(const Kernel& kernel);

  // Fails if two kernels have one key.
  void prepare();
  void commit() noexcept;

 private:
  Published<OpTable>::Draft table_;
  std::vector<std::unique_ptr<Op>> new_ops_;
  std::unordered_map<Op*, Published<Op::Kernels>::Draft> kernels_;
};

}  // namespace pdplug
