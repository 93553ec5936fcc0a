#include "loader/elf_file.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "core/error.hpp"

namespace pdplug {
namespace {

std::string machine_name(unsigned machine) {
  if (machine == EM_X86_64) return "x86-64";
  return machine == EM_AARCH64 ? "aarch64" : concat("ELF machine ", machine);
}

// dlopen would say of another machine's file that there is no such file.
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

template <class Row>
ElfFile::Table<Row> ElfFile::read(uint64_t offset, uint64_t count) const {
  if (count == 0 || offset > size_ || count > (size_ - offset) / sizeof(Row)) return {};
  std::vector<Row> rows(count);
  if (fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) != 0 ||
      std::fread(rows.data(), sizeof(Row), count, file_.get()) != count)
    return {};
  return {offset, std::move(rows)};
}

ElfFile::ElfFile(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    fail(PD_ERROR_PLUGIN, "it is not a shared object, or any regular file");
  size_ = std::filesystem::file_size(path, error);
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) fail(PD_ERROR_PLUGIN, "it cannot be read: ", system_reason(errno));
  const auto magic = read<char>(0, SELFMAG).rows;
  if (magic.empty() || std::memcmp(magic.data(), ELFMAG, SELFMAG) != 0)
    fail(PD_ERROR_PLUGIN, "it is not a shared object: it does not start like an ELF file");

  // dlopen maps segments without checking that the file holds them, and then dies of SIGBUS.
  const auto need = [&](bool present) {
    if (!present)
      fail(PD_ERROR_PLUGIN, "the file is truncated: its ", size_,
           " bytes do not hold what its header describes");
  };
  const auto headers = read<ElfW(Ehdr)>(0, 1).rows;
  need(!headers.empty());
  const auto& header = headers[0];
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    fail(PD_ERROR_PLUGIN, "it is not a 64-bit shared object");
  check_machine(header.e_machine);
  const auto segments = read<ElfW(Phdr)>(header.e_phoff, header.e_phnum).rows;
  need(segments.size() == header.e_phnum);
  for (const auto& segment : segments) {
    need(segment.p_type != PT_LOAD ||
         (segment.p_offset <= size_ && segment.p_filesz <= size_ - segment.p_offset));
  }

  const auto sections = read<ElfW(Shdr)>(header.e_shoff, header.e_shnum).rows;
  for (const auto& section : sections) {
    if (section.sh_type == SHT_DYNAMIC)
      dynamic = read<ElfW(Dyn)>(section.sh_offset, section.sh_size / sizeof(ElfW(Dyn)));
    if (section.sh_type == SHT_DYNSYM && section.sh_link < sections.size()) {
      symbols = read<ElfW(Sym)>(section.sh_offset, section.sh_size / sizeof(ElfW(Sym)));
      const auto& strings = sections[section.sh_link];
      names_ = read<char>(strings.sh_offset, strings.sh_size).rows;
    }
  }
  names_.push_back('\0');
}

const char* ElfFile::name_at(uint64_t offset) const {
  return offset < names_.size() ? &names_[offset] : "";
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
  while (sent > 0) sent = sendfile(copy, fileno(file_.get()), &done, size_t{1} << 30U);
  if (sent == 0 && write(dynamic) && write(symbols)) return copy;
  const int number = errno;
  if (copy >= 0) close(copy);
  fail(PD_ERROR_PLUGIN, "it cannot be copied into memory: ", system_reason(number));
}

}  // namespace pdplug
