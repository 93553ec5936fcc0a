// cuBLASLt is column-major, and a row-major matrix is its own transpose read that way. So out = x y
// is asked for as out' = y' x', with the operands swapped.
#include "cuda/blas.hpp"
#include "cuda/layer_plan.hpp"
#include "cuda/layers.hpp"
#include "cuda/resources.hpp"

namespace pd::cuda {
namespace {

constexpr uint64_t kMostWorkspace = uint64_t{32} << 20;  // what cuBLAS's guide advises for Hopper
constexpr int64_t kMostPerCall = 65535;                  // matrices

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

cudaDataType_t blas_type(DataType dtype) {
  if (dtype == PD_DTYPE_FLOAT16) return CUDA_R_16F;
  if (dtype == PD_DTYPE_BFLOAT16) return CUDA_R_16BF;
  return dtype == PD_DTYPE_FLOAT64 ? CUDA_R_64F : CUDA_R_32F;
}

// Matrices of one shape at even steps.
struct Matrices {
  char* data;
  int64_t rows, columns;
  int64_t step;

  Owned<cublasLtMatrixLayout_t> layout(DataType dtype, int32_t count) const {
    cublasLtMatrixLayout_t made = nullptr;
    PD_BLAS(MatrixLayoutCreate, &made, blas_type(dtype), columns, rows, columns);
    Owned<cublasLtMatrixLayout_t> owned(made, blas().MatrixLayoutDestroy);
    if (count > 1) {
      PD_BLAS(MatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
              sizeof count);
      PD_BLAS(MatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step,
              sizeof step);
    }
    return owned;
  }

  // The heuristic assumes 256 bytes unless it is told less.
  uint32_t alignment(DataType dtype, int32_t count) const {
    const uintptr_t bits = reinterpret_cast<uintptr_t>(data) |
                           (count > 1 ? static_cast<uintptr_t>(step) * size_of(dtype) : 0) | 256U;
    return static_cast<uint32_t>(bits & (0 - bits));
  }
};

void queue_products(const MatmulPlan& plan, DataType dtype, const Matrices& out, const Matrices& x,
                    const Matrices& y, int32_t count, cudaStream_t stream) {
  // float32 is never rounded to TF32, and 16-bit products are summed in float32.
  const bool is_double = dtype == PD_DTYPE_FLOAT64;
  cublasLtMatmulDesc_t operation = nullptr;
  PD_BLAS(MatmulDescCreate, &operation, is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
          is_double ? CUDA_R_64F : CUDA_R_32F);
  const Owned<cublasLtMatmulDesc_t> owned_operation(operation, blas().MatmulDescDestroy);
  for (const auto& [attribute, transposed] :
       {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, plan.transpose_y),
        std::pair(CUBLASLT_MATMUL_DESC_TRANSB, plan.transpose_x)}) {
    const cublasOperation_t value = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    PD_BLAS(MatmulDescSetAttribute, operation, attribute, &value, sizeof value);
  }

  cublasLtMatmulPreference_t preference = nullptr;
  PD_BLAS(MatmulPreferenceCreate, &preference);
  const Owned<cublasLtMatmulPreference_t> owned_preference(preference,
                                                           blas().MatmulPreferenceDestroy);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    PD_BLAS(MatmulPreferenceSetAttribute, preference, attribute, &value, sizeof value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, y.alignment(dtype, count));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, x.alignment(dtype, count));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, out.alignment(dtype, count));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, out.alignment(dtype, count));

  const auto a = y.layout(dtype, count);
  const auto b = x.layout(dtype, count);
  const auto c = out.layout(dtype, count);
  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
  PD_BLAS(MatmulAlgoGetHeuristic, blas_handle(), operation, a.get(), b.get(), c.get(), c.get(),
          preference, 1, &choice, &found);
  if (found == 0)
    fail(PD_ERROR_UNSUPPORTED, "cuBLASLt has no algorithm for m = ", plan.m, ", n = ", plan.n,
         ", k = ", plan.k, " in ", dtype);

  static constexpr float kFloats[] = {1, 0};
  static constexpr double kDoubles[] = {1, 0};
  const auto constant = [&](int i) {
    return is_double ? static_cast<const void*>(&kDoubles[i]) : &kFloats[i];
  };
  const Scratch workspace(choice.workspaceSize, stream);
  PD_BLAS(Matmul, blas_handle(), operation, constant(0), y.data, a.get(), x.data, b.get(),
          constant(1), out.data, c.get(), out.data, c.get(), &choice.algo, workspace.data(),
          choice.workspaceSize, stream);
}

}  // namespace

void matmul(Context context, TensorRef x, TensorRef y, bool transpose_x, bool transpose_y,
            TensorMut out) {
  const DataType dtype = x.dtype();
  const auto size = static_cast<int64_t>(size_of(dtype));
  const auto stream = context.stream<cudaStream_t>();
  void* result = context.allocate(out, dtype);
  if (out.size() == 0) return;
  const MatmulPlan plan = plan_matmul(x.shape(), y.shape(), transpose_x, transpose_y);
  if (plan.k == 0)
    return PD_CUDA(cudaMemsetAsync, result, 0, static_cast<size_t>(out.size() * size), stream);

  // One call covers the innermost batch dim. Others remain only where the broadcasts cross.
  const plugins::Loop<3>& batch = plan.batch;
  const int last = batch.rank - 1;
  for (int64_t first = 0, count = 0; first < batch.numel(); first += count) {
    count = std::min(batch.dims[last] - first % batch.dims[last], kMostPerCall);
    const auto operand = [&](int k, const void* data, int64_t rows, int64_t columns,
                             bool transposed) {
      int64_t offset = 0;
      for (int64_t d = last, rest = first; d >= 0; rest /= batch.dims[d--])
        offset += rest % batch.dims[d] * batch.strides[k][d];
      return Matrices{static_cast<char*>(const_cast<void*>(data)) + offset * size,
                      transposed ? columns : rows, transposed ? rows : columns,
                      batch.strides[k][last]};
    };
    queue_products(plan, dtype, operand(0, result, plan.m, plan.n, false),
                   operand(1, x.raw_data(), plan.m, plan.k, plan.transpose_x),
                   operand(2, y.raw_data(), plan.k, plan.n, plan.transpose_y),
                   static_cast<int32_t>(count), stream);
  }
}

}  // namespace pd::cuda
