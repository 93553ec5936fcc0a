// The C entry points that a vendor's C++ function is called through.
#ifndef PDPLUG_DETAIL_ENTRIES_HPP
#define PDPLUG_DETAIL_ENTRIES_HPP

#include <pdplug/detail/arguments.hpp>
#include <pdplug/detail/paddle_error.hpp>

#include <array>

namespace pd::detail {

template <class Parameter>
using ArgOf = Arg<std::remove_cv_t<std::remove_reference_t<Parameter>>>;

// Each of these is instantiated per parameter, so that the compiler's note names the one at fault.
template <class Parameter>
struct KernelParameter {
  static constexpr bool ok = ArgOf<Parameter>::for_kernels;
  static_assert(
      ok,
      "unsupported kernel parameter type. Inputs: pd::TensorRef, std::optional<pd::TensorRef>, "
      "pd::Span<pd::TensorRef>, a std::optional of that. Attributes: bool, int32_t, int64_t, "
      "float, double, "
      "std::string_view, "
      "pd::Scalar, a pd::Span of any of those, pd::IntArray, pd::DataType, pd::DataLayout, "
      "pd::Place. "
      "Outputs: pd::TensorMut, std::optional<pd::TensorMut>, pd::Span<pd::TensorMut>.");
};

template <class Parameter>
struct InferenceParameter {
  static constexpr bool ok = ArgOf<Parameter>::for_inference;
  static_assert(ok,
                "unsupported shape inference parameter type. Take what the kernel takes, without "
                "the context, "
                "with pd::MetaRef for pd::TensorRef and pd::MetaMut for pd::TensorMut.");
};

template <class... Parameters>
struct ParameterList {
  static constexpr std::array<Role, sizeof...(Parameters)> roles{ArgOf<Parameters>::role...};

  // The index of the parameter at `position` among those of its role.
  static constexpr size_t index(size_t position) {
    size_t earlier = 0;
    for (size_t i = 0; i < position; ++i) earlier += roles[i] == roles[position];
    return earlier;
  }

  static constexpr bool in_order() {
    for (size_t i = 1; i < roles.size(); ++i) {
      if (roles[i] < roles[i - 1]) return false;
    }
    return true;
  }

  static std::vector<PD_KernelArgumentType> kinds([[maybe_unused]] Role role) {
    std::vector<PD_KernelArgumentType> result;
    ((ArgOf<Parameters>::role == role ? result.push_back(ArgOf<Parameters>::kind) : void()), ...);
    return result;
  }

  template <auto Function, class Source, class... Leading>
  static void call(Source source, Leading... leading) {
    call_at<Function>(std::index_sequence_for<Parameters...>(), source, leading...);
  }

 private:
  template <auto Function, size_t... Position, class Source, class... Leading>
  static void call_at(std::index_sequence<Position...>, [[maybe_unused]] Source source,
                      Leading... leading) {
    Function(
        leading...,
        ArgOf<Parameters>(source, std::integral_constant<size_t, index(Position)>::value).get()...);
  }
};

// Paddle does not say which op is running, so a kernel gives its `entry`, which tells.
template <class Body>
void as_kernel(PD_ErrorCode default_code, Body&& body, paddle::KernelEntry entry = nullptr) {
  if (entry && paddle::log_call) paddle::log_call(entry);
  try {
    body();
  } catch (...) {
    paddle::failing_kernel = entry;
    report_exception(PD_FailKernel, default_code);
  }
}

template <auto Function, class Type = decltype(Function)>
struct KernelEntries {
  static constexpr bool ok = false;
  static_assert(sizeof(Type) == 0, "a kernel returns void, and takes a pd::Context first");
};

template <auto Function, class First, class... Parameters, bool NoExcept>
struct KernelEntries<Function, void (*)(First, Parameters...) noexcept(NoExcept)> {
  using List = ParameterList<Parameters...>;
  static constexpr bool has_context = std::is_same_v<std::decay_t<First>, Context>;
  static constexpr bool supported = (KernelParameter<Parameters>::ok && ...);
  static constexpr bool ok = has_context && supported;
  static_assert(has_context, "a kernel's first parameter is a pd::Context");
  static_assert(!supported || List::in_order(),
                "a kernel takes its inputs first, then its attributes, then its outputs");

  static void run(PD_KernelContext* context) {
    const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
    args ? run_with_view(context, args) : run_with_getters(context);
  }

  // For a composite, which Paddle never calls.
  static void run_in_pdplug(PD_KernelContext* context) {
    run_with_view(context, PD_KernelContextGetArgs(context));
  }

  [[gnu::always_inline]] static void run_with_view(PD_KernelContext* context,
                                                   const PD_KernelArgs* args) {
    as_kernel(PD_ERROR_KERNEL, [&] {
      List::template call<Function>(FromView{context, args}, Context(args->device_context));
    });
  }

  [[gnu::noinline]] static void run_with_getters(PD_KernelContext* context) {
    as_kernel(
        PD_ERROR_KERNEL,
        [&] {
          List::template call<Function>(context,
                                        Context(PD_KernelContextGetDeviceContext(context)));
        },
        run);
  }

  static void run_eager(const PD_DeviceContext* device,
                        typename ArgOf<Parameters>::Eager... eager) {
    as_kernel(
        PD_ERROR_KERNEL,
        [&] { Function(Context(device), ArgOf<Parameters>(FromEager{}, eager).get()...); }, run);
  }
};

template <auto Function, class Type = decltype(Function)>
struct InferenceEntry {
  static_assert(sizeof(Type) == 0, "a shape inference function returns void");
};

template <auto Function, class... Parameters, bool NoExcept>
struct InferenceEntry<Function, void (*)(Parameters...) noexcept(NoExcept)> {
  using List = ParameterList<Parameters...>;

  static void run(PD_InferMetaContext* context) {
    if constexpr ((InferenceParameter<Parameters>::ok && ...)) {
      as_kernel(PD_ERROR_INVALID_ARGUMENT, [&] { List::template call<Function>(context); });
    }
  }
};

}  // namespace pd::detail

#endif
