// Which of a plugin's kernels Paddle gets, and what it is told when one fails.
#ifndef PDPLUG_DETAIL_PADDLE_KERNELS_HPP
#define PDPLUG_DETAIL_PADDLE_KERNELS_HPP

#include <pdplug/detail/paddle_arg_defs.hpp>
#include <pdplug/detail/paddle_download.hpp>
#include <pdplug/detail/paddle_registration.hpp>
#include <pdplug/detail/paddle_wrapped_kernels.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

struct Registrations {
  using Names = std::set<std::string>;

  bool checks_signatures = can_read_signatures();
  bool takes_wide_unsigned = checks_signatures && has_wide_unsigned();
  const CustomRuntimeParams* params = nullptr;  // which the init function is filling
  Names own_ops;
  std::set<std::pair<std::string, PD_DataType>> exact_keys;
  std::set<std::pair<std::string, PD_DataType>> given_keys;  // those that Paddle got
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

inline void note_own_op(const char* signature) {
  signature += std::strspn(signature, " \t\r\n");
  registrations().own_ops.emplace(signature, std::strcspn(signature, "( \t\r\n"));
}

inline bool has_exact(const char* op, PD_DataType dtype) {
  return registrations().exact_keys.count({op, dtype}) > 0;
}

// Such a plugin counts on Paddle's ways with a kernel, and not on pdplug's promises.
inline bool is_written_for_paddle() { return registrations().params->version.minor != 0; }

inline bool paddle_has(PD_DataType dtype) {
  return dtype < PD_DTYPE_UINT16 || dtype > PD_DTYPE_UINT64 || registrations().takes_wide_unsigned;
}

// Why Paddle must not get a kernel, or "".
[[gnu::cold]] inline std::string objection(const char* op, const char* backend, PD_DataType dtype,
                                           const Signature& signature, bool has_eager_entry) {
  // Paddle may have an op of the same name that means something else.
  if (registrations().own_ops.count(op) > 0) return "it cannot call a plugin's own ops";
  if (std::strcmp(backend, "cpu") == 0) return "it keeps its own kernels for the CPU";
  const char* own_device = registrations().params->device_type;
  if (!is_written_for_paddle() && own_device && std::strcmp(backend, own_device) != 0)
    return std::string("they are for '") + backend + "', which is not the plugin's device";
  if (!has_eager_entry) return "it needs an eager entry";
  const PaddlesKernel* theirs = registrations().checks_signatures ? paddles_kernel(op) : nullptr;
  if (theirs && !(signature_of(*theirs) == signature)) {
    return "the plugin's take " + signature.text() + ", but Paddle's " +
           signature_of(*theirs).text();
  }
  if (dtype > PD_DTYPE_COMPLEX128) return "for float8 alone, which its C API lacks";
  if (!paddle_has(dtype)) return "for uint16, uint32 and uint64 alone, which it lacks";
  if ((dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128) &&
      (signature.has(PD_ARG_TYPE_SCALAR) || signature.has(PD_ARG_TYPE_LIST_SCALAR)))
    return "for complex dtypes alone, as its C API cannot read a complex Scalar";
  return "";
}

// Puts entries in the place of a kernel's own, if it needs them to get the inputs that pdplug
// promises. Gives the reason why that cannot be done, or "".
[[gnu::cold]] inline std::string wrap_if_needed(std::string_view op, PD_DataType dtype,
                                                const Signature& signature, const ArgDefs& defs,
                                                Entries& entries) {
  if (is_written_for_paddle()) return "";
  if (defs.wants_channels_last()) return "it cannot put an input's channels last";
  if (op == "cast") cast_entries[dtype] = reinterpret_cast<CastEntry*>(entries.eager);
  if (op == "contiguous") {
    contiguous_entries[dtype] = reinterpret_cast<ContiguousEntry*>(entries.eager);
    entries.eager = PD_EAGER_ENTRY(contiguous_into_dense);
  }

  const bool may_overwrite = may_overwrite_input(op);
  const bool takes_any_dtype = op == "cast" || is_for_views(op);
  std::vector<InputRule> rules;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const PD_DataType wanted = takes_any_dtype ? PD_DTYPE_UNDEFINED : defs.input_dtype(i);
    if (may_overwrite || wanted != PD_DTYPE_UNDEFINED)
      rules.push_back({i, signature.inputs[i], wanted});
  }
  if (rules.empty()) return "";
  if (!signature.fits_eager_arguments())
    return "they cast an input, and have too many parameters for that";
  entries = entries_for(new WrappedKernel(entries, signature, std::move(rules), may_overwrite));
  return "";
}

