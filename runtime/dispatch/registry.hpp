// Every op and kernel that is loaded. Lookups take no lock.
#pragma once

#include <unordered_map>

#include <pdplug/call.h>

#include "device/device.hpp"
#include "dispatch/kernel.hpp"
#include "dispatch/op_table.hpp"

namespace pdplug {

// What a name stands for. A qualified name, such as "pdplug::add", is one definition. A bare name
// stands for every op that has it, and the device's kernels decide which of those a call means.
class Op {
 public:
  // The bare name, of which `first` is the first definition.
  explicit Op(const Schema& first) : schema(first), bare_(*this) {}
  // The qualified name of `definition`.
  Op(const Schema& definition, const Op& bare) : schema(definition), bare_(bare), only_(&schema) {}

  const Schema& schema;
  const char* name() const { return only_ ? schema.info().qualified_name : schema.name.c_str(); }

  // Prefers a kernel for `dtype` itself to one for every dtype. Then it prefers one for `layout`
  // itself, a strided one, and one for any layout, in that order. A qualified name passes over the
  // kernels of other ops of the name. A bare one fails if two ops are equally good.
  const Kernel* find_kernel(const DeviceType& backend, PD_DataType dtype,
                            PD_DataLayout layout) const;

  // What find_kernel() gives for the default layout, from a table. Null if the table cannot say.
  const Kernel* usual_kernel(const DeviceType& backend, PD_DataType dtype,
                             PD_DataLayout layout) const {
    const Kernels* kernels = bare_.kernels_.latest();
    if (!kernels || layout != PD_LAYOUT_NCHW || backend.index >= kernels->usual.size())
      return nullptr;
    const Kernel* kernel = kernels->usual[backend.index][dtype_index(dtype)];
    return only_ && kernel && kernel->schema != only_ ? nullptr : kernel;
  }

  // Those of every op of the name, in the order that they were registered.
  const std::vector<const Kernel*>& composites() const { return bare_.kernels_.get().composites; }

  // The definition of the kernels that `backend` has for this name. Null if that leaves it open.
  const Schema* definition_on(const DeviceType& backend) const;
  // The same, or else the definition that a call would fall back to.
  const Schema& meaning_on(const DeviceType& backend) const;

  // Fails, listing the dtypes that have kernels.
  [[noreturn]] void fail_without_kernel(const Device& device, PD_DataType dtype,
                                        std::string_view remark = "") const;

 private:
  friend class RegistryUpdate;

  struct Choice {
    const Kernel* best = nullptr;
    const Kernel* rival = nullptr;  // as good, but for another op
  };

  struct Kernels {
    Choice choose(uint32_t backend, PD_DataType dtype, PD_DataLayout layout,
                  const Schema* definition) const;

    std::vector<const Kernel*> all;  // sorted by backend, dtype and layout
    std::vector<std::array<const Kernel*, kDtypeIndexCount>> usual;  // by backend and dtype
    std::vector<const Kernel*> composites;
  };

  const Op& bare_;
  const Schema* only_ = nullptr;
  Published<Kernels> kernels_;  // only the bare name's are used
};

// "float32 kernel" for a message, or just "kernel" if no dtype chose it.
std::string kernel_words(PD_DataType dtype);

namespace detail {
inline Published<OpTable> published_ops;
const OpTable& publish_builtin_ops();
[[noreturn]] void fail_unknown_op(const char* name);
}  // namespace detail

inline const OpTable& op_table() {
  const OpTable* table = detail::published_ops.latest();
  return table ? *table : detail::publish_builtin_ops();
}

// Fails, suggesting the nearest name, if there is no such op.
inline const Op& find_op(const char* name) {
  const Op* op = op_table().find(name);
  if (!op) detail::fail_unknown_op(name);
  return *op;
}

// Additions that all become visible at commit(), or not at all. The caller holds the loader's lock,
// and keeps what it adds alive for good.
class RegistryUpdate {
 public:
  RegistryUpdate();
  // Also gives it a qualified name, which starts with `owner`.
  void add(Schema& schema, std::string_view owner);
  void add(const Kernel& kernel);
  // The op of that name, among those that are loaded or added. Null if there is none.
  const Op* find(const char* name) const { return table_->value.find(name); }

  // Fails if a kernel has the key of another, unless they are for different plugins' ops, or if
  // composites need each other in a circle.
  void prepare();
  void commit() noexcept;

 private:
  void check_composites() const;

  Published<OpTable>::Draft table_;
  std::vector<std::unique_ptr<Op>> new_ops_;
  std::unordered_map<Op*, Published<Op::Kernels>::Draft> kernels_;
};

}  // namespace pdplug
