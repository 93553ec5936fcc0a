// The running Paddle's own kernels: their names, their parameters and their entries.
//
// Paddle checks none of a plugin's parameters, and changes its own between releases. Its C API
// cannot list them, so the structs here mirror what that needs of its C++ objects. They are the
// same from 3.0 to 3.3; `can_read_signatures` tests that this holds.
#ifndef PDPLUG_DETAIL_PADDLE_KERNEL_TABLE_HPP
#define PDPLUG_DETAIL_PADDLE_KERNEL_TABLE_HPP

#include <pdplug/detail/paddle_error.hpp>
#include <pdplug/detail/paddle_signature.hpp>

#include <cstring>
#include <string>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

enum Backend : uint8_t { kAnyBackend = 0, kCpuBackend = 1, kCustomBackend = 8 };

// Paddle numbers dtypes otherwise than its C API does. An eager entry takes these numbers too.
constexpr int32_t kPaddlesDtypeCount = 19;
inline int32_t paddles_number(PD_DataType dtype) {
  constexpr int32_t kNumbers[PD_DTYPE_COMPLEX128 + 1] = {0, 1, 2,  4,  6,  8,  3,  5,
                                                         7, 9, 15, 10, 11, 16, 12, 13};
  if (dtype == PD_DTYPE_FLOAT8_E4M3FN) return 17;
  return dtype == PD_DTYPE_FLOAT8_E5M2 ? 18 : kNumbers[dtype];
}

// libstdc++'s string, which the mangled names promise, whatever this plugin's own is like.
struct String {
  const char* data;
  size_t size;
  size_t capacity[2];
};

struct KernelKey {
  Backend backend;
  int32_t layout;
  int32_t dtype;
};

struct TensorDef {
  bool mentions(const char* name) const { return std::strstr(type->name(), name) != nullptr; }

  KernelKey key;
  const std::type_info* type;
};

template <class Item, size_t Room = 15>
struct SmallVector {
  Item* begin() const { return items; }
  Item* end() const { return items + size; }

  Item* items;
  uint32_t size;
  uint32_t capacity;
  Item room[Room];
};

struct ArgsDef {
  SmallVector<TensorDef> inputs;
  SmallVector<TensorDef> outputs;
  SmallVector<uint32_t> attributes;
};

// The members of a kernel, from its entries on.
struct PaddlesKernel {
  void run_in_graph(PD_KernelContext* context) const { graph.invoke(&graph, &context); }

  struct {  // libstdc++'s std::function
    void* state[3];
    void (*invoke)(const void* function, PD_KernelContext** argument);
  } graph;
  void* eager;
  ArgsDef arguments;
};

inline void* kernel_factory() {
  static const auto instance = paddles<void*()>("_ZN3phi13KernelFactory8InstanceEv");
  return instance ? instance() : nullptr;
}

// Null if Paddle has none with parameters. `dtype` is in its own numbering. The next registration
// may move the kernel.
inline const PaddlesKernel* paddles_kernel(const char* op, Backend backend, int32_t dtype) {
  static const auto select = paddles<PD_Kernel*(void*, const String&, const KernelKey&)>(
      "_ZNK3phi13KernelFactory12SelectKernelERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
      "RKNS_9KernelKeyE");
  if (!kernel_factory() || !select) return nullptr;
  const String name{op, std::strlen(op), {std::strlen(op), 0}};
  const auto* arguments = reinterpret_cast<const char*>(PD_DETAIL_PADDLES(PD_KernelGetArgsDef)(
      select(kernel_factory(), name, {backend, 0, dtype}), nullptr));
  const auto* kernel =
      reinterpret_cast<const PaddlesKernel*>(arguments - offsetof(PaddlesKernel, arguments));
  return kernel->arguments.inputs.size > 0 || kernel->arguments.outputs.size > 0 ? kernel : nullptr;
}

// For whichever dtype.
inline const PaddlesKernel* paddles_kernel(const char* op, Backend backend = kCpuBackend) {
  for (int32_t dtype = 0; dtype < kPaddlesDtypeCount; ++dtype) {
    if (const PaddlesKernel* kernel = paddles_kernel(op, backend, dtype)) return kernel;
  }
  return nullptr;
}

