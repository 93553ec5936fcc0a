// Calls of the probe through TVM-FFI, as timing.hpp takes them. peer_tvm_kernels.cpp has its forms.
#pragma once

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>
#include <tvm/ffi/function.h>
#include <pdplug/pdplug.hpp>

#include "timing.hpp"

// The tensors must outlive it. Their argument array is made once.
class TvmProbe {
 public:
  using Function = tvm::ffi::Function;

  TvmProbe(const char* module, const pd::Tensor& x, const pd::Tensor& y, const pd::Tensor& out)
      : module_(tvm::ffi::Module::LoadFromFile(module)),
        tensors_{as_dl_tensor(x), as_dl_tensor(y), as_dl_tensor(out)} {}
  TvmProbe(const TvmProbe&) = delete;
  TvmProbe& operator=(const TvmProbe&) = delete;

  Function function(const char* name) const { return module_->GetFunction(name).value(); }

  auto held(const Function& function) const {
    return [&function, &packed = packed_] {
      tvm::ffi::Any returned;
      function.CallPacked(packed, 3, &returned);
      return true;
    };
  }

  // The C ABI's way to call a held function, which leaves out the C++ class's result object.
  auto held_in_c(const Function& function) const {
    return [handle = const_cast<tvm::ffi::FunctionObj*>(function.get()), &packed = packed_] {
      TVMFFIAny returned{};
      return TVMFFIFunctionGetCellPtr(handle)->safe_call(
                 handle, reinterpret_cast<const TVMFFIAny*>(packed), 3, &returned) == 0;
    };
  }

  // Times each form of a held call that checks only the count and the kinds of its arguments.
  void time_held_calls(float* out, float expected) const {
    time_calls("tvm_plain", out, expected, held(plain_));
    time_calls("tvm_plain_c", out, expected, held_in_c(plain_));
    time_calls("tvm_typed", out, expected, held(typed_));
    time_calls("tvm_typed_c", out, expected, held_in_c(typed_));
  }

 private:
  static DLTensor as_dl_tensor(const pd::Tensor& tensor) {
    const PD_TensorView& view = tensor.view();
    return {view.data,
            {kDLCPU, 0},
            static_cast<int32_t>(view.rank),
            {kDLFloat, 32, 1},
            const_cast<int64_t*>(view.dims),
            const_cast<int64_t*>(view.strides),
            0};
  }

  tvm::ffi::Module module_;
  Function plain_ = function("plain");
  Function typed_ = function("typed");
  DLTensor tensors_[3];
  tvm::ffi::AnyView packed_[3] = {&tensors_[0], &tensors_[1], &tensors_[2]};
};
