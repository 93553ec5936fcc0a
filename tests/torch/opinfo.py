"""Runs PyTorch's own OpInfo samples on a plugin's device, and checks the results.

Each op runs in a process of its own, so that a crash is counted and the rest go on. The class of
each check says what it tries.
"""

import argparse
import gc
import itertools
import json
import os
import signal
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

os.environ["PDPLUG_FALLBACK"] = "allow"
os.environ["PDPLUG_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import torch
from opinfo_autocast import Autocast
from opinfo_strides import Strides
from opinfo_values import CudaDtypes, Ranges, Values
from torch.testing._internal.common_methods_invocations import op_db

import pdplug.torch

CHECKS = {
    "values": Values,
    "ranges": Ranges,
    "strides": Strides,
    "autocast": Autocast,
    "cuda-dtypes": CudaDtypes,
}
KNOWN = Path(__file__).with_name("opinfo_known.txt")


def run_op(run):
    run.check_all()
    unused = torch.ops._pdplug.unused_mappings()
    return {"counts": run.counts, "failures": run.failures, "unused": unused}


def isolated(function, *arguments):
    """The function's result from a forked child, or None if that died."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(600)
            with open(writer, "w") as pipe:
                json.dump(function(*arguments), pipe)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return json.loads(text) if text else None


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="OpInfo names; all by default")
    parser.add_argument("--check", choices=CHECKS, default="values")
    parser.add_argument("--device", default="sim:0")
    parser.add_argument("--samples", type=int, help="at most this many for each op and dtype")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, help="go on with later seeds for this long")
    options = parser.parse_args()
    if unknown := set(options.ops) - {op.name for op in op_db}:
        parser.error(f"there is no OpInfo {min(unknown)!r}")
    return options


def ops_and_seeds(options):
    """Every chosen op once, and then again with each later seed until the time is up."""
    ops = [op for op in op_db if not options.ops or op.name in options.ops]
    end = time.monotonic() + (options.seconds or 0)
    for seed in itertools.count(options.seed):
        for op in ops:
            if seed > options.seed and time.monotonic() > end:
                return
            yield op, seed


def main():
    options = parse_options()
    warnings.simplefilter("ignore")
    device = pdplug.torch.device(options.device)
    lines = [line.partition("#")[0].strip() for line in KNOWN.read_text().splitlines()]
    totals, unused, news = Counter(), set(torch.ops._pdplug.unused_mappings()), 0
    gc.freeze()  # or each child would copy all of this heap
    for op, seed in ops_and_seeds(options):
        name = f"{op.name}.{op.variant_test_name}".rstrip(".")
        result = isolated(run_op, CHECKS[options.check](op, device, options.samples, seed))
        result = result or {"counts": {"crashed": 1}, "failures": {"crash": ""}, "unused": unused}
        totals.update({"ops": 1, **result["counts"]})
        unused &= set(result["unused"])
        for what, problem in result["failures"].items():
            if what == "crash" or not {name, f"{name} {what}"} & set(lines):
                news += 1
                print(f"{name} {what}, seed {seed}: {problem}", flush=True)
    print(", ".join(f"{count} {what}" for what, count in totals.items()))
    if options.check == "values" and not options.ops:
        print("Mappings that no sample reached:", sorted(unused))
    return 1 if news else 0


if __name__ == "__main__":
    sys.exit(main())
