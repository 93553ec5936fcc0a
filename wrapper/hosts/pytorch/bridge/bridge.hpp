// The compiled part of pdplug.torch. _toolchain.py compiles this folder in a few large units, on
// the user's machine if the wheel has no bridge for that PyTorch. So the headers are few and most
// kernels are boxed: each template costs time.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <pdplug/pdplug.h>
#include <torch/headeronly/version.h>
#include <torch/library.h>

#include <mutex>

namespace bridge {

using at::IntArrayRef;
using at::ScalarType;
using at::Tensor;
using c10::IValue;
using torch::jit::Stack;
using Values = c10::ArrayRef<IValue>;

constexpr c10::DeviceType kDeviceType = c10::DeviceType::PrivateUse1;
constexpr c10::DispatchKey kKey = c10::DispatchKey::PrivateUse1;
// For the few ops whose results in PyTorch 2.16 differ from those in 2.13.
constexpr bool kAsInTorch2_16 = TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 216;

// handles.cpp: between PyTorch's types and pdplug's.

// Throws pdplug's latest error as the exception that PyTorch would use.
[[noreturn]] void throw_last_error();

template <class Function, class... Args>
auto checked(Function function, Args... args) {
  PD_Status status = C_SUCCESS;
  if constexpr (std::is_void_v<decltype(function(args..., &status))>) {
    function(args..., &status);
    if (status != C_SUCCESS) throw_last_error();
  } else {
    auto result = function(args..., &status);
    if (status != C_SUCCESS) throw_last_error();
    return result;
  }
}

struct DeleteHandle {
  void operator()(PD_Tensor* tensor) const { PD_DeleteTensor(tensor); }
};
using Handle = std::unique_ptr<PD_Tensor, DeleteHandle>;

PD_DataType dtype_of(ScalarType type);  // undefined if pdplug has no such dtype
ScalarType scalar_type_of(PD_DataType dtype);
PD_Attr attr_of(const char* name, const at::Scalar& number);

// A pdplug tensor on the memory of `tensor`, which must outlive it if it is in pageable memory.
Handle handle_of(const Tensor& tensor);
Handle handle_of(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides);
// The handle that owns a device tensor's storage, if it describes the tensor too. It can stand for
// the tensor as an op's input. Otherwise null.
PD_Tensor* matching_owner(const Tensor& tensor);

// Calls `visit` on each defined tensor of an argument.
void for_each_tensor(const IValue& value, c10::function_ref<void(const Tensor&)> visit);

// The device of a call. Fails if its tensors are on several, apart from the CPU ones that PyTorch
// allows beside an accelerator's.
c10::Device device_of_call(const c10::FunctionSchema& schema, Values arguments);

// devices.cpp

constexpr size_t kMaxDevices = 127;  // a c10::DeviceIndex is a signed byte

// Guards the bridge's own small tables. A forked child finds it unlocked.
std::mutex& table_mutex();

// PyTorch's device i is pdplug's place `positions[i]`. A later list only adds to the end. A thread
// that has chosen no device uses `first`.
void show_devices(IntArrayRef positions, c10::DeviceIndex first);
c10::DeviceIndex device_count() noexcept;
c10::DeviceIndex checked_index(c10::DeviceIndex index);  // -1 gives the current device's
PD_Place* place_of(c10::Device device);
// For a stream that is about to be destroyed. Its id then stands for a live one.
void forget_stream(c10::DeviceIndex index, PD_Stream native);
void install_guard();

// autograd.cpp

void start_missing_autograd_threads();
void wait_for_autograd_threads();

// memory.cpp. Each storage owns one pdplug tensor.

PD_Tensor* owner_of(const c10::Storage& storage);  // null if the memory is someone else's
Tensor new_tensor(c10::Device device, ScalarType type, IntArrayRef sizes);
Tensor new_tensor(c10::Device device, ScalarType type, IntArrayRef sizes, IntArrayRef strides);
Tensor adopt(Handle row_major, c10::Device device);
void resize_storage(const c10::Storage& storage, size_t bytes);
c10::Allocator* device_allocator();
bool has_memory_on(c10::DeviceIndex index);  // whether the device has ever had a tensor
// `displaced` is PyTorch's own accelerator, if the machine has one.
void install_memory(std::optional<c10::DeviceType> displaced);

// random.cpp

at::Generator new_generator(c10::DeviceIndex index);
const at::Generator& default_generator(c10::DeviceIndex index);
// Advances `generator`, and gives a seed for pdplug's random ops.
int64_t draw_seed(at::Generator generator);
// The result of `source`. While the device's calls are being recorded, it is a placeholder for what
// `source` gives at each replay. `source` must not throw.
int64_t seed_from(std::function<int64_t()> source, c10::Device device);
// The two together, for `generator` or else the device's own.
int64_t next_seed(std::optional<at::Generator> generator, c10::Device device);

// tensors.cpp

void copy_tensor(const Tensor& to, const Tensor& from, bool non_blocking = false);
// Fails if a 16-bit float cannot hold the value. fill_tensor checks only the other dtypes.
void check_fits(const at::Scalar& value, ScalarType type);
void fill_tensor(const Tensor& tensor, const at::Scalar& value);
void install_tensor_ops(torch::Library& aten);

// fallback.cpp

void run_on_cpu(const c10::OperatorHandle& op, Stack* stack);
bool is_written(const c10::Argument& argument);
// `value` with each defined tensor replaced.
IValue replace_tensors(const IValue& value, c10::function_ref<Tensor(const Tensor&)> replace);

// widening.cpp

// Calls an op on CPU tensors, in a wider dtype if the CPU has no kernel for theirs. `stack` holds
// the arguments and nothing else.
void call_widening_if_needed(const c10::OperatorHandle& op, Stack& stack);

// layout.cpp

// The strides that PyTorch gives the result of an elementwise op on these operands.
at::DimVector elementwise_strides(c10::ArrayRef<Tensor> operands);
// `result`, or else a copy, with those strides. With no operands, it is row-major.
Tensor arrange_like(const Tensor& result, c10::ArrayRef<Tensor> operands);

// autocast.cpp

void register_autocast(torch::Library& aten, const std::vector<std::string>& ops,
                       const std::string& policy);

// install.cpp

torch::Library& aten_library(c10::DispatchKey key);

// mapping.cpp and calls.cpp. mapping.hpp declares the rest of them.

void install_mappings();
void for_each_word(std::string_view text, c10::function_ref<void(std::string_view)> visit);
c10::OperatorHandle find_aten(std::string_view name);  // such as "sum.dim_IntList"
const PD_OpInfo& find_builtin(std::string_view name);
// Calls an op of two inputs and one result, with the defaults of its attributes.
Tensor call_on(const PD_OpInfo& op, const Tensor& x, const Tensor& y);
// An op's new result, or an undefined tensor if it gave none. A kernel may answer with a view of an
// input, but PyTorch expects new row-major memory, so that is copied.
Tensor take_result(Handle result, c10::ArrayRef<PD_Tensor*> inputs, c10::Device device);

}  // namespace bridge
