"""What `pdplug check` does not reach in the cpu and sim kernels: sizes that use threads and long
SIMD loops, every SIMD target, and accuracy in units of the last place."""

from typing import Any, NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F

ULP = 2.0**-23
rng = np.random.default_rng(5)


class Case(NamedTuple):
    op: str
    arrays: list
    peer: Any  # PyTorch's version, which is given floats as float64
    attributes: dict = {}  # noqa: RUF012
    rtol: float = 0
    atol: float = 0
    dtype: str | None = None


def normal(*shape, dtype="float32"):
    return rng.standard_normal(shape).astype(dtype)


def integers(*shape, dtype, limit=100):
    return rng.integers(0 if dtype == "uint8" else -limit, limit, shape).astype(dtype)


def every_size_of_float():
    """Random bits, so every exponent and NaNs; then the range in which the functions bend."""
    special = [0, -0.0, np.inf, -np.inf, np.nan, 1e-45, -1e-45, 3.4e38, -3.4e38, 88.72, -103.9]
    bits = rng.integers(0, 2**32, 30_000, dtype="uint32").view("float32")
    parts = [special, np.where(np.isnan(bits), np.nan, bits), normal(30_000) * 4]
    return np.concatenate([*parts, np.linspace(-110, 110, 10_001)], dtype="float32")


def tanh_gelu(x):
    return x * torch.sigmoid(2 * (2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))


def elementwise_cases():
    x = every_size_of_float()
    y = rng.permutation(x)
    y[::7] = x[::7]
    for op, peer in {
        "subtract": torch.sub,
        "divide": torch.div,
        "maximum": torch.maximum,
        "minimum": torch.minimum,
        "equal": torch.eq,
        "not_equal": torch.ne,
        "less_than": torch.lt,
        "greater_equal": torch.ge,
        "relu_grad": lambda out, grad: torch.where(out <= 0, 0, grad),
    }.items():
        yield op, Case(op, [x, y], peer)
    for op, ulps in {"abs": 0, "relu": 0, "sqrt": 0, "log": 2, "exp": 2, "tanh": 3}.items():
        yield op, Case(op, [x], getattr(torch, op), rtol=ulps * ULP, atol=ulps * 1e-45)
    for op, ulps in {"floor": 0, "rsqrt": 1, "erf": 2}.items():
        yield op, Case(op, [x], getattr(torch, op), rtol=ulps * ULP, atol=ulps * 1e-45)
    # Beside each zero of the two, the result is all that is left of a cancellation.
    angles = np.concatenate([x, np.arange(30_000) * np.pi / 2], dtype="float32")
    for op in ("sin", "cos"):
        yield op, Case(op, [angles], getattr(torch, op), rtol=3 * ULP)
    doubles = np.concatenate(
        [x, normal(20_001, dtype="float64") * 3, np.arange(30_000) * np.pi / 2]
    )
    for op in ("sin", "cos", "erf"):
        yield f"{op} float64", Case(op, [doubles], getattr(torch, op), rtol=3 * 2.0**-52)
    # An activation takes erf from 1, so far from 0 it must be exactly 1 in size.
    for dtype in ("float32", "float64"):
        far = np.array([-np.inf, -1e30, -6, 6, 40, np.inf], dtype)
        yield f"far erf {dtype}", Case("erf", [far], torch.sign)
    # These are 0 where exp(-x) overflows, as PyTorch's are in float32.
    for op, peer in {"sigmoid": torch.sigmoid, "silu": F.silu}.items():
        yield op, Case(op, [x], peer, rtol=3 * ULP, atol=3e-37)
    for power in (2, 3, -1, 0.5, -0.5, 1.7):
        # With a plain number, PyTorch takes a square root, which differs from pow at -infinity.
        peer = lambda v, power=power: v ** torch.full_like(v, power)  # noqa: E731
        yield f"pow {power}", Case("pow", [x], peer, {"y": power}, 2 * ULP, 2e-45)
    peer = lambda v: v.float() * 0.3 + 2  # noqa: E731
    yield "scale", Case("scale", [x], peer, {"scale": 0.3, "bias": 2})
    # PyTorch's own gelu cancels to nothing in the negative tail. There, too, the rounding of an
    # exponent is magnified by its size.
    for name, approximate, peer in [
        ("gelu", False, lambda v: v * torch.special.erfc(-v / 2**0.5) / 2),
        ("tanh gelu", True, tanh_gelu),
    ]:
        attributes = {"approximate": approximate}
        yield name, Case("gelu", [x[~(x < -2)]], peer, attributes, 6 * ULP, 2e-45)
        yield f"{name} tail", Case("gelu", [x[x < -2]], peer, attributes, 200 * ULP, 1e-37)

    across, row = normal(301, 257).T, normal(301)
    yield "transposed and broadcast", Case("subtract", [across, row], torch.sub)
    yield "where", Case("where", [normal(257, 1) > 0, across, row], torch.where)
    yield "float16", Case("divide", [across.astype("float16"), row.astype("float16")], torch.div)
    yield "float16 to bool", Case("less_than", [normal(257, 301, dtype="f2")] * 2, torch.lt)
    yield "bfloat16", Case("tanh", [across], torch.tanh, rtol=2**-7, dtype="bfloat16")
    peer = lambda a, b: torch.div(a, b, rounding_mode="trunc")  # noqa: E731
    pair = [integers(70_001, dtype="int32"), integers(70_001, dtype="int32") | 1]
    yield "integer division", Case("divide", pair, peer)


