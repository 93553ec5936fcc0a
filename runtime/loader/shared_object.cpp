#include "loader/shared_object.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstring>
#include <filesystem>

#include "core/error.hpp"

namespace pdplug {
namespace {

// dlopen maps segments without checking that the file holds them, and then dies of SIGBUS.
void check_complete(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    fail(PD_ERROR_PLUGIN, "it is not a shared object, or any regular file");
  const uintmax_t file_size = std::filesystem::file_size(path, error);
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) fail(PD_ERROR_PLUGIN, "it cannot be read: ", std::generic_category().message(errno));
  const auto read = [&](auto& record, uint64_t offset) {
    return offset < file_size && fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) == 0 &&
           std::fread(&record, sizeof record, 1, file.get()) == 1;
  };
  ElfW(Ehdr) header{};
  const bool whole_header = read(header, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    fail(PD_ERROR_PLUGIN, "it is not a shared object: it does not start like an ELF file");
  if (whole_header && header.e_ident[EI_CLASS] != ELFCLASS64)
    fail(PD_ERROR_PLUGIN, "it is not a 64-bit shared object");
  bool complete = whole_header;
  for (size_t i = 0; complete && i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    complete = read(segment, header.e_phoff + i * sizeof segment) &&
               (segment.p_type != PT_LOAD || (segment.p_offset <= file_size &&
                                              segment.p_filesz <= file_size - segment.p_offset));
  }
  if (!complete)
    fail(PD_ERROR_PLUGIN, "the file is truncated: its ", file_size,
         " bytes do not hold what its header describes");
}

}  // namespace

void* open_shared_object(const std::string& path) {
  check_complete(path);
  if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) return handle;
  const char* message = dlerror();
  std::string_view reason = message ? message : "dlopen failed";
  if (const std::string prefix = path + ": "; reason.substr(0, prefix.size()) == prefix)
    reason.remove_prefix(prefix.size());
  fail(PD_ERROR_PLUGIN, reason);
}

}  // namespace pdplug
