#include "files/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "common/descriptor.hpp"
#include "common/text.hpp"
#include "files/file_source.hpp"
#include "files/ownership.hpp"

namespace cli {
namespace {

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

// The result ends with a slash.
std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

// The path that any symbolic links at `path` lead to. Nothing need be there.
std::string follow_links(const std::string& path) {
  constexpr int kMostLinks = 40;  // Linux's own limit
  std::filesystem::path target = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    std::error_code no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(target, no_link);
    if (no_link) return target;
    target = target.parent_path() / next;
  }
  throw std::system_error(ELOOP, std::generic_category());
}

// Calls `after_chunk` often enough that a signal is answered promptly.
template <class AfterChunk>
void write_piece(const common::Descriptor& file, const Piece& piece,
                 const AfterChunk& after_chunk) {
  constexpr uint64_t kChunkBytes = uint64_t{8} * 1024 * 1024;
  std::string buffer(piece.source ? std::min(piece.size, kChunkBytes) : 0, '\0');
  for (uint64_t done = 0; done < piece.size; done += kChunkBytes) {
    const size_t count = std::min(kChunkBytes, piece.size - done);
    if (piece.source) piece.source->read(piece.offset + done, buffer.data(), count);
    if (!common::write_all(file.get(), {piece.source ? buffer.data() : piece.data + done, count}))
      throw_errno();
    after_chunk();
  }
}

// EINVAL comes from file systems that have no fsync.
void sync_and_close(common::Descriptor& file) {
  if ((fsync(file.get()) != 0 && errno != EINVAL) || !file.close()) throw_errno();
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

// The destructor removes the file, unless it was renamed, or holds the only whole contents after a
// failed copy.
class TemporaryFile {
 public:
  // Unlike mkstemp, open() lets the umask and the folder's default ACL set the permissions.
  explicit TemporaryFile(const std::string& folder, mode_t mode = 0666) {
    for (int attempt = 0; !file_.is_open(); ++attempt) {
      path_ = folder + temporary_name(attempt);
      file_ =
          common::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      if (!file_.is_open() && errno != EEXIST) throw_errno();
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  common::Descriptor& descriptor() { return file_; }

  void rename_to(const std::string& path) {
    if (std::rename(path_.c_str(), path.c_str()) != 0) throw_errno();
    path_.clear();
  }

  void copy_into(const std::string& path) {
    const FileSource contents(path_);
    const auto size = static_cast<off_t>(contents.size());
    common::Descriptor target(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!target.is_open()) throw_errno();
    // Where the file system can set the room aside, a full disk shows before anything is changed.
    if (fallocate(target.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
      throw_errno();
    try {
      write_piece(target, {contents, 0, contents.size()}, [] {});
      if (ftruncate(target.get(), size) != 0) throw_errno();
      sync_and_close(target);
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string(error.what()) +
                               "; it may be damaged, and all that it should hold is in " +
                               common::printable(std::exchange(path_, {})));
    }
  }

 private:
  std::string path_;
  common::Descriptor file_;
};

}  // namespace

void check_replaceable(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) throw_errno();
  } else if (!S_ISREG(status.st_mode)) {
    throw std::runtime_error(S_ISDIR(status.st_mode) ? "it is a folder"
                                                     : "it is not a regular file");
  } else if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    throw_errno();
  }
  const std::string folder = folder_of(follow_links(path));
  if (faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0) throw_errno();
}

void write_atomically(const std::string& path, const std::vector<Piece>& pieces,
                      const std::function<void()>& last_check) {
  check_replaceable(path);
  const std::string target = follow_links(path);
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  const DeferredSignals signals;
  // The old file may be private, so the new one stays private until it gets the same permissions.
  TemporaryFile file(folder_of(target), exists ? 0600 : 0666);
  for (const Piece& piece : pieces)
    write_piece(file.descriptor(), piece, [&] { signals.stop_if_pending(); });
  const bool renames = !exists || (old.st_nlink == 1 && copy_ownership(target, file.descriptor()));
  sync_and_close(file.descriptor());
  signals.stop_if_pending();
  if (last_check) last_check();
  if (!renames) return file.copy_into(target);
  file.rename_to(target);
  // This makes the new name last through a power cut. It is too late to fail if it cannot be done.
  const common::Descriptor folder(
      open(folder_of(target).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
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
      write_piece(file.descriptor(), Piece(bytes), [] {});
      sync_and_close(file.descriptor());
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
