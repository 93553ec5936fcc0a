// Loading a shared object again, with statics of its own, from a copy in memory.
#ifndef PDPLUG_DETAIL_PADDLE_SECOND_IMAGE_HPP
#define PDPLUG_DETAIL_PADDLE_SECOND_IMAGE_HPP

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// The function of that name in a new image of the file. The copy stays open, since its number is
// the name by which the dynamic linker knows it.
template <class Function>
Function* in_second_image(const char* path, const char* function) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const int copy = file < 0 ? -1 : memfd_create("pdplug", MFD_CLOEXEC);
  ssize_t sent = copy < 0 ? -1 : 1;
  while (sent > 0) sent = sendfile(copy, file, nullptr, size_t{1} << 30U);
  const char* reason = std::strerror(errno);
  if (file >= 0) close(file);
  if (sent == 0) {
    const std::string name = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(copy);
    void* image = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (void* found = image ? dlsym(image, function) : nullptr)
      return reinterpret_cast<Function*>(found);
    reason = dlerror();
  }
  if (copy >= 0) close(copy);
  throw std::runtime_error(std::string(path) +
                           " is in use, and a copy of it could not be loaded: " + reason);
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
