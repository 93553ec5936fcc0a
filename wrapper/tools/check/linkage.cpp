#include "check/linkage.hpp"

#include <elf.h>

#include <cstring>
#include <filesystem>
#include <fstream>

namespace check {
namespace {

// Reads the dynamic sections of a file that may be anything at all, even one that the loader
// refuses.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) {
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error)) file_.open(path, std::ios::binary);
    size_ = file_.is_open() ? std::filesystem::file_size(path, error) : 0;
  }

  std::optional<Linkage> linkage() {
    const auto header = items<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
        header[0].e_ident[EI_CLASS] != ELFCLASS64)
      return std::nullopt;
    const auto sections =
        items<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
    Linkage linkage;
    bool has_symbols = false;
    for (const Elf64_Shdr& section : sections) {
      if (section.sh_type != SHT_DYNSYM && section.sh_type != SHT_DYNAMIC) continue;
      if (section.sh_link >= sections.size()) return std::nullopt;
      strings_ =
          items<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
      strings_.push_back('\0');
      has_symbols |= section.sh_type == SHT_DYNSYM;
      section.sh_type == SHT_DYNSYM ? add_symbols(section, linkage) : add_needs(section, linkage);
    }
    return has_symbols ? std::optional(linkage) : std::nullopt;
  }

 private:
  template <class T>
  std::vector<T> items(uint64_t offset, uint64_t bytes) {
    if (offset > size_ || bytes > size_ - offset) return {};
    std::vector<T> result(bytes / sizeof(T));
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(result.data()), result.size() * sizeof(T));
    return result;
  }

  std::string name_at(uint64_t at) const { return at < strings_.size() ? &strings_[at] : ""; }

  void add_symbols(const Elf64_Shdr& section, Linkage& linkage) {
    for (const Elf64_Sym& symbol : items<Elf64_Sym>(section.sh_offset, section.sh_size)) {
      // An absolute symbol only names a version.
      if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_ABS) continue;
      (symbol.st_shndx == SHN_UNDEF ? linkage.undefined : linkage.exported)
          .push_back(name_at(symbol.st_name));
    }
  }

  void add_needs(const Elf64_Shdr& section, Linkage& linkage) {
    for (const Elf64_Dyn& entry : items<Elf64_Dyn>(section.sh_offset, section.sh_size)) {
      if (entry.d_tag == DT_NEEDED) linkage.libraries.push_back(name_at(entry.d_un.d_val));
    }
  }

  std::ifstream file_;
  uint64_t size_ = 0;
  std::vector<char> strings_;
};

}  // namespace

std::optional<Linkage> linkage_of(const std::string& path) { return ElfFile(path).linkage(); }

}  // namespace check
