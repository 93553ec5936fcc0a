"""Attention, rms_norm, linear and the quantized products, against PyTorch's CPU."""

import contextlib
import json
from pathlib import Path

import pytest
import torch
from processes import python_path, run_python
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

attention = functional.scaled_dot_product_attention


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape) + len(shape)))


def with_gradients(function, inputs, device):
    """The result, with and without autograd, and the gradient of each float input."""
    leaves = [x.detach().to(device).requires_grad_(x.is_floating_point()) for x in inputs]
    out = function(*leaves)
    floats = [x for x in leaves if x.requires_grad]
    with torch.no_grad():
        plain = function(*leaves)
    return out, plain, torch.autograd.grad(out, floats, randn(*out.shape).to(device))


QUERY, KEY, VALUE = randn(2, 5, 4, 8).transpose(1, 2), randn(2, 4, 7, 8), randn(2, 4, 7, 3)
HIDDEN_ROW = (randn(5, 7) > 0) & (torch.arange(5) != 2)[:, None]
CALLS = {
    "plain": (attention, [QUERY, KEY, VALUE]),
    "bool mask": (attention, [QUERY, KEY, VALUE, HIDDEN_ROW]),
    "learned bias": (attention, [QUERY, KEY, VALUE, randn(4, 1, 7)]),
    "-inf": (attention, [QUERY, KEY, VALUE, HIDDEN_ROW.float().log()]),
    "causal": (lambda *x: attention(*x, is_causal=True, scale=0.7), [QUERY, KEY, KEY.flip(0)]),
    "grouped": (lambda *x: attention(*x, enable_gqa=True), [QUERY, KEY[:, :2], VALUE[:, :2]]),
    "one key head": (attention, [QUERY, KEY[:, :1], VALUE[:, :1]]),
    "a shared query": (attention, [QUERY[:1], KEY, VALUE]),
    "a scale of 0": (lambda *x: attention(*x, scale=0.0), [QUERY, KEY, VALUE]),
    "rank 2": (attention, [QUERY[0, 0], KEY[0, 0], VALUE[0, 0], HIDDEN_ROW]),
    "rank 5": (attention, [randn(2, 3, 2, 5, 4), *[randn(2, 3, 2, 7, 4)] * 2, randn(3, 1, 5, 7)]),
    "rms_norm": (lambda x, w: functional.rms_norm(x, w.shape, w), [QUERY, randn(5, 8)]),
    "rms_norm of nothing": (lambda x: functional.rms_norm(x, [8], eps=0.5), [randn(0, 8)]),
    "linear": (functional.linear, [QUERY, randn(3, 8), randn(3)]),
    "linear of a vector": (functional.linear, [randn(8), randn(8, 3).T, randn(3)]),
}


@pytest.mark.parametrize("name", CALLS)
def test_results_and_gradients_match_the_cpu(sim, name):
    got, expected = (with_gradients(*CALLS[name], device) for device in (sim, "cpu"))
    assert_close(got, expected, check_device=False)


@pytest.mark.parametrize("grad", [False, True])
@pytest.mark.parametrize("query", [QUERY, QUERY.contiguous(), QUERY.mT.contiguous().mT, QUERY[0]])
def test_the_result_of_attention_has_the_strides_of_the_cpus(sim, query, grad):
    on_sim = query.to(sim).requires_grad_(grad)
    assert attention(on_sim, on_sim, on_sim).stride() == attention(query, query, query).stride()


def test_dropout_is_seeded_and_its_gradient_has_the_same_mask(sim):
    query, key = (x.to(sim) for x in (QUERY, KEY))
    value = torch.eye(7).expand(2, 4, 7, 7).to(sim).requires_grad_()
    torch.manual_seed(1)
    weights = attention(query, key, value, dropout_p=0.5)
    kept = weights.cpu() != 0
    assert 0.35 < kept.float().mean() < 0.65
    assert_close(weights.cpu(), 2 * kept * attention(QUERY, KEY, value.cpu()))
    weights.sum().backward()
    assert_close(value.grad[..., 0], weights.sum(2))
    assert not torch.equal(attention(query, key, value, dropout_p=0.5), weights)
    torch.manual_seed(1)
    assert torch.equal(attention(query, key, value.detach(), dropout_p=0.5), weights)


def test_a_second_gradient_of_attention_needs_the_math_backend_as_on_cuda(sim):
    def second_gradient(device, backend):
        query = QUERY.to(device, copy=True).requires_grad_()
        with backend:
            out = attention(query, KEY.to(device), VALUE.to(device))
        (first,) = torch.autograd.grad(out.square().sum(), query, create_graph=True)
        return torch.autograd.grad(first.square().sum(), query)

    with pytest.raises(RuntimeError, match=r"derivative for .*attention.* is not implemented"):
        second_gradient(sim, contextlib.nullcontext())
    got, expected = (second_gradient(each, sdpa_kernel(SDPBackend.MATH)) for each in (sim, "cpu"))
    assert_close(got, expected, check_device=False, rtol=1e-4, atol=1e-4)


