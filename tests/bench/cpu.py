"""pdplug on the CPU against TVM-FFI, PyTorch and NumPy, side by side in one run.

Rounds of ours and the peer's alternate, and a ratio is taken in each. The tables give the median
ratio and its quartiles. A wrong result fails the run; a missed target does not.

PDPLUG_BUILD_DIR names a release build with tests, and the pdplug package must be installed.
"""

import argparse
import importlib
import os

import calls

# Each is a module here, with a function `run`.
SUITES = [
    "calls",
    "device_calls",
    "python_calls",
    "data",
    "cliffs",
    "onednn",
    "fused",
    "core_ops",
    "scale",
    "pytorch",
    "programs",
    "onnx_runtime",
    "collectives",
    "in_paddle",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--flags", action="store_true", help="print the flags for peer_*.cpp")
    cases = parser.add_argument_group("for data, cliffs, onednn, fused and core_ops")
    cases.add_argument("--only", metavar="REGEX", default="", help="the cases to run, by name")
    cases.add_argument("--threads", metavar="N", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    if unknown := set(arguments.suite) - set(SUITES):
        parser.error(f"unknown suite {min(unknown)!r}; there are {', '.join(SUITES)}")
    if arguments.flags:
        print(*calls.compile_flags())
        return
    os.environ["PDPLUG_BENCH_ONLY"] = arguments.only
    os.environ["PDPLUG_BENCH_THREADS"] = " ".join(map(str, arguments.threads))
    for name in arguments.suite or SUITES:
        importlib.import_module(name).run()


if __name__ == "__main__":
    main()