def reduction_cases():
    shapes = {
        (300, 1027): [[0], [1], [0, 1]],
        (20_011, 3): [[0], [1]],
        (131, 2051): [[0]],
        (3, 9001): [[1]],
        (7, 33, 5, 1, 130): [[0, 2], [1, 3, 4], [0, 4]],
    }
    for shape, choices in shapes.items():
        x = normal(*shape)
        holed = np.where(rng.random(shape) < 1e-4, np.nan, x)
        small = integers(*shape, dtype="int8")
        for axes in choices:
            for op, array, peer, rtol in [
                ("sum", x + 5, torch.sum, 4 * ULP),
                ("mean", (x + 5).astype("float16"), torch.mean, 2**-10),
                ("max", holed, torch.amax, 0),
                ("min", holed, torch.amin, 0),
                ("max", small, torch.amax, 0),
                ("sum", x > 0, torch.sum, 0),
            ]:
                along = lambda v, peer=peer, axes=axes: peer(v, axes)  # noqa: E731
                case = Case(op, [array], along, {"axis": axes}, rtol)
                yield f"{op} {array.dtype} {shape} {axes}", case
        for axis in (0, -1):
            along = lambda v, axis=axis: v.argmax(axis)  # noqa: E731
            for array in (holed, small):
                case = Case("argmax", [array], along, {"axis": axis})
                yield f"argmax {array.dtype} {shape} {axis}", case
    # Adding these one after another is wrong in the third digit.
    tenths = np.full((500_000, 2), 0.1, "float32")
    yield "long sum", Case("sum", [tenths], torch.sum, rtol=8 * ULP)
    yield "long columns", Case("sum", [tenths], lambda v: v.sum(0), {"axis": [0]}, 8 * ULP)
    for x in (normal(3, 401, 230), integers(3, 401, 230, dtype="int16", limit=50)):
        yield f"cumsum {x.dtype}", Case("cumsum", [x], lambda v: v.cumsum(1), {"axis": 1}, ULP)


def softmax_cases():
    rows = normal(70, 1031) * 8
    rows[1, 5:] = rows[2] = -np.inf
    rows[3, -1], rows[4, 500], rows[5, ::2] = np.nan, np.inf, -3e38
    for name, x, axis in [
        ("rows", rows, -1),
        ("vocabulary", normal(2, 50_257) * 3, -1),
        ("middle", normal(5, 301, 200), 1),
    ]:
        # The exponential magnifies the rounding of x - max(x).
        for op, rtol, atol in [("softmax", 40 * ULP, 1e-44), ("log_softmax", 2 * ULP, 8 * ULP)]:
            peer = lambda v, op=op, axis=axis: getattr(torch, op)(v, axis)  # noqa: E731
            yield f"{op} {name}", Case(op, [x], peer, {"axis": axis}, rtol, atol)
    half = normal(300, 1031, dtype="float16")
    yield "softmax float16", Case("softmax", [half], lambda v: v.softmax(-1), {}, 2**-10, 2**-24)
    out = torch.from_numpy(normal(5, 301, 200)).softmax(1).numpy()
    peer = lambda y, dy: torch._softmax_backward_data(dy, y, 1, y.dtype)  # noqa: E731
    yield "softmax_grad", Case("softmax_grad", [out, normal(5, 301, 200)], peer, {"axis": 1}, ULP)


