// Plugins that were linked against Paddle's libraries.
//
// Opening such a file directly would load Paddle. A stub library of the same name would avoid that,
// but would break a real Paddle that was imported later. So the loader opens a copy in memory,
// which needs none of Paddle's libraries and has each function of the C API bound to ours.
#pragma once

#include "loader/elf_file.hpp"

namespace pdplug {

bool is_linked_to_paddle(const ElfFile& file);

// Changes the file's tables. Fails, naming some, if it needs any of Paddle's C++ symbols.
void relink_to_pdplug(ElfFile& file);

}  // namespace pdplug
