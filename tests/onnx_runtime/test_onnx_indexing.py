"""ONNX's ops that gather, scatter, select and pad."""

import numpy as np
import pytest
from onnx import helper
from onnx_sessions import (
    Constant,
    assert_declined,
    assert_matches_cpu,
    assert_run_fails,
    device_session,
    make_model,
    one_node,
)

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def ints(*values):
    return np.array(values, np.int64)


def random_data(rng, least_rank=1, least_dim=1, dtypes=("float32", "float64", "int32", "int64")):
    shape = rng.integers(least_dim, 5, rng.integers(least_rank, 4))
    return np.asarray(rng.integers(-3, 4, shape)).astype(rng.choice(dtypes))


def random_axis(rng, rank):
    return int(rng.integers(-rank, rank))


def random_indices(rng, size, shape):
    return np.asarray(rng.integers(-size, size, shape)).astype(rng.choice(["int32", "int64"]))


def maybe_constant(rng, array):
    return Constant(array) if rng.random() < 0.5 else array


def gather(rng):
    x = random_data(rng, dtypes=["float16", "float32", "int64", "uint8", "bool"])
    axis = random_axis(rng, x.ndim)
    indices = random_indices(rng, x.shape[axis], rng.integers(0, 3, rng.integers(3)))
    opset = int(rng.choice([7, 11, 13]))
    return one_node("Gather", x, maybe_constant(rng, indices), axis=axis, opset=opset)


def element_indices(rng, x, axis):
    return random_indices(rng, x.shape[axis], [rng.integers(1, dim + 1) for dim in x.shape])


def gather_elements(rng):
    x = random_data(rng)
    axis = random_axis(rng, x.ndim)
    return one_node("GatherElements", x, element_indices(rng, x, axis), axis=axis)


def index_tuples(rng, dims, lookups):
    return np.stack([rng.integers(-dim, dim, lookups) for dim in dims], axis=-1)


def gather_nd(rng):
    x = random_data(rng)
    batch = int(rng.integers(x.ndim))
    dims = x.shape[batch : rng.integers(batch, x.ndim) + 1]
    lookups = (*x.shape[:batch], *rng.integers(0, 3, rng.integers(3)))
    return one_node("GatherND", x, index_tuples(rng, dims, lookups), batch_dims=batch)


def scatter_elements(rng):
    x = random_data(rng)
    axis = random_axis(rng, x.ndim)
    indices = element_indices(rng, x, axis)
    updates = rng.integers(-3, 4, indices.shape).astype(x.dtype)
    reduction = rng.choice(["add", "mul", "min", "max"])
    return one_node("ScatterElements", x, indices, updates, axis=axis, reduction=reduction)


def scatter_nd(rng):
    x = random_data(rng)
    depth = rng.integers(x.ndim) + 1
    reduction = rng.choice(["none", "add", "mul", "min", "max"])
    lookups = () if reduction == "none" else tuple(rng.integers(0, 4, rng.integers(3)))
    updates = np.asarray(rng.integers(-3, 4, lookups + x.shape[depth:])).astype(x.dtype)
    indices = index_tuples(rng, x.shape[:depth], lookups)
    return one_node("ScatterND", x, indices, updates, reduction=reduction)


def non_zero(rng):
    return one_node("NonZero", random_data(rng, 1, 0, ["float32", "int64", "uint8", "bool"]))


def compress(rng):
    x = random_data(rng, least_dim=0)
    axis = {"axis": random_axis(rng, x.ndim)} if rng.random() < 0.7 else {}
    return one_node("Compress", x, maybe_constant(rng, rng.random(rng.integers(6)) < 0.6), **axis)


def top_k(rng):
    x = random_data(rng)
    axis = random_axis(rng, x.ndim)
    k = maybe_constant(rng, ints(rng.integers(x.shape[axis] + 1)))
    return one_node("TopK", x, k, outputs=2, axis=axis, largest=int(rng.integers(2)))


def one_hot(rng):
    indices = random_data(rng, 1, 0, ["int64", "float32"])
    depth = maybe_constant(rng, np.array(rng.integers(1, 5), indices.dtype))
    values = maybe_constant(rng, np.float32([-np.inf, 5]))
    return one_node("OneHot", indices, depth, values, axis=random_axis(rng, indices.ndim + 1))


def trilu(rng):
    k = np.array(rng.choice([-(2**40), -2, -1, 0, 1, 3, 2**40]))
    x = random_data(rng, 2, 0, ["float32", "int64", "bool"])
    return one_node("Trilu", x, maybe_constant(rng, k), upper=int(rng.integers(2)))


