"""Products, convolutions, pooling and batch norm at sizes that `pdplug check` does not reach,
against PyTorch in float64."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

rng = np.random.default_rng(11)


def normal(*shape, dtype="float32"):
    return rng.standard_normal(shape).astype(dtype)


def with_grads(function, *arrays):
    """PyTorch's result, a gradient for it, and the inputs' gradients."""
    leaves = [torch.from_numpy(array).double().requires_grad_() for array in arrays]
    out = function(*leaves)
    grad = normal(*out.shape, dtype=arrays[0].dtype)
    grads = torch.autograd.grad(out, leaves, torch.from_numpy(grad).double())
    return out.detach().numpy(), grad, [g.numpy() for g in grads]


def arranged(data_format):
    return lambda a: a.transpose(0, 2, 3, 1).copy() if data_format == "NHWC" else a


# Each case is a name, an op, its inputs, its attributes and its first results.
def matmul_cases():
    shapes = [
        ((301, 530), (530, 551)),
        ((1, 1100), (1100, 1030)),
        ((33, 300), (300, 1024)),
        ((8, 256), (256, 131)),
        ((271, 256), (256, 49)),
        ((1030, 300), (300,)),
        ((3, 50, 70), (70, 90)),
        ((5, 1, 40, 64), (3, 64, 37)),
    ]
    for dtype in ("float32", "float64", "float16"):
        for left, right in shapes:
            x, y = normal(*left, dtype=dtype), normal(*right, dtype=dtype)
            out, grad, grads = with_grads(torch.matmul, x, y)
            name = f"{dtype} {left} {right}"
            yield name, "matmul", [x, y], {}, [out]
            yield name, "matmul_grad", [x, y, grad], {}, grads
            turned = y.swapaxes(-1, -2).copy() if y.ndim > 1 else y
            yield f"{name} transposed", "matmul", [x, turned], {"transpose_y": True}, [out]
    x, y = normal(200, 600)[::-1, ::2], np.broadcast_to(normal(300, 1), (300, 150))
    yield "any strides", "matmul", [x, y], {}, [x.astype("float64") @ y]
    for dtype in ("int32", "int64"):
        x, y = (rng.integers(np.iinfo(dtype).max, size=s, dtype=dtype) for s in [(150, 270)] * 2)
        yield f"{dtype} wraps", "matmul", [x, y.T], {}, [x @ y.T]


def conv_cases():
    layers = {  # the input, the filter, the stride, the padding, the dilation
        "first": ((2, 3, 65, 61), (24, 3, 7, 7), 2, 3, 1),
        "in bands": ((1, 35, 60, 64), (21, 35, 3, 3), 1, 1, 1),
        "pointwise": ((2, 70, 15, 14), (90, 70, 1, 1), 1, 0, 1),
        "a few last pixels": ((1, 32, 14, 14), (20, 32, 3, 3), 1, 1, 1),
        "long stride": ((1, 3, 29, 31), (8, 3, 5, 4), 3, 2, 1),
        "shortcut": ((3, 32, 14, 14), (48, 32, 1, 1), 2, 0, 1),
        "grouped and dilated": ((2, 32, 20, 23), (48, 16, 3, 3), 1, 2, 2),
        "narrow groups": ((2, 12, 20, 23), (20, 3, 3, 2), 2, 1, 1),
        "depthwise": ((2, 40, 19, 21), (40, 1, 3, 3), 2, 1, 1),
    }
    for layer, (image, kernel, stride, padding, dilation) in layers.items():
        groups = image[1] // kernel[1]
        x, w = normal(*image), normal(*kernel)
        peer = lambda a, b, rest=(stride, padding, dilation, groups): F.conv2d(a, b, None, *rest)  # noqa: E731
        out, grad, (x_grad, w_grad) = with_grads(peer, x, w)
        for data_format in ("NCHW", "NHWC"):
            f, name = arranged(data_format), f"{layer} {data_format}"
            attributes = {"strides": [stride] * 2, "paddings": [padding] * 2, "groups": groups}
            attributes |= {"dilations": [dilation] * 2, "data_format": data_format}
            yield name, "conv2d", [f(x), w], attributes, [f(out)]
            yield name, "conv2d_grad", [f(x), w, f(grad)], attributes, [f(x_grad), w_grad]


def pool_cases():
    x = normal(2, 9, 50, 77).round()  # with many ties
    holed = np.where(rng.random(x.shape) < 0.6, -np.inf, x)
    holed[:, :, ::5, ::7] = np.nan
    for window in [(3, 2, 1), (2, 2, 0), (5, 1, 2), (3, 3, 0)]:
        kernel, stride, padding = ([value] * 2 for value in window)
        attributes = {"kernel_size": kernel, "strides": stride, "paddings": padding}
        found = F.max_pool2d(torch.from_numpy(holed), *window, return_indices=True)
        yield window, "max_pool2d_with_index", [holed], attributes, [t.numpy() for t in found]
        for kind, peer in {"max": F.max_pool2d, "avg": F.avg_pool2d}.items():
            out, grad, (x_grad,) = with_grads(lambda a, f=peer, w=window: f(a, *w), x)
            for data_format in ("NCHW", "NHWC"):
                f, name = arranged(data_format), f"{window} {kind} {data_format}"
                more = {"pooling_type": kind, "exclusive": False, "data_format": data_format}
                yield name, "pool2d", [f(x)], attributes | more, [f(out)]
                inputs = [f(x), f(out.astype("float32")), f(grad)]
                yield name, "pool2d_grad", inputs, attributes | more, [f(x_grad)]


def batch_norm_cases():
    x, scale, bias = normal(4, 37, 30, 31) + 30, normal(37), normal(37)
    peer = lambda a, s, b: F.batch_norm(a, None, None, s, b, training=True)  # noqa: E731
    out, grad, (x_grad, *grads) = with_grads(peer, x, scale, bias)
    mean, variance = (f(x, (0, 2, 3), "float64").astype("float32") for f in (np.mean, np.var))
    for data_format in ("NCHW", "NHWC"):
        f, attributes = arranged(data_format), {"data_format": data_format}
        inputs = [f(x), mean, variance, scale, bias]
        yield data_format, "batch_norm", inputs, attributes, [f(out), mean, variance, mean]
        yield f"{data_format} test", "batch_norm", inputs, attributes | {"is_test": True}, [f(out)]
        inputs = [f(x), scale, bias, None, None, mean, (variance + 1e-5) ** -0.5, None, f(grad)]
        yield data_format, "batch_norm_grad", inputs, attributes, [f(x_grad), *grads]


def optimizer_cases():
    param, grad, rate = normal(100_003), normal(100_003), np.float32([0.125])
    yield "large", "sgd", [param, rate, grad], {}, [param - grad / 8]
    stepped = torch.from_numpy(param).double()
    stepped.grad = torch.from_numpy(grad).double()
    torch.optim.Adam([stepped], lr=0.125).step()
    state = [0 * param, 0 * param, None, np.float64([0.9]), np.float64([0.999]), None, None]
    yield "large", "adam", [param, grad, rate, *state], {}, [stepped.numpy()]


FAMILIES = [matmul_cases, conv_cases, pool_cases, batch_norm_cases, optimizer_cases]
WAYS = {
    "three threads": ("cpu", {"PDPLUG_NUM_THREADS": 3}),
    "sim, one thread": ("sim:0", {"PDPLUG_NUM_THREADS": 1}),
    "AVX2 at most": ("cpu", {"PDPLUG_CPU_TARGET": "avx2"}),
    "baseline": ("cpu", {"PDPLUG_CPU_TARGET": "baseline"}),
}
# As a share of the largest expected value.
TOLERANCES = {"float16": 1e-3, "float32": 5e-6, "float64": 1e-14}


@pytest.fixture(scope="module")
def cases():
    calls, expected = {}, {}
    for name, op, arrays, attributes, results in (case for f in FAMILIES for case in f()):
        calls[f"{op} {name}"] = (op, arrays, attributes, None)
        expected[f"{op} {name}"] = results
    return calls, expected


@pytest.mark.parametrize("way", WAYS)
def test_results_agree_with_pytorch(cases, run_calls, way):
    (calls, expected), (device, settings) = cases, WAYS[way]
    actual, _ = run_calls(calls, device, **settings)
    for name, arrays in expected.items():
        for got, wanted in zip(actual[name][: len(arrays)], arrays, strict=True):
            assert got.shape == wanted.shape, name
            if got.dtype.kind == "i" or name.startswith("max_pool"):
                np.testing.assert_array_equal(got, wanted, name)
            else:
                limit = TOLERANCES[got.dtype.name] * np.abs(wanted).max()
                np.testing.assert_allclose(got, wanted, 0, limit, err_msg=name)
