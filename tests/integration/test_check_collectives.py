"""`pdplug check` runs collectives in two processes, and names the one fault of each plugin."""

import json
import shutil

import pytest
from check_reports import findings, named

CHECKS = ["collectives", "reductions", "collective order", "collective abort"]
# The fault that tests/fixtures/faulty_collectives.cpp gains under each name: the check that finds
# it, the report's words, and those of the case.
FAULTS = {
    "never_connects": ("collectives", "it is taken", "create_communicator"),
    "crashes_on_rank_1": (
        "collectives",
        "crashed with SIGSEGV (signal 11) on rank 1",
        "all_gather",
    ),
    "gathers_whole_words": ("collectives", "end of the result unwritten in all_gather", "1 byte"),
    "ignores_the_root": ("collectives", "broadcast", "from rank 1"),
    "broadcast_overruns": ("collectives", "writes outside its range in broadcast", "1 byte"),
    "reorders_messages": ("collectives", "wrong result in send_and_receive", "twice"),
    "refuses_on_one_rank": ("reductions", "refuses all_reduce on one rank only", "uint8"),
    "sums_for_a_mean": ("reductions", "wrong result in all_reduce", "mean"),
    "takes_uint32_for_signed": ("reductions", "wrong result", "minimum of 259 elements of uint32"),
    "clears_output_first": ("reductions", "wrong result in all_reduce", "in place"),
    "works_in_its_source": ("reductions", "changes the source in reduce_scatter", "uint8"),
    "counts_in_16_bits": ("reductions", "reduce_scatter", "300007 elements"),
    "uses_its_own_stream": ("collective order", "go on before a collective is done", "all_gather"),
    "reads_too_early": ("collective order", "in order with its stream's other work", "upload"),
    "does_not_wait_for_ranks": ("collective abort", "before every rank has joined", "timeout"),
    "blocks_the_host": ("collective order", "hangs", "must return at once"),
    "ignores_abort": ("collective abort", "hangs", "abort_communicator, which must end"),
}
# One fault for each check runs in CI.
QUICK = ["broadcast_overruns", "clears_output_first", "reads_too_early", "does_not_wait_for_ranks"]


@pytest.fixture
def faulty(build, tmp_path):
    original = build / "tests/fixtures/libpdplug_sound_collectives.so"
    return lambda fault: shutil.copy(original, tmp_path / f"libpdplug_{fault}.so")


@pytest.mark.parametrize(
    "fault",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in FAULTS],
)
def test_a_fault_is_named(check, faulty, fault):
    culprit, words, case = FAULTS[fault]
    limit = ["--timeout", 8] if words == "hangs" else []
    ((where, finding),) = findings(check(faulty(fault), "--part", "device", *limit, status=1))
    assert where == culprit and words in finding["fault"] and case in finding["case"], finding


@pytest.mark.parametrize(
    ("variant", "status", "reason"),
    [
        ("sound", "passed", ""),
        pytest.param("one_device", "passed", "", marks=pytest.mark.slow),
        ("one_rank_a_device", "unchecked", "it has one device, and refuses two ranks there"),
        ("no_library", "unchecked", "libfaulty_ccl.so is missing"),
    ],
)
def test_what_is_no_fault(check, faulty, variant, status, reason):
    report = check(faulty(variant), "--part", "device", status=0)
    for name in CHECKS:
        assert named(report, name)["status"] == status
        assert reason in (named(report, name)["reason"] or "")


def test_inspect_lists_the_group(pdplug, plugin):
    def members(path):
        return set(json.loads(pdplug("inspect", path, "--json").stdout)["capabilities"])

    assert members("sim") - members(plugin("sound")) >= {"create_communicator", "all_to_all"}
