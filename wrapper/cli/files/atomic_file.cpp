#include "files/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "console.hpp"
#include "files/descriptor.hpp"

namespace cli {
namespace {

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

// With its closing slash.
std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string temporary_name(int attempt) {
  return ".pdplug-" + std::to_string(getpid()) + "-" + std::to_string(attempt);
}

// Notes the signals that end a process, and delivers them when it goes out of scope. Blocking them
// would not do, because a plugin's threads would then take them.
class DeferredSignals {
 public:
  DeferredSignals() {
    struct sigaction note{};
    note.sa_handler = [](int number) { pending_ = number; };
    note.sa_flags = SA_RESTART;
    for (Saved& saved : saved_) {
      sigaction(saved.number, nullptr, &saved.action);
      if (saved.action.sa_handler != SIG_IGN) sigaction(saved.number, &note, nullptr);
    }
    // A file size limit then shows as a failed write, like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() {
    for (const Saved& saved : saved_) sigaction(saved.number, &saved.action, nullptr);
    if (const int number = pending_.exchange(0)) std::raise(number);
  }

  void stop_if_pending() const {
    if (pending_ != 0) throw std::runtime_error("interrupted by a signal");
  }

 private:
  struct Saved {
    int number;
    struct sigaction action;
  };
  Saved saved_[4] = {{SIGHUP, {}}, {SIGINT, {}}, {SIGQUIT, {}}, {SIGTERM, {}}};
  static inline std::atomic<int> pending_{0};
};

// Removed again unless it is renamed.
class TemporaryFile {
 public:
  // Unlike mkstemp, open() lets the umask and the folder's default ACL set the permissions.
  explicit TemporaryFile(const std::string& folder) {
    for (int attempt = 0; !file_.is_open(); ++attempt) {
      path_ = folder + temporary_name(attempt);
      file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (!file_.is_open() && errno != EEXIST) throw_errno();
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  void append(std::string_view bytes) {
    if (!write_all(file_.get(), bytes)) throw_errno();
  }

  // EINVAL comes from file systems that have no fsync.
  void sync_and_close() {
    if ((fsync(file_.get()) != 0 && errno != EINVAL) || !file_.close()) throw_errno();
  }

  void rename_to(const std::string& path) {
    if (std::rename(path_.c_str(), path.c_str()) != 0) throw_errno();
    path_.clear();
  }

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace

void check_replaceable(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) throw_errno();
  } else if (!S_ISREG(status.st_mode)) {
    throw std::runtime_error(S_ISDIR(status.st_mode) ? "it is a folder"
                                                     : "it is not a regular file");
  }
  if (faccessat(AT_FDCWD, folder_of(path).c_str(), W_OK | X_OK, AT_EACCESS) != 0) throw_errno();
}

void write_atomically(const std::string& path, const std::vector<std::string_view>& pieces) {
  // Small enough that a signal is answered promptly.
  constexpr size_t kChunkBytes = size_t{8} * 1024 * 1024;
  const DeferredSignals signals;
  TemporaryFile file(folder_of(path));
  for (const std::string_view piece : pieces) {
    for (size_t done = 0; done < piece.size(); done += kChunkBytes) {
      file.append(piece.substr(done, kChunkBytes));
      signals.stop_if_pending();
    }
  }
  file.sync_and_close();
  signals.stop_if_pending();
  file.rename_to(path);
  // This makes the new name last through a power cut. It is too late to fail if it cannot be done.
  const Descriptor folder(open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.get());
}

void write_new_folder(const std::string& path, const FolderContents& files) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) throw std::runtime_error("it already exists");
  const DeferredSignals signals;
  std::filesystem::path draft;
  for (int attempt = 0;; ++attempt) {
    draft = folder_of(path) + temporary_name(attempt);
    if (mkdir(draft.c_str(), 0777) == 0) break;
    if (errno != EEXIST) throw_errno();
  }
  try {
    for (const auto& [name, bytes] : files) {
      std::filesystem::create_directories((draft / name).parent_path());
      TemporaryFile file(folder_of(draft / name));
      file.append(bytes);
      file.sync_and_close();
      file.rename_to(draft / name);
    }
    signals.stop_if_pending();
    // If something has appeared meanwhile, this replaces only an empty folder.
    if (std::rename(draft.c_str(), path.c_str()) != 0) throw_errno();
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove_all(draft, ignored);
    throw;
  }
}

}  // namespace cli
