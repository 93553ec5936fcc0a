// Times calls through pdplug and through its peers in alternating rounds, and prints a line for
// each case in each round: its name and its nanoseconds per call.
//
//   peer_compare PDPLUG_PLUGIN TVM_MODULE ATEN_MODULE ROUNDS
#include <dlfcn.h>
#include <tvm/ffi/container/tensor.h>
#include <pdplug/pdplug.hpp>

#include "bound_calls.hpp"
#include "timing.hpp"
#include "tvm_probe.hpp"

namespace {

namespace ffi = tvm::ffi;

// TVM-FFI leaves the data's allocation to its user. These are two ways to get 64-byte alignment.
struct PosixAllocator {
  void AllocData(DLTensor* tensor) {
    if (posix_memalign(&tensor->data, 64, ffi::GetDataSize(*tensor)) != 0) throw std::bad_alloc();
  }
  void FreeData(DLTensor* tensor) { std::free(tensor->data); }
};

struct PaddedAllocator {
  void* block = nullptr;
  void AllocData(DLTensor* tensor) {
    block = std::malloc(ffi::GetDataSize(*tensor) + 63);
    if (!block) throw std::bad_alloc();
    tensor->data =
        reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(block) + 63) & ~uintptr_t{63});
  }
  void FreeData(DLTensor*) { std::free(block); }
};

// Code that the compiler cannot see might read the tensor, so it must really be made.
bool is_aligned(const void* handle, const void* data) {
  asm volatile("" : : "r"(handle), "r"(data) : "memory");
  return reinterpret_cast<uintptr_t>(data) % 64 == 0;
}

constexpr int64_t kSmall[] = {4, 4};

template <class Allocator>
ffi::Tensor tvm_tensor() {
  return ffi::Tensor::FromNDAlloc(Allocator(), ffi::ShapeView(kSmall, 2), {kDLFloat, 32, 1},
                                  {kDLCPU, 0});
}

template <class Allocator>
bool make_tvm_tensor() {
  const ffi::Tensor tensor = tvm_tensor<Allocator>();
  return is_aligned(tensor.GetDLTensorPtr(), tensor.data_ptr());
}

void compare_tensors() {
  const pd::Tensor ours(pd::Place::host(), PD_DTYPE_FLOAT32, {4, 4});
  const ffi::Tensor theirs = tvm_tensor<PosixAllocator>();
  time_calls("make", [] {
    PD_Tensor* tensor = PD_NewTensorOn(nullptr, PD_DTYPE_FLOAT32, 2, kSmall, nullptr, nullptr);
    const bool right = is_aligned(tensor, PD_TensorGetView(tensor, nullptr)->data);
    PD_DeleteTensor(tensor);
    return right;
  });
  time_calls("tvm_make_posix", [] { return make_tvm_tensor<PosixAllocator>(); });
  time_calls("tvm_make_padded", [] { return make_tvm_tensor<PaddedAllocator>(); });
  time_calls("dlpack", [&] {
    PD_Tensor* back = PD_NewTensorFromDLPack(PD_TensorToDLPack(ours.handle(), nullptr), nullptr);
    const bool right = PD_TensorGetView(back, nullptr)->data == ours.view().data;
    PD_DeleteTensor(back);
    return right;
  });
  time_calls("tvm_dlpack", [&] {
    return ffi::Tensor::FromDLPackVersioned(theirs.ToDLPackVersioned()).data_ptr() ==
           theirs.data_ptr();
  });
}

void compare(const char* plugin, const char* tvm_module, const char* aten_module, int rounds) {
  const pd::Tensor x = pd::Tensor::from<float>({2.0F}, {1});
  const pd::Tensor y = pd::Tensor::from<float>({5.0F}, {1});
  const pd::Tensor out = pd::Tensor::from<float>({0.0F}, {1});
  auto* result = static_cast<float*>(out.view().data);
  constexpr float kSum = 7;
  constexpr float kProbed = kSum + 3;

  // Both sides get the same memory, and their argument arrays are made once.
  pd::load_plugin(plugin);
  const auto probe = bind("probe", pd::Place::host());
  const auto add = bind("add", pd::Place::host());
  PD_Tensor* const handles[] = {x.handle(), y.handle(), out.handle()};
  const auto by_name = [&](const char* op) {
    return [op, &handles] {
      PD_Status status;
      PD_CallOp(op, nullptr, handles, 2, nullptr, 0, handles + 2, 1, &status);
      return status == C_SUCCESS;
    };
  };

  void* aten = dlopen(aten_module, RTLD_NOW);
  if (!aten) throw std::runtime_error(dlerror());
  const auto aten_add =
      reinterpret_cast<void (*)(void*, void*, void*, int)>(dlsym(aten, "aten_add"));

  const TvmProbe tvm(tvm_module, x, y, out);
  const ffi::Function checked = tvm.function("checked");
  ffi::Function::SetGlobal("probe", tvm.function("plain"));
  const auto tvm_by_name = [&] { return tvm.held(ffi::Function::GetGlobalRequired("probe"))(); };

  for (int round = 0; round < rounds; ++round) {
    time_calls("bound", result, kProbed, into_given(probe, handles));
    tvm.time_held_calls(result, kProbed);
    time_calls("tvm_checked", result, kProbed, tvm.held(checked));
    time_calls("tvm_checked_c", result, kProbed, tvm.held_in_c(checked));
    time_calls("by_name", result, kProbed, by_name("probe"));
    time_calls("tvm_by_name", result, kProbed, tvm_by_name);
    time_calls("add", result, kSum, into_given(add, handles));
    time_calls("add_by_name", result, kSum, by_name("add"));
    *result = 0;
    time_batch("aten_add", [&] {
      aten_add(x.view().data, y.view().data, result, kCalls);
      return *result == kSum;
    });
    compare_tensors();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5)
    throw std::runtime_error("usage: peer_compare PDPLUG_PLUGIN TVM_MODULE ATEN_MODULE ROUNDS");
  compare(argv[1], argv[2], argv[3], std::stoi(argv[4]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
