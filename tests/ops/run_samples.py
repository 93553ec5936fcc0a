"""Calls ops with the samples in their rows. As a program, it calls every op on sim in the dtypes
that are named, or in its own if it has none of those. That is for a test that has chosen sim's
kernels and will read the trace."""

import sys

import numpy as np
from kit_cases import dtype_named
from op_rows import ROWS

import pdplug
from pdplug import _core, ops


def ones(tensor, key, device):
    """A tensor of ones, which are positive and are also valid indices in every sample."""
    assert tensor.index_limit != 1
    array = np.ones(tensor.shape, dtype_named(tensor.dtype_for(key)))
    carrier = array.view(f"u{array.itemsize}") if array.itemsize < 16 else array
    return _core.reinterpret(pdplug.from_dlpack(carrier), array.dtype).to(device)


def run_sample(row, sample, key, device):
    """Gives a tuple of the results."""
    inputs = []
    for name, kind in row.inputs.items():
        tensors = [ones(tensor, key, device) for tensor in sample.inputs.get(name, [])]
        inputs.append(tensors if kind == "Tensor[]" else tensors[0] if tensors else None)
    results = getattr(ops, row.name)(*inputs, **sample.attrs_for(key), device=device)
    pdplug.synchronize(device)
    return results if isinstance(results, tuple) else (results,)


if __name__ == "__main__":
    for row in ROWS.values():
        for key in set(sys.argv[1:]) & set(row.dtypes) or row.dtypes:
            for sample in row.samples:
                run_sample(row, sample, key, "sim:0")
