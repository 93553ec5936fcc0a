"""A result is rounded once, and no step on the way overflows where the result does not."""

import math

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

HALF, BFLOAT = torch.float16, torch.bfloat16
# Each is `beta * addend + alpha * x.dot(y)`, for vectors x and y and an addend of one element.
SCALED_PRODUCTS = {
    "addmv": lambda addend, x, y, **scales: torch.addmv(addend, x[None], y, **scales),
    "addmm": lambda addend, x, y, **scales: torch.addmm(addend, x[None], y[:, None], **scales),
    "baddbmm": lambda addend, x, y, **scales: torch.baddbmm(
        addend, x[None, None], y[None, :, None], **scales
    ),
}
# Each is `x.dot(y) + bias`.
BIASED_PRODUCTS = {
    "linear": lambda x, y, bias: functional.linear(x[None], y[None], bias),
    "batched linear": lambda x, y, bias: functional.linear(x[None, None], y[None], bias),
    "conv1d": lambda x, y, bias: functional.conv1d(x.view(1, 2, 1), y.view(1, 2, 1), bias),
    "conv2d": lambda x, y, bias: functional.conv2d(x.view(1, 2, 1, 1), y.view(1, 2, 1, 1), bias),
    "conv_transpose2d": lambda x, y, bias: functional.conv_transpose2d(
        x.view(1, 2, 1, 1), y.view(2, 1, 1, 1), bias
    ),
}
# Each adds the values to the vector x at the index.
SCATTERS = {
    "index_add": lambda x, index, values: x.index_add(0, index, values),
    "scatter_add": lambda x, index, values: x.scatter_add(0, index, values),
    "index_put": lambda x, index, values: x.index_put((index,), values, accumulate=True),
}


def tensors(device, dtype, *values):
    return [torch.tensor(each, dtype=dtype, device=device) for each in values]


@pytest.mark.parametrize("op", SCALED_PRODUCTS)
def test_a_product_is_scaled_before_it_is_rounded(sim, op):
    addend, q = tensors(sim, HALF, [math.nan], [40] * 64)
    result = SCALED_PRODUCTS[op](addend, q, q, beta=0, alpha=0.125)
    assert (result.dtype, result.item()) == (HALF, 12800)


def test_an_outer_product_is_scaled_before_it_is_rounded(sim):
    addend, x = tensors(sim, HALF, [[-60000]], [400])
    assert torch.addr(addend, x, x, alpha=0.5).item() == 20000


@pytest.mark.parametrize("op", BIASED_PRODUCTS)
@pytest.mark.parametrize(("dtype", "large"), [(BFLOAT, 256), (HALF, 2048)])
def test_a_bias_is_added_before_the_product_is_rounded(sim, op, dtype, large):
    result = BIASED_PRODUCTS[op](*tensors(sim, dtype, [large, 1], [1, 1], [-large]))
    assert (result.dtype, result.item()) == (dtype, 1)


def test_index_add_scales_before_it_rounds(sim):
    x, values = tensors(sim, HALF, [0], [30000] * 4)
    index = torch.zeros(4, dtype=torch.int64, device=sim)
    assert x.index_add(0, index, values, alpha=0.25).tolist() == [30000]


@pytest.mark.parametrize("op", SCATTERS)
def test_a_scattered_sum_is_rounded_once(sim, op):
    x, values = tensors(sim, HALF, [-60000], [30000] * 4)
    index = torch.zeros(4, dtype=torch.int64, device=sim)
    assert SCATTERS[op](x, index, values).tolist() == [60000]


@pytest.mark.parametrize("alpha", [math.inf, -math.inf, math.nan])
def test_index_add_leaves_other_rows_alone_whatever_its_alpha(sim, alpha):
    x, values = tensors(sim, torch.float32, [1, 2, 3], [5])
    x.index_add_(0, torch.tensor([1], device=sim), values, alpha=alpha)
    assert str(x.tolist()) == str([1.0, alpha, 3.0])


@pytest.mark.parametrize("op", SCATTERS)
def test_a_scattered_sum_leaves_other_zeros_their_sign(sim, op):
    x, values = tensors(sim, torch.float32, [-0.0, 0.0, 1], [5])
    assert (
        str(SCATTERS[op](x, torch.tensor([2], device=sim), values).tolist()) == "[-0.0, 0.0, 6.0]"
    )


