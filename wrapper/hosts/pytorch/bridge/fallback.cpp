// Running an op on the CPU, on copies of its tensors.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>

#include <chrono>

#include "bridge.hpp"

namespace bridge {
namespace {

// The dims keep their order in memory, which decides that of the results. A tensor with gaps must
// still have some: an op and its gradient, such as det's, may each choose their method by
// is_contiguous(), and must agree.
Tensor empty_mirror(const Tensor& tensor) {
  if (tensor.is_non_overlapping_and_dense())
    return at::detail::empty_strided_cpu(tensor.sizes(), tensor.strides(), tensor.scalar_type());
  std::vector<int64_t> strides = at::infer_dense_strides(tensor.sizes(), tensor.strides());
  for (int64_t& stride : strides) stride *= 2;
  return at::detail::empty_strided_cpu(tensor.sizes(), strides, tensor.scalar_type());
}

// The copies of one call's tensors. A tensor that is given twice has one copy.
class Mirrors {
 public:
  Tensor download(const Tensor& tensor, const c10::Argument& argument) {
    if (tensor.is_cpu()) return tensor;
    auto mirror = std::find_if(mirrors_.begin(), mirrors_.end(),
                               [&](const Mirror& known) { return known.original.is_same(tensor); });
    if (mirror == mirrors_.end()) {
      const Tensor copy = empty_mirror(tensor);
      // The inputs come before out=, so this one is no input, and its values will not be read.
      if (!argument.is_out()) copy_tensor(copy, tensor);
      mirror = mirrors_.insert(mirror, {tensor, copy, false});
    }
    mirror->written |= is_written(argument);
    return mirror->copy;
  }

  void write_back() const {
    for (const auto& [original, copy, written] : mirrors_) {
      if (!written) continue;
      if (original.sizes() != copy.sizes()) {
        const size_t extent = at::detail::computeStorageNbytes(copy.sizes(), copy.strides(), 1);
        original.resize_({static_cast<int64_t>(extent)}).as_strided_(copy.sizes(), copy.strides());
      }
      copy_tensor(original, copy);
    }
  }

  Tensor upload(const Tensor& result, c10::Device device) const {
    for (const Mirror& mirror : mirrors_) {
      if (mirror.written && mirror.copy.is_same(result)) return mirror.original;
    }
    TORCH_CHECK_NOT_IMPLEMENTED(
        result.layout() == at::kStrided && !result.is_quantized() && !result.is_nested(),
        "pdplug devices have no sparse, quantized or nested tensors");
    return result.to(device);
  }

  PD_DataType first_dtype() const {
    return mirrors_.empty() ? PD_DTYPE_UNDEFINED : dtype_of(mirrors_[0].copy.scalar_type());
  }

 private:
  struct Mirror {
    Tensor original;
    Tensor copy;
    bool written;
  };
  std::vector<Mirror> mirrors_;
};

}  // namespace

bool is_written(const c10::Argument& argument) {
  // The schemas of the batch norms do not say that they update these two.
  return (argument.alias_info() && argument.alias_info()->isWrite()) ||
         argument.name() == "running_mean" || argument.name() == "running_var";
}

IValue replace_tensors(const IValue& value, c10::function_ref<Tensor(const Tensor&)> replace) {
  if (value.isTensor() && value.toTensor().defined()) return replace(value.toTensor());
  if (!value.isList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const IValue& item : value.toListRef()) list.push_back(replace_tensors(item, replace));
  return list;
}

void run_on_cpu(const c10::OperatorHandle& op, Stack* stack) {
  const auto start = std::chrono::steady_clock::now();
  const c10::FunctionSchema& schema = op.schema();
  const size_t count = schema.arguments().size();
  const Values arguments = torch::jit::last(stack, count);
  const c10::Device device = device_of_call(schema, arguments);
  for (const c10::Argument& result : schema.returns()) {
    TORCH_CHECK_NOT_IMPLEMENTED(!result.alias_info() || result.alias_info()->isWrite(),
                                schema.name(), " makes a view, so the CPU cannot run it for ",
                                device);
  }

  Mirrors mirrors;
  Stack call;
  for (size_t i = 0; i < count; ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    if (arguments[i].isDevice()) {
      call.emplace_back(c10::Device(at::kCPU));
    } else if (argument.type()->str().starts_with("Generator")) {
      // The device's generator decides the values, so that its seed and state mean what they say.
      call.emplace_back(at::detail::createCPUGenerator(
          next_seed(arguments[i].toOptional<at::Generator>(), device)));
    } else {
      call.push_back(replace_tensors(
          arguments[i], [&](const Tensor& tensor) { return mirrors.download(tensor, argument); }));
    }
  }
  {
    const c10::impl::ExcludeDispatchKeyGuard plain(c10::autocast_dispatch_keyset);
    call_widening_if_needed(op, call);
  }
  // The policy comes second, so that a call that is wrong gets PyTorch's error, not a warning.
  PD_Place* place = place_of(device);
  checked(PD_BeginFallback, schema.name().c_str(), place, mirrors.first_dtype());

  mirrors.write_back();
  torch::jit::drop(stack, count);
  for (const IValue& result : call) {
    stack->push_back(replace_tensors(
        result, [&](const Tensor& tensor) { return mirrors.upload(tensor, device); }));
  }
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  checked(PD_EndFallback, schema.name().c_str(), place, mirrors.first_dtype(), spent.count());
}

}  // namespace bridge
