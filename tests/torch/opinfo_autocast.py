"""The check of autocast. Every PyTorch has CUDA's rules, and fake tensors obey them."""

import contextlib
import itertools

import torch
import torch._dynamo  # Fake tensors import it, and would in each forked child.
from opinfo_run import Run, forward, parts_of, tensors_in, with_tensors
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._pytree import tree_map

from pdplug.torch._autocast import AS_ON_CUDA

# These take floats of mixed dtypes. With any other op that may be an error, which fakes overlook.
CASTING = {
    name.partition(".")[0]
    for policy in ("16_bits", "float32", "widest")
    for name in AS_ON_CUDA[policy].split()
} | {"grid_sample"}
# These run in float32, where CUDA's autocast leaves them alone.
WIDER_THAN_ON_CUDA = ("fft.", "stft", "nn.functional.ctc_loss")
# A fake tensor cannot stand for CUDA in these. PyTorch builds each from ops that autocast converts,
# and a fake skips those steps, or overlooks that a later step lacks the dtype.
UNLIKE_FAKES = ("ldexp", "mvlgamma", "pinverse", "linalg.pinv", "svd_lowrank", "pca_lowrank")


@contextlib.contextmanager
def cuda_autocast(dtype):
    """torch.autocast would turn itself off, since there is no GPU."""
    torch.set_autocast_dtype("cuda", dtype)
    torch.set_autocast_enabled("cuda", True)
    try:
        yield
    finally:
        torch.set_autocast_enabled("cuda", False)


def fake(value):
    if isinstance(value, torch.Tensor):
        return torch.empty(value.shape, dtype=value.dtype, device="cuda")
    return "cuda" if isinstance(value, torch.device | str) and str(value) == "cpu" else value


def in_turn(sample, dtypes):
    """The sample with these dtypes, over and over, for its float32 tensors."""
    turns = itertools.cycle(dtypes)
    return with_tensors(sample, lambda x: x.to(next(turns)) if x.dtype == torch.float32 else x)


def dtypes_of(results):
    return [x.dtype for x in tensors_in(results)]


class Autocast(Run):
    """Every op runs under autocast on float32 tensors, on 16-bit ones and on a mix. Its results
    must have the dtypes that they have on CUDA."""

    def dtypes_on_cuda(self, sample, dtype):
        try:
            with FakeTensorMode(allow_fallback_kernels=False), cuda_autocast(dtype):
                first, args, kwargs = tree_map(fake, parts_of(sample))
                return dtypes_of(forward(self.op, [first, *args], kwargs))
        except Exception:
            return None

    def check_dtypes(self, sample, dtype):
        if (expected := self.dtypes_on_cuda(sample, dtype)) is None:
            return

        def judge(results):
            assert dtypes_of(results) == expected, f"{dtypes_of(results)} is not {expected}"

        with torch.autocast("pdplug", dtype):
            self.check(forward, sample, dtype, judge)

    def check_all(self):
        op = self.op
        if not op.supports_dtype(torch.float32, "cpu") or op.name in UNLIKE_FAKES:
            return
        narrow = self.random.choice([torch.float16, torch.bfloat16])
        samples = self.samples(torch.float32)
        if op.name.removeprefix("nn.functional.").replace(".", "_") in CASTING:
            patterns = [narrow], [narrow, torch.float32], [torch.float32, narrow]
            samples += [in_turn(sample, pattern) for sample in samples for pattern in patterns]
        elif op.supports_dtype(narrow, "cuda") and not op.name.startswith(WIDER_THAN_ON_CUDA):
            samples += self.samples(narrow)
        for sample in samples:
            self.check_dtypes(sample, narrow)
