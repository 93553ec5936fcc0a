// The parameters with which the running Paddle calls the kernels of an op.
//
// Paddle checks none of a plugin's, and changes its own between releases. Its C API cannot list
// them, so they are read from its CPU kernel of that name. The structs here mirror what that needs
// of its C++ objects, which is the same from 3.0 to 3.3; `can_read_signatures` tests that it holds.
#ifndef PDPLUG_DETAIL_PADDLE_SIGNATURE_HPP
#define PDPLUG_DETAIL_PADDLE_SIGNATURE_HPP

#include <pdplug/registry.h>

#include <pdplug/detail/paddle_error.hpp>

#include <cstring>
#include <iterator>
#include <string>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// A signature is text, such as "(Tensor[], Scalar) -> (Tensor)".
class SignatureText {
 public:
  void add(size_t kind, bool is_output) {
    static constexpr const char* kNames[] = {
        "other",    "Tensor", "bool",     "bfloat16", "float16",    "float",     "double",
        "int",      "int64",  "str",      "Scalar",   "IntArray",   "DataType",  "DataLayout",
        "Place",    "bool[]", "int[]",    "int64[]",  "bfloat16[]", "float16[]", "float[]",
        "double[]", "str[]",  "Scalar[]", "Tensor?",  "Tensor[]",   "Tensor[]?"};
    std::string& part = is_output ? outputs_ : parameters_;
    part.append(part.empty() ? "" : ", ").append(kNames[kind < std::size(kNames) ? kind : 0]);
  }
  std::string text() const { return "(" + parameters_ + ") -> (" + outputs_ + ")"; }

 private:
  std::string parameters_;
  std::string outputs_;
};

constexpr uint8_t kCpuBackend = 1;

struct KernelKey {
  uint8_t backend;
  int32_t layout;
  int32_t dtype;
};

struct TensorDef {
  KernelKey key;
  const std::type_info* type;
};

template <class Item>
struct DefList {
  const Item* items;
  uint32_t size;
  uint32_t capacity;
  Item room[15];
};

struct ArgsDef {
  DefList<TensorDef> inputs;
  DefList<TensorDef> outputs;
  DefList<uint32_t> attributes;
};

// Null if Paddle has no CPU kernel of that name with parameters. `dtype` is in its own numbering.
inline const ArgsDef* paddles_arguments(const char* op, int32_t dtype) {
  // libstdc++'s string, which the mangled name promises, whatever this plugin's own is like.
  struct String {
    const char* data;
    size_t size;
    size_t capacity[2];
  };
  static const auto factory = paddles<void*()>("_ZN3phi13KernelFactory8InstanceEv");
  static const auto select = paddles<PD_Kernel*(void*, const String&, const KernelKey&)>(
      "_ZNK3phi13KernelFactory12SelectKernelERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
      "RKNS_9KernelKeyE");
  static const auto arguments_of = paddles<decltype(PD_KernelGetArgsDef)>("PD_KernelGetArgsDef");
  if (!factory || !select || !arguments_of) return nullptr;
  const String name{op, std::strlen(op), {std::strlen(op), 0}};
  const auto* arguments = reinterpret_cast<const ArgsDef*>(
      arguments_of(select(factory(), name, {kCpuBackend, 0, dtype}), nullptr));
  return arguments->inputs.size > 0 || arguments->outputs.size > 0 ? arguments : nullptr;
}

inline const ArgsDef* paddles_arguments(const char* op) {
  constexpr int32_t kDtypeCount = 19;
  for (int32_t dtype = 0; dtype < kDtypeCount; ++dtype) {
    if (const ArgsDef* arguments = paddles_arguments(op, dtype)) return arguments;
  }
  return nullptr;
}

// Before 3.3 it has no kernel for uint16, uint32 or uint64, and its import fails if it is given
// one.
inline bool has_wide_unsigned() {
  constexpr int32_t kUint32 = 6;
  return paddles_arguments("cast", kUint32) != nullptr;
}

// Sparse tensors, arrays of tensors and the like have no kind in the C API.
inline PD_KernelArgumentType kind_of(const TensorDef& def) {
  const auto mentions = [&](const char* name) {
    return std::strstr(def.type->name(), name) != nullptr;
  };
  if (!mentions("11DenseTensor")) return PD_ARG_TYPE_CONTEXT;
  if (mentions("8optional"))
    return mentions("6vector") ? PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR : PD_ARG_TYPE_OPTIONAL_TENSOR;
  return mentions("6vector") ? PD_ARG_TYPE_LIST_TENSOR : PD_ARG_TYPE_TENSOR;
}

inline std::string signature_of(const ArgsDef& arguments) {
  // In the order of Paddle's own numbering.
  static constexpr PD_KernelArgumentType kAttributes[] = {
      PD_ARG_TYPE_CONTEXT,     PD_ARG_TYPE_BOOL,         PD_ARG_TYPE_INT32,
      PD_ARG_TYPE_INT64,       PD_ARG_TYPE_FLOAT32,      PD_ARG_TYPE_FLOAT64,
      PD_ARG_TYPE_STRING,      PD_ARG_TYPE_LIST_BOOL,    PD_ARG_TYPE_LIST_INT32,
      PD_ARG_TYPE_LIST_INT64,  PD_ARG_TYPE_LIST_FLOAT32, PD_ARG_TYPE_LIST_FLOAT64,
      PD_ARG_TYPE_LIST_STRING, PD_ARG_TYPE_SCALAR,       PD_ARG_TYPE_LIST_SCALAR,
      PD_ARG_TYPE_INT_ARRAY,   PD_ARG_TYPE_DATA_TYPE,    PD_ARG_TYPE_DATA_LAYOUT,
      PD_ARG_TYPE_PLACE};
  SignatureText signature;
  for (uint32_t i = 0; i < arguments.inputs.size; ++i)
    signature.add(kind_of(arguments.inputs.items[i]), false);
  for (uint32_t i = 0; i < arguments.attributes.size; ++i) {
    const uint32_t number = arguments.attributes.items[i];
    signature.add(kAttributes[number < std::size(kAttributes) ? number : 0], false);
  }
  for (uint32_t i = 0; i < arguments.outputs.size; ++i)
    signature.add(kind_of(arguments.outputs.items[i]), true);
  return signature.text();
}

// Reads a kernel whose signature is known, and follows no pointer until it is seen to be one.
inline bool can_read_signatures() {
  const ArgsDef* known = paddles_arguments("concat");
  const auto holds_one = [](const auto& list) { return list.size == 1 && list.items == list.room; };
  Dl_info unused;
  return known && holds_one(known->inputs) && holds_one(known->outputs) &&
         holds_one(known->attributes) && dladdr(known->inputs.room[0].type, &unused) != 0 &&
         signature_of(*known) == "(Tensor[], Scalar) -> (Tensor)";
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