// Before 3.3 it has no kernel for uint16, uint32 or uint64, and its import fails if it is given
// one.
inline bool has_wide_unsigned() {
  return paddles_kernel("cast", kCpuBackend, paddles_number(PD_DTYPE_UINT32)) != nullptr;
}

// A TensorBase, which only `add_n` takes, is dense unless a gradient is sparse.
inline Kind kind_of(const TensorDef& def) {
  if (!def.mentions("11DenseTensor") && !def.mentions("10TensorBase")) return PD_ARG_TYPE_CONTEXT;
  if (def.mentions("8optional"))
    return def.mentions("6vector") ? PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR
                                   : PD_ARG_TYPE_OPTIONAL_TENSOR;
  return def.mentions("6vector") ? PD_ARG_TYPE_LIST_TENSOR : PD_ARG_TYPE_TENSOR;
}

[[gnu::cold]] inline Signature signature_of(const PaddlesKernel& kernel) {
  // In the order of Paddle's own numbering.
  static constexpr Kind kAttributes[] = {
      PD_ARG_TYPE_CONTEXT,     PD_ARG_TYPE_BOOL,         PD_ARG_TYPE_INT32,
      PD_ARG_TYPE_INT64,       PD_ARG_TYPE_FLOAT32,      PD_ARG_TYPE_FLOAT64,
      PD_ARG_TYPE_STRING,      PD_ARG_TYPE_LIST_BOOL,    PD_ARG_TYPE_LIST_INT32,
      PD_ARG_TYPE_LIST_INT64,  PD_ARG_TYPE_LIST_FLOAT32, PD_ARG_TYPE_LIST_FLOAT64,
      PD_ARG_TYPE_LIST_STRING, PD_ARG_TYPE_SCALAR,       PD_ARG_TYPE_LIST_SCALAR,
      PD_ARG_TYPE_INT_ARRAY,   PD_ARG_TYPE_DATA_TYPE,    PD_ARG_TYPE_DATA_LAYOUT,
      PD_ARG_TYPE_PLACE};
  Signature signature;
  for (const TensorDef& def : kernel.arguments.inputs) signature.inputs.push_back(kind_of(def));
  for (const uint32_t number : kernel.arguments.attributes)
    signature.attributes.push_back(kAttributes[number < std::size(kAttributes) ? number : 0]);
  for (const TensorDef& def : kernel.arguments.outputs) signature.outputs.push_back(kind_of(def));
  return signature;
}

// Reads a kernel whose signature is known, and follows no pointer until it is seen to be one.
[[gnu::cold]] inline bool can_read_signatures() {
  const PaddlesKernel* known = paddles_kernel("concat");
  const auto holds_one = [](const auto& list) { return list.size == 1 && list.items == list.room; };
  const auto is_paddles = [](const void* address) {
    Dl_info unused;
    return dladdr(address, &unused) != 0;
  };
  return known && holds_one(known->arguments.inputs) && holds_one(known->arguments.outputs) &&
         holds_one(known->arguments.attributes) &&
         is_paddles(known->arguments.inputs.room[0].type) && is_paddles(known->eager) &&
         is_paddles(reinterpret_cast<void*>(known->graph.invoke)) &&
         signature_of(*known).text() == "(Tensor[], Scalar) -> (Tensor)";
}

// Every op that has a kernel. Only for a known release, since a hash map cannot be probed safely.
[[gnu::cold]] inline std::vector<std::string> paddles_ops() {
  struct Slot {
    int8_t distance;  // negative if the slot is empty
    String op;
    void* kernels[4];
  };
  struct HashMap {
    const Slot* slots;
    size_t last_bucket;
    int8_t shift;
    int8_t longest_probe;
  };
  const auto& map = *static_cast<const HashMap*>(kernel_factory());
  std::vector<std::string> ops;
  for (size_t i = 0; i < map.last_bucket + static_cast<size_t>(map.longest_probe); ++i) {
    if (map.slots[i].distance >= 0) ops.emplace_back(map.slots[i].op.data, map.slots[i].op.size);
  }
  return ops;
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
