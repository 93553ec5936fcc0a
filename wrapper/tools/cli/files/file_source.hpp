// A regular file as a ByteSource.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <pdplug/error.hpp>

#include <cerrno>
#include <cstring>
#include <tuple>

#include "common/descriptor.hpp"
#include "files/stored_tensor.hpp"

namespace cli {

// Reads rather than maps, so that a file that shrinks gives an error and not a signal.
class FileSource final : public ByteSource {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit FileSource(const std::string& path)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (!file_.is_open() || fstat(file_.get(), &status_) != 0)
      pd::fail(PD_ERROR_NOT_FOUND, std::strerror(errno));
    pd::require(S_ISREG(status_.st_mode),
                S_ISDIR(status_.st_mode) ? "it is a folder" : "it is not a regular file");
  }

  uint64_t size() const override { return status_.st_size; }

  void read(uint64_t offset, void* into, size_t count) const override {
    for (size_t done = 0; done < count;) {
      const ssize_t got = pread(file_.get(), static_cast<char*>(into) + done, count - done,
                                static_cast<off_t>(offset + done));
      if (got < 0 && errno != EINTR) pd::fail(PD_ERROR_INVALID_ARGUMENT, std::strerror(errno));
      pd::require(got != 0, "it was truncated while being read");
      if (got > 0) done += got;
    }
  }

  // Whether `path` names this file, and nothing has written to it since it was opened.
  bool is_unchanged_at(const std::string& path) const {
    const auto version = [](const struct stat& file) {
      return std::tie(file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                      file.st_mtim.tv_nsec);
    };
    struct stat now{};
    return stat(path.c_str(), &now) == 0 && version(now) == version(status_);
  }

 private:
  common::Descriptor file_;
  struct stat status_{};
};

}  // namespace cli
