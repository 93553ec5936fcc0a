"""Runs pickled op calls in a process of their own, where the SIMD target and threads can be chosen.

Usage: run_calls.py DEVICE CALLS RESULTS. The arrays of a call that names a dtype are cast to it,
and its results come back as float32, which is how bfloat16 gets past NumPy.
"""

import pickle
import sys
from pathlib import Path

import pdplug


def run(device, op, arrays, attributes, dtype):
    tensors = [None if a is None else pdplug.from_dlpack(a).to(device, dtype) for a in arrays]
    results = getattr(pdplug.ops, op)(*tensors, **attributes, device=device)
    results = results if isinstance(results, tuple) else (results,)
    return [r.to("cpu", dtype and "float32").numpy() for r in results if r is not None]


if __name__ == "__main__":
    device, source, target = sys.argv[1:]
    calls = pickle.loads(Path(source).read_bytes())
    results = {name: run(device, *call) for name, call in calls.items()}
    Path(target).write_bytes(pickle.dumps(results))
