#include "cuda/driver.hpp"

#include "cuda/library.hpp"

namespace pd::cuda {

const Driver& driver() {
  static const Driver functions = [] {
    int version = 0;  // 12040 stands for 12.4
    void* library = open_library("libcuda.so.1");
    if (library) {
      decltype(&cuDriverGetVersion) get_version = nullptr;
      find_function(library, "cuDriverGetVersion", get_version);
      // The toolkit's stub library fails here.
      if (get_version(&version) != CUDA_SUCCESS) version = 0;
    }
    if (version == 0) fail(PD_ERROR_DEVICE, "no CUDA driver is installed");
    if (version / 1000 < CUDA_VERSION / 1000) {
      fail(PD_ERROR_DEVICE, "the driver supports CUDA ", version / 1000, ".", version % 1000 / 10,
           ", but the plugin was built with CUDA ", CUDA_VERSION / 1000);
    }
    Driver found{};
    find_function(library, "cuCtxGetCurrent", found.get_context);
    find_function(library, "cuCtxSetCurrent", found.set_context);
    find_function(library, "cuPointerGetAttribute", found.get_pointer_attribute);
    return found;
  }();
  return functions;
}

}  // namespace pd::cuda
