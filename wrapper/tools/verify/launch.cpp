#include "verify/launch.hpp"

#include <algorithm>

#include "check/values.hpp"
#include "common/loaded_plugins.hpp"
#include "common/op_info.hpp"

namespace verifier {
namespace {

using Snapshots = pd::Span<verifier_interface::Snapshot>;

pd::Tensor handle_to(const PD_Tensor* tensor, PD_MemoryFormat format, uint32_t flags = 0) {
  return pd::Tensor(
      pd::checked(PD_NewTensorTo, tensor, nullptr, PD_DTYPE_UNDEFINED, format, flags));
}

// The CPU runs many built-in ops as composites. A plugin's own op needs a kernel, as in the kit.
const PD_KernelInfo& cpu_kernel(const Launch& launch) {
  const PD_KernelInfo* kernel =
      pd::checked(PD_GetKernelOn, launch.op.qualified_name, nullptr, launch.dtype);
  if (launch.op.tier == 0 && (!kernel || kernel->needs))
    throw NotVerified("it has no reference; add a kernel .on(\"cpu\")");
  if (!kernel) throw NotVerified("the CPU cannot run the op for this dtype");
  return *kernel;
}

}  // namespace

Launch::Launch(const verifier_interface::Launch& given)
    : kernel(*given.kernel),
      op(*kernel.definition),
      dtype(given.dtype),
      infers(given.infers),
      arithmetic(check::declared_arithmetic(kernel, common::device_type_of(kernel))) {
  for (const PD_PluginInfo* plugin : common::loaded_plugins()) {
    if (std::string_view(plugin->name) == given.plugin) plugin_path = plugin->path;
  }
  for (size_t i = 0; i < op.attr_count; ++i)
    attrs.push_back({op.args[op.input_count + i]->name, given.attrs[i]});
  for (const auto& [arg, tensor] : Snapshots(given.inputs, given.input_count))
    inputs.push_back({arg, handle_to(tensor, PD_FORMAT_PRESERVE)});
  for (const auto& [arg, tensor] : Snapshots(given.results, given.result_count)) {
    results.push_back({arg, handle_to(tensor, PD_FORMAT_CONTIGUOUS)});
    // The strides of strided_copy's output are among its attributes.
    const pd::TensorRef view(tensor);
    if (arg < op.input_count || view.is_contiguous() || calls("strided_copy")) continue;
    check::Dims& strides = output_strides[op_info::tensor(op, arg).name];
    strides = view.strides().to_vector();
    std::replace(strides.begin(), strides.end(), 0, 1);  // only a dim of 1 can have had a 0
  }
}

const pd::Tensor* Launch::input(std::string_view name) const {
  for (const ArgTensor& each : inputs) {
    if (op.args[each.arg]->name == name) return &each.tensor;
  }
  return nullptr;
}

std::string_view Launch::attr(std::string_view name) const {
  for (const check::Attribute& each : attrs) {
    if (each.name == name) return each.text;
  }
  return "";
}

check::Case Launch::to_case() const {
  check::Case test;
  test.attrs = attrs;
  test.inputs.resize(op.input_count);
  for (const auto& [arg, tensor] : inputs) test.inputs[arg].push_back(array_of(tensor));
  return test;
}

ArgTensors Launch::run_on_cpu() const try {
  check::KernelCall call(cpu_kernel(*this), dtype, attrs);
  ArgTensors given;
  for (const auto& [arg, tensor] : inputs) {
    const uint32_t flags = op.args[arg]->is_written ? PD_TO_COPY : 0;
    given.push_back({arg, handle_to(tensor.handle(), PD_FORMAT_PRESERVE, flags)});
  }
  for (const auto& [arg, tensor] : results) {
    if (arg < op.input_count) continue;
    given.push_back({arg, infers ? pd::Tensor()
                                 : pd::Tensor(pd::Place::host(), tensor.dtype(), tensor.shape())});
  }
  for (auto& [arg, tensor] : given) call.add(arg, tensor);
  call.bind(pd::Place::host());
  call.call();

  ArgTensors on_cpu;
  for (const auto& [arg, tensor] : given) {
    if (arg >= op.input_count || op.args[arg]->is_written)
      on_cpu.push_back({arg, tensor.contiguous()});
  }
  return on_cpu;
} catch (const pd::Error& error) {
  throw NotVerified(std::string("the CPU failed: ") + error.what());
}

std::string_view bytes_of(const pd::Tensor& dense) {
  return {static_cast<const char*>(dense.raw_data()),
          static_cast<size_t>(dense.size()) * PD_DataTypeGetSize(dense.dtype())};
}

check::Array array_of(const pd::Tensor& tensor) {
  return {tensor.dtype(), tensor.shape().to_vector(),
          check::decoded(std::string(bytes_of(tensor.contiguous())), tensor.dtype())};
}

}  // namespace verifier
