"""Runs PyTorch's own OpInfo samples on a plugin's device, and compares with the CPU.

Each op runs in a process of its own, so that a crash is counted and the rest go on. Every op runs
in float32 and int64. Those that need no fallback for some sample also run in the other dtypes, and
their error samples must raise. A sample is tried as it is and with gaps between its elements, and
then in place, with out= and backward, where the op has those.
"""

import argparse
import gc
import json
import os
import random
import signal
import sys
import warnings
from collections import Counter
from pathlib import Path

os.environ["PDPLUG_FALLBACK"] = "allow"
os.environ["PDPLUG_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

import pdplug
import pdplug.torch
from pdplug.torch._ops.pointwise import COMPARISONS, DIRECT
from pdplug.torch._registry import KERNELS

DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.float16]
DTYPES += [torch.int64, torch.int32, torch.uint8, torch.bool]
# Relative to the element, and to the largest finite element of the result.
TOLERANCES = {
    torch.float64: (1e-6, 1e-7),
    torch.float32: (1e-4, 1e-5),
    torch.complex64: (1e-4, 1e-5),
    torch.float16: (4e-3, 2e-3),
    torch.bfloat16: (3e-2, 1.6e-2),
}
RANDOM = """bernoulli cauchy exponential geometric log_normal multinomial normal rand_like randint
randint_like randn randn_like uniform dropout dropout2d dropout3d alpha_dropout
feature_alpha_dropout rrelu fractional_max_pool2d fractional_max_pool3d svd_lowrank pca_lowrank
multi_head_attention_forward""".split()  # noqa: SIM905
KNOWN = Path(__file__).with_name("opinfo_known.txt")


def move(value, device):
    """With the same strides and offset."""
    if isinstance(value, torch.device | str) and str(value) == "cpu":
        return device
    if not isinstance(value, torch.Tensor):
        return value
    storage = value.untyped_storage()
    storage = storage.clone() if device.type == "cpu" else storage.to(device=device)
    moved = torch.empty(0, dtype=value.dtype, device=device)
    moved.set_(storage, value.storage_offset(), value.shape, value.stride())
    return moved.requires_grad_(value.requires_grad)


def arguments_on(device, op, sample):
    first, args, kwargs = tree_map(
        lambda value: move(value, device), (sample.input, sample.args, sample.kwargs)
    )
    if op.name == "tensor_split":  # its indices belong on the CPU
        args = sample.args
    return [first, *args], kwargs


def forward(op, args, kwargs):
    return op.op(*args, **kwargs)


def in_place(op, args, kwargs):
    with torch.no_grad():
        assert op.inplace_variant(*args, **kwargs) is args[0]
    return args[0]


def into_out(op, args, kwargs):
    with torch.no_grad():
        out = tree_map(lambda result: result.new_empty(0), op.op(*args, **kwargs))
        op.op(*args, **kwargs, out=out)
    return out


def backward(op, args, kwargs):
    def differentiable(tree):
        return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.requires_grad]

    results = differentiable(op.op(*args, **kwargs))
    generator = torch.Generator().manual_seed(0)
    grads = [torch.randn(y.shape, generator=generator).to(y.device, y.dtype) for y in results]
    return torch.autograd.grad(results, differentiable((args, kwargs)), grads, allow_unused=True)


def compare(got, expected, device, values):
    for ours, theirs in zip(tree_leaves(got), tree_leaves(expected), strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs or ours != ours, f"{ours} is not {theirs}"
            continue
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), (
            f"{ours.dtype} {ours.shape} is not {theirs.dtype} {theirs.shape}"
        )
        if values and theirs.numel() > 0:
            relative, absolute = TOLERANCES.get(theirs.dtype, (0, 0))
            if absolute:
                absolute *= max(1, theirs.abs().nan_to_num(0, 0, 0).max().item())
            torch.testing.assert_close(
                ours.cpu(), theirs, rtol=relative, atol=absolute, equal_nan=True
            )
    torch.accelerator.synchronize(device)


