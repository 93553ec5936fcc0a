// NVML. A GPU's handle is its index.
#include <cstdint>

#include "machine.hpp"

using namespace stand_in;

namespace {

constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;

std::vector<int> nvml_gpus() { return numbers(setting("STAND_IN_GPUS")); }

int give(const std::string& text, char* into, unsigned size) {
  std::snprintf(into, size, "%s", text.c_str());
  return 0;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = nvml_gpus().size();
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t* gpu) {
  *gpu = index;
  return index == 0 && has_state("first-forbidden") ? kNoPermission : 0;
}

int nvmlDeviceGetName(uintptr_t gpu, char* name, unsigned size) {
  return give(card_name(nvml_gpus()[gpu]), name, size);
}

int nvmlDeviceGetUUID(uintptr_t gpu, char* uuid, unsigned size) {
  return give("GPU-a" + std::to_string(gpu) + "ff", uuid, size);
}

int nvmlDeviceGetCudaComputeCapability(uintptr_t gpu, int* major, int* minor) {
  *major = nvml_gpus()[gpu] / 10;
  *minor = nvml_gpus()[gpu] % 10;
  return 0;
}

int nvmlDeviceGetMemoryInfo(uintptr_t, unsigned long long* total_free_used) {
  total_free_used[0] = total_free_used[1] = kCardBytes;
  total_free_used[2] = 0;
  return 0;
}

int nvmlDeviceGetNumGpuCores(uintptr_t gpu, unsigned* cores) {
  const int architecture = nvml_gpus()[gpu];
  *cores = kMultiprocessors * (architecture == 75 || architecture == 80 ? 64 : 128);
  return has_state("no-core-count") ? kNotSupported : 0;
}

int nvmlDeviceGetMigMode(uintptr_t, unsigned* current, unsigned* pending) {
  if (!has_state("mig")) return kNotSupported;
  *current = *pending = 1;
  return 0;
}
}
