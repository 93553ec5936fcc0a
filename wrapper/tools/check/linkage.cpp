#include "check/linkage.hpp"

#include "elf_reader.hpp"

namespace check {

std::optional<Linkage> linkage_of(const std::string& path) {
  const pdplug::support::ElfReader file(path);
  if (!file.has_symbol_table()) return std::nullopt;
  Linkage linkage;
  for (const Elf64_Sym& symbol : file.symbols.rows) {
    // An absolute symbol is only the name of a symbol version.
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_ABS) continue;
    (symbol.st_shndx == SHN_UNDEF ? linkage.undefined : linkage.exported)
        .emplace_back(file.name_at(symbol.st_name));
  }
  for (const Elf64_Dyn& entry : file.dynamic.rows) {
    if (entry.d_tag == DT_NEEDED) linkage.libraries.emplace_back(file.name_at(entry.d_un.d_val));
  }
  return linkage;
}

}  // namespace check
