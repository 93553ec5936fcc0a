#include "cuda/blas.hpp"

#include <cstdlib>
#include <mutex>
#include <vector>

#include "cuda/library.hpp"
#include "cuda/resources.hpp"

namespace pd::cuda {

namespace {

// All that the plugin uses of cuBLASLt is declared alike in these versions.
constexpr int kBlasVersions[] = {CUBLAS_VER_MAJOR, 12};

std::string blas_file(int version) { return "libcublasLt.so." + std::to_string(version); }

// Each ends in a slash, but for the first. That stands for the loader's own search, which also
// finds a copy that PyTorch or another library has loaded.
std::vector<std::string> blas_folders(int version) {
  std::vector<std::string> folders = {""};
  // pip's nvidia-cublas. In a wheel the plugin is in site-packages/pdplug/lib/pdplug/plugins.
  if (Dl_info self{}; dladdr(kBlasVersions, &self) != 0) {
    const std::string plugin = self.dli_fname;
    const std::string packages = plugin.substr(0, plugin.rfind('/') + 1) + "../../../../nvidia/";
    folders.push_back(packages + (version == 12 ? "cublas" : "cu" + std::to_string(version)) +
                      "/lib/");
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    if (!prefix || !*prefix) continue;
    for (const char* folder : {"/lib64/", "/lib/"}) folders.push_back(std::string(prefix) + folder);
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

void* open_blas() {
  std::string first_failure;
  for (const int version : kBlasVersions) {
    for (const std::string& folder : blas_folders(version)) {
      if (void* library = open_library(folder + blas_file(version))) return library;
      if (first_failure.empty()) first_failure = dlerror();
    }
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
