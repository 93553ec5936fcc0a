#include "cuda/current_device.hpp"

#include <atomic>

#include "cuda/driver.hpp"
#include "cuda/status.hpp"

namespace pd::cuda {
namespace {

constexpr int kNoContext = -1;

std::atomic<bool> uses_gpu_0{false};
// What this thread had when it last left GPU 0: another library's context, or null.
thread_local CUcontext context_on_gpu_0 = nullptr;

struct Binding {
  CUcontext context = nullptr;
  int gpu = kNoContext;
};

Binding thread_binding() {
  Binding binding;
  // This fails until the driver is initialised, and no thread has a context before that.
  if (driver().get_context(&binding.context) != CUDA_SUCCESS || !binding.context) return {};
  PD_CUDA(cudaGetDevice, &binding.gpu);
  return binding;
}

}  // namespace

int current_device() {
  const int gpu = thread_binding().gpu;
  return gpu == kNoContext ? 0 : gpu;
}

void set_current_device(int id) {
  const Binding now = thread_binding();
  if (now.gpu == id) return;
  if (id != 0 || uses_gpu_0) {
    if (now.gpu == 0 || now.gpu == kNoContext) context_on_gpu_0 = now.context;
    PD_CUDA(cudaSetDevice, id);
  } else if (now.context) {
    if (const CUresult status = driver().set_context(context_on_gpu_0); status != CUDA_SUCCESS)
      fail(PD_ERROR_DEVICE, "cuCtxSetCurrent failed with status ", static_cast<int>(status));
  }
}

void start_using_device(int id) {
  if (id != 0) return;
  uses_gpu_0 = true;
  // A host may have set GPU 0 already, when that made no context.
  if (current_device() == 0) set_current_device(0);
}

}  // namespace pd::cuda
