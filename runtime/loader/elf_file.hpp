// Reading a shared object's dynamic tables from its file, and loading a copy with them changed.
#pragma once

#include <link.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace pdplug {

class ElfFile {
 public:
  template <class Row>
  struct Table {
    uint64_t offset = 0;
    std::vector<Row> rows;
  };

  // Fails unless `path` is a whole 64-bit ELF file. Without section headers its tables are empty.
  explicit ElfFile(const std::string& path);

  // "" if `offset` is outside the table of names.
  const char* name_at(uint64_t offset) const;

  // Copies the file into memory, with the two tables as they are now, and returns a descriptor.
  int copy_to_memory() const;

  Table<ElfW(Dyn)> dynamic;
  Table<ElfW(Sym)> symbols;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  // No rows unless the file holds them all.
  template <class Row>
  Table<Row> read(uint64_t offset, uint64_t count) const;

  std::unique_ptr<std::FILE, Close> file_;
  uint64_t size_ = 0;
  std::vector<char> names_;
};

}  // namespace pdplug
