// The probe as a TVM-FFI module. TVM-FFI checks the number and the kinds of the arguments, and
// leaves every fact about a tensor to the kernel.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>

#include "probe.hpp"

namespace {

float* data_of(const DLTensor* tensor) {
  return reinterpret_cast<float*>(static_cast<char*>(tensor->data) + tensor->byte_offset);
}

void probe(DLTensor* x, DLTensor* y, DLTensor* out) {
  probe_body(data_of(x), x->shape, data_of(y), y->shape, data_of(out), out->shape);
}

// The end of the elements of a dense, aligned float32 tensor on the host, and null for any other.
const float* checked_end(const DLTensor* tensor) {
  bool fits = tensor->data && tensor->device.device_type == kDLCPU &&
              tensor->dtype.code == kDLFloat && tensor->dtype.bits == 32 &&
              tensor->dtype.lanes == 1 &&
              reinterpret_cast<uintptr_t>(data_of(tensor)) % alignof(float) == 0;
  int64_t size = 1;
  for (int d = tensor->ndim; d-- > 0;) {
    fits = fits && (tensor->shape[d] == 1 || tensor->strides[d] == size);
    size *= tensor->shape[d];
  }
  return fits ? data_of(tensor) + size : nullptr;
}

int refuse(const char* message) {
  TVMFFIErrorSetRaisedFromCStr("TypeError", message);
  return -1;
}

bool are_three(int32_t kind, const TVMFFIAny* args, int32_t count) {
  return count == 3 && args[0].type_index == kind && args[1].type_index == kind &&
         args[2].type_index == kind;
}

DLTensor* tensor_in(const TVMFFIAny& argument) { return static_cast<DLTensor*>(argument.v_ptr); }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): TVM-FFI finds functions by this prefix.
TVM_FFI_DLL_EXPORT_TYPED_FUNC(typed, probe)

extern "C" TVM_FFI_DLL_EXPORT int __tvm_ffi_plain(void*, const TVMFFIAny* args, int32_t count,
                                                  TVMFFIAny*) {
  if (!are_three(kTVMFFIDLTensorPtr, args, count)) return refuse("expected three tensors");
  probe(tensor_in(args[0]), tensor_in(args[1]), tensor_in(args[2]));
  return 0;
}

// Python's tensors, of any library, arrive as objects.
extern "C" TVM_FFI_DLL_EXPORT int __tvm_ffi_objects(void*, const TVMFFIAny* args, int32_t count,
                                                    TVMFFIAny*) {
  if (!are_three(kTVMFFITensor, args, count)) return refuse("expected three tensors");
  const auto tensor = [&](int i) { return TVMFFITensorGetDLTensorPtr(args[i].v_obj); };
  probe(tensor(0), tensor(1), tensor(2));
  return 0;
}

// With the checks that pdplug makes for every kernel, as far as a DLTensor allows them.
extern "C" TVM_FFI_DLL_EXPORT int __tvm_ffi_checked(void*, const TVMFFIAny* args, int32_t count,
                                                    TVMFFIAny*) {
  if (!are_three(kTVMFFIDLTensorPtr, args, count)) return refuse("expected three tensors");
  DLTensor* out = tensor_in(args[2]);
  const float* out_end = checked_end(out);
  if (!out_end) return refuse("the output is not dense float32 on the host");
  for (int i = 0; i < 2; ++i) {
    const DLTensor* input = tensor_in(args[i]);
    const float* end = checked_end(input);
    if (!end) return refuse("an input is not dense float32 on the host");
    if (data_of(input) < out_end && data_of(out) < end) return refuse("the output meets an input");
  }
  probe(tensor_in(args[0]), tensor_in(args[1]), out);
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier)
