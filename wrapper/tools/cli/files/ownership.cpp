#include "files/ownership.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <cstring>

namespace cli {
namespace {

bool copy_extended_attributes(const std::string& path, const common::Descriptor& file) {
  std::string names(XATTR_LIST_MAX, '\0');
  const ssize_t length = listxattr(path.c_str(), names.data(), names.size());
  if (length < 0) return errno == ENOTSUP;
  // The new file may have inherited an access control list from its folder that the old one lacks.
  if (fremovexattr(file.get(), "system.posix_acl_access") != 0 && errno != ENODATA &&
      errno != ENOTSUP)
    return false;
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const char* name = names.data(); name < names.data() + length;
       name += std::strlen(name) + 1) {
    const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
    if (size < 0 || fsetxattr(file.get(), name, value.data(), size, 0) != 0) return false;
  }
  return true;
}

}  // namespace

// The mode comes last, because a change of owner clears some of its bits.
bool copy_ownership(const std::string& path, const common::Descriptor& file) {
  struct stat old{};
  return stat(path.c_str(), &old) == 0 && fchown(file.get(), old.st_uid, old.st_gid) == 0 &&
         copy_extended_attributes(path, file) && fchmod(file.get(), old.st_mode & ALLPERMS) == 0;
}

}  // namespace cli