[[gnu::cold]] inline void register_kernel(const char* op, const char* backend, PD_DataType dtype,
                                          PD_DataLayout layout, size_t input_count,
                                          PD_KernelArgumentType* input_kinds, size_t attr_count,
                                          PD_KernelArgumentType* attr_kinds, size_t output_count,
                                          PD_KernelArgumentType* output_kinds,
                                          void (*define_args)(const PD_KernelKey*, PD_Kernel*),
                                          void (*kernel)(PD_KernelContext*), void* eager_entry) {
  const Signature signature{{input_kinds, input_kinds + input_count},
                            {attr_kinds, attr_kinds + attr_count},
                            {output_kinds, output_kinds + output_count}};
  const auto add = [&](PD_DataType key) {
    ArgDefs defs(key, layout, input_count, output_count);
    Entries entries{kernel, eager_entry};
    std::string reason = objection(op, backend, key, signature, eager_entry);
    if (reason.empty()) {
      defs.record(define_args);
      reason = wrap_if_needed(op, key, signature, defs, entries);
    }
    if (!reason.empty()) return void(registrations().left_out[reason].insert(op));
    registrations().ops_of_kernel[kernel].insert(op);
    const auto give = [&](const char* name, PD_KernelArgumentType* inputs, void* eager) {
      registrations().given_keys.emplace(name, key);
      ArgDefs::replayed = &defs;
      PD_DETAIL_PADDLES(PD_RegisterPhiKernel)(name, backend, key, known_layout(layout), input_count,
                                              inputs, attr_count, attr_kinds, output_count,
                                              output_kinds, ArgDefs::replay, entries.graph, eager);
    };
    give(op, input_kinds, entries.eager);
    // Only graphs call `assign` by this other name, and Paddle's fallback for it fails.
    if (std::strcmp(op, "assign") == 0 && input_count == 1 && !has_exact("assign_raw", key)) {
      PD_KernelArgumentType optional = PD_ARG_TYPE_OPTIONAL_TENSOR;
      give("assign_raw", &optional,
           PD_EAGER_ENTRY(+[] { throw_to_paddle("assign_raw is for graphs"); }));
    }
  };
  // Paddle has no key that stands for every dtype. A kernel for just one comes first.
  registrations().exact_keys.emplace(op, dtype);
  if (dtype != PD_DTYPE_UNDEFINED) return add(dtype);
  for (int number = PD_DTYPE_BOOL; number <= PD_DTYPE_COMPLEX128; ++number) {
    if (const auto key = static_cast<PD_DataType>(number); !has_exact(op, key)) add(key);
  }
}

// For each dtype for which the plugin has no `memcpy_d2h` of its own.
[[gnu::cold]] inline void add_downloads(const char* device_type) {
  constexpr const char* kOp = "memcpy_d2h";
  if (!registrations().checks_signatures || has_exact(kOp, PD_DTYPE_UNDEFINED)) return;
  for (const PD_DataType dtype : paddles_dtypes()) {
    if (!has_exact(kOp, dtype)) register_download(device_type, dtype);
  }
}

// For each of the CPU's kernels that the plugin has given Paddle nothing in place of.
[[gnu::cold]] inline void add_fallbacks(const char* device_type) {
  const std::vector<PD_DataType> dtypes = paddles_dtypes();
  for (const PaddlesOp* op : servable_ops()) {
    for (const PD_DataType dtype : dtypes) {
      if (!is_for_views(op->name) && registrations().given_keys.count({op->name, dtype}) == 0 &&
          CpuFallback(*op, dtype).cpus_kernel())
        register_object(device_type, only_shares_memory(op->name) ? new SharingKernel(*op, dtype)
                                                                  : new CpuFallback(*op, dtype));
    }
  }
}

[[gnu::cold]] inline void warn_of_kernels() {
  for (const auto& [reason, ops] : registrations().left_out) {
    std::fprintf(stderr, "pdplug: warning: plugin '%s': kernels of %s are kept from Paddle: %s\n",
                 plugin_name, joined(ops, ", ").c_str(), reason.c_str());
  }
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