class Run:
    """One op's outcomes."""

    def __init__(self, op, device, most):
        self.op, self.device, self.most = op, device, most
        self.counts = Counter()
        self.failures = {}

    def choose(self, samples):
        samples = list(samples)
        return random.Random(0).sample(samples, min(len(samples), self.most or len(samples)))

    def fail(self, what, sample, problem):
        self.counts["failed"] += 1
        self.failures.setdefault(what, f"{' '.join(problem.split())[:300]}\n    {sample}"[:700])

    def check(self, way, sample, dtype):
        op = self.op
        try:
            expected = way(op, *arguments_on(torch.device("cpu"), op, sample))
        except Exception:
            return  # the CPU has no answer to compare with
        random_values = op.name.split(".")[-1] in RANDOM or sample.kwargs.get("dropout_p")
        values = not (random_values or op.has_nondeterministic_output or "empty" in op.name)
        try:
            arguments = arguments_on(self.device, op, sample)
            pdplug.missed_kernels(clear=True)
            compare(way(op, *arguments), expected, self.device, values)
        except Exception as error:
            self.fail(f"{way.__name__} {str(dtype)[6:]}", sample, f"{error!r}".replace("\\n", " "))
        else:
            self.counts["passed through the CPU" if pdplug.missed_kernels() else "passed"] += 1

    def check_dtype(self, dtype):
        op = self.op
        grads = dtype == torch.float32 and op.supports_autograd
        ways = [forward] + [in_place] * bool(op.inplace_variant) + [into_out] * op.supports_out
        torch.default_generator.manual_seed(0)
        random.seed(0)
        numpy.random.seed(0)
        # op.sample_inputs would spend most of the run on seeding and on inspecting the stack.
        for sample in self.choose(op.sample_inputs_func(op, "cpu", dtype, grads)):
            tensors = [x for x in tree_leaves((sample.input, sample.args)) if torch.is_tensor(x)]
            if any(x.layout != torch.strided for x in tensors):
                continue
            for way in ways + [backward] * grads:
                self.check(way, sample, dtype)
            spread = sample.noncontiguous()
            for way in [forward] + [in_place] * (in_place in ways) + [backward] * grads:
                self.check(way, spread, dtype)

    def check_errors(self):
        for wrong in self.choose(self.op.error_inputs_func(self.op, "cpu")):
            outcomes = []
            for device in (torch.device("cpu"), self.device):
                try:
                    forward(self.op, *arguments_on(device, self.op, wrong.sample_input))
                    torch.accelerator.synchronize(self.device)
                except Exception:
                    outcomes.append(device)
            if outcomes == [torch.device("cpu")]:
                self.fail("errors", wrong.sample_input, f"did not raise {wrong.error_regex!r}")
            elif len(outcomes) == 2:
                self.counts["refused"] += 1

    def check_all(self):
        for position, dtype in enumerate(d for d in DTYPES if self.op.supports_dtype(d, "cpu")):
            # Integer division is mapped, though that of floats is not.
            if position == 0 or self.counts["passed"] or dtype == torch.int64:
                self.check_dtype(dtype)
        if self.counts["passed"] and self.op.error_inputs_func:
            self.check_errors()


def run_op(op, device, most):
    reached = set()

    def noting(name, function):
        def call(*arguments):
            result = function(*arguments)
            reached.add(name)
            return result

        return call

    for name, kernel in KERNELS.items():
        kernel.function = noting(name, kernel.function)
    run = Run(op, device, most)
    run.check_all()
    if run.counts["passed"]:
        reached.add(op.name.split(".")[-1])
    return {"counts": run.counts, "failures": run.failures, "reached": sorted(reached)}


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="OpInfo names; all by default")
    parser.add_argument("--device", default="sim:0")
    parser.add_argument("--samples", type=int, help="at most this many for each op and dtype")
    options = parser.parse_args()
    if unknown := set(options.ops) - {op.name for op in op_db}:
        parser.error(f"there is no OpInfo {min(unknown)!r}")
    warnings.simplefilter("ignore")
    device = pdplug.torch.device(options.device)
    lines = [line.partition("#")[0].strip() for line in KNOWN.read_text().splitlines()]
    totals, reached, news = Counter(), set(), 0
    gc.freeze()  # or each child would copy all of this heap
    for op in op_db:
        if options.ops and op.name not in options.ops:
            continue
        name = f"{op.name}.{op.variant_test_name}".rstrip(".")
        result = isolated(run_op, op, device, options.samples)
        result = result or {"counts": {"crashed": 1}, "failures": {"crash": ""}, "reached": []}
        totals.update({"ops": 1, **result["counts"]})
        reached.update(result["reached"])
        for what, problem in result["failures"].items():
            if what == "crash" or not {name, f"{name} {what}"} & set(lines):
                news += 1
                print(f"{name} {what}: {problem}", flush=True)
    print(", ".join(f"{count} {what}" for what, count in totals.items()))
    if not options.ops:
        direct = {name.partition(".")[0] for name in (*DIRECT, *COMPARISONS)}
        reached.add("mode.values")  # which is registered only to be sent to the CPU
        print("Mappings that no sample reached:", sorted((KERNELS.keys() | direct) - reached))
    return 1 if news else 0


if __name__ == "__main__":
    sys.exit(main())