def test_transforms_see_through_attention_and_linear(sim, missed):
    def transformed(device):
        inputs = QUERY, KEY[0], VALUE[0], randn(2, 3), randn(2)
        queries, key, value, weight, bias = (x.to(device) for x in inputs)

        def loss(query):
            return functional.linear(attention(query, key, value), weight, bias).square().sum()

        gradients = torch.vmap(torch.func.grad(loss))(queries)
        return gradients, torch.func.jvp(loss, (queries[0],), (queries[1],))

    with sdpa_kernel(SDPBackend.MATH):
        expected = transformed("cpu")
    assert_close(transformed(sim), expected, check_device=False, rtol=1e-4, atol=1e-4)


def test_autocast_reaches_the_fused_ops(sim):
    query, key, value, weight = (x.to(sim) for x in (QUERY, KEY, VALUE, randn(3, 8)))
    with torch.autocast(sim.type, torch.bfloat16):
        attended = attention(query, key, value, HIDDEN_ROW.to(sim))
        projected = functional.linear(query, weight, weight[:, 0])
        normalised = functional.rms_norm(projected, [3], weight[:, 0])
    assert (attended.dtype, projected.dtype) == (torch.bfloat16, torch.bfloat16)
    assert normalised.dtype == torch.float32
    assert_close(
        attended.cpu().float(), attention(QUERY, KEY, VALUE, HIDDEN_ROW), atol=0.05, rtol=0
    )


def test_a_bad_mask_or_head_count_is_named(sim):
    query, key, value = (x.to(sim) for x in (QUERY, KEY, VALUE))
    with pytest.raises(RuntimeError, match=r"'attn_mask' has the shape \[7, 5\].*\[2, 4, 5, 7\]"):
        attention(query, key, value, HIDDEN_ROW.T.to(sim))
    with pytest.raises(RuntimeError, match="'key' has 3 heads, and 'query' has 4, which they do"):
        attention(query, key[:, :3], value[:, :3], enable_gqa=True)
    with pytest.raises(RuntimeError, match=r"'key' has 2 heads.*enable_gqa=True"):
        attention(query, key[:, :2], value[:, :2])


def test_products_with_8_bit_weights(sim):
    x, weight, scales = randn(3, 32), (randn(8, 32) * 30).to(torch.int8), randn(8) / 30
    got = torch._weight_int8pack_mm(x.to(sim), weight.to(sim), scales.to(sim))
    assert_close(got.cpu(), x @ (weight * scales[:, None]).T)
    exact = weight.int() @ weight.int().T
    assert torch.equal(torch._int_mm(weight.to(sim), weight.to(sim).T).cpu(), exact)
    with pytest.raises(RuntimeError, match="'scales' has 7 elements"):
        torch._weight_int8pack_mm(x.to(sim), weight.to(sim), scales[:7].to(sim))


def test_products_with_4_bit_weights(sim):
    x, groups = randn(3, 64), randn(2, 16, 2) / 8
    levels = (randn(16, 64).abs() * 100).int() % 16
    pairs = (levels[:, ::2] << 4 | levels[:, 1::2]).to(sim, torch.uint8)
    packed = torch._convert_weight_to_int4pack(pairs, 2)
    assert packed.shape == torch._convert_weight_to_int4pack(pairs.to("meta"), 2).shape
    on_cpu = torch._convert_weight_to_int4pack_for_cpu(levels, 2)
    expected = torch._weight_int4pack_mm_for_cpu(x, on_cpu, 32, groups)
    x, groups = x.to(sim), groups.to(sim)
    assert_close(torch._weight_int4pack_mm(x, packed, 32, groups).cpu(), expected)
    for name, call in {
        "qGroupSize": lambda: torch._weight_int4pack_mm(x, packed, 48, groups),
        "qScaleAndZeros": lambda: torch._weight_int4pack_mm(x, packed, 16, groups),
        "mat2": lambda: torch._weight_int4pack_mm(x[:, :32], packed, 32, groups),
        "innerKTiles": lambda: torch._convert_weight_to_int4pack(pairs, 8),
    }.items():
        with pytest.raises(RuntimeError, match=f"'{name}'"):
            call()


def test_each_fused_op_is_one_launch(root, tmp_path):
    script = Path(__file__).with_name("fused_launches.py")
    settings = {"PDPLUG_TRACE": tmp_path / "trace.json", "PDPLUG_FALLBACK": "error"}
    done = run_python(script, PYTHONPATH=python_path(root / "tests"), **settings)
    assert json.loads(done.stdout) == {
        "attention": ["attention"],
        "attention's gradient": ["attention_grad"],
        "rms_norm": ["rms_norm"],
        "rms_norm's gradient": ["rms_norm_grad"],
        "linear": ["linear"],
        "linear under autograd": ["linear"],
        "linear without a bias": ["matmul"],
        "baddbmm": ["linear"],
        "mm to float32": ["linear"],
        "8-bit weights": ["quantized_linear"],
        "4-bit weights": ["quantized_linear"],
    }
