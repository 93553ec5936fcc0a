"""The data-movement and elementwise kernels on a GPU, against the CPU plugin and NumPy."""

import itertools

import numpy as np
import pytest
from gpu_arrays import DTYPES, assert_same_bits, on_gpu, on_host, random_bits

import pdplug
from pdplug import ops

pytestmark = pytest.mark.usefixtures("gpu")


def cast_inputs(rng, dtype):
    """Every value of a narrow type. For a wide one, values at and around 16-bit ties."""
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    with np.errstate(all="ignore"):
        halves = np.arange(65536, dtype=np.uint16)
        grid = [halves.view(np.float16), (halves.astype(np.uint32) << 16).view(np.float32)]
        exact = np.concatenate(grid).astype(np.float64)
        points = np.concatenate([exact, (exact[1:] + exact[:-1]) / 2])
        real = np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
        bits = points.astype(real).view(f"u{real.itemsize}")
        near = np.concatenate([bits - 1, bits, bits + 1]).view(real).astype(dtype)
    return np.concatenate([near, random_bits(rng, dtype, 1 << 16)])


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_large_casts_give_the_cpu_plugins_bits(source):
    values = cast_inputs(np.random.default_rng(1), source)
    host, device = on_host(values), on_gpu(values)
    for target in DTYPES:
        assert_same_bits(ops.cast(device, target).numpy(), ops.cast(host, target).numpy(), target)


class View:
    """One random view, of equal memory on the host and on the GPU."""

    def __init__(self, rng, dtype, shape, broadcast):
        strides, step = [0] * len(shape), int(rng.choice([1, 1, 1, 1, 2]))
        order = rng.permutation(len(shape)) if rng.random() < 0.6 else range(len(shape))[::-1]
        for d in order:
            if not (broadcast and rng.random() < 0.12):
                strides[d] = -step if rng.random() < 0.08 else step
                step = step * shape[d] + int(rng.choice([0, 0, 0, 0, 1, 16]))
        reach = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
        first = -sum(r for r in reach if r < 0) + int(rng.choice([0, 0, 0, 1, 4]))
        memory = random_bits(rng, dtype, first + sum(r for r in reach if r > 0) + 1)
        self.bases = [on_host(memory), on_gpu(memory)]
        self.sides = [b.as_strided(shape, strides, first * dtype.itemsize) for b in self.bases]


def random_shape(rng):
    shape, room = [], 60_000
    for _ in range(rng.integers(0, 6)):
        shape.append(min(int(rng.choice([1, 2, 3, 7, 16, 32, 49, 64, 80, 129, 256, 1024])), room))
        room //= shape[-1]
    return shape


@pytest.mark.parametrize("seed", range(4))
def test_random_views_match_the_cpu_plugin(seed):
    rng = np.random.default_rng(seed)
    for case in range(150):
        shape, op = (
            random_shape(rng),
            rng.choice(["cast", "cast", "cast", "add", "multiply", "fill"]),
        )
        dtype = DTYPES[rng.integers(len(DTYPES))]
        source = DTYPES[rng.integers(len(DTYPES))] if op == "cast" and case % 2 else dtype
        out = View(rng, dtype, shape, broadcast=False)
        x, y = (View(rng, source, shape, broadcast=True) for _ in range(2))
        for side in (0, 1):
            second = {"cast": dtype, "fill": 2.5}.get(op, y.sides[side])
            getattr(ops, op)(x.sides[side], second, out=out.sides[side])
        context = f"case {case}: {op} {source} {x.sides[0].strides} to {dtype} {shape}"
        assert_same_bits(out.bases[1].numpy(), out.bases[0].numpy(), context)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64", "complex128"])
def test_transposes_match_numpy(dtype):
    rng = np.random.default_rng(2)
    for shape in [(2, 3, 32, 48), (3, 80, 7, 7), (1, 65, 33, 5), (2, 128, 16, 16)]:
        x = random_bits(rng, np.dtype(dtype), np.prod(shape)).reshape(shape)
        for perm in [(0, 2, 3, 1), (0, 3, 1, 2), (3, 2, 1, 0), (1, 0, 2, 3)]:
            assert_same_bits(ops.transpose(on_gpu(x), perm).numpy(), x.transpose(perm), perm)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_contiguous_and_strided_copy_match_numpy(dtype):
    rng = np.random.default_rng(3)
    source, target = random_bits(rng, dtype, 48 * 40), random_bits(rng, dtype, 3 + 40 * 100)
    view = on_gpu(source).as_strided([40, 48], [1, 40], 0)
    expected = source.reshape(48, 40).T
    dense = ops.contiguous(view)
    assert dense.strides == (48, 1)
    assert_same_bits(dense.numpy(), expected)

    storage = on_gpu(target)
    place = [40, 48], [100, 2], 3 * dtype.itemsize
    ops.strided_copy(view, *place, out=storage.as_strided(*place))
    target[3:].reshape(40, 100)[:, :96:2] = expected
    assert_same_bits(storage.numpy(), target)


def test_a_rank_beyond_one_launch_matches_numpy():
    x = np.arange(2**14, dtype=np.int32).reshape([2] * 14)
    assert_same_bits(ops.transpose(on_gpu(x), list(range(14))[::-1]).numpy(), x.T)


def test_ragged_and_misaligned_ends_match_numpy():
    x = np.arange(300_007, dtype=np.float32)
    for skip_in, skip_out in itertools.product([0, 1, 3], repeat=2):
        out = on_gpu(np.full(x.size + skip_out - skip_in, -1, np.float64))
        count = x.size - skip_in
        source = on_gpu(x).as_strided([count], [1], 4 * skip_in)
        ops.cast(source, "float64", out=out.as_strided([count], [1], 8 * skip_out))
        assert np.array_equal(out.numpy(), np.concatenate([[-1] * skip_out, x[skip_in:]]))


def test_empty_tensors_launch_nothing(gpu):
    empty = pdplug.empty((0, 3), "float32", gpu)
    assert ops.add(empty, empty).numpy().shape == (0, 3)
    assert ops.full([2, 0], 1, device=gpu).to("int8").numpy().shape == (2, 0)


def test_large_tensors_past_32_bits():
    import torch

    rows, columns = 65_537, 65_552
    x = torch.randint(0, 256, (rows, columns), dtype=torch.uint8, device="cuda")
    assert x.numel() > 2**32
    assert torch.equal(torch.from_dlpack(ops.cast(x, "int16")), x.to(torch.int16))
    assert torch.equal(torch.from_dlpack(ops.transpose(x, [1, 0])), x.t())
    assert torch.equal(torch.from_dlpack(ops.add(x, x[0])), x + x[0])
    far = x.view(-1)[:: 2**31 + 4]
    assert ops.cast(far, "float32").numpy().tolist() == far.tolist()
    assert ops.max(x, 0).numpy().tolist() == x.amax(0).tolist()
    assert ops.sum(x.view(torch.int8), dtype="int8").numpy() == x.sum().to(torch.int8).item()
