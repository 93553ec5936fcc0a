"""Each built-in op's row agrees with its kernels, and with the releases that are frozen."""

import numpy as np
import pytest
from kit_cases import dtype_named
from op_rows import LISTED_OPS, ROWS

import pdplug
from pdplug import _core, ops


def ones(tensor, key, device):
    """A tensor of ones, which are positive and are also valid indices in every sample."""
    assert tensor.index_limit != 1
    array = np.ones(tensor.shape, dtype_named(tensor.dtype_for(key)))
    carrier = array.view(f"u{array.itemsize}") if array.itemsize < 16 else array
    return _core.reinterpret(pdplug.from_dlpack(carrier), array.dtype).to(device)


@pytest.mark.parametrize("device", ["cpu", "sim:0"])
@pytest.mark.parametrize("name", ROWS)
def test_each_sample_runs_in_each_dtype(name, device, monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
    row = ROWS[name]
    for sample in row.samples:
        for key in row.dtypes:
            inputs = []
            for input_name, kind in row.inputs.items():
                tensors = [
                    ones(tensor, key, device) for tensor in sample.inputs.get(input_name, [])
                ]
                inputs.append(tensors if kind == "Tensor[]" else tensors[0] if tensors else None)
            results = getattr(ops, name)(*inputs, **sample.attrs_for(key), device=device)
            pdplug.synchronize(device)
            results = results if isinstance(results, tuple) else (results,)
            assert len(results) == row.output_count and results[0].device == device


def test_cpu_and_sim_have_a_kernel_for_exactly_the_dtypes_of_each_row():
    for op in LISTED_OPS:
        for device in ("cpu", "sim"):
            assert op["dtypes"].get(device) == op["defined_dtypes"], (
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
