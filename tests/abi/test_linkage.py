"""What the runtime and the plugins export, and what they need."""

import re
import subprocess

import pytest

SYSTEM_LIBRARY = re.compile(r"(libc|libm|libdl|libpthread|libstdc\+\+|libgcc_s)\.so|ld-linux")
PLUGINS = [
    "plugins/libpdplug_cpu.so",
    "plugins/libpdplug_sim.so",
    "examples/libpdplug_cdev.so",
    "examples/libpdplug_demo.so",
]


def symbols(path, which):
    table = subprocess.check_output(["nm", "--dynamic", which, path], text=True)
    rows = [line.split() for line in table.splitlines()]
    # An absolute symbol is the name of a version.
    return {row[-1].split("@")[0] for row in rows if row[-2] != "A"}


def dynamic_section(path):
    return subprocess.check_output(["readelf", "--dynamic", path], text=True)


def test_the_runtime_exports_the_listed_functions_and_nothing_else(root, build):
    rows = (root / "capi/include/pdplug/functions.h").read_text()
    listed = set(re.findall(r"^  PD_\w+\([^,]+, (PD_\w+),", rows, re.MULTILINE))
    assert symbols(build / "capi/libpdplug.so", "--defined-only") == listed


@pytest.mark.parametrize("library", ["capi/libpdplug.so", *PLUGINS])
def test_only_the_c_and_cpp_runtimes_are_needed(build, library):
    section = dynamic_section(build / library)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", section)
    assert needed
    assert [name for name in needed if not SYSTEM_LIBRARY.match(name)] == []
    assert not re.search(r"\((RPATH|RUNPATH)\).*[\[:]/", section)


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_exports_its_entry_points_and_imports_nothing_of_ours(build, plugin):
    assert symbols(build / plugin, "--defined-only") == {"InitPlugin", "pdplug_plugin_descriptor"}
    assert [name for name in symbols(build / plugin, "--undefined-only") if "PD_" in name] == []


@pytest.mark.parametrize("library", ["capi/libpdplug.so", *PLUGINS])
def test_no_exception_is_captured_which_libcxx_in_the_host_would_corrupt(build, library):
    assert "_ZSt17current_exceptionv" not in symbols(build / library, "--undefined-only")
