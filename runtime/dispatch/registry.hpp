// Every op and kernel that is loaded. Lookups take no lock.
#pragma once

#include <unordered_map>

#include "device/device.hpp"
#include "dispatch/kernel.hpp"

namespace pdplug {

class Op {
 public:
  explicit Op(const Schema& schema) : schema(schema) {}

  // The first definition. A plugin may give its own kernels another, so a call uses its kernel's.
  const Schema& schema;

  // Prefers a kernel for `layout` itself, then a strided one, one for any layout, and any other.
  const Kernel* find_kernel(const DeviceType& backend, PD_DataType dtype,
                            PD_DataLayout layout) const;

  // Fails, listing the dtypes that have kernels.
  [[noreturn]] void fail_without_kernel(const Device& device, PD_DataType dtype,
                                        std::string_view remark = "") const;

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

  Published<std::vector<Entry>> kernels_;  // sorted
};

struct OpTable {
  std::unordered_map<std::string_view, Op*> by_name;
  std::vector<Op*> in_order;
};

// "float32 kernel" for a message, or just "kernel" if no dtype chose it.
std::string kernel_words(PD_DataType dtype);

const OpTable& op_table();

// Fails, suggesting the nearest name, if there is no such op.
const Op& find_op(std::string_view name);

// Additions that all become visible at commit(), or not at all. The caller holds the loader's lock,
// and keeps what it adds alive for good.
class RegistryUpdate {
 public:
  RegistryUpdate();
  void add(const Schema& schema);
  void add(const Kernel& kernel);

  // Fails if two kernels have one key.
  void prepare();
  void commit() noexcept;

 private:
  Published<OpTable>::Draft table_;
  std::vector<std::unique_ptr<Op>> new_ops_;
  std::unordered_map<Op*, Published<std::vector<Op::Entry>>::Draft> kernels_;
};

}  // namespace pdplug
