// Python's way in: a few private ops. Loading this library changes nothing until `install` is
// called, since an exception in a static constructor would end the process.
#include <ATen/detail/PrivateUse1HooksInterface.h>

#include <map>

#include "activity.hpp"
#include "ops.hpp"
#include "programs.hpp"

namespace bridge {
namespace {

// Libraries are never freed: tensors are still released, and autograd's threads still run, as the
// process exits.
void set_fallback(c10::DispatchKey key, torch::CppFunction kernel) {
  auto* library = new torch::Library(torch::Library::IMPL, "_", key, __FILE__, __LINE__);
  library->fallback(std::move(kernel));
}

// Module.to keeps a Parameter, and so its ties and its optimizer, only if this op says yes.
// PyTorch's own answer comes from a fixed list of devices.
void can_replace_data(const c10::OperatorHandle&, Stack* stack) {
  const auto is_plain = [](const Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) && !tensor.is_meta();
  };
  const Tensor from = torch::jit::pop(stack).toTensor();
  const Tensor self = torch::jit::pop(stack).toTensor();
  stack->emplace_back(is_plain(self) && is_plain(from));
}

void slot_is_taken(const c10::OperatorHandle&, Stack* stack) {
  stack->emplace_back(at::isPrivateUse1HooksRegistered() ||
                      c10::impl::hasDeviceGuardImpl(kDeviceType));
}

void install(const c10::OperatorHandle&, Stack* stack) {
  const IValue displaced = torch::jit::pop(stack);
  install_guard();
  install_memory(displaced.isNone() ? std::nullopt : std::optional(displaced.toDevice().type()));
  install_tensor_ops(aten_library(kKey));
  install_mappings();
  install_profiler();
  programs::install_graphs();
  set_fallback(kKey, torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
  set_fallback(c10::DispatchKey::AutocastPrivateUse1, torch::CppFunction::makeFallthrough());
  // Resolving a lazy conjugation or negation is itself a copy, so the copy must see those bits.
  for (const c10::DispatchKey key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative})
    aten_library(key).impl("_copy_from", torch::CppFunction::makeFallthrough());
  for (const c10::DispatchKey key : {kKey, c10::DispatchKey::AutogradPrivateUse1}) {
    aten_library(key).impl("_has_compatible_shallow_copy_type",
                           torch::CppFunction::makeFromBoxedFunction<can_replace_data>());
  }
}

std::vector<std::string> pop_names(Stack* stack) {
  const IValue list = torch::jit::pop(stack);
  std::vector<std::string> names;
  for (const IValue& name : list.toListRef()) names.push_back(name.toStringRef());
  return names;
}

std::string pop_text(Stack* stack) { return torch::jit::pop(stack).toStringRef(); }

void set_autocast(const c10::OperatorHandle&, Stack* stack) {
  const std::string policy = pop_text(stack);
  register_autocast(aten_library(c10::DispatchKey::AutocastPrivateUse1), pop_names(stack), policy);
}

void define_ops(const c10::OperatorHandle&, Stack* stack) { stack->emplace_back(define_new_ops()); }

void list_unused(const c10::OperatorHandle&, Stack* stack) {
  stack->emplace_back(unused_mappings());
}

c10::DeviceIndex pop_index(Stack* stack) {
  return static_cast<c10::DeviceIndex>(
      std::min<int64_t>(torch::jit::pop(stack).toInt(), kMaxDevices));
}

void show(const c10::OperatorHandle&, Stack* stack) {
  const c10::DeviceIndex first = pop_index(stack);
  show_devices(torch::jit::pop(stack).toIntVector(), first);
  start_missing_autograd_threads();
  serve_aten_ops();
}

void wait_for_autograd(const c10::OperatorHandle&, Stack*) { wait_for_autograd_threads(); }

void forget(const c10::OperatorHandle&, Stack* stack) {
  const auto native = reinterpret_cast<PD_Stream>(torch::jit::pop(stack).toInt());
  forget_stream(pop_index(stack), native);
}

void get_generator(const c10::OperatorHandle&, Stack* stack) {
  stack->back() = default_generator(stack->back().toDevice().index());
}

}  // namespace

torch::Library& aten_library(c10::DispatchKey key) {
  static std::map<c10::DispatchKey, torch::Library*> libraries;
  torch::Library*& library = libraries[key];
  if (!library) library = new torch::Library(torch::Library::IMPL, "aten", key, __FILE__, __LINE__);
  return *library;
}

TORCH_LIBRARY_FRAGMENT(_pdplug, library) {
  using Function = torch::CppFunction;
  library.def("slot_is_taken() -> bool", Function::makeFromBoxedFunction<slot_is_taken>());
  library.def("install(Device? displaced) -> ()", Function::makeFromBoxedFunction<install>());
  library.def("set_autocast(str[] ops, str policy) -> ()",
              Function::makeFromBoxedFunction<set_autocast>());
  library.def("unused_mappings() -> str[]", Function::makeFromBoxedFunction<list_unused>());
  library.def("define_ops() -> str[][]", Function::makeFromBoxedFunction<define_ops>());
  library.def("show_devices(int[] positions, int first) -> ()",
              Function::makeFromBoxedFunction<show>());
  library.def("wait_for_autograd() -> ()", Function::makeFromBoxedFunction<wait_for_autograd>());
  library.def("forget_stream(int index, int handle) -> ()",
              Function::makeFromBoxedFunction<forget>());
  library.def("default_generator(Device device) -> Generator",
              Function::makeFromBoxedFunction<get_generator>());
  programs::define_segment_ops(library);
}

}  // namespace bridge
