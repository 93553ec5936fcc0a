// Times calls through pdplug and through TVM-FFI in alternating rounds, and prints a line for each
// case in each round: its name and its nanoseconds per call.
//
//   tvm_compare PDPLUG_PLUGIN TVM_MODULE ROUNDS
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>
#include <tvm/ffi/function.h>
#include <pdplug/pdplug.hpp>

#include <chrono>
#include <iostream>

namespace {

namespace ffi = tvm::ffi;

// `call` returns whether it succeeded, and must leave `expected` in `out`. Each case gets a
// function of its own, so that one loop's registers and alignment do not depend on the others.
template <class Call>
[[gnu::noinline]] void time_calls(const char* name, float* out, float expected, Call call) {
  constexpr int kCalls = 50'000;
  *out = 0;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCalls; ++i) {
    if (!call()) throw std::runtime_error(std::string(name) + " failed");
  }
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  if (*out != expected) throw std::runtime_error(std::string(name) + " gave a wrong result");
  std::cout << name << ' ' << elapsed.count() / kCalls << '\n';
}

DLTensor as_dl_tensor(const pd::Tensor& tensor) {
  const PD_TensorView& view = tensor.view();
  return {view.data,
          {kDLCPU, 0},
          static_cast<int32_t>(view.rank),
          {kDLFloat, 32, 1},
          const_cast<int64_t*>(view.dims),
          const_cast<int64_t*>(view.strides),
          0};
}

auto bind(const char* op) {
  return std::unique_ptr<PD_BoundOp, void (*)(PD_BoundOp*)>(
      pd::checked(PD_NewBoundOp, op, nullptr, PD_DTYPE_FLOAT32, nullptr, size_t{0}),
      PD_DeleteBoundOp);
}

void compare(const char* plugin, const char* tvm_module, int rounds) {
  const pd::Tensor x = pd::Tensor::from<float>({2.0F}, {1});
  const pd::Tensor y = pd::Tensor::from<float>({5.0F}, {1});
  const pd::Tensor out = pd::Tensor::from<float>({0.0F}, {1});
  auto* result = static_cast<float*>(out.view().data);
  constexpr float kSum = 7;
  constexpr float kProbed = kSum + 3;

  // Both sides get the same memory, and their argument arrays are made once.
  pd::load_plugin(plugin);
  const auto probe = bind("probe");
  const auto add = bind("add");
  PD_Tensor* const handles[] = {x.handle(), y.handle(), out.handle()};
  const auto bound = [&](const PD_BoundOp* op) {
    return [op, &handles] {
      PD_Status status;
      PD_BoundOpCall(op, handles, 2, handles + 2, 1, &status);
      return status == C_SUCCESS;
    };
  };
  const auto by_name = [&] {
    PD_Status status;
    PD_CallOp("probe", nullptr, handles, 2, nullptr, 0, handles + 2, 1, &status);
    return status == C_SUCCESS;
  };

  const ffi::Module module = ffi::Module::LoadFromFile(tvm_module);
  const ffi::Function plain = module->GetFunction("plain").value();
  const ffi::Function typed = module->GetFunction("typed").value();
  const ffi::Function checked = module->GetFunction("checked").value();
  ffi::Function::SetGlobal("probe", plain);
  DLTensor tensors[] = {as_dl_tensor(x), as_dl_tensor(y), as_dl_tensor(out)};
  const ffi::AnyView packed[] = {&tensors[0], &tensors[1], &tensors[2]};
  const auto held = [&](const ffi::Function& function) {
    return [&function, &packed] {
      ffi::Any returned;
      function.CallPacked(packed, 3, &returned);
      return true;
    };
  };
  // The C ABI's way to call a held function, which leaves out the C++ class's result object.
  const auto held_in_c = [&](const ffi::Function& function) {
    return [handle = const_cast<ffi::FunctionObj*>(function.get()), &packed] {
      TVMFFIAny returned{};
      return TVMFFIFunctionGetCellPtr(handle)->safe_call(
                 handle, reinterpret_cast<const TVMFFIAny*>(packed), 3, &returned) == 0;
    };
  };
  const auto tvm_by_name = [&] { return held(ffi::Function::GetGlobalRequired("probe"))(); };

  for (int round = 0; round < rounds; ++round) {
    time_calls("bound", result, kProbed, bound(probe.get()));
    time_calls("tvm_plain", result, kProbed, held(plain));
    time_calls("tvm_plain_c", result, kProbed, held_in_c(plain));
    time_calls("tvm_typed", result, kProbed, held(typed));
    time_calls("tvm_typed_c", result, kProbed, held_in_c(typed));
    time_calls("tvm_checked", result, kProbed, held(checked));
    time_calls("tvm_checked_c", result, kProbed, held_in_c(checked));
    time_calls("by_name", result, kProbed, by_name);
    time_calls("tvm_by_name", result, kProbed, tvm_by_name);
    time_calls("add", result, kSum, bound(add.get()));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: tvm_compare PDPLUG_PLUGIN TVM_MODULE ROUNDS");
  compare(argv[1], argv[2], std::stoi(argv[3]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
