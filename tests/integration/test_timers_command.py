"""Timers and properties in the command: what it shows, and the faults that `check` names."""

import json
import re

import pytest
from check_reports import findings, named

# The fault of tests/fixtures/clocked.c, the check that finds it, and the report's words.
FAULTS = {
    "counts_milliseconds": ("timers", "gives milliseconds, not seconds"),
    "counts_nanoseconds": ("timers", "gives nanoseconds, not seconds"),
    "counts_backward": ("timers", "with the wrong sign"),
    "drops_the_sign": ("timers", "does not give a negative time"),
    "stands_still": ("timers", "disagree with the host's clock"),
    "keeps_the_first_time": ("timers", "wrong sign|disagree with the host's clock"),
    "reads_the_clock_at_record": ("timers", "when it is recorded, not when its stream reaches it"),
    "denies_float32": ("properties", "float32 kernel for add, but .* lacks float32"),
}


@pytest.fixture
def clocked(build):
    return build.resolve() / "tests/fixtures/libpdplug_clocked.so"


def check_device(pdplug, plugin, fault, status):
    done = pdplug("check", plugin, "--part", "device", "--json", status=status, CLOCKED_FAULT=fault)
    return json.loads(done.stdout)


@pytest.mark.parametrize(("fault", "status"), [("", "passed"), ("no_extension", "unsupported")])
def test_a_sound_device_has_no_findings(pdplug, clocked, fault, status):
    report = check_device(pdplug, clocked, fault, 0)
    assert [named(report, name)["status"] for name in ("timers", "properties")] == [status] * 2


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(pdplug, clocked, fault):
    ((where, finding),) = findings(check_device(pdplug, clocked, fault, 1))
    assert where == FAULTS[fault][0]
    assert re.search(FAULTS[fault][1], finding["fault"])


def test_devices_and_inspect_show_the_properties(pdplug, clocked):
    for command in (["devices", "--plugin", clocked], ["inspect", clocked]):
        lines = r"3072 MiB, 24 compute units, architecture 7\.5\n +dtypes: float16 float32\n"
        assert re.search(lines, pdplug(*command).stdout)
        devices = json.loads(pdplug(*command, "--json").stdout)["devices"]
        (found,) = (each for each in devices if each["name"] == "clocked:0")
        figures = [found[key] for key in ("total_memory", "compute_units", "major", "minor")]
        assert (figures, found["dtypes"]) == ([3 << 30, 24, 7, 5], ["float16", "float32"])


@pytest.mark.parametrize(
    ("plugin", "clock", "words"),
    [("sim", "device", "by its own clock"), ("cpu", "host", "are by the host's clock")],
)
def test_bench_says_which_clock_it_used(pdplug, plugin, clock, words):
    command = ["bench", plugin, "--op", "relu", "--dtype", "int8"]
    assert json.loads(pdplug(*command, "--json").stdout)["kernels"][0]["clock"] == clock
    assert words in pdplug(*command).stdout
