// Writing a plugin:
//
//   void init(pd::Plugin& plugin) {
//     plugin.device<MyDevice>("mydev");
//     plugin.kernel("add", PD_FOR_TYPES(add, float, double));
//   }
//   PD_CPP_PLUGIN("mydev", "1.0", init);
#ifndef PDPLUG_PLUGIN_HPP
#define PDPLUG_PLUGIN_HPP

#include <pdplug/detail/device_table.hpp>
#include <pdplug/detail/entries.hpp>
#include <pdplug/paddle_entry.hpp>

namespace pd {

// What a kernel accepts. By default it is for the plugin's own device, or for the host if the
// plugin has none, and gets dense tensors. kernel_def.h says what the host does with a dtype or a
// layout.
class KernelOptions {
 public:
  KernelOptions& on(std::string device_type) {
    backend_ = std::move(device_type);
    return *this;
  }
  KernelOptions& layout(DataLayout layout) {
    layout_ = layout;
    return *this;
  }
  // The kernel follows the strides of its inputs and outputs itself.
  KernelOptions& strided() { return layout(PD_LAYOUT_STRIDED); }

  KernelOptions& input(size_t index, DataType dtype) {
    return add({detail::Role::input, index, dtype, {}});
  }
  KernelOptions& input(size_t index, DataLayout layout) {
    return add({detail::Role::input, index, {}, layout});
  }
  KernelOptions& output(size_t index, DataType dtype) {
    return add({detail::Role::output, index, dtype, {}});
  }
  KernelOptions& output(size_t index, DataLayout layout) {
    return add({detail::Role::output, index, {}, layout});
  }

 private:
  friend class Plugin;

  struct Rule {
    detail::Role role;
    size_t index;
    std::optional<DataType> dtype;
    std::optional<DataLayout> layout;
  };

  KernelOptions& add(const Rule& rule) {
    rules_.push_back(rule);
    return *this;
  }

  // The host calls this while the kernel is being registered, with no room for a pointer of ours.
  static void define_args(const PD_KernelKey*, PD_Kernel* kernel) {
    detail::as_kernel(PD_ERROR_PLUGIN, [&] {
      PD_KernelArgsDef* args = checked(PD_KernelGetArgsDef, kernel);
      for (const Rule& rule : registering->rules_) {
        const bool is_input = rule.role == detail::Role::input;
        const detail::OwnedList<PD_TensorArgDef*> defs(checked(
            is_input ? PD_KernelArgsDefGetInputArgDefs : PD_KernelArgsDefGetOutputArgDefs, args));
        require(rule.index < defs.items().size(), "the kernel has no ",
                is_input ? "input " : "output ", rule.index);
        if (rule.dtype) checked(PD_TensorArgDefSetDataType, defs.items()[rule.index], *rule.dtype);
        if (rule.layout)
          checked(PD_TensorArgDefSetDataLayout, defs.items()[rule.index], *rule.layout);
      }
    });
  }
  PD_DETAIL_HIDDEN static inline const KernelOptions* registering = nullptr;

  std::string backend_;
  DataLayout layout_ = PD_LAYOUT_ANY;
  std::vector<Rule> rules_;
};

namespace detail {

template <auto Function>
struct FunctionTag {
  static constexpr auto function = Function;
};

// `Pick` maps a Type<T> to the FunctionTag of the template's instance for T.
template <class Pick, class... Types>
struct TemplateInstances {};

template <class... Types, class Pick>
TemplateInstances<Pick, Types...> instances(Pick) {
  return {};
}

template <class T, class Visit>
void for_each_type(Type<T> type, Visit& visit) {
  visit(type);
}

template <class... Types, class Visit>
void for_each_type(Type<TypeList<Types...>>, Visit& visit) {
  (for_each_type(Type<Types>{}, visit), ...);
}

}  // namespace detail

// A function template's instances for some element types, each a type or a pd::TypeList.
#define PD_FOR_TYPES(function, ...)                                                  \
  ::pd::detail::instances<__VA_ARGS__>([](auto pd_type) {                            \
    return ::pd::detail::FunctionTag<&function<typename decltype(pd_type)::type>>{}; \
  })

// What a plugin's init function is given. It is valid only inside that function, on its thread.
class Plugin {
 public:
  explicit Plugin(CustomRuntimeParams& params) : params_(params) {}

