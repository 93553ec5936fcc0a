"""Prints pdplug-sys/src/bindings.rs: the C headers' constants, types and functions, in Rust.

It reads only as much of C as those headers use, and fails on any other declaration.
"""

import re
from collections.abc import Iterator
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[3] / "capi" / "include" / "pdplug"
PRIMITIVES = {
    "void": "c_void",
    "char": "c_char",
    "unsigned char": "u8",
    "int": "c_int",
    "size_t": "usize",
    "float": "f32",
    "double": "f64",
} | {f"{c}int{n}_t": f"{r}{n}" for c, r in [("", "i"), ("u", "u")] for n in (8, 16, 32, 64)}
STRUCT = "#[repr(C)]\n#[derive(Clone, Copy)]\npub {} {} {{\n{}}}"
# Those of Rust that a name in C could be.
KEYWORDS = {"as", "fn", "impl", "in", "let", "loop", "match", "mod", "move", "ref", "type", "use"}
PREAMBLE = """\
// Written by wrapper/tools/generate/write_rust_bindings.py from the C headers; do not edit.
use std::ffi::{c_char, c_int, c_void};
"""


def split(text: str, separator: str) -> list[str]:
    """The parts between the separators that are outside all brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "({") - (letter in ")}")
        if letter == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [" ".join(part.split()) for part in parts if part.strip()]


def rust_type(c: str) -> str:
    if pointer := re.fullmatch(r"(.*)\*\s*(const)?\s*", c):
        is_const = "const" in pointer[1].rsplit("*", 1)[-1].split()
        return f"*{'const' if is_const else 'mut'} {rust_type(pointer[1])}"
    name = " ".join(word for word in c.split() if word not in ("const", "struct"))
    return PRIMITIVES.get(name, name)


def signature(result: str, parameters: str) -> str:
    named = [] if parameters == "void" else [variable(part) for part in split(parameters, ",")]
    arrow = "" if result.strip() == "void" else f" -> {rust_type(result)}"
    return f"({', '.join(f'{name}: {kind}' for name, kind in named)}){arrow}"


def variable(c: str) -> tuple[str, str]:
    """The name and the Rust type of a field, a parameter or a typedef."""
    if callback := re.fullmatch(r"([\w *]+)\(\*(\w+)\)\((.*)\)", c):
        return callback[2], f'Option<unsafe extern "C" fn{signature(callback[1], callback[3])}>'
    if plain := re.fullmatch(r"([\w *]+?)\s*\b(\w+)(?:\[(\d+)\])?", c):
        kind = rust_type(plain[1])
        name = f"r#{plain[2]}" if plain[2] in KEYWORDS else plain[2]
        return name, f"[{kind}; {plain[3]}]" if plain[3] else kind
    raise ValueError(f"cannot translate: {c}")


def record(keyword: str, name: str, body: str) -> Iterator[str]:
    fields = []
    for member in split(body, ";"):
        if union := re.fullmatch(r"union \{(.*)\} (\w+)", member):
            yield from record("union", f"{name}_{union[2]}", union[1])
            member = f"{name}_{union[2]} {union[2]}"
        first, *others = split(member, ",")
        field, kind = variable(first)
        fields += [f"    pub {each}: {kind},\n" for each in (field, *others)]
    yield STRUCT.format(keyword, name, "".join(fields))


def enumeration(name: str | None, body: str) -> Iterator[str]:
    if name:
        yield f"pub type {name} = u32;"
    for enumerator in split(body, ","):
        constant, value = enumerator.split(" = ")
        if value != "PD_DETAIL_32_BITS":
            yield f"pub const {constant}: {name or 'u32'} = {value};"


def declaration(c: str) -> Iterator[str]:
    if match := re.fullmatch(r"(?:typedef )?enum (\w+)? ?\{(.*)\}(?: \1)?", c):
        yield from enumeration(match[1], match[2])
    elif match := re.fullmatch(r"typedef struct (\w+) \{(.*)\}(?: \1|\* (\w+))", c):
        yield from record("struct", match[1], match[2])
        if match[3]:
            yield f"pub type {match[3]} = *mut {match[1]};"
    elif match := re.fullmatch(r"(?:typedef )?struct (\w+)(?: \1|\* (\w+))?", c):
        yield f"opaque!({match[1]});"
        if match[2]:
            yield f"pub type {match[2]} = *mut {match[1]};"
    elif c.startswith("typedef "):
        yield "pub type {} = {};".format(*variable(c.removeprefix("typedef ")))
    elif match := re.fullmatch(r"([\w *]+?)\s*\b(PD_\w+)\((.*)\)", c):
        yield f"function!({match[2]}{signature(match[1], match[3])});"
    elif not c.startswith("PD_DETAIL_EXPORT "):  # an entry point, which a plugin defines
        raise ValueError(f"cannot translate: {c}")


def header(text: str) -> Iterator[str]:
    text = re.sub(r"/\*.*?\*/|\\\n", "", text, flags=re.DOTALL)
    for name, value in re.findall(r"^#define (PD_(?!DETAIL_)\w+) (\d+)$", text, re.MULTILINE):
        yield f"pub const {name}: u32 = {value};"
    if dtypes := re.search(r"#define PD_FOR_EACH_DTYPE\(X\)(.*)", text):
        rows = "".join(f"    {row},\n" for row in re.findall(r"X(\(.*?\))", dtypes[1]))
        yield f"pub const PD_FOR_EACH_DTYPE: &[(PD_DataType, &str, usize)] = &[\n{rows}];"
    text = re.sub(r"#ifdef PD_DETAIL_PADDLE_NAMES.*?#(else|endif)", "", text, flags=re.DOTALL)
    text = re.sub(r"^(#.*|PD_DETAIL_(BEGIN|END)_C)$", "", text, flags=re.MULTILINE)
    for each in split(text, ";"):
        yield from declaration(each)


def main() -> None:
    print(PREAMBLE)
    functions = []
    for path in sorted(HEADERS.glob("*.h")):
        doc = f"/// See `<pdplug/{path.name}>`."
        for item in header(path.read_text()):
            if match := re.fullmatch(r"function!\((.*)\);", item):
                functions.append(f"    {doc}\n    fn {match[1]};")
            elif match := re.fullmatch(r"opaque!\((.*)\);", item):
                print(f"opaque! {{\n    {doc}\n    {match[1]}\n}}")
            else:
                print(f"{doc}\n{item}")
    print("\nfunctions! {", *functions, "}", sep="\n")


if __name__ == "__main__":
    main()
