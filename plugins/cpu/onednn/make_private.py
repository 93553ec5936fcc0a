"""Writes the plugins' own copy of a oneDNN library: make_private.py LIBDNNL COPY.

Only the dynamic linker's tables are edited, in place, and the symbol table is dropped.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

PT_LOAD, PT_DYNAMIC = 1, 2
DT_STRTAB, DT_SONAME, DT_RPATH, DT_SYMBOLIC, DT_RUNPATH = 5, 14, 15, 16, 29
DT_VERNEED = 0x6FFFFFFE
SHF_ALLOC = 2


def elf_hash(name: str) -> int:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


class Library:
    """A 64-bit little-endian ELF file."""

    def __init__(self, path: Path) -> None:
        self.image = bytearray(path.read_bytes())
        if not self.image.startswith(b"\x7fELF\x02\x01"):
            sys.exit(f"{path} is not a 64-bit little-endian ELF file")
        table, entry_size, count = self.read("Q14xHH", 32)
        self.segments = [self.read("I4xQQ8xQ", table + i * entry_size) for i in range(count)]
        start, size = next((at, size) for kind, at, _, size in self.segments if kind == PT_DYNAMIC)
        self.entries = list(struct.iter_unpack("<QQ", self.image[start : start + size]))
        self.entries_at = start
        self.dynamic = dict(self.entries)
        self.strings = self.offset_of(self.dynamic[DT_STRTAB])

    def read(self, layout: str, at: int) -> tuple[int, ...]:
        return struct.unpack_from("<" + layout, self.image, at)

    def offset_of(self, address: int) -> int:
        return next(
            at + address - start
            for kind, at, start, size in self.segments
            if kind == PT_LOAD and start <= address < start + size
        )

    def string(self, index: int) -> str:
        at = self.strings + index
        return self.image[at : self.image.index(0, at)].decode()

    def rename(self, index: int, name: str) -> None:
        old = self.string(index)
        if len(name) > len(old):
            sys.exit(f"there is no room to rename {old} to {name}")
        at = self.strings + index
        self.image[at : at + len(old)] = name.encode().ljust(len(old), b"\0")

    def chain(self, at: int) -> Iterator[int]:
        """Version records, each of which ends with the distance to the next."""
        while True:
            yield at
            (step,) = self.read("I", at + 12)
            if step == 0:
                return
            at += step

    def needed_versions(self) -> Iterator[int]:
        for file in self.chain(self.offset_of(self.dynamic[DT_VERNEED])):
            yield from self.chain(file + self.read("I", file + 8)[0])


def bind_to_itself(library: Library) -> None:
    """Its calls to its own exports must not reach a framework's oneDNN. Drops the search path."""
    kept = [entry for entry in library.entries if entry[0] not in (0, DT_RPATH, DT_RUNPATH)]
    if len(kept) + 2 > len(library.entries):
        sys.exit("the library's dynamic section has no room for DT_SYMBOLIC")
    for i, entry in enumerate([*kept, (DT_SYMBOLIC, 0), (0, 0)]):
        struct.pack_into("<QQ", library.image, library.entries_at + 16 * i, *entry)


def accept_older_libstdcxx(library: Library) -> None:
    """Where earlier compilers call std::terminate, GCC 14 calls a function that is new in its
    runtime, and that does the same. That is all that version CXXABI_1.3.15 is needed for."""
    symbol = library.image.find(b"\0__cxa_call_terminate\0", library.strings)
    for version in library.needed_versions():
        (name,) = library.read("I", version + 8)
        if symbol >= 0 and library.string(name) == "CXXABI_1.3.15":
            library.rename(symbol + 1 - library.strings, "_ZSt9terminatev")
            library.rename(name, "GLIBCXX_3.4")
            struct.pack_into("<I", library.image, version, elf_hash("GLIBCXX_3.4"))


def forgo_destructors(library: Library) -> None:
    """A stream may be inside it as the process exits. It makes statics as late as their first use,
    so no exit handler of ours can be sure to run before their destructors. None is registered."""
    symbol = library.image.find(b"\0__cxa_atexit\0", library.strings)
    if symbol >= 0:
        library.rename(symbol + 1 - library.strings, "getpid")  # harmless, and of the same version


def strip(library: Library) -> None:
    """Drops the 10 MB of symbol names that follow the loaded part. The sections stay listed."""
    table, entry_size, count, names = library.read("Q10xHHH", 40)
    end = max(at + size for _, at, _, size in library.segments)
    headers = library.image[table : table + count * entry_size]
    names_at, names_size = struct.unpack_from("<QQ", headers, names * entry_size + 24)
    section_names = library.image[names_at : names_at + names_size]
    for at in range(0, len(headers), entry_size):
        flags, offset = struct.unpack_from("<Q8xQ", headers, at + 8)
        if at == names * entry_size:
            struct.pack_into("<Q", headers, at + 24, end)
        elif offset >= end and not flags & SHF_ALLOC:
            headers[at : at + entry_size] = bytes(entry_size)
    library.image[end:] = section_names + bytes(-(end + names_size) % 8)
    struct.pack_into("<Q", library.image, 40, len(library.image))
    library.image += headers


def main(source: Path, copy: Path) -> None:
    library = Library(source)
    # Under its old name, it would be handed to a framework that asks for its own.
    library.rename(library.dynamic[DT_SONAME], copy.name)
    bind_to_itself(library)
    accept_older_libstdcxx(library)
    forgo_destructors(library)
    strip(library)
    copy.write_bytes(library.image)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