def layer_norm_cases():
    def forward(x, scale, bias):
        return F.layer_norm(x, x.shape[1:], scale, bias), x.mean(1), x.var(1, correction=0)

    def backward(x, scale, bias, mean, variance, grad):
        leaves = [leaf.requires_grad_() for leaf in (x, scale, bias)]
        return torch.autograd.grad(forward(*leaves)[0], leaves, grad)

    x, scale, bias = normal(90, 771), normal(771), normal(771)
    for name, arrays in {
        "plain": [x, scale, bias],
        "large mean": [x + 1e6, None, bias],
        "huge and constant": [np.repeat(x[:, :1] * 1e10, 771, axis=1), scale, bias],
        "squares overflow": [x * 1e19, scale, None],
        "long rows": [normal(2, 70_001) + 100, None, None],
    }.items():
        # A mean near 0 is only as exact as the values are large.
        peer = forward if name != "squares overflow" else lambda *given: forward(*given)[0]
        yield f"layer_norm {name}", Case("layer_norm", arrays, peer, {}, 8 * ULP, 8 * ULP)
    arrays = [x, scale, bias, x.mean(1), x.var(1), normal(90, 771)]
    yield "layer_norm_grad", Case("layer_norm_grad", arrays, backward, {}, 1e-5, 1e-5)


def indexing_cases():
    ids, table = rng.integers(0, 500, 700), normal(500, 259)
    yield "embedding", Case("embedding", [ids, table], F.embedding)
    peer = lambda i, w, grad: torch.zeros_like(w).index_add(0, i, grad)  # noqa: E731
    yield "embedding_grad", Case("embedding_grad", [ids, table, normal(700, 259)], peer, atol=2e-6)
    pairs = rng.integers(-259, 259, (9000, 2))
    yield "gather_nd", Case("gather_nd", [table, pairs], lambda x, i: x[i[:, 0], i[:, 1]])
    # Short lines are sorted in vectors. These lengths end at several places in one, and have ties.
    peer = lambda x: tuple(x.sort(stable=True))  # noqa: E731
    for length in (1, 3, 16, 37, 128, 129):
        for dtype in ("float32", "int64"):
            lines = integers(70, length, dtype=dtype, limit=20)
            yield f"argsort {dtype} {length}", Case("argsort", [lines], peer, {"stable": True})
    yield "tril", Case("tril", [table], lambda x: x.tril(-3), {"diagonal": -3})
    attributes = {"start": -5, "end": 300_000, "step": 7}
    yield "arange", Case("arange", [], lambda: torch.arange(-5, 300_000, 7), attributes)


FAMILIES = elementwise_cases, reduction_cases, softmax_cases, layer_norm_cases, indexing_cases
CASES = {name: case for family in FAMILIES for name, case in family()}
RANDOM = {op: (op, [], {"shape": [100_001], "seed": 3}, None) for op in ("uniform", "gaussian")}


@pytest.fixture(scope="module")
def results_on(run_calls):
    calls = {name: (c.op, c.arrays, c.attributes, c.dtype) for name, c in CASES.items()}

    def results_on(device, target, threads):
        settings = {"PDPLUG_CPU_TARGET": target, "PDPLUG_NUM_THREADS": threads}
        return run_calls(calls | RANDOM, device, **settings)[0]

    return results_on


@pytest.fixture(scope="module")
def threaded(results_on):
    """A target that this machine lacks gives way to the widest that it has."""
    return {target: results_on("cpu", target, 3) for target in ("baseline", "avx2", "avx512")}


def for_peer(array, dtype):
    if array is None:
        return None
    tensor = torch.from_numpy(array)
    tensor = tensor.to(getattr(torch, dtype)) if dtype else tensor
    return tensor.double() if tensor.is_floating_point() else tensor


@pytest.mark.parametrize("name", CASES)
def test_every_target_agrees_with_pytorch(threaded, name):
    case = CASES[name]
    expected = case.peer(*(for_peer(array, case.dtype) for array in case.arrays))
    for position, exact in enumerate(expected if isinstance(expected, tuple) else [expected]):
        for target, results in threaded.items():
            actual = results[name][position]
            with np.errstate(over="ignore"):
                wanted = exact.numpy().astype(actual.dtype)
            np.testing.assert_allclose(
                actual, wanted, case.rtol, case.atol, err_msg=target, strict=True
            )


def test_sim_on_one_thread_gives_the_same_bits(threaded, results_on):
    for name, results in results_on("sim:0", "avx512", 1).items():
        for alone, shared in zip(results, threaded["avx512"][name], strict=True):
            np.testing.assert_array_equal(alone, shared, err_msg=name, strict=True)


@pytest.mark.parametrize("op", RANDOM)
def test_random_values_follow_their_distribution(threaded, op):
    (values,) = threaded["avx512"][op]
    ordered = torch.from_numpy(np.sort(values))
    quantiles = (torch.special.ndtr(ordered) if op == "gaussian" else ordered).numpy()
    # Kolmogorov and Smirnov's test, and a correlation, each at about one chance in a thousand.
    assert np.abs(quantiles - np.linspace(0, 1, values.size)).max() < 1.95 / values.size**0.5
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 3.3 / values.size**0.5
