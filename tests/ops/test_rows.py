"""Each built-in op's row agrees with its kernels, and with the releases that are frozen."""

import pytest
from op_rows import LISTED_OPS, ROWS
from run_samples import run_sample


@pytest.mark.parametrize("device", ["cpu", "sim:0"])
@pytest.mark.parametrize("name", ROWS)
def test_each_sample_runs_in_each_dtype(name, device, monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
    row = ROWS[name]
    for sample in row.samples:
        for key in row.dtypes:
            results = run_sample(row, sample, key, device)
            assert len(results) == row.output_count and results[0].device == device


def test_each_op_but_the_core_has_a_composite():
    for op in LISTED_OPS:
        assert op["level"] == "core" or any(
            each["dtype"] == "any" or "!" not in each["needs"] for each in op["composites"]
        ), f"{op['name']} needs a definition in plugins/composite"


def test_cpu_and_sim_have_kernels_for_the_core_and_fused_ops_in_exactly_their_dtypes():
    for op in LISTED_OPS:
        for device in ("cpu", "sim"):
            has, wanted = set(op["dtypes"].get(device, [])), set(op["defined_dtypes"])
            assert has <= wanted if op["level"] == "composite" else has == wanted, (
                f"the kernels of {op['name']} on {device} do not match its row. An elementwise "
                "function gets its kernels from the list in plugins/common/functions.hpp"
            )


def test_each_op_records_the_version_that_added_it(root):
    """An op that no frozen release has belongs to the next version."""
    releases = sorted(
        root.glob("tests/abi/1.*/surface/ops.txt"), key=lambda p: int(p.parts[-3][2:])
    )
    frozen = [{line.split("(")[0] for line in path.read_text().splitlines()} for path in releases]
    for op in LISTED_OPS:
        minor = next((i for i, names in enumerate(frozen) if op["name"] in names), len(frozen))
        assert op["since"] == {"major": 1, "minor": minor}, f"{op['name']} needs kSince1_{minor}"


def test_few_ops_are_core():
    levels = [op["level"] for op in LISTED_OPS]
    assert set(levels) == {"core", "composite", "fused"}
    assert levels.count("core") <= 30
    assert [op["name"] for op in LISTED_OPS if (op["level"] == "core") != (op["tier"] == 1)] == []
