"""ONNX's matrix products, Einstein sums and losses."""

import numpy as np
import pytest
from onnx import helper
from onnx_sessions import (
    Constant,
    assert_matches_cpu,
    assert_run_fails,
    device_session,
    make_model,
    one_node,
)


def numbers(rng, shape, dtype="float32"):
    return np.asarray(rng.integers(-3, 4, tuple(shape))).astype(dtype)


def ones(*shape):
    return np.ones(shape, np.float32)


def mat_mul(rng):
    dtype = rng.choice(["float32", "float64", "int32", "int64", "uint32", "uint64"])
    m, k, n = rng.integers(1, 4, 3)
    left, right = [(k,), (m, k), (2, 1, m, k)], [(k,), (k, n), (3, k, n)]
    a, b = (numbers(rng, shapes[rng.integers(3)], dtype) for shapes in (left, right))
    return one_node("MatMul", a, Constant(b) if rng.random() < 0.5 else b)


def gemm(rng):
    m, k, n = rng.integers(0, 4, 3)
    flip_a, flip_b = rng.integers(2, size=2).tolist()
    a, b = numbers(rng, (k, m) if flip_a else (m, k)), numbers(rng, (n, k) if flip_b else (k, n))
    c = numbers(rng, [(), (n,), (m, 1), (m, n)][rng.integers(4)]) if rng.random() < 0.7 else None
    alpha, beta = rng.choice([1, 0, -0.5], 2).tolist()
    return one_node("Gemm", a, b, c, transA=flip_a, transB=flip_b, alpha=alpha, beta=beta)


def fused_mat_mul(rng):
    attributes = {"alpha": float(rng.choice([1, 0.25]))}
    operands = []
    for name, shape in (("A", [2, 3, 4, 5]), ("B", [2, 3, 5, 6])):
        flip, flip_batch = rng.integers(2, size=2).tolist()
        attributes |= {f"trans{name}": flip, f"transBatch{name}": flip_batch}
        x = numbers(rng, shape).swapaxes(-1, -2 if flip else -1)
        operands.append(np.moveaxis(x, -2, 0 if flip_batch else -2).copy())
    return one_node("com.microsoft.FusedMatMul", *operands, **attributes)


def class_loss(rng):
    op = rng.choice(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
    shape = rng.integers(1, 4, rng.integers(2, 5))
    labels = rng.integers(shape[1], size=np.delete(shape, 1))
    weights = numbers(rng, shape[1:2]) + 4 if rng.random() < 0.5 else None
    attributes = {"reduction": rng.choice(["none", "sum", "mean"])}
    if rng.random() < 0.5:
        attributes["ignore_index"] = int(rng.integers(shape[1]))
    arguments = [numbers(rng, shape), labels] + ([] if weights is None else [weights])
    return one_node(str(op), *arguments, **attributes)


GENERATORS = [mat_mul, gemm, fused_mat_mul, class_loss]


@pytest.mark.parametrize("generate", GENERATORS)
def test_random_nodes(generate):
    for seed in range(8):
        assert_matches_cpu(*generate(np.random.default_rng(seed)))


def test_transposed_views_as_operands():
    nodes = [
        helper.make_node("Transpose", ["a"], ["left"], perm=[1, 2, 0]),
        helper.make_node("Transpose", ["b"], ["right"], perm=[0, 2, 1]),
        helper.make_node("MatMul", ["left", "right"], ["y"]),
    ]
    rng = np.random.default_rng(0)
    inputs = {"a": numbers(rng, (4, 2, 3)), "b": numbers(rng, (2, 5, 4))}
    assert_matches_cpu(make_model(nodes, inputs, ["y"]), inputs)


@pytest.mark.parametrize(
    ("equation", "shapes", "dtype"),
    [
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)], "float32"),
        ("bA,Ca", [(2, 3), (4, 5)], "float64"),
        ("i...j,...j", [(2, 3, 1, 4), (1, 5, 4)], "float32"),
        ("iij,k->", [(3, 3, 2), (4,)], "int32"),
        ("ij, ij -> j", [(1, 3), (4, 3)], "int64"),
        ("ij,jk", [(2, 0), (0, 3)], "float32"),
        (",i", [(), (3,)], "float16"),
    ],
)
def test_einsum(equation, shapes, dtype):
    rng = np.random.default_rng(0)
    operands = [numbers(rng, shape, dtype) for shape in shapes]
    model, inputs = one_node("Einsum", *operands, equation=equation)
    (result,) = device_session(model).run(None, inputs)
    np.testing.assert_array_equal(result, np.einsum(equation, *operands), strict=True)


def test_a_mean_over_no_labels_is_nan():
    arguments = ones(2, 3), np.int32([1, 1])
    model, inputs = one_node("SoftmaxCrossEntropyLoss", *arguments, ignore_index=1)
    assert np.isnan(device_session(model).run(None, inputs)[0])


BAD = {
    "inner dims": one_node("MatMul", ones(2, 3), ones(2, 3)),
    "does not broadcast": one_node("Gemm", ones(2, 3), ones(3, 4), ones(3)),
    "dim 0 of operand 1": one_node("Einsum", ones(2, 3), ones(4, 2), equation="ij,jk"),
    "dim 1 of operand 0": one_node("Einsum", ones(3, 1), equation="ii"),
    "occur once": one_node("Einsum", ones(3), equation="i->ii"),
    "-100": one_node("NegativeLogLikelihoodLoss", ones(1, 3), np.int64([-100])),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_fails_with_the_cause(cause):
    assert_run_fails(*BAD[cause], cause)
