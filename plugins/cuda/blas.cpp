#include "cuda/blas.hpp"

#include <mutex>

#include "cuda/library.hpp"
#include "cuda/resources.hpp"

namespace pd::cuda {

namespace {

// All that the plugin uses of cuBLASLt is declared alike in these versions.
constexpr int kBlasVersions[] = {CUBLAS_VER_MAJOR, 12};

std::string blas_file(int version) { return "libcublasLt.so." + std::to_string(version); }

void* open_blas() {
  std::string first_failure;
  for (const int version : kBlasVersions) {
    const std::string package = version == 12 ? "cublas" : "cu" + std::to_string(version);
    if (void* library = search_for_library(package, blas_file(version), first_failure))
      return library;
  }
  fail(PD_ERROR_UNSUPPORTED, "matmul needs ", blas_file(CUBLAS_VER_MAJOR),
       "; install nvidia-cublas with pip, or set CUDA_HOME: ", first_failure);
}

PD_ErrorCode error_code(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return PD_ERROR_OUT_OF_MEMORY;
  // These make the call fall back to the CPU.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
    return PD_ERROR_UNSUPPORTED;
  return PD_ERROR_DEVICE;
}

}  // namespace

const Blas& blas() {
  static const Blas functions = [] {
    void* library = open_blas();
    Blas found{};
#define PD_BLAS_FIND(function) find_function(library, "cublasLt" #function, found.function);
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
  fail(error_code(status), what, ": ", blas().GetStatusString(status));
}

}  // namespace pd::cuda
