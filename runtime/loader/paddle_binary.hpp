// Plugins that were linked against Paddle's libraries.
//
// Such a file is never opened as it is. That would load Paddle, or need a stand-in of the same
// name, which would then capture a real Paddle that came later. A copy is opened instead, in which
// the libraries are struck out and each function of the C API is already bound to ours.
#pragma once

#include "loader/elf_file.hpp"

namespace pdplug {

bool is_linked_to_paddle(const ElfFile& file);

// Changes the file's tables. Fails, naming some, if it needs any of Paddle's C++ symbols.
void relink_to_pdplug(ElfFile& file);

}  // namespace pdplug
