"""What every check of PyTorch's OpInfo samples shares: choosing, moving and calling a sample."""

import random
from collections import Counter

import numpy
import torch
from torch.testing._internal.opinfo.core import SampleInput
from torch.utils._pytree import tree_leaves, tree_map

import pdplug

CPU = torch.device("cpu")
RANDOM = """bernoulli cauchy exponential geometric log_normal multinomial normal rand_like randint
randint_like randn randn_like uniform dropout dropout2d dropout3d alpha_dropout
feature_alpha_dropout rrelu fractional_max_pool2d fractional_max_pool3d svd_lowrank pca_lowrank
multi_head_attention_forward""".split()  # noqa: SIM905


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def parts_of(sample):
    return sample.input, sample.args, sample.kwargs


def with_tensors(sample, change):
    """A copy of the sample, with `change(tensor)` for each of its tensors."""

    def replace(value):
        if not isinstance(value, torch.Tensor):
            return value
        return change(value.detach()).requires_grad_(value.requires_grad)

    first, args, kwargs = tree_map(replace, parts_of(sample))
    return SampleInput(first, args=args, kwargs=kwargs)


def move(value, device):
    """With the same strides and offset."""
    if isinstance(value, torch.device | str) and str(value) == "cpu":
        return device
    if not isinstance(value, torch.Tensor):
        return value
    storage = value.untyped_storage()
    if device.type == "meta":
        storage = torch.UntypedStorage(storage.nbytes(), device=device)
    else:
        storage = storage.clone() if device == CPU else storage.to(device=device)
    moved = torch.empty(0, dtype=value.dtype, device=device)
    moved.set_(storage, value.storage_offset(), value.shape, value.stride())
    return moved.requires_grad_(value.requires_grad)


def arguments_on(device, op, sample):
    first, args, kwargs = tree_map(lambda value: move(value, device), parts_of(sample))
    if op.name == "tensor_split":  # its indices belong on the CPU
        args = sample.args
    return [first, *args], kwargs


# The ways to call an op.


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
        return [x for x in tensors_in(tree) if x.requires_grad]

    results = differentiable(op.op(*args, **kwargs))
    generator = torch.Generator().manual_seed(0)
    # These have so few digits that every float dtype holds the same values.
    grads = [(torch.randn(y.shape, generator=generator) * 32).round() / 32 for y in results]
    grads = [grad.to(y.device, y.dtype) for grad, y in zip(grads, results, strict=True)]
    return torch.autograd.grad(results, differentiable((args, kwargs)), grads, allow_unused=True)


class Run:
    """One check of one op, and its outcomes. A subclass gives `check_all`."""

    def __init__(self, op, device, most, seed):
        self.op, self.device, self.most, self.seed = op, device, most, seed
        self.random = random.Random(f"{op.name} {seed}")
        self.counts = Counter()
        self.failures = {}

    def choose(self, samples):
        samples = list(samples)
        return self.random.sample(samples, min(len(samples), self.most or len(samples)))

    def samples(self, dtype, grads=False):
        torch.default_generator.manual_seed(self.seed)
        random.seed(self.seed)
        numpy.random.seed(self.seed)
        # op.sample_inputs would spend most of the run on seeding and on inspecting the stack.
        return self.choose(
            sample
            for sample in self.op.sample_inputs_func(self.op, "cpu", dtype, grads)
            if all(x.layout == torch.strided for x in tensors_in(parts_of(sample)))
        )

    def ways(self, grads):
        wanted = {
            in_place: self.op.inplace_variant,
            into_out: self.op.supports_out,
            backward: grads,
        }
        return [forward, *(way for way in wanted if wanted[way])]

    def has_fixed_values(self, sample):
        op = self.op
        is_random = op.name.split(".")[-1] in RANDOM or sample.kwargs.get("dropout_p")
        return not (is_random or op.has_nondeterministic_output or "empty" in op.name)

    def answer(self, device, way, sample):
        """PyTorch's own result, or None if it has none to compare with."""
        try:
            return tree_leaves(way(self.op, *arguments_on(device, self.op, sample)))
        except Exception:
            return None

    def check(self, way, sample, dtype, judge):
        """Calls the op on the device. `judge` raises if the list of its results is wrong."""
        try:
            arguments = arguments_on(self.device, self.op, sample)
            pdplug.missed_kernels(clear=True)
            judge(tree_leaves(way(self.op, *arguments)))
            torch.accelerator.synchronize(self.device)
        except Exception as error:
            self.fail(f"{way.__name__} {str(dtype)[6:]}", sample, f"{error!r}".replace("\\n", " "))
        else:
            self.counts["passed through the CPU" if pdplug.missed_kernels() else "passed"] += 1

    def fail(self, what, sample, problem):
        self.counts["failed"] += 1
        self.failures.setdefault(what, f"{' '.join(problem.split())[:300]}\n    {sample}"[:700])
