"""Runs the `onnx` package's node cases on a device, and counts each outcome.

python tests/onnx_runtime/node_cases.py [--list OUTCOME] [PATTERN]
"""

import argparse
import collections
import os
import re
import sys
import warnings

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_sessions import cpu_session, device_session, placement

import pdplug

# "wholly" has nothing on either ONNX Runtime's CPU or pdplug's, and "unused" has nothing elsewhere.
# ONNX Runtime's own CPU does not pass a case that is "excluded".
OUTCOMES = ["wholly", "partly", "unused", "failed", "excluded"]


def load_cases():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def as_array(value):
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def compare(actual, expected, case):
    """Each case has its own expected values and tolerances."""
    expected = as_array(expected)
    if isinstance(expected, list | tuple):
        for ours, theirs in zip(actual, expected, strict=True):
            compare(ours, theirs, case)
    elif expected is None:
        assert actual is None
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, case.rtol, case.atol, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def check(session, case):
    names = [declared.name for declared in case.model.graph.input]
    for inputs, expected in case.data_sets:
        feeds = dict(zip(names, map(as_array, inputs), strict=True))
        compare(session.run(None, feeds), expected, case)


def passes_on_cpu(case):
    try:
        check(cpu_session(case.model), case)
    except Exception:
        return False
    return True


def judge(case, device):
    """Gives the outcome, and what failed or was left to a CPU."""
    if not passes_on_cpu(case):
        return "excluded", ""
    pdplug.missed_kernels(clear=True)
    try:
        session = device_session(case.model, device, fallback=True)
        check(session, case)
    except Exception as error:
        return "failed", " ".join(str(error).split())[:400]
    on_device, on_cpu = placement(session)
    left = on_cpu or [missed["op"] for missed in pdplug.missed_kernels()]
    outcome = "unused" if not on_device else "partly" if left else "wholly"
    return outcome, " ".join(sorted(set(left)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="searched for in each case's name")
    parser.add_argument("--device", default="sim:0")
    parser.add_argument("--list", action="append", default=["failed"], choices=OUTCOMES)
    options = parser.parse_args()
    os.environ["PDPLUG_FALLBACK"] = "allow"
    counts = collections.Counter()
    for case in load_cases():
        if re.search(options.pattern, case.name):
            outcome, detail = judge(case, options.device)
            counts[outcome] += 1
            if outcome in options.list:
                print(outcome, case.name, detail, flush=True)
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES))
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
