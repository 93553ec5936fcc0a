#include "loader/elf_file.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "core/error.hpp"

namespace pdplug {
namespace {

std::string machine_name(unsigned machine) {
  if (machine == EM_X86_64) return "x86-64";
  return machine == EM_AARCH64 ? "aarch64" : concat("ELF machine ", machine);
}

// For a file of another architecture, dlopen would only say that there is no such file.
void check_machine(unsigned machine) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&check_machine), &library) == 0) return;
  const unsigned ours = static_cast<const ElfW(Ehdr)*>(library.dli_fbase)->e_machine;
  if (machine != ours) {
    fail(PD_ERROR_PLUGIN, "it was built for ", machine_name(machine), ", and this process is ",
         machine_name(ours));
  }
}

}  // namespace

ElfFile::ElfFile(const std::string& path) : ElfReader(path) {
  const auto fail_as_truncated = [&] {
    fail(PD_ERROR_PLUGIN, "the file is truncated: its ", file_size(),
         " bytes do not hold what its header describes");
  };
  if (problem() == Problem::kNotRegularFile)
    fail(PD_ERROR_PLUGIN, "it is not a shared object, or any regular file");
  if (problem() == Problem::kCannotOpen)
    fail(PD_ERROR_PLUGIN, "it cannot be read: ", system_reason(open_error()));
  if (problem() == Problem::kNotElf)
    fail(PD_ERROR_PLUGIN, "it is not a shared object: it does not start like an ELF file");
  if (problem() == Problem::kHeaderTruncated) fail_as_truncated();
  if (problem() == Problem::kNot64Bit) fail(PD_ERROR_PLUGIN, "it is not a 64-bit shared object");
  check_machine(machine());
  // dlopen maps segments without checking that the file holds them, and then dies of SIGBUS.
  if (!holds_all_segments()) fail_as_truncated();
}

int ElfFile::copy_to_memory() const {
  const int copy = memfd_create("pdplug", MFD_CLOEXEC);
  const auto write = [&](const auto& table) {
    const size_t bytes = table.rows.size() * sizeof table.rows[0];
    return bytes == 0 || pwrite(copy, table.rows.data(), bytes, static_cast<off_t>(table.offset)) ==
                             static_cast<ssize_t>(bytes);
  };
  off_t done = 0;
  ssize_t sent = copy < 0 ? -1 : 1;
  while (sent > 0) sent = sendfile(copy, descriptor(), &done, size_t{1} << 30U);
  if (sent == 0 && write(dynamic) && write(symbols)) return copy;
  const int number = errno;
  if (copy >= 0) close(copy);
  fail(PD_ERROR_PLUGIN, "it cannot be copied into memory: ", system_reason(number));
}

}  // namespace pdplug
