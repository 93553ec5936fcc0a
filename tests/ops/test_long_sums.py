"""Sums of millions of terms in the cpu and sim kernels, against exact arithmetic.

The terms are all alike, so their rounding errors add up rather than cancel: one float32 accumulator
is then wrong by a percent or so, at sizes that are still quick.
"""

from typing import Any, NamedTuple

import numpy as np
import pytest
import torch

N = 2**21
TERM = 0.69921875  # exact in bfloat16, and its square is exact in float32
SQUARE = TERM * TERM


class Case(NamedTuple):
    op: str
    arrays: list
    expected: Any  # the last result
    attributes: dict = {}  # noqa: RUF012
    dtype: str | None = None


class Filled(NamedTuple):
    """Stands for an array until a test needs it."""

    shape: tuple
    value: float
    dtype: str


def filled(*shape, value=TERM, dtype="float32"):
    return Filled(shape, value, dtype)


def products():
    total = N * SQUARE
    yield "dot", Case("matmul", [filled(N), filled(N)], total)
    yield "dot in bfloat16", Case("matmul", [filled(N), filled(N)], total, dtype="bfloat16")
    yield "row by matrix", Case("matmul", [filled(N), filled(N, 2)], total)
    yield "matrix by column", Case("matmul", [filled(2, N), filled(N)], total)
    yield "matrices", Case("matmul", [filled(2, N), filled(2, N)], total, {"transpose_y": True})
    yield "weight", Case("matmul_grad", [filled(N, 1), filled(1, 2), filled(N, 2)], total)
    # The gradient sums over the first dim, which the second keeps from joining the inner one.
    batch = (N // 16, 2, 16, 1)
    yield "broadcast", Case("matmul_grad", [filled(*batch), filled(2, 1, 1), filled(*batch)], total)


def convolutions():
    def filter_grad(batch, height, width, kernel):
        image = filled(batch, 1, height + kernel - 1, width + kernel - 1)
        arrays = [image, filled(1, 1, kernel, kernel), filled(batch, 1, height, width)]
        return Case("conv2d_grad", arrays, batch * height * width * SQUARE)

    yield "many images", filter_grad(N // 1024, 32, 32, 2)
    yield "many images, pointwise", filter_grad(N // 1024, 32, 32, 1)
    yield "one large image", filter_grad(1, N // 1024, 1024, 2)
    yield "one large image, pointwise", filter_grad(1, N // 1024, 1024, 1)
    yield "one long row", filter_grad(1, 1, N, 2)
    wide = filled(1, 1, N // 1024, 1024)
    yield "large filter", Case("conv2d", [wide, wide], N * SQUARE)


def other_sums():
    total = N * TERM
    ids = filled(N, value=0, dtype="int64")
    yield "embedding_grad", Case("embedding_grad", [ids, filled(1, 2), filled(N, 2)], total)
    pixel, image = filled(1, 1, 1, 1), filled(1, 1, N // 1024, 1024)
    adaptive = {"kernel_size": [N // 1024, 1024], "adaptive": True}
    for kind in ("avg", "max"):
        attributes = adaptive | {"pooling_type": kind}
        yield f"{kind} pool2d_grad", Case("pool2d_grad", [pixel, image, image], total, attributes)
    whole = {"kernel_size": [1, 1], "adaptive": True, "pooling_type": "avg"}
    yield "pool2d", Case("pool2d", [image], TERM, whole)
    yield "sum", Case("sum", [filled(N)], total)
    yield "mean of columns", Case("mean", [filled(N, 2)], TERM, {"axis": [0]})
    yield "add_grad", Case("add_grad", [filled(N, 2), filled(2), filled(N, 2)], total)
    yield "cumsum", Case("cumsum", [filled(N)], np.arange(1, N + 1) * TERM, {"axis": 0})
    yield "nll_loss", Case("nll_loss", [filled(N, 1), ids, filled(1)], total)
    one, rows = filled(1), filled(N, 1)
    arrays = [rows, one, one, filled(N), filled(N), rows]
    yield "layer_norm_grad", Case("layer_norm_grad", arrays, total)
    arrays = [rows, one, one, None, None, one, one, None, rows]
    yield "batch_norm_grad", Case("batch_norm_grad", arrays, total)


def make(array):
    return None if array is None else np.full(*array)


@pytest.mark.parametrize(
    ("cases", "device", "settings"),
    [
        (products, "cpu", {}),
        (products, "sim:0", {"PDPLUG_NUM_THREADS": 3}),
        (convolutions, "cpu", {}),
        (other_sums, "cpu", {}),
    ],
)
def test_a_long_sum_keeps_its_terms(run_calls, cases, device, settings):
    cases = dict(cases())
    calls = {
        name: (case.op, list(map(make, case.arrays)), case.attributes, case.dtype)
        for name, case in cases.items()
    }
    results, _ = run_calls(calls, device, **{"PDPLUG_NUM_THREADS": 1} | settings)
    errors = {
        name: float(np.abs(results[name][-1] / case.expected - 1).max())
        for name, case in cases.items()
    }
    # The result's own rounding to bfloat16 is up to 2**-8.
    limits = {name: 2**-8 if case.dtype else 5e-4 for name, case in cases.items()}
    assert {name: error for name, error in errors.items() if not error < limits[name]} == {}


def whole_numbers(rng, *shape):
    """Small enough that every order of summation is exact."""
    return rng.integers(-2, 3, shape).astype("float32")


def test_the_parts_of_a_long_product_cover_each_term_once(run_calls):
    rng = np.random.default_rng(1)
    x, y = whole_numbers(rng, 3, 600_001), whole_numbers(rng, 600_001, 2)
    a, b, grad = (whole_numbers(rng, *s) for s in [(9001, 2, 5, 3), (2, 3, 4), (9001, 2, 5, 4)])
    calls = {
        "matrices": ("matmul", [x, y], {}, None),
        "row": ("matmul", [x[1], y], {}, None),
        "broadcast": ("matmul_grad", [a, b, grad], {}, None),
    }
    results, _ = run_calls(calls, "cpu")
    np.testing.assert_array_equal(results["matrices"][0], x @ y)
    np.testing.assert_array_equal(results["row"][0], x[1] @ y)
    np.testing.assert_array_equal(results["broadcast"][1], np.einsum("nbik,nbij->bkj", a, grad))


def test_the_parts_of_a_filters_gradient_cover_each_pixel_once(run_calls):
    rng = np.random.default_rng(2)
    calls, expected = {}, {}
    for name, shape, stride, padding, dilation, layout in [
        ("batch", (131, 4, 33, 35), 1, 1, 1, "NCHW"),
        ("rows", (2, 4, 1301, 601), 2, 1, 2, "NCHW"),
        ("rows, channels last", (2, 4, 701, 301), 1, 2, 1, "NHWC"),
        ("rows of padding", (1, 4, 3, 3), 1, 300, 1, "NCHW"),
    ]:
        x, weight = whole_numbers(rng, *shape), whole_numbers(rng, 2, 2, 3, 3)
        leaf = torch.from_numpy(weight).requires_grad_()
        out = torch.conv2d(torch.from_numpy(x), leaf, None, stride, padding, dilation, 2)
        grad = whole_numbers(rng, *out.shape)
        (expected[name],) = torch.autograd.grad(out, leaf, torch.from_numpy(grad))
        if layout == "NHWC":
            x, grad = x.transpose(0, 2, 3, 1), grad.transpose(0, 2, 3, 1)
        lists = {"strides": [stride] * 2, "paddings": [padding] * 2, "dilations": [dilation] * 2}
        attributes = lists | {"groups": 2, "data_format": layout}
        calls[name] = ("conv2d_grad", [x, weight, grad], attributes, None)
    results, _ = run_calls(calls, "cpu")
    for name, gradient in expected.items():
        np.testing.assert_array_equal(results[name][1], gradient, err_msg=name)


def test_embedding_grad_with_rare_and_frequent_rows(run_calls):
    rng = np.random.default_rng(3)
    ids, grad = np.minimum(rng.geometric(0.2, 50_000), 99), whole_numbers(rng, 50_000, 3)
    call = ("embedding_grad", [ids, np.zeros((100, 3), "float32"), grad], {"padding_idx": 2}, None)
    expected = np.zeros((100, 3), "float32")
    np.add.at(expected, ids[ids != 2], grad[ids != 2])
    np.testing.assert_array_equal(run_calls({"sums": call}, "cpu")[0]["sums"][0], expected)
