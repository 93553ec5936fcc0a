"""pdplug-sys against what the compilers say of the C headers.

Clang lists the declarations. A C++ and a Rust program then each print every one, in the same words.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "capi/include"
SOURCES = HERE.parents[1] / "wrapper/rust/pdplug-sys/src"
OURS = re.compile(r"(?!PD_DETAIL_|.*_FORCE_32_BITS)(PD_|C_|CustomRuntime)")


def record_rows(name, node):
    yield f"layout({name})"
    for child in node["inner"]:
        if child["kind"] == "RecordDecl" and "name" not in child:  # a union, whose field is next
            members = [member["name"] for member in child["inner"]]
        elif child["kind"] == "FieldDecl" and child["type"]["qualType"].startswith("union"):
            yield from (f"field({name}, {child['name']}.{member})" for member in members)
        elif child["kind"] == "FieldDecl":
            yield f"field({name}, {child['name']})"


def declaration_rows(node):
    name, kind = node.get("name", ""), node["kind"]
    if kind == "EnumDecl":
        yield from (f"constant({it['name']})" for it in node["inner"] if OURS.match(it["name"]))
    elif not OURS.match(name):
        return
    elif kind == "RecordDecl" and node.get("completeDefinition"):
        yield from record_rows(name, node)
    elif kind == "TypedefDecl" and node["type"]["qualType"] != f"struct {name}":
        yield f"alias({name})"
    elif kind == "FunctionDecl":
        count = sum(child["kind"] == "ParmVarDecl" for child in node.get("inner", []))
        yield f"function({name}{', _' * count})"


@pytest.fixture(scope="module")
def rows(tool):
    clang = [tool("clang"), f"-I{INCLUDE}", "-xc", INCLUDE / "pdplug/pdplug.h"]
    tree = subprocess.check_output([*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json"])
    rows = [row for node in json.loads(tree)["inner"] for row in declaration_rows(node)]
    macros = subprocess.check_output([*clang, "-E", "-dM"], text=True)
    names = re.findall(r"^#define (\w+) \S", macros, re.MULTILINE)
    return rows + [f"constant({name})" for name in names if OURS.match(name)]


@pytest.fixture(scope="module")
def in_c(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    (folder / "rows.inc").write_text("".join(f"{row};\n" for row in rows))
    command = ["c++", "-std=c++17", f"-I{INCLUDE}", f"-I{folder}", HERE / "layout/describe.cpp"]
    subprocess.run([*command, "-o", folder / "main"], check=True)
    return subprocess.check_output(folder / "main", text=True).splitlines()


@pytest.fixture
def in_rust(rows, tool, tmp_path):
    """What the program prints, once each (old, new) has been replaced in the bindings."""

    def in_rust(*changes):
        bindings = shutil.copytree(SOURCES, tmp_path / "src") / "bindings.rs"
        for old, new in changes:
            assert old in bindings.read_text()
            bindings.write_text(bindings.read_text().replace(old, new, 1))
        program = (HERE / "layout/describe.rs").read_text()
        calls = "".join(f"{row.replace('(', '!(')};\n" for row in rows)
        (tmp_path / "main.rs").write_text(f"{program}\nfn rows() {{\n{calls}}}")
        rustc = [tool("rustc"), "--edition=2024"]
        library = ["--crate-type=rlib", "--crate-name=pdplug_sys", "src/lib.rs"]
        subprocess.run([*rustc, *library], cwd=tmp_path, check=True)
        subprocess.run([*rustc, "-L.", "--extern=pdplug_sys", "main.rs"], cwd=tmp_path, check=True)
        return subprocess.check_output(tmp_path / "main", text=True).splitlines()

    return in_rust


def test_each_size_alignment_offset_type_and_constant_is_c_s(in_c, in_rust):
    assert "PD_List.data at 8: *mut ?" in in_c
    assert "PD_DataTypeGetSize: fn(u32,)u64" in in_c
    assert in_rust() == in_c


def test_each_kind_of_mistake_shows(in_c, in_rust):
    printed = in_rust(
        ("PD_LAYOUT_NHWC: C_DataLayout = 1", "PD_LAYOUT_NHWC: C_DataLayout = 7"),
        ("pub major: usize,\n    pub minor: usize,", "pub minor: usize,\n    pub major: usize,"),
        ("pub struct C_Device_st", "#[repr(align(8))] pub struct C_Device_st"),
        ("pub seconds: f64", "pub seconds: u64"),
        ("fn PD_GetOpAt(index: usize)", "fn PD_GetOpAt(index: u32)"),
        ('"bfloat16", 2', '"bfloat16", 4'),
    )
    assert {re.match(r"[\w.]+", line)[0] for line in set(printed) - set(in_c)} == {
        "PD_LAYOUT_NHWC",
        "CustomRuntimeVersion.major",
        "CustomRuntimeVersion.minor",
        "C_Device_st",
        "PD_MissedKernel.seconds",
        "PD_GetOpAt",
        "bfloat16",
    }
