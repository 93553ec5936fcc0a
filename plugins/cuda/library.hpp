// NVIDIA's shared libraries are opened at run time, so that the plugin loads without them.
#pragma once

#include <dlfcn.h>

#include <pdplug/error.hpp>

namespace pd::cuda {

// Null if it cannot be opened, and dlerror then says why. It is never closed.
inline void* open_library(const std::string& path) {
  return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

template <class Function>
void find_function(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (!function) fail(PD_ERROR_UNSUPPORTED, "the installed NVIDIA library lacks ", name);
}

}  // namespace pd::cuda
