"""Programs built with other versions' headers meet today's runtime."""

import subprocess

import pytest

from declarations import CAPI, abi_version

MAJOR, MINOR = abi_version(CAPI)
PLUGIN = CAPI.parent / "tests/abi/1.0/c_plugin.c"
FILLED_BY_CALLERS = {
    "PD_PluginDescriptor": "plugin.h",
    "PD_DeviceExtension": "device_interface.h",
    "PD_MemoryStats": "memory.h",
}
LONGER = [
    (header, f"}} {struct};", f"uint64_t later[2];\n}} {struct};")
    for struct, header in FILLED_BY_CALLERS.items()
]


def cut(header, struct, first_lost):
    """The edit that ends a struct before a field."""
    text = (CAPI / "include/pdplug" / header).read_text()
    return header, text[text.index(first_lost) : text.index(f"}} {struct};")], ""


# It prints the words from `device_total` on, with one past the struct's end.
HOST = r"""
#include <pdplug/pdplug.h>
#include <inttypes.h>
#include <stdio.h>
int main(int argc, char** argv) {
  if (!PD_LoadPlugin(argv[argc - 1], NULL)) return puts(PD_GetLastErrorMessage()) < 0;
  PD_Place* place = PD_GetPlace("old_c:5", NULL);
  union { PD_MemoryStats stats; uint64_t words[sizeof(PD_MemoryStats) / 8 + 1]; } both;
  for (size_t i = 0; i < sizeof both / 8; ++i) both.words[i] = 77;
  both.stats.size = sizeof both.stats;
  PD_PlaceGetMemoryStats(place, &both.stats, NULL);
  printf("%s:", PD_PlaceGetDescription(place, NULL));
  for (size_t i = offsetof(PD_MemoryStats, device_total) / 8; i < sizeof both / 8; ++i)
    printf(" %" PRIu64, both.words[i]);
}"""


@pytest.fixture
def load_with(edited_capi, build, tmp_path):
    """What the host prints when it and the plugin are built with these edits to the headers."""

    def load_with(*edits):
        gcc = ["gcc", "-std=c11", f"-I{edited_capi(*edits)}/include"]
        plugin, host = tmp_path / "plugin.so", tmp_path / "host"
        subprocess.run([*gcc, "-shared", "-fPIC", PLUGIN, "-o", plugin], check=True)
        link = [f"-L{build}/capi", f"-Wl,-rpath,{build}/capi", "-lpdplug", "-o", host]
        subprocess.run([*gcc, "-xc", "-", *link], input=HOST, text=True, check=True)
        return subprocess.check_output([host, plugin], text=True, timeout=60)

    return load_with


@pytest.mark.parametrize(("major", "minor"), [(MAJOR, MINOR + 1), (MAJOR + 1, 0), (MAJOR - 1, 0)])
def test_another_version_is_refused_with_both_named(load_with, major, minor):
    message = load_with(
        ("base.h", f"PD_ABI_MAJOR {MAJOR}", f"PD_ABI_MAJOR {major}"),
        ("base.h", f"PD_ABI_MINOR {MINOR}", f"PD_ABI_MINOR {minor}"),
        (
            "place.h",
            "typedef struct",
            f"/* Since {major}.{minor}. */\nint PD_Novel(void);\ntypedef struct",
        ),
        *LONGER,
    )
    assert f"needs ABI {major}.{minor}, but this runtime has ABI {MAJOR}.{MINOR}" in message


def test_a_new_function_under_the_old_version_is_refused_by_name(load_with):
    message = load_with(("place.h", "typedef struct", "int PD_Novel(void);\ntypedef struct"))
    assert f"needs the function PD_Novel, which ABI {MAJOR}.{MINOR} does not have" in message


def test_fields_that_the_runtime_does_not_know_are_ignored_or_zeroed(load_with):
    output = load_with(*LONGER)
    assert output.startswith("board 5: 1000 600 ") and output.endswith(" 0 0 77")


def test_a_shorter_struct_is_not_written_past_its_end(load_with):
    extension = cut("device_interface.h", "PD_DeviceExtension", "C_Status (*stream_allocate)")
    stats = cut("memory.h", "PD_MemoryStats", "uint64_t device_free")
    assert load_with(extension, stats) == "board 5: 1000 77"
