// What all mapped ops share: the checks, the in-place and out= forms, and the way to the CPU.
#include "mapped_kernel.hpp"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

namespace bridge {
namespace {

using c10::DispatchKey;

// Bool, and the integers and floats that have arithmetic in both PyTorch and pdplug.
bool is_ordinary(ScalarType type) {
  return type <= at::kDouble || type == at::kBool || type == at::kBFloat16;
}

// Runs PyTorch's own kernel made of other ATen ops, if the op has one.
bool run_composite(const c10::OperatorHandle& op, Stack* stack) {
  for (const DispatchKey key :
       {DispatchKey::CompositeImplicitAutograd, DispatchKey::CompositeExplicitAutograd,
        DispatchKey::CompositeExplicitAutogradNonFunctional}) {
    if (!op.hasKernelForDispatchKey(key)) continue;
    op.callBoxedForDispatchKey(key, *stack);
    return true;
  }
  return false;
}

// The usual call has no list of tensors, and only ordinary tensors on one device. For such a call
// this gives the device, and spares the slower checks.
std::optional<c10::Device> device_if_usual(Values arguments) {
  std::optional<c10::Device> device;
  for (const IValue& value : arguments) {
    if (value.isTensor()) {
      const Tensor& tensor = value.toTensor();
      if (!tensor.defined()) continue;
      if (!is_ordinary(tensor.scalar_type()) || tensor.is_neg()) return std::nullopt;
      if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) continue;
      if (device.value_or(tensor.device()) != tensor.device()) return std::nullopt;
      device = tensor.device();
    } else if (value.isComplexDouble() || (value.isList() && !value.isIntList())) {
      return std::nullopt;
    }
  }
  return device && device->type() == kDeviceType ? device : std::nullopt;
}

// False if the call is declined. The mapping's own function is only for an `ordinary` call.
bool try_mapping(Mapping& mapping, Call& call, bool ordinary) try {
  for (const Server* server = mapping.servers; server; server = server->next) {
    if (server->run(call)) return true;
  }
  if (!ordinary || !mapping.function) return false;
  mapping.function(call);
  mapping.has_run.store(true, std::memory_order_relaxed);
  return true;
} catch (const Declined&) {
  return false;
}

void replace_arguments(Stack* stack, size_t count, Call& call) {
  torch::jit::drop(stack, count);
  for (IValue& result : call.results) stack->push_back(std::move(result));
}

class MappedKernel final : public c10::OperatorKernel {
 public:
  MappedKernel(const c10::OperatorHandle& plain, const c10::OperatorHandle& op, Mapping& mapping,
               MapOptions options)
      : mapping_(mapping),
        options_(options),
        input_count_(plain.schema().arguments().size()),
        count_(op.schema().arguments().size()),
        in_place_(op != plain && count_ == input_count_),
        is_mutable_(op.schema().is_mutable()),
        pointwise_(plain.hasTag(at::Tag::pointwise)) {
    if (options_.layout == Layout::kUsual) {
      options_.layout = plain.schema().is_mutable() ? Layout::kAsReturned
                        : pointwise_                ? Layout::kElementwise
                                                    : Layout::kRowMajor;
    }
    for (size_t i = 0; i < count_; ++i) {
      const c10::Argument& argument = op.schema().arguments()[i];
      if (!options.any_dtype && argument.name().ends_with("dtype")) dtype_positions_.push_back(i);
      for (const c10::Argument& result : op.schema().returns()) {
        if (result.alias_info() && argument.alias_info() &&
            *result.alias_info() == *argument.alias_info()) {
          returned_positions_.push_back(i);
        }
      }
    }
  }

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    const Values arguments = torch::jit::last(stack, count_);
    const std::optional<c10::Device> usual = device_if_usual(arguments);
    Call call{arguments.slice(0, input_count_),
              in_place_ ? arguments.slice(0, 1) : arguments.slice(input_count_),
              in_place_,
              usual ? *usual : device_of_call(op.schema(), arguments),
              {}};
    const bool ordinary =
        (usual || has_ordinary_values(arguments)) && asks_ordinary_dtypes(arguments);
    if (run(call, ordinary)) return replace_arguments(stack, count_, call);
    if (!options_.or_composite || !run_composite(op, stack)) run_on_cpu(op, stack);
  }

