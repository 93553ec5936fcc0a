// Which of a plugin's kernels Paddle gets, and what it is told when one fails.
#ifndef PDPLUG_DETAIL_PADDLE_KERNELS_HPP
#define PDPLUG_DETAIL_PADDLE_KERNELS_HPP

#include <pdplug/detail/paddle_signature.hpp>

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>
#include <utility>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline const char* plugin_name = "";

struct Registrations {
  using Names = std::set<std::string>;

  bool checks_signatures = can_read_signatures();
  Names own_ops;
  std::map<void (*)(PD_KernelContext*), Names> ops_of_kernel;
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

inline void fail_kernel(PD_ErrorCode, const char* message) {
  std::string text = std::string("plugin '") + plugin_name + "'";
  const auto& known = registrations().ops_of_kernel;
  if (const auto ops = known.find(std::exchange(failing_kernel, nullptr)); ops != known.end())
    text = "op '" + joined(ops->second, "' or '") + "' (" + text + ")";
  throw_to_paddle(text + ": " + (message ? message : "the kernel failed"));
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

// Why Paddle must not get a kernel, or "".
inline std::string objection(const char* op, const char* backend, PD_DataType dtype,
                             const std::string& signature, bool has_eager_entry) {
  // Paddle may have an op of the same name that means something else.
  if (registrations().own_ops.count(op) > 0) return "it cannot call a plugin's own ops";
  if (std::strcmp(backend, "cpu") == 0) return "it keeps its own kernels for the CPU";
  if (!has_eager_entry) return "it needs an eager entry";
  const ArgsDef* theirs = registrations().checks_signatures ? paddles_arguments(op) : nullptr;
  if (theirs && signature_of(*theirs) != signature)
    return "it would call " + signature + " as " + signature_of(*theirs);
  if (dtype > PD_DTYPE_COMPLEX128) return "its C API has no float8";
  if ((dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128) &&
      signature.find("Scalar") != std::string::npos)
    return "its C API cannot read a complex Scalar";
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
    paddles<decltype(PD_RegisterPhiKernel)>("PD_RegisterPhiKernel")(
        op, backend, key, known_layout(layout), input_count, input_kinds, attr_count, attr_kinds,
        output_count, output_kinds, define_args ? define_args : +no_definitions, kernel,
        eager_entry);
  };
  // Paddle has no key that stands for every dtype. One kernel's own dtype counts for more.
  static std::set<std::string> exact;
  const auto slot = [&](int key) {
    return std::string(op) + ' ' + backend + ' ' + std::to_string(key);
  };
  if (dtype != PD_DTYPE_UNDEFINED) {
    exact.insert(slot(dtype));
    return add(dtype);
  }
  for (int key = PD_DTYPE_BOOL; key <= PD_DTYPE_COMPLEX128; ++key) {
    if (exact.count(slot(key)) == 0) add(static_cast<PD_DataType>(key));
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