  // The plugin's device type, whose name is static text. One object of `Device` is made for each
  // device, at its first use, and is called from many threads. Declare the device before its
  // kernels.
  template <class Device>
  void device(const char* name) {
    require(params_.device_type == nullptr, "a plugin has only one device type");
    require(!has_default_cpu_kernel_,
            "declare the device before its kernels: those before plugin.device() are for the CPU, "
            "and must say .on(\"cpu\") if that is meant");
    PD_DeviceExtension extension{};
    extension.size = sizeof extension;
    detail::DeviceTable<Device>::fill(*params_.interface, extension);
    PD_RegisterDeviceExtension(&extension);
    params_.device_type = name;
  }

  // Leaves out each later kernel whose op `wanted` does not accept, as to try the composites in its
  // place. Null accepts all again.
  void filter_kernels(bool (*wanted)(const char* op)) { wanted_ = wanted; }

  // The C table, for a slot that the device class has no member for.
  C_DeviceInterface& device_table() { return *params_.interface; }

  // One kernel for each type:  plugin.kernel("add", PD_FOR_TYPES(add, float, pd::float16));
  template <class Pick, class... Types>
  void kernel(const char* op, detail::TemplateInstances<Pick, Types...>,
              const KernelOptions& options = {}) {
    auto add = [&](auto type) {
      using Instance = std::invoke_result_t<Pick, decltype(type)>;
      add_kernel<Instance::function>(op, dtype_of<typename decltype(type)::type>, options);
    };
    detail::for_each_type(Type<TypeList<Types...>>{}, add);
  }

  // One function that serves several types:  plugin.kernel<copy, pd::AllTypes>("contiguous");
  // With no types named, it is for every dtype, and for an op that has no tensors.
  template <auto Function, class... Types>
  void kernel(const char* op, const KernelOptions& options = {}) {
    if constexpr (sizeof...(Types) == 0) add_kernel<Function>(op, PD_DTYPE_UNDEFINED, options);
    auto add = [&](auto type) {
      add_kernel<Function>(op, dtype_of<typename decltype(type)::type>, options);
    };
    detail::for_each_type(Type<TypeList<Types...>>{}, add);
  }

  // A definition of `op` in the ops that `needs` names; see PD_RegisterComposite. `Function` is
  // written as a kernel is, and uses pd::call. With no types named, it is for every dtype. It is
  // for the plugin's own device if that has been declared, and otherwise for any.
  template <auto Function, class... Types>
  void composite(const char* op, const char* needs) {
    using Entries = detail::KernelEntries<Function>;
    auto add = [&](DataType dtype) {
      if constexpr (Entries::ok)
        add_composite(op, dtype, needs, Entries::List::kinds, Entries::run_in_pdplug);
    };
    if constexpr (sizeof...(Types) == 0) add(PD_DTYPE_UNDEFINED);
    auto add_type = [&](auto type) { add(dtype_of<typename decltype(type)::type>); };
    detail::for_each_type(Type<TypeList<Types...>>{}, add_type);
  }

  // An op of the plugin's own; see PD_RegisterOp. `Infer` takes what the kernel takes, without the
  // context, with pd::MetaRef for inputs and pd::MetaMut for outputs.
  template <auto Infer>
  void op(const char* signature, uint32_t flags = 0) {
    PD_RegisterOp(signature, detail::InferenceEntry<Infer>::run, flags);
    if (signature) inferences_.push_back({signature, detail::InferenceEntry<Infer>::List::kinds});
  }

  // An op without shape inference, whose callers describe its outputs.
  void op(const char* signature, uint32_t flags = 0) { PD_RegisterOp(signature, nullptr, flags); }

  // For ops of the plugin's own; see PD_RegisterOpGradient and PD_RegisterOpServes.
  void gradient(const char* op, const char* gradient_op) { PD_RegisterOpGradient(op, gradient_op); }
  void serves(const char* op, const char* framework_op) { PD_RegisterOpServes(op, framework_op); }