 private:
  bool run(Call& call, bool ordinary) const {
    for (const IValue& out : call.outs) check_overlap(out.toTensor(), call.arguments);
    const c10::impl::ExcludeDispatchKeyGuard plain(
        c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
    if (!try_mapping(mapping_, call, ordinary)) return false;
    if (!call.outs.empty()) return deliver(call);
    if (call.results.empty()) {
      for (const size_t i : returned_positions_) call.results.push_back(call.arguments[i]);
    }
    for (IValue& result : call.results) {
      if (result.isNone()) result = Tensor();
      if (!result.isTensor() || !result.toTensor().defined()) continue;
      arrange(result.toTensor(), call);
      if (!is_mutable_) make_own(result.toTensor(), call.arguments);
    }
    return true;
  }

  bool has_ordinary_values(Values arguments) const {
    const bool any = options_.any_dtype;
    bool ordinary = true;
    for (const IValue& value : arguments) {
      ordinary &= any || !value.isComplexDouble();
      for_each_tensor(value, [&](const Tensor& tensor) {
        const ScalarType type = tensor.scalar_type();
        ordinary &= (is_ordinary(type) ||
                     (any && (dtype_of(type) || options_.calls_aten_alone) && !tensor.is_conj())) &&
                    !tensor.is_neg();
      });
    }
    return ordinary;
  }

  bool asks_ordinary_dtypes(Values arguments) const {
    for (const size_t i : dtype_positions_) {
      if (arguments[i].isInt() && !is_ordinary(arguments[i].toScalarType())) return false;
    }
    return true;
  }

  void check_overlap(const Tensor& out, Values inputs) const {
    at::assert_no_internal_overlap(out);
    for (const IValue& input : inputs) {
      if (pointwise_ && input.isTensor() && input.toTensor().defined())
        at::assert_no_partial_overlap(out, input.toTensor());
    }
  }

  // Any other dtype of `out` is an error or changes the arithmetic, and the CPU knows which.
  bool fits(const Tensor& result, const Tensor& out) const {
    if (!result.defined() || (in_place_ && result.sizes() != out.sizes())) return false;
    return result.dtype() == out.dtype() ||
           (pointwise_ && c10::canCast(result.scalar_type(), out.scalar_type()));
  }

  // Puts the results in `call.outs`, if all of them fit.
  bool deliver(Call& call) const {
    TORCH_INTERNAL_ASSERT(call.results.size() == call.outs.size());
    for (size_t i = 0; i < call.outs.size(); ++i) {
      if (!fits(unbox(call.results[i], As<Tensor>()), call.outs[i].toTensor())) return false;
    }
    for (size_t i = 0; i < call.outs.size(); ++i) {
      Tensor& result = call.results[i].toTensor();
      const Tensor& out = call.outs[i].toTensor();
      if (result.is_same(out)) continue;
      // An `out` of the right shape keeps its own strides.
      if (at::native::resize_output(out, result.sizes())) {
        arrange(result, call);
        if (result.is_non_overlapping_and_dense())
          out.as_strided_(result.sizes(), result.strides());
      }
      copy_tensor(out, result);
      result = out;
    }
    return true;
  }

  void arrange(Tensor& result, const Call& call) const {
    if (options_.layout == Layout::kAsReturned) return;
    if (options_.layout == Layout::kRowMajor && result.is_contiguous()) return;
    Results operands;
    for (const IValue& value : options_.layout == Layout::kElementwise ? call.arguments : Values())
      for_each_tensor(value, [&](const Tensor& tensor) { operands.push_back(tensor); });
    result = arrange_like(result, operands);
  }

  // A mapping may end in a view, even of its input, but the op promises a new tensor.
  static void make_own(Tensor& result, Values inputs) {
    if (result.storage().use_count() == 1 && result.use_count() == 1) return;
    for (const IValue& input : inputs) {
      for_each_tensor(input, [&](const Tensor& tensor) {
        if (result.storage().unsafeGetStorageImpl() == tensor.storage().unsafeGetStorageImpl())
          result = result.clone();
      });
    }
  }

  Mapping& mapping_;
  MapOptions options_;
  size_t input_count_;
  size_t count_;
  bool in_place_;
  bool is_mutable_;
  bool pointwise_;
  std::vector<size_t> dtype_positions_;
  std::vector<size_t> returned_positions_;  // of the arguments that a mutable op returns
};

// Boxing a tensor that only Python holds takes the GIL, and costs as much as a small op on the CPU.
// So the commonest ops are called unboxed, and their plainest calls go straight to the kernel: two
// contiguous floats of one dtype. `Alpha` is the type of a third argument, if the op has one.
template <class... Alpha>
class ShortcutKernel {
 public:
  ShortcutKernel(const c10::OperatorHandle& op, Mapping& mapping, MapOptions options,
                 std::string_view builtin)
      : op_(op),
        mapping_(mapping),
        general_(op, op, mapping, options),
        builtin_(find_builtin(builtin)),
        is_product_(builtin == "matmul") {}