def reverse_sequence(rng):
    x = random_data(rng, least_rank=2)
    time = int(rng.integers(2))
    lengths = rng.integers(1, x.shape[time] + 1, x.shape[1 - time])
    return one_node("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


def pad(rng):
    x = rng.integers(99, size=rng.integers(4, 7, rng.integers(1, 4)))
    x = x.astype(rng.choice(["float32", "int64", "uint8"]))
    mode = rng.choice(["constant", "reflect", "edge", "wrap"])
    axes = rng.permutation(x.ndim)[: rng.integers(x.ndim) + 1] - x.ndim * rng.integers(2)
    pads = rng.integers(-1, 3 if mode == "reflect" else 15, 2 * len(axes))
    value = maybe_constant(rng, np.array(7, x.dtype))
    return one_node("Pad", x, maybe_constant(rng, pads), value, Constant(axes), mode=mode)


def center_crop_pad(rng):
    x = random_data(rng)
    axes = rng.permutation(x.ndim)[: rng.integers(x.ndim) + 1]
    return one_node("CenterCropPad", x, rng.integers(1, 8, len(axes)), axes=axes.tolist())


GENERATORS = [
    gather,
    gather_elements,
    gather_nd,
    scatter_elements,
    scatter_nd,
    non_zero,
    compress,
    top_k,
    one_hot,
    trilu,
    reverse_sequence,
    pad,
    center_crop_pad,
]


@pytest.mark.parametrize("generate", GENERATORS)
def test_random_nodes(generate):
    for seed in range(6):
        assert_matches_cpu(*generate(np.random.default_rng(seed)), tolerance=0)


SPECIAL = {
    "scalar NonZero": one_node("NonZero", np.float32(2)),
    "NonZero of NaN and -0": one_node("NonZero", np.float32([np.nan, -0.0, 1e-30])),
    "Gather from nothing": one_node("Gather", X[:0], ints()),
    "Gather of empty rows": one_node("Gather", X[:, :0], ints(2, -1)),
    "old Scatter": one_node("Scatter", X, ints([2, 0]), -X[:1, :2], opset=9),
    "old TopK": one_node("TopK", X, outputs=2, k=2, opset=9),
    "old Pad": one_node("Pad", X, pads=[1, 0, -1, 2], value=2.5, opset=7),
    "Pad of nothing": one_node("Pad", X[:0], ints(1, 0, 1, 1), np.float32(3)),
    "Pad past the far edge": one_node("Pad", X, ints(-4, 0, 3, 0), np.float32(3)),
    "Pad with a large integer": one_node("Pad", ints(1), ints(1, 0), Constant(ints(2**62 + 1))),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_special_nodes(name):
    assert_matches_cpu(*SPECIAL[name], tolerance=0)


def test_views_are_read_and_never_written():
    nodes = [
        helper.make_node("Transpose", ["x"], ["view"]),
        helper.make_node("Gather", ["view", "rows"], ["gathered"]),
        helper.make_node("ScatterND", ["view", "tuples", "gathered"], ["scattered"]),
        helper.make_node("GatherND", ["view", "tuples"], ["picked"]),
    ]
    inputs = {"x": X, "rows": ints(-1, 0), "tuples": ints([1], [2])}
    assert_matches_cpu(make_model(nodes, inputs, ["scattered", "picked"]), inputs)


def test_a_result_of_unknown_size_feeds_later_nodes():
    nodes = [
        helper.make_node("NonZero", ["mask"], ["found"]),
        helper.make_node("Transpose", ["found"], ["tuples"]),
        helper.make_node("GatherND", ["x", "tuples"], ["y"]),
    ]
    session = device_session(make_model(nodes, {"x": X, "mask": X > 0}, ["y"]))
    for mask in (X > 8, X < 0, X < 3):
        assert session.run(None, {"x": X, "mask": mask})[0].tolist() == X[mask].tolist()


BAD = {
    "holds 3": one_node("Gather", X, ints(3)),
    "holds -5": one_node("Gather", X, ints(-5), axis=1),
    "index 3 is out of range": one_node("Gather", X, Constant(np.int64(3))),
    "holds .*4": one_node("GatherElements", X, ints([4]), axis=1),
    "batch dims of the data": one_node("GatherND", X, ints([0], [1]), batch_dims=1),
    "holds 7": one_node("ScatterND", X, ints([7]), X[:1]),
    "updates have the shape": one_node("ScatterND", X, ints([0]), X[:2]),
    "no index is in range": one_node("ScatterND", X[:0], ints([0]), X[:1]),
    "but the updates": one_node("ScatterElements", X, ints([0]), X),
    "k is 5": one_node("TopK", X, ints(5), outputs=2),
    "depth is 0": one_node("OneHot", ints(0), ints(0), X[0, :2]),
    "values have the shape": one_node("OneHot", ints(0), ints(2), X[0]),
    "sequence_lens": one_node("ReverseSequence", X, ints(1, 1, 1, 4)),
    "3 pads for 2 axes": one_node("Pad", X, ints(1, 1, 1)),
    "do not fit a dim of 3": one_node("Pad", X, ints(2**63 - 1, 0, 2**63 - 1, 0)),
    "named twice": one_node("Pad", X, ints(1, 1, 1, 1), None, ints(1, -1)),
    "at most 2": one_node("Pad", X, ints(3, 0, 0, 0), mode="reflect"),
    "size -1 is negative": one_node("CenterCropPad", X, ints(-1, 2)),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_fails_with_the_cause(cause):
    assert_run_fails(*BAD[cause], cause)


def test_an_unknown_reduction_is_declined():
    assert_declined(one_node("ScatterND", X, ints([0]), X[:1], reduction="mean")[0])