  // Has programs fuse some calls into one; see PD_RegisterPattern.
  void pattern(const char* text) { PD_RegisterPattern(text); }

  // Declares how the kernels compute, as PD_ARITHMETIC_* bits; see PD_RegisterArithmetic.
  void arithmetic(uint32_t flags) { PD_RegisterArithmetic(flags); }

 private:
  using Kinds = std::vector<PD_KernelArgumentType> (*)(detail::Role);
  struct Inference {
    std::string signature;
    Kinds kinds;
  };

  // The host compares a kernel's parameters with its op's, but cannot see those of inference.
  void check_inference(const std::string& op, Kinds kernel) const {
    using detail::Role;
    for (const auto& [signature, kinds] : inferences_) {
      const size_t start = signature.find_first_not_of(' ');
      if (start == std::string::npos ||
          signature.compare(start, signature.find_first_of(" (", start) - start, op) != 0)
        continue;
      for (const Role role : {Role::input, Role::attribute, Role::output}) {
        require(kinds(role) == kernel(role), "the inference function and a kernel of ", signature,
                " take different ",
                role == Role::input    ? "inputs"
                : role == Role::output ? "outputs"
                                       : "attributes");
      }
    }
  }

  template <auto Function>
  void add_kernel(const char* op, DataType dtype, const KernelOptions& options) {
    using Entries = detail::KernelEntries<Function>;
    if constexpr (Entries::ok)
      add_entries(op, dtype, options, Entries::List::kinds, Entries::run,
                  reinterpret_cast<void*>(Entries::run_eager));
  }

  [[gnu::noinline]] void add_entries(const char* op, DataType dtype, const KernelOptions& options,
                                     Kinds kinds, void (*run)(PD_KernelContext*), void* run_eager) {
    if (op && wanted_ && !wanted_(op)) return;
    if (op) check_inference(op, kinds);
    auto inputs = kinds(detail::Role::input);
    auto attrs = kinds(detail::Role::attribute);
    auto outputs = kinds(detail::Role::output);
    const char* own = params_.device_type ? params_.device_type : "cpu";
    has_default_cpu_kernel_ |= !params_.device_type && options.backend_.empty();
    KernelOptions::registering = &options;
    PD_RegisterPhiKernel(op, options.backend_.empty() ? own : options.backend_.c_str(), dtype,
                         options.layout_, inputs.size(), inputs.data(), attrs.size(), attrs.data(),
                         outputs.size(), outputs.data(), KernelOptions::define_args, run,
                         run_eager);
    KernelOptions::registering = nullptr;
  }

  [[gnu::noinline]] void add_composite(const char* op, DataType dtype, const char* needs,
                                       Kinds kinds, void (*define)(PD_KernelContext*)) {
    if (op) check_inference(op, kinds);
    const auto inputs = kinds(detail::Role::input);
    const auto attrs = kinds(detail::Role::attribute);
    const auto outputs = kinds(detail::Role::output);
    PD_RegisterComposite(op, params_.device_type, dtype, needs, inputs.size(), inputs.data(),
                         attrs.size(), attrs.data(), outputs.size(), outputs.data(), define);
  }

  CustomRuntimeParams& params_;
  std::vector<Inference> inferences_;
  bool (*wanted_)(const char* op) = nullptr;
  bool has_default_cpu_kernel_ = false;
};

namespace detail {

inline void run_init(void (*init)(Plugin&), CustomRuntimeParams* params) {
  try {
    Plugin plugin(*params);
    init(plugin);
  } catch (...) {
    report_exception(PD_SetError, PD_ERROR_PLUGIN);
  }
}

}  // namespace detail
}  // namespace pd

// Write this once in a plugin, outside any namespace. It defines the entry points for pdplug and
// for Paddle. `init` is a `void (pd::Plugin&)`; if it throws, the plugin is refused with its
// message.
#define PD_CPP_PLUGIN(name, version, init)                  \
  static void pd_detail_init(CustomRuntimeParams* params) { \
    ::pd::detail::run_init(init, params);                   \
  }                                                         \
  PD_DETAIL_PADDLE_ENTRY();                                 \
  PD_PLUGIN(name, version, pd_detail_init)

#endif
