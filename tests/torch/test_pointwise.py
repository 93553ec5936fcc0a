"""The elementwise ops, where OpInfo's samples do not reach: special values, and launch counts."""

import json
import math

import pytest
import torch
from processes import run_python
from torch.nn import functional
from torch.testing import assert_close

FINITE = [0.0, -0.0, 0.5, -0.5, 1, -1, 2.5, -3, 3, 1e-30, 1e30, -1e30]
UNARY = """acos acosh angle asin asinh atan atanh ceil cos cosh erf erfc erfinv exp2 expm1 floor
frac isinf isnan isneginf isposinf log10 log1p log2 logical_not logit nan_to_num reciprocal round
rsqrt sigmoid sign signbit sinh tan trunc"""
BINARY = "atan2 copysign fmax fmin heaviside hypot logaddexp logical_xor pow xlogy"
ACTIVATIONS = """celu elu glu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish
relu6 selu silu softplus softshrink"""


def assert_same(ours, theirs, op):
    assert_close(ours.cpu(), theirs, equal_nan=True, atol=0, rtol=2e-6, msg=lambda m: f"{op}: {m}")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_special_values_give_the_cpu_s_results(sim, dtype):
    x = torch.tensor([*FINITE, math.inf, -math.inf, math.nan], dtype=dtype)
    for op in (getattr(torch, name) for name in UNARY.split()):
        assert_same(op(x.to(sim)), op(x), op)
    for op in (getattr(torch, name) for name in BINARY.split()):
        assert_same(op(x.to(sim)[:, None], x.to(sim)), op(x[:, None], x), op)


def test_rounding_keeps_the_sign_of_a_zero(sim):
    x = torch.tensor([-0.0, -0.25, 0.25, -0.5])
    for op in (
        torch.ceil,
        torch.floor,
        torch.round,
        torch.trunc,
        torch.sin,
        lambda x: x.fmod(0.25),
    ):
        assert str(op(x.to(sim)).tolist()) == str(op(x).tolist())


def test_a_remainder_is_exact_however_large_the_quotient(sim):
    x, y = torch.tensor([2.0**100, -(2.0**70), 1e10]), torch.tensor([3.0, 7, -0.375])
    pairs = list(zip(x.tolist(), y.tolist(), strict=True))
    assert (x.to(sim) % y.to(sim)).tolist() == [a % b for a, b in pairs]
    assert x.to(sim).fmod(y.to(sim)).tolist() == [math.fmod(a, b) for a, b in pairs]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int64])
def test_integer_powers_and_shifts_wrap(sim, dtype):
    def run(x, y):
        shifted = x.repeat(1, len(y))
        shifted <<= y
        shifted >>= 1
        return x**y, x << y, x >> y, x ^ y, shifted

    x, y = torch.tensor([[0], [1], [-1], [3], [-100]]), torch.tensor([0, 1, 7, 8, 15, 63, 64, -1])
    x, y = x.to(dtype), y.to(dtype)
    assert_close(run(x.to(sim), y.to(sim)), run(x, y), check_device=False)


@pytest.mark.parametrize("name", ACTIVATIONS.split())
def test_an_activation_and_its_gradient_are_rounded_once(sim, name):
    def run(x):
        y = getattr(functional, name)(x.requires_grad_())
        return y.detach().cpu().double(), torch.autograd.grad(y, x, torch.full_like(y, 3))[
            0
        ].cpu().double()

    x = torch.arange(-8, 8, 1 / 16)
    assert_close(run(x.to(sim, torch.bfloat16)), run(x.double()), rtol=2**-8, atol=1e-7)


def test_common_steps_in_bfloat16_take_one_launch(tmp_path):
    code = """import torch, pdplug, pdplug.torch
x = torch.ones(4, dtype=torch.bfloat16, device=pdplug.torch.device("sim:0"))
pdplug.ops.sim_resume(device="sim:0")
-x, x + 0.1, 0.1 - x, x * 0.1, x / 0.3, x.rsqrt(), x.sigmoid(), x.cos(), x.addcmul(x, x, value=0.1)
torch.nn.functional.silu(x), torch.ops.aten.silu_backward(x, x), torch.ops.aten.tanh_backward(x, x)
"""
    run_python("-c", code, PDPLUG_TRACE=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())
    calls = [event["name"] for event in events if event.get("cat") == "call" and event["tid"] == 1]
    assert calls[calls.index("sim_resume") + 1 :] == [
        *["scale"] * 5,
        *("rsqrt", "sigmoid", "cos", "addcmul", "silu", "silu_grad", "tanh_grad"),
    ]


@pytest.mark.parametrize(
    "fill", [lambda x: x.fill_(-1e9), lambda x: x.masked_fill(x > 0, -1e9)], ids=["all", "masked"]
)
def test_a_number_that_float16_cannot_hold_is_refused_as_on_the_cpu(sim, fill):
    for device in ("cpu", sim):
        with pytest.raises(RuntimeError, match="without overflow"):
            fill(torch.ones(2, dtype=torch.float16, device=device))
