// Which of a plugin's kernels Paddle gets, and what it is told when one fails.
#ifndef PDPLUG_DETAIL_PADDLE_KERNELS_HPP
#define PDPLUG_DETAIL_PADDLE_KERNELS_HPP

#include <pdplug/detail/paddle_signature.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline const char* plugin_name = "";

struct Registrations {
  using Names = std::set<std::string>;

  bool checks_signatures = can_read_signatures();
  bool takes_wide_unsigned = checks_signatures && has_wide_unsigned();
  Names own_ops;
  std::set<std::pair<std::string, PD_DataType>> exact_keys;
  std::map<KernelEntry, Names> ops_of_kernel;
  std::map<std::string, Names> left_out;  // by reason
};

// Changed only while the plugin's init function runs. Never destroyed: kernels may outlive statics.
inline Registrations& registrations() {
  static auto* const all = new Registrations();
  return *all;
}

inline std::string joined(const Registrations::Names& names, const char* separator) {
  std::string text;
  for (const std::string& name : names) text.append(text.empty() ? "" : separator).append(name);
  return text;
}

// "op 'add' (plugin 'sim')". One function may serve several ops.
inline std::string context_of(KernelEntry kernel) {
  std::string plugin = std::string("plugin '") + plugin_name + "'";
  const auto ops = registrations().ops_of_kernel.find(kernel);
  if (ops == registrations().ops_of_kernel.end()) return plugin;
  return "op '" + joined(ops->second, "' or '") + "' (" + plugin + ")";
}

inline void fail_kernel(PD_ErrorCode, const char* message) {
  throw_to_paddle(context_of(std::exchange(failing_kernel, nullptr)) + ": " +
                  (message ? message : "the kernel failed"));
}

inline void log_calls_if_asked() {
  const char* wanted = std::getenv("PDPLUG_PADDLE_LOG");
  if (!wanted || std::strcmp(wanted, "1") != 0) return;
  log_call = [](KernelEntry kernel) {
    std::fprintf(stderr, "pdplug: Paddle calls %s\n", context_of(kernel).c_str());
  };
}

// Paddle's C API rejects STRIDED. Its kernels for any layout get dense tensors, which suit as well.
inline PD_DataLayout known_layout(PD_DataLayout layout) {
  return layout == PD_LAYOUT_STRIDED ? PD_LAYOUT_ANY : layout;
}

inline void set_arg_layout(PD_TensorArgDef* arg, PD_DataLayout layout, PD_Status* status) {
  paddles<decltype(PD_TensorArgDefSetDataLayout)>("PD_TensorArgDefSetDataLayout")(
      arg, known_layout(layout), status);
}

inline void note_own_op(const char* signature) {
  signature += std::strspn(signature, " \t\r\n");
  registrations().own_ops.emplace(signature, std::strcspn(signature, "( \t\r\n"));
}

inline bool has_exact(const char* op, PD_DataType dtype) {
  return registrations().exact_keys.count({op, dtype}) > 0;
}

// Why Paddle must not get a kernel, or "".
inline std::string objection(const char* op, const char* backend, PD_DataType dtype,
                             const std::string& signature, bool has_eager_entry) {
  // Paddle may have an op of the same name that means something else.
  if (registrations().own_ops.count(op) > 0) return "it cannot call a plugin's own ops";
  if (std::strcmp(backend, "cpu") == 0) return "it keeps its own kernels for the CPU";
  if (!has_eager_entry) return "it needs an eager entry";
  const ArgsDef* theirs = registrations().checks_signatures ? paddles_arguments(op) : nullptr;
  if (theirs && signature_of(*theirs) != signature)
    return "the plugin's take " + signature + ", but Paddle's " + signature_of(*theirs);
  if (dtype > PD_DTYPE_COMPLEX128) return "for float8 alone, which its C API lacks";
  if (dtype >= PD_DTYPE_UINT16 && dtype <= PD_DTYPE_UINT64 && !registrations().takes_wide_unsigned)
    return "for uint16, uint32 and uint64 alone, which it lacks";
  if ((dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128) &&
      signature.find("Scalar") != std::string::npos)
    return "for complex dtypes alone, as its C API cannot read a complex Scalar";
  return "";
}

inline void register_kernel(const char* op, const char* backend, PD_DataType dtype,
                            PD_DataLayout layout, size_t input_count,
                            PD_KernelArgumentType* input_kinds, size_t attr_count,
                            PD_KernelArgumentType* attr_kinds, size_t output_count,
                            PD_KernelArgumentType* output_kinds,
                            void (*define_args)(const PD_KernelKey*, PD_Kernel*),
                            void (*kernel)(PD_KernelContext*), void* eager_entry) {
  SignatureText signature;
  for (size_t i = 0; i < input_count; ++i) signature.add(input_kinds[i], false);
  for (size_t i = 0; i < attr_count; ++i) signature.add(attr_kinds[i], false);
  for (size_t i = 0; i < output_count; ++i) signature.add(output_kinds[i], true);
  const auto add = [&](PD_DataType key) {
    const std::string reason = objection(op, backend, key, signature.text(), eager_entry);
    if (!reason.empty()) return void(registrations().left_out[reason].insert(op));
    registrations().ops_of_kernel[kernel].insert(op);
    const auto no_definitions = [](const PD_KernelKey*, PD_Kernel*) {};
    const auto give = [&](const char* name, PD_KernelArgumentType* inputs, void* eager) {
      paddles<decltype(PD_RegisterPhiKernel)>("PD_RegisterPhiKernel")(
          name, backend, key, known_layout(layout), input_count, inputs, attr_count, attr_kinds,
          output_count, output_kinds, define_args ? define_args : +no_definitions, kernel, eager);
    };
    give(op, input_kinds, eager_entry);
    // Only graphs call `assign` by this other name, and Paddle's fallback for it fails.
    if (std::strcmp(op, "assign") == 0 && input_count == 1 && !has_exact("assign_raw", key)) {
      PD_KernelArgumentType optional = PD_ARG_TYPE_OPTIONAL_TENSOR;
      give("assign_raw", &optional,
           PD_EAGER_ENTRY(+[] { throw_to_paddle("assign_raw is for graphs"); }));
    }
  };
  // Paddle has no key that stands for every dtype. A kernel for just one comes first.
  if (dtype != PD_DTYPE_UNDEFINED) {
    registrations().exact_keys.emplace(op, dtype);
    return add(dtype);
  }
  for (int number = PD_DTYPE_BOOL; number <= PD_DTYPE_COMPLEX128; ++number) {
    if (const auto key = static_cast<PD_DataType>(number); !has_exact(op, key)) add(key);
  }
}

inline void warn_of_kernels() {
  if (!registrations().checks_signatures) {
    std::fprintf(stderr,
                 "pdplug: warning: plugin '%s': this Paddle's kernel signatures cannot be read, so "
                 "none is checked\n",
                 plugin_name);
  }
  for (const auto& [reason, ops] : registrations().left_out) {
    std::fprintf(stderr, "pdplug: warning: plugin '%s': kernels of %s are kept from Paddle: %s\n",
                 plugin_name, joined(ops, ", ").c_str(), reason.c_str());
  }
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
