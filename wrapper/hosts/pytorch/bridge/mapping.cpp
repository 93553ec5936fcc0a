// What all mapped ops share: the checks, the in-place and out= forms, and the way to the CPU.
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include <map>

#include "ops.hpp"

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

// A plugin's op that serves an ATen op. These are never freed, as other threads may be reading.
struct Server {
  std::function<bool(Call&)> run;
  const Server* next;
};

// What the forms of one ATen op share.
struct Mapping {
  std::function<void(Call&)> function;  // empty if the op has only servers
  std::atomic<const Server*> servers{nullptr};
  std::atomic<bool> has_run{false};

  // False if the call is declined. The function is only for calls that are `ordinary`.
  bool run(Call& call, bool ordinary) try {
    for (const Server* server = servers; server; server = server->next) {
      if (server->run(call)) return true;
    }
    if (!ordinary || !function) return false;
    function(call);
    has_run.store(true, std::memory_order_relaxed);
    return true;
  } catch (const Declined&) {
    return false;
  }
};

std::map<std::string, Mapping>& mappings() {
  static auto* const by_name = new std::map<std::string, Mapping>();
  return *by_name;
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
      if (argument.name().ends_with("dtype")) dtype_positions_.push_back(i);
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
    Call call{arguments.slice(0, input_count_),
              in_place_ ? arguments.slice(0, 1) : arguments.slice(input_count_),
              in_place_,
              device_of_call(op.schema(), arguments),
              {}};
    if (run(call, all_ordinary(arguments))) return replace_arguments(stack, count_, call);
    if (!options_.or_composite || !run_composite(op, stack)) run_on_cpu(op, stack);
  }

 private:
  bool run(Call& call, bool ordinary) const {
    for (const IValue& out : call.outs) check_overlap(out.toTensor(), call.arguments);
    const c10::impl::ExcludeDispatchKeyGuard plain(
        c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
    if (!mapping_.run(call, ordinary)) return false;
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

  bool all_ordinary(Values arguments) const {
    const bool any = options_.any_dtype;
    bool ordinary = true;
    for (const IValue& value : arguments) {
      ordinary &= any || !value.isComplexDouble();
      for_each_tensor(value, [&](const Tensor& tensor) {
        const ScalarType type = tensor.scalar_type();
        ordinary &=
            (is_ordinary(type) || (any && dtype_of(type) && !tensor.is_conj())) && !tensor.is_neg();
      });
    }
    for (const size_t i : dtype_positions_)
      ordinary &= any || !arguments[i].isInt() || is_ordinary(arguments[i].toScalarType());
    return ordinary;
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

// The kernel of a mapping above autograd. Inference mode skips autograd's key, so the device's own
// key has one too.
class ComposedKernel final : public c10::OperatorKernel {
 public:
  ComposedKernel(Mapping& mapping, DispatchKey key) : mapping_(mapping), key_(key) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const size_t count = op.schema().arguments().size();
    const Values arguments = torch::jit::last(stack, count);
    Call call{arguments, {}, false, device_of_call(op.schema(), arguments), {}};
    if (mapping_.run(call, true)) return replace_arguments(stack, count, call);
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

// Whether `form` computes the same as `plain`, in place or into tensors given as out=.
bool is_form_of(const c10::FunctionSchema& form, const c10::FunctionSchema& plain) {
  const std::vector<c10::Argument>& inputs = plain.arguments();
  size_t count = 0;
  for (const c10::Argument& argument : form.arguments()) {
    if (argument.is_out()) {
      if (argument.type()->kind() != c10::TypeKind::TensorType) return false;
    } else if (count == inputs.size() || *argument.type() != *inputs[count++].type()) {
      return false;
    }
  }
  return count == inputs.size() && form.is_mutable() && !form.returns().empty();
}

std::vector<c10::OperatorHandle> other_forms(const c10::OperatorHandle& plain) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  static const auto overloads = [&] {
    std::multimap<std::string, std::string> all;
    for (const c10::OperatorName& op : dispatcher.getAllOpNames())
      all.emplace(op.name, op.overload_name);
    return all;
  }();
  std::vector<c10::OperatorHandle> forms;
  for (const std::string& name : {plain.schema().name(), plain.schema().name() + "_"}) {
    for (auto [each, end] = overloads.equal_range(name); each != end; ++each) {
      const std::optional<c10::OperatorHandle> form = dispatcher.findSchema({name, each->second});
      // The forms that the CPU has no kernel for are made of those that it has.
      if (form && form->hasKernelForDispatchKey(DispatchKey::CPU) &&
          is_form_of(form->schema(), plain.schema())) {
        forms.push_back(*form);
      }
    }
  }
  return forms;
}

template <class Kernel>
void register_kernel(const c10::OperatorHandle& op, DispatchKey key, Kernel kernel) {
  aten_library(key).impl(
      c10::toString(op.operator_name()).c_str(),
      torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(std::move(kernel))));
}

std::vector<void (*)()>& families() {
  static std::vector<void (*)()> all;
  return all;
}

}  // namespace

void for_each_word(std::string_view text, c10::function_ref<void(std::string_view)> visit) {
  for (size_t start = 0; (start = text.find_first_not_of(" \n", start)) != text.npos;) {
    const size_t end = text.find_first_of(" \n", start);
    visit(text.substr(start, end - start));
    start = end;
  }
}

void map_boxed(std::string_view names, const std::function<void(Call&)>& function,
               MapOptions options) {
  for_each_word(names, [&](std::string_view name) {
    const c10::OperatorHandle plain = find_aten(name);
    Mapping& mapping = mappings()[c10::toString(plain.operator_name())];
    mapping.function = function;
    if (options.above_autograd) {
      for (const DispatchKey key : {DispatchKey::AutogradPrivateUse1, kKey})
        register_kernel(plain, key, ComposedKernel(mapping, key));
      return;
    }
    register_kernel(plain, kKey, MappedKernel(plain, plain, mapping, options));
    if (!options.with_out || plain.schema().is_mutable()) return;
    for (const c10::OperatorHandle& form : other_forms(plain))
      register_kernel(form, kKey, MappedKernel(plain, form, mapping, options));
  });
}

void map_erased(std::string_view names, void (*invoke)(AnyFunction, Call&), AnyFunction function,
                MapOptions options) {
  map_boxed(names, [=](Call& call) { invoke(function, call); }, options);
}

bool add_server(const c10::OperatorHandle& op, std::function<bool(Call&)> server) {
  const std::string name = c10::toString(op.operator_name());
  if (!mappings().contains(name)) {
    if (op.hasKernelForDispatchKey(kKey) ||
        (op.schema().hasAnyAliasInfo() && !op.schema().is_mutable()))
      return false;
    // Autograd has no formula for an op that PyTorch makes of others on every device.
    const bool is_made_of_others =
        op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd);
    map_boxed(name.substr(name.find("::") + 2), {},
              {.or_composite = true, .above_autograd = is_made_of_others});
  }
  std::atomic<const Server*>& servers = mappings()[name].servers;
  servers = new Server{std::move(server), servers};
  return true;
}

std::vector<std::string> unused_mappings() {
  std::vector<std::string> names;
  for (const auto& [name, mapping] : mappings()) {
    if (!mapping.has_run) names.push_back(name);
  }
  return names;
}

Family::Family(void (*map_all)()) { families().push_back(map_all); }

void install_mappings() {
  for (const auto map_all : families()) map_all();
}

}  // namespace bridge
