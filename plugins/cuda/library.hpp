// NVIDIA's shared libraries are opened at run time, so that the plugin loads without them.
#pragma once

#include <dlfcn.h>

#include <pdplug/error.hpp>

#include <cstdlib>
#include <vector>

namespace pd::cuda {

// Null if it cannot be opened, and dlerror then says why. It is never closed.
inline void* open_library(const std::string& path) {
  return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

// Where to look for a library that pip installs in nvidia/`package`. Each ends in a slash, but for
// the first. That stands for the loader's own search, which also finds a copy that PyTorch or
// another library has loaded.
inline std::vector<std::string> library_folders(const std::string& package) {
  std::vector<std::string> folders = {""};
  // In a wheel the plugin is in site-packages/pdplug/lib/pdplug/plugins.
  if (Dl_info self{}; dladdr(reinterpret_cast<void*>(&open_library), &self) != 0) {
    const std::string plugin = self.dli_fname;
    folders.push_back(plugin.substr(0, plugin.rfind('/') + 1) + "../../../../nvidia/" + package +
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

// Opens the first copy of `file` in those folders. If there is none it gives null, and sets
// `failure` to the loader's reason, unless that holds an earlier one.
inline void* search_for_library(const std::string& package, const std::string& file,
                                std::string& failure) {
  for (const std::string& folder : library_folders(package)) {
    if (void* library = open_library(folder + file)) return library;
    if (failure.empty()) failure = dlerror();
  }
  return nullptr;
}

template <class Function>
void find_function(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (!function) fail(PD_ERROR_UNSUPPORTED, "the installed NVIDIA library lacks ", name);
}

}  // namespace pd::cuda
