"""torch.autocast, which follows the lists that PyTorch has for CUDA."""

import re
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

HALF = torch.float16
POLICIES = {
    "LOWER_PRECISION_FP": "16_bits",
    "FP32": "float32",
    "DIFFERENT_REDISPATCH_SIGNATURE": "float32",
    "FP32_SET_OPT_DTYPE": "float32_by_default",
    "PROMOTE": "widest",
}
# Each takes a matrix of 2 by 4. Most of the results are beyond float16.
IN_FLOAT32 = {
    "rpow": lambda x: 10000 ** (x / 10),
    "prod": lambda x: x.prod(1),
    "cumprod": lambda x: x.cumprod(1),
    "reciprocal": lambda x: (x * 2**-24).reciprocal(),
    "expm1": torch.expm1,
    "norm": lambda x: (x * 2048).norm(dim=1),
    "cdist": lambda x: torch.cdist(x, x.flip(1)),
    "rfft": lambda x: torch.fft.rfft(x * 2048),
    "ctc_loss": lambda x: functional.ctc_loss(
        -x[:, None], torch.tensor([[1]], device=x.device), [2], [1]
    ),
    "binary_cross_entropy": lambda x: functional.binary_cross_entropy(x / 32, x / 64),
}
# Each takes two vectors of 4.
PROMOTING = {
    "dot": torch.dot,
    "scatter_add": lambda x, y: x.scatter_add(0, torch.tensor([0, 0, 1, 3], device=x.device), y),
    "index_put": lambda x, y: x.index_put((torch.tensor([3, 2, 1, 0], device=x.device),), y),
    "grid_sample": lambda x, y: functional.grid_sample(
        x.view(1, 1, 2, 2), y.view(1, 1, 2, 2), align_corners=True
    ),
}


def listed_in_header():
    """The names of the ops in ATen/autocast_mode.h, by policy."""
    from pdplug.torch._toolchain import torch_headers

    folder = torch_headers(Path(torch.__file__).parent)
    header = (folder / "ATen/autocast_mode.h").read_text().replace("\\\n", "")
    listed = {}
    for macro, body in re.findall(r"#define AT_FORALL_(\w+)\(_\)(.*)", header):
        if macro != "DEPRECATED_AUTOCAST_BACKENDS":
            entries = re.findall(r'"(.+?)"', body) or re.findall(r"_\((.+?)\)", body)
            listed.setdefault(POLICIES[macro], set()).update(e.replace(", ", ".") for e in entries)
    return listed


def test_the_lists_are_those_of_pytorch_s_header(sim):
    from pdplug.torch._autocast import AS_ON_CUDA

    assert {policy: set(ops.split()) for policy, ops in AS_ON_CUDA.items()} == listed_in_header()


def test_every_op_in_the_header_has_an_autocast_kernel(sim):
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    ops = set().union(*listed_in_header().values())
    assert len(ops) > 100
    assert {op for op in ops if not has_kernel(f"aten::{op}", "AutocastPrivateUse1")} == set()


@pytest.mark.parametrize("name", IN_FLOAT32)
def test_what_needs_range_runs_in_float32(sim, missed, name):
    x = torch.tensor([[20.0, 20, 20, 20], [10, 20, 30, 20]])
    with torch.autocast("pdplug", HALF):
        result = IN_FLOAT32[name](x.to(sim, HALF))
    assert_close(result.cpu(), IN_FLOAT32[name](x))


@pytest.mark.parametrize("name", PROMOTING)
def test_mixed_dtypes_are_promoted(sim, missed, name):
    op, x, y = PROMOTING[name], torch.tensor([1.0, 2, 3, 4]), torch.tensor([0.5, -0.25, 0.75, 1])
    with torch.autocast("pdplug", HALF):
        assert_close(op(x.to(sim, HALF), y.to(sim)).cpu(), op(x, y))
        assert_close(op(x.to(sim), y.to(sim, HALF)).cpu(), op(x, y))
        assert_close(op(x.to(sim, HALF), y.to(sim, HALF)).cpu(), op(x, y).half())


def test_a_chosen_dtype_and_other_tensors_are_left_alone(sim):
    x = torch.ones(2, 2, dtype=HALF, device=sim)
    with torch.autocast("pdplug", HALF):
        assert torch.linalg.vector_norm(x, dtype=HALF).dtype == HALF
        assert x.int().sum().dtype == torch.int64
        assert (x.double() @ x.double()).sum().dtype == torch.float64
        assert x.cpu().exp().dtype == HALF


@pytest.mark.parametrize("cached", [True, False])
def test_a_weight_is_cast_once_in_a_block(sim, cached):
    weight, x = torch.ones(2, 2, device=sim, requires_grad=True), torch.ones(1, 2, device=sim)

    def cast_of_weight():
        return torch.mm(x, weight).grad_fn.next_functions[1][0]

    with torch.autocast("pdplug", HALF, cache_enabled=cached):
        first, second = cast_of_weight(), cast_of_weight()
    assert (first is second) == cached
    weight.detach().fill_(2)
    with torch.autocast("pdplug", HALF, cache_enabled=cached):
        assert torch.mm(x, weight).tolist() == [[4, 4]]