def test_group_norm_has_float32_statistics(sim):
    spread, constant = tensors(sim, HALF, [[-300, 300, 300, -300]], [[7] * 4])
    assert functional.group_norm(spread, 1).tolist() == [[-1, 1, 1, -1]]
    assert functional.group_norm(constant, 1, eps=1e-12).tolist() == [[0] * 4]


def test_the_gradient_of_mish_is_rounded_once(sim, missed):
    x = torch.cat([torch.arange(-30, 30, 1 / 16), torch.tensor([-1e38, 1e38])]).to(BFLOAT)
    exact = torch.ops.aten.mish_backward(torch.ones_like(x).double(), x.double())
    got = torch.ops.aten.mish_backward(torch.ones_like(x).to(sim), x.to(sim))
    assert_close(got.cpu().double(), exact, rtol=2**-8, atol=0)


def test_a_sum_of_powers_is_rounded_once(sim):
    (x,) = tensors(sim, HALF, [2**-13] * 64)  # each square is too small for float16
    assert torch.ops.aten.linalg__powsum(x, 2).item() == 2**-20


@pytest.mark.parametrize("cell", [torch.nn.LSTMCell, torch.nn.GRUCell])
def test_a_recurrent_cell_adds_its_biases_before_it_rounds(sim, cell):
    layer = cell(1, 1, dtype=BFLOAT).requires_grad_(False)
    for parameter, value in zip(layer.parameters(), (1, 0, 256, -256), strict=True):
        parameter.fill_(value)
    layer.bias_ih[2] = layer.bias_hh[2] = 0  # a GRU scales one of these
    x = torch.ones(1, 1, dtype=BFLOAT)
    exact = layer.double()(x.double())
    got = layer.to(sim, BFLOAT)(x.to(sim))
    assert_close(got, exact, check_device=False, check_dtype=False, rtol=2**-8, atol=0)


def test_attention_in_inference_has_float32_scores(sim):
    layer = torch.nn.MultiheadAttention(4, 2, batch_first=True).eval().requires_grad_(False)
    layer.in_proj_weight.copy_(torch.eye(4).repeat(3, 1))
    layer.out_proj.weight.copy_(torch.eye(4))
    x = torch.full((1, 2, 4), 300, dtype=HALF, device=sim)
    assert layer.to(sim, HALF)(x, x, x)[0].tolist() == x.tolist()


def test_a_chunked_cross_entropy_has_float32_logits(sim, missed):
    x, weight = tensors(sim, HALF, [[300, 300]], [[300, 300], [300, 300]])
    target, options = torch.tensor([0], device=sim), torch.nn.LinearCrossEntropyOptions()
    loss = functional.linear_cross_entropy(x, weight, target, options=options)
    assert loss.item() == pytest.approx(math.log(2), rel=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        [3e19, -4e19],
        [3e-30, -4e-30],
        [3e38, -3e38, -3e38, -3e38],
        [3e19, 1e18] * 4,
        [2**24, 2**24 + 2],
    ],
)
@pytest.mark.parametrize("op", [torch.std, torch.var, torch.std_mean, torch.var_mean])
def test_a_spread_is_right_over_the_whole_range(sim, op, values):
    x = torch.tensor([values, [1.0] * len(values)])
    exact = op(x.double(), dim=1)
    exact = tuple(each.float() for each in exact) if isinstance(exact, tuple) else exact.float()
    assert_close(op(x.to(sim), dim=1), exact, check_device=False, rtol=1e-6, atol=0)


def test_the_norm_of_one_element_is_its_magnitude(sim):
    x = torch.tensor([[3e19], [-4e-30]])
    assert x.to(sim).norm(dim=1).tolist() == x.abs().flatten().tolist()


@pytest.mark.parametrize(
    "product", [torch.prod, lambda x: x.cumprod(0)[-1]], ids=["prod", "cumprod"]
)
def test_a_product_with_a_zero_is_zero_though_its_other_factors_overflow(sim, product):
    assert product(torch.tensor([0, 1e30, 1e30, 1e30], device=sim)).item() == 0
    assert product(torch.tensor([0, 1, torch.inf, 1], device=sim)).isnan().item()
