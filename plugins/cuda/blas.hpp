// cuBLASLt, opened at the first matmul. It is a large library, and the plugin must load without it.
#pragma once

#include <cublasLt.h>

namespace pd::cuda {

// clang-format off
#define PD_FOR_EACH_BLAS_FUNCTION(X)                                                     \
  X(Create) X(GetStatusString) X(Matmul) X(MatmulAlgoGetHeuristic)                       \
  X(MatmulDescCreate) X(MatmulDescDestroy) X(MatmulDescSetAttribute)                     \
  X(MatmulPreferenceCreate) X(MatmulPreferenceDestroy) X(MatmulPreferenceSetAttribute)   \
  X(MatrixLayoutCreate) X(MatrixLayoutDestroy) X(MatrixLayoutSetAttribute)
// clang-format on

struct Blas {
#define PD_BLAS_POINTER(name) decltype(&cublasLt##name) name;
  PD_FOR_EACH_BLAS_FUNCTION(PD_BLAS_POINTER)
#undef PD_BLAS_POINTER
};

// These throw if the library is missing. Their results last as long as the process, for any thread.
const Blas& blas();
cublasLtHandle_t blas_handle();  // of the thread's current device

void check(cublasStatus_t status, const char* what);

#define PD_BLAS(function, ...) \
  ::pd::cuda::check(::pd::cuda::blas().function(__VA_ARGS__), "cublasLt" #function)

}  // namespace pd::cuda
