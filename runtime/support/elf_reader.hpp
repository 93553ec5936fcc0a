// Reading a shared object's dynamic section and dynamic symbols from its file, without loading it.
// The file may hold anything, so every offset in it is checked against its size. The loader and the
// conformance kit both use this, and each decides for itself what to make of a bad file.
#pragma once

#include <elf.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace pdplug::support {

class ElfReader {
 public:
  enum class Problem { kNone, kNotRegularFile, kCannotOpen, kNotElf, kHeaderTruncated, kNot64Bit };

  template <class Row>
  struct Table {
    uint64_t offset = 0;  // in the file
    std::vector<Row> rows;
  };

  // The tables are left empty if there is a problem(), or if the file has no section headers.
  explicit ElfReader(const std::string& path) {
    problem_ = open_and_read_header(path);
    if (problem_ == Problem::kNone) read_tables();
    names_.push_back('\0');
  }

  Problem problem() const { return problem_; }
  // The errno that goes with Problem::kCannotOpen.
  int open_error() const { return open_error_; }
  uint64_t file_size() const { return size_; }
  bool has_symbol_table() const { return has_symbol_table_; }

  // Returns the name of a symbol or a library, or "" if `offset` is outside the string table.
  const char* name_at(uint64_t offset) const {
    return offset < names_.size() ? &names_[offset] : "";
  }

  // These three need a file that has no problem().
  int descriptor() const { return fileno(file_.get()); }
  unsigned machine() const { return header_.e_machine; }
  // Whether the file is long enough for every segment that loading it would map.
  bool holds_all_segments() const {
    const auto segments = read<Elf64_Phdr>(header_.e_phoff, header_.e_phnum).rows;
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type == PT_LOAD &&
          (segment.p_offset > size_ || segment.p_filesz > size_ - segment.p_offset))
        return false;
    }
    return segments.size() == header_.e_phnum;
  }

  Table<Elf64_Dyn> dynamic;
  Table<Elf64_Sym> symbols;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  // Returns no rows unless the file holds them all.
  template <class Row>
  Table<Row> read(uint64_t offset, uint64_t count) const {
    if (count == 0 || offset > size_ || count > (size_ - offset) / sizeof(Row)) return {};
    std::vector<Row> rows(count);
    if (fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) != 0 ||
        std::fread(rows.data(), sizeof(Row), count, file_.get()) != count)
      return {};
    return {offset, std::move(rows)};
  }

  Problem open_and_read_header(const std::string& path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) return Problem::kNotRegularFile;
    size_ = std::filesystem::file_size(path, error);
    file_.reset(std::fopen(path.c_str(), "rbe"));
    if (!file_) {
      open_error_ = errno;
      return Problem::kCannotOpen;
    }
    const auto magic = read<char>(0, SELFMAG).rows;
    if (magic.empty() || std::memcmp(magic.data(), ELFMAG, SELFMAG) != 0) return Problem::kNotElf;
    const auto headers = read<Elf64_Ehdr>(0, 1).rows;
    if (headers.empty()) return Problem::kHeaderTruncated;
    header_ = headers[0];
    return header_.e_ident[EI_CLASS] == ELFCLASS64 ? Problem::kNone : Problem::kNot64Bit;
  }

  void read_tables() {
    const auto sections = read<Elf64_Shdr>(header_.e_shoff, header_.e_shnum).rows;
    for (const Elf64_Shdr& section : sections) {
      if (section.sh_type == SHT_DYNAMIC)
        dynamic = read<Elf64_Dyn>(section.sh_offset, section.sh_size / sizeof(Elf64_Dyn));
      if (section.sh_type == SHT_DYNSYM && section.sh_link < sections.size()) {
        has_symbol_table_ = true;
        symbols = read<Elf64_Sym>(section.sh_offset, section.sh_size / sizeof(Elf64_Sym));
        const Elf64_Shdr& strings = sections[section.sh_link];
        names_ = read<char>(strings.sh_offset, strings.sh_size).rows;
      }
    }
  }

  std::unique_ptr<std::FILE, Close> file_;
  uint64_t size_ = 0;
  Problem problem_ = Problem::kNone;
  int open_error_ = 0;
  Elf64_Ehdr header_{};
  bool has_symbol_table_ = false;
  std::vector<char> names_;
};

}  // namespace pdplug::support
