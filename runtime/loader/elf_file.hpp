// A plugin's file, before it is loaded: checking that dlopen can safely be given it, and making a
// copy whose dynamic tables have been changed.
#pragma once

#include <link.h>

#include <string>

#include "support/elf_reader.hpp"

namespace pdplug {

class ElfFile : public support::ElfReader {
 public:
  // Fails unless `path` is a whole 64-bit ELF file for this machine.
  explicit ElfFile(const std::string& path);

  // Copies the file into memory, with the two tables as they are now, and returns a descriptor.
  int copy_to_memory() const;
};

}  // namespace pdplug