  Tensor operator()(const Tensor& x, const Tensor& y, const Alpha&... alpha) {
    if ((is_one(alpha) && ...) && is_plain(x, y) && !mapping_.servers)
      return call_on(builtin_, x, y);
    Stack stack;
    stack.reserve(2 + sizeof...(alpha));
    torch::jit::push(stack, x, y, alpha...);
    general_(op_, {}, &stack);
    return std::move(stack[0]).toTensor();
  }

 private:
  static bool is_one(const Scalar& alpha) { return alpha.isIntegral(false) && alpha.equal(1); }

  bool is_plain(const Tensor& x, const Tensor& y) const {
    if (!x.defined() || !y.defined() || x.device() != y.device() || x.dtype() != y.dtype())
      return false;
    if (!x.is_floating_point() || !is_ordinary(x.scalar_type()) || x.is_neg() || y.is_neg())
      return false;
    if (x.is_cpu() || !x.is_contiguous() || !y.is_contiguous() || x.numel() == 0) return false;
    return is_product_ ? x.dim() == 2 && y.dim() == 2 && x.sizes()[1] == y.sizes()[0]
                       : x.sizes() == y.sizes();
  }

  c10::OperatorHandle op_;
  Mapping& mapping_;
  MappedKernel general_;
  const PD_OpInfo& builtin_;
  bool is_product_;
};

class ComposedKernel final : public c10::OperatorKernel {
 public:
  ComposedKernel(Mapping& mapping, DispatchKey key) : mapping_(mapping), key_(key) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const size_t count = op.schema().arguments().size();
    const Values arguments = torch::jit::last(stack, count);
    const std::optional<c10::Device> usual = device_if_usual(arguments);
    Call call{arguments, {}, false, usual ? *usual : device_of_call(op.schema(), arguments), {}};
    if (try_mapping(mapping_, call, true)) return replace_arguments(stack, count, call);
    if (run_composite(op, stack)) return;
    if (key_ == kKey) return run_on_cpu(op, stack);
    if (op.hasKernelForDispatchKey(DispatchKey::Autograd))
      return op.callBoxedForDispatchKey(DispatchKey::Autograd, *stack);
    op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
  }

 private:
  Mapping& mapping_;
  DispatchKey key_;
};

}  // namespace

torch::CppFunction mapped_kernel(const c10::OperatorHandle& plain, const c10::OperatorHandle& form,
                                 Mapping& mapping, MapOptions options) {
  const std::string name = c10::toString(form.operator_name());
  using torch::CppFunction;
  if (name == "aten::add.Tensor")
    return CppFunction(ShortcutKernel<Scalar>(form, mapping, options, "add"));
  if (name == "aten::mul.Tensor")
    return CppFunction(ShortcutKernel<>(form, mapping, options, "multiply"));
  if (name == "aten::mm") return CppFunction(ShortcutKernel<>(form, mapping, options, "matmul"));
  return CppFunction::makeFromBoxedFunctor(
      std::make_unique<MappedKernel>(plain, form, mapping, options));
}

torch::CppFunction composed_kernel(Mapping& mapping, c10::DispatchKey key) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<ComposedKernel>(mapping, key));
}

}  // namespace bridge
