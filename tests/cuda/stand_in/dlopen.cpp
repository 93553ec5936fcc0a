// The plugin is linked to call this in place of dlopen, so it never opens a real NVIDIA library.
#include <cublasLt.h>
#include <dlfcn.h>

#include <filesystem>

#include "machine.hpp"

using namespace stand_in;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name
extern "C" void* __wrap_dlopen(const char* name, int flags) {
  const std::string path = std::filesystem::path(name).lexically_normal();
  const std::string usual_blas = "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
  const bool exists = (path == "libcuda.so.1" && !has_state("no-driver")) ||
                      (path == "libnvidia-ml.so.1" && !has_state("no-nvml")) ||
                      path == setting("STAND_IN_NCCL", "libnccl.so.2") ||
                      path == setting("STAND_IN_BLAS", usual_blas);
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&__wrap_dlopen), &self);
  // No file is inside another, so the second path leaves dlerror a message.
  return dlopen(exists ? self.dli_fname : (self.dli_fname + ("/" + path)).c_str(), flags);
}
