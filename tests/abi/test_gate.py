"""The gate passes on the real library, and judges changes that are made to a copy of capi/."""

import subprocess
import sys

import pytest

import declarations
import describe
import gate
import list_functions

RELEASES = gate.releases(declarations.CAPI / "abi")
MINOR = declarations.abi_version(declarations.CAPI)[1]
NEXT_MINOR = ("base.h", f"PD_ABI_MINOR {MINOR}", f"PD_ABI_MINOR {MINOR + 1}")


def test_the_real_library_passes(root, build, tool):
    tool("abidiff")
    subprocess.run([sys.executable, root / "tests/abi/gate/gate.py", build], check=True)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_shipped_library_has_the_symbols_and_no_debug_info(release, build):
    assert gate.symbol_breaks(release, build / describe.LIBRARY) == []
    assert b".debug_info" not in subprocess.check_output(
        ["readelf", "-S", build / describe.LIBRARY]
    )


@pytest.mark.parametrize("compiler", ["clang", "aarch64-linux-gnu-gcc"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_layouts_hold_with_other_compilers(release, compiler, tool):
    assert gate.layout_breaks(release, declarations.CAPI, tool(compiler)) == []


@pytest.fixture
def judge(edited_capi, tmp_path, tool):
    """The findings for these edits. Empty functions stand in for capi/src, to save time."""
    tool("abidiff")

    def judge(*edits):
        capi = edited_capi(*edits)
        source, library = tmp_path / "empty.cpp", tmp_path / "libpdplug.so.1"
        bodies = [f"{f.result} {f.name}({f.parameters}) {{}}" for f in declarations.functions(capi)]
        source.write_text("\n".join(["#include <pdplug/pdplug.h>", *bodies]))
        link = f"-Wl,-soname,libpdplug.so.1,--version-script={capi}/abi/libpdplug.map"
        command = ["g++", "-w", "-shared", "-fPIC", source, link, "-o", library]
        subprocess.run([*command, *describe.probe_arguments(capi, tmp_path)], check=True)
        return {check: "\n".join(texts) for check, texts in gate.breaks(capi, library).items()}

    return judge


def added_to_base(declaration):
    return "base.h", "\nPD_DETAIL_BEGIN_C\n", f"\nPD_DETAIL_BEGIN_C\n{declaration}\n"


def appended(header, struct, field):
    return header, f"}} {struct};", f"{field};\n}} {struct};"


NEW_FUNCTION = added_to_base(f"/* Since\n * 1.{MINOR + 1}. */\nint PD_Novel(void);")
NEW_TYPE = added_to_base("typedef struct PD_Novelty { size_t size; } PD_Novelty;")
ADDITIONS = {
    "function": [NEXT_MINOR, NEW_FUNCTION],
    "enumerator": [("error.h", "PD_ERROR_FORCE", "PD_ERROR_NOVEL = 900, PD_ERROR_FORCE")],
    "flag and constant": [
        ("tensor_copy.h", "PD_TO_COPY = 2,", "PD_TO_COPY = 2, PD_TO_NOVEL = 1024,"),
        added_to_base("#define PD_MAX_NOVEL 3"),
    ],
    "type and last fields": [
        NEW_TYPE,
        appended("tensor.h", "PD_TensorView", "PD_Novelty* novel"),
        appended("plugin.h", "PD_PluginDescriptor", "int novel"),
    ],
}


@pytest.mark.parametrize("edits", ADDITIONS.values(), ids=ADDITIONS)
def test_an_addition_passes(judge, edits):
    assert "\n".join(judge(*edits).values()) == ""


# The edit, the name that the findings must hold, and each check that must find it.
BREAKS = {
    "removed function": (
        ("place.h", "bool PD_PlaceIsHost(PD_Place* place);", ""),
        "PD_PlaceIsHost",
        "symbols abidiff",
    ),
    "changed signature": (
        ("place.h", "PD_GetPlaceAt(size_t", "PD_GetPlaceAt(int"),
        "PD_GetPlaceAt",
        "abidiff",
    ),
    "lost const": (
        ("place.h", "PD_GetPlace(const char*", "PD_GetPlace(char*"),
        "PD_GetPlace(",
        "abidiff",
    ),
    "reordered fields": (
        ("tensor.h", "int64_t offset;\n  int64_t numel;", "int64_t numel;\n  int64_t offset;"),
        "numel",
        "layout abidiff",
    ),
    "renumbered enum": (
        ("data_type.h", "PD_DTYPE_INT8 = 6", "PD_DTYPE_INT8 = 60"),
        "PD_DTYPE_INT8",
        "layout abidiff",
    ),
    "enumerator given another's value": (
        ("error.h", "PD_ERROR_KERNEL = 10", "PD_ERROR_KERNEL = 9"),
        "PD_ERROR_KERNEL",
        "layout",
    ),
    "renumbered flag": (
        ("registry.h", "PD_OP_ELEMENTWISE = 1", "PD_OP_ELEMENTWISE = 2"),
        "PD_OP_ELEMENTWISE",
        "layout abidiff",
    ),
    "changed constant": (
        ("base.h", "PD_MAX_RANK 64", "PD_MAX_RANK 32"),
        "PD_MAX_RANK",
        "layout abidiff",
    ),
    "renamed field": (
        ("memory.h", "uint64_t retries", "uint64_t redos"),
        "retries",
        "layout abidiff",
    ),
    "longer PD_Attr": (appended("call.h", "PD_Attr", "int novel"), "PD_Attr", "layout abidiff"),
    "longer PD_List": (appended("list.h", "PD_List", "int novel"), "PD_List", "layout abidiff"),
    "field in the middle": (
        ("device_interface.h", "  void* pir_default", "  void* novel;\n  void* pir_default"),
        "CustomRuntimeParams",
        "layout abidiff",
    ),
    "field in padding": (
        ("fallback.h", "  uint64_t calls;\n", "  int novel;\n  uint64_t calls;\n"),
        "PD_MissedKernel",
        "abidiff",
    ),
    "changed callback": (
        ("device_interface.h", "unsigned char value", "int value"),
        "device_memory_set",
        "abidiff",
    ),
    "changed entry": (
        ("plugin.h", "bool (*bind)", "int (*bind)"),
        "PD_PluginDescriptor",
        "abidiff",
    ),
    "function in a released node": (
        added_to_base("/* Since 1.0. */\nint PD_Novel(void);"),
        "PD_Novel@@PDPLUG_1.0",
        "symbols",
    ),
}


@pytest.mark.parametrize(("edit", "name", "checks"), BREAKS.values(), ids=BREAKS)
def test_any_other_change_fails_and_is_named(judge, edit, name, checks):
    found = judge(edit)
    assert {check.split()[-1] for check in found} >= set(checks.split())
    assert [text for text in found.values() if name not in text] == []


def test_an_addition_does_not_hide_a_change_to_the_same_struct(judge):
    retyped = ("tensor.h", "int64_t numel;", "double numel;")
    assert (
        "numel" in judge(retyped, appended("tensor.h", "PD_TensorView", "int novel"))["1.0 abidiff"]
    )


def test_a_new_function_gets_its_own_node_and_needs_a_later_minor_version(judge, tmp_path):
    assert "raise PD_ABI_MINOR" in judge(NEW_FUNCTION)["headers"]
    assert f"PD_Novel@@PDPLUG_1.{MINOR + 1}" in gate.exported_symbols(tmp_path / "libpdplug.so.1")


def test_the_function_list_and_the_version_script_are_fresh():
    assert list_functions.update(declarations.CAPI, write=False) == []
