#include "cuda/blas.hpp"

#include <dlfcn.h>

#include <mutex>

#include "cuda/resources.hpp"

namespace pd::cuda {

const Blas& blas() {
  static const Blas functions = [] {
    const std::string name = "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) fail(PD_ERROR_UNSUPPORTED, "matmul needs cuBLASLt: ", dlerror());
    Blas found{};
#define PD_BLAS_FIND(function)                                                          \
  found.function =                                                                      \
      reinterpret_cast<decltype(found.function)>(dlsym(library, "cublasLt" #function)); \
  if (!found.function) fail(PD_ERROR_UNSUPPORTED, name, " lacks cublasLt" #function);
    PD_FOR_EACH_BLAS_FUNCTION(PD_BLAS_FIND)
#undef PD_BLAS_FIND
    return found;
  }();
  return functions;
}

cublasLtHandle_t blas_handle() {
  static std::mutex mutex;
  static cublasLtHandle_t handles[kMaxDevices];
  const std::lock_guard lock(mutex);
  cublasLtHandle_t& handle = handles[current_device()];
  if (!handle) {
    const OutsideCapture outside;
    PD_BLAS(Create, &handle);
  }
  return handle;
}

void check(cublasStatus_t status, const char* what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? PD_ERROR_OUT_OF_MEMORY : PD_ERROR_DEVICE, what, ": ",
       blas().GetStatusString(status));
}

}  // namespace pd::cuda
