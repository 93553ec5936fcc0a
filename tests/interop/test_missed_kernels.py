"""The report of the kernels that a device lacked."""

import re

import pytest
from processes import run_python

PROGRAM = """
import sys
import pdplug
from pdplug import ops

pdplug.load_plugin(sys.argv[1])
small, large = (pdplug.empty([n], "int32", "bare:0") for n in (2, 1 << 22))
for _ in range(3):
    ops.add(small, small)
ops.multiply(large, large)
small.to("float32")
ops.full([2], 1, device="sim:0")
"""


@pytest.fixture
def run(build):
    def run(policy, more=""):
        bare = build / "tests/fixtures/libpdplug_bare.so"
        return run_python("-c", PROGRAM + more, bare, PDPLUG_FALLBACK=policy)

    return run


def test_the_report_at_exit_counts_each_kernel_and_ranks_them(run):
    rows = re.findall(r"^ +([\d.]+) +(\d+)  (.*)$", run("report").stderr, re.MULTILINE)
    assert {kernel: int(calls) for _, calls, kernel in rows} == {
        "multiply, int32, on bare": 1,
        "add, int32, on bare": 3,
        "cast, int32, on bare": 1,
    }
    times = [float(time) for time, _, _ in rows]
    assert times == sorted(times, reverse=True) and times[0] > 0


def test_a_program_reads_and_clears_the_list(run):
    more = """
missed = pdplug.missed_kernels(clear=True)
print(sorted((m["op"], m["device_type"], m["dtype"], m["calls"], m["seconds"] > 0) for m in missed))
print(pdplug.missed_kernels())
"""
    result = run("allow", more)
    counts = [("add", 3), ("cast", 1), ("multiply", 1)]
    expected = [(op, "bare", "int32", calls, True) for op, calls in counts]
    assert (result.stdout, result.stderr) == (f"{expected}\n[]\n", "")


def test_a_child_of_fork_reports_only_its_own(run):
    stderr = run("report", "import os\nif os.fork(): os.wait()").stderr
    assert stderr.count("add, int32") == 1
