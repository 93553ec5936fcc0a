"""Programs as CUDA graphs, against NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pdplug
from pdplug import ops

REPLAYS = 8  # more than a program needs to get its graph


def launches(program):
    stats = program.stats()
    return stats["graph_launches"], stats["plain_launches"]


def upload(gpu, array):
    return pdplug.from_dlpack(array, device=gpu)


def check_replays(gpu, seed):
    """The product, the long sum and the sort each take temporary memory inside the graph."""
    rng = np.random.default_rng(seed)
    w = rng.integers(-4, 5, (64, 1024)).astype("float32")
    weight, x = upload(gpu, w), pdplug.empty([128, 64], device=gpu)

    def step(x):
        product = ops.matmul(x, weight)
        return ops.sum(product), ops.argsort(product)[0]

    program = pdplug.record(step, x)
    for _ in range(REPLAYS):
        values = rng.integers(-4, 5, (128, 64)).astype("float32")
        x.copy_(values)
        total, ordered = (result.numpy() for result in program(x))
        assert total == (values @ w).sum()
        np.testing.assert_array_equal(ordered, np.sort(values @ w))
    return program


def test_a_replay_is_one_graph(gpu):
    assert launches(check_replays(gpu, 0))[0] == 1


def test_threads_capture_and_replay_on_their_own_streams(gpu):
    def work(seed):
        with pdplug.Stream(gpu):
            check_replays(gpu, seed)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(6)))


def test_random_numbers_are_new_at_each_replay(gpu):
    def step():
        return ops.sqrt(ops.exp(ops.uniform([16], device=gpu)))

    program = pdplug.record(step, device=gpu)
    assert len({program().numpy().tobytes() for _ in range(REPLAYS)}) == REPLAYS
    assert launches(program)[0] == 1


def test_a_bad_value_in_a_graph_is_raised_once(gpu):
    x, divisor = upload(gpu, np.array([6], "int32")), upload(gpu, np.array([1], "int32"))
    program = pdplug.record(lambda: ops.add(ops.divide(x, divisor), x), device=gpu)
    for _ in range(REPLAYS):
        program()
    divisor.copy_(np.array([0], "int32"))
    with pytest.raises((ValueError, RuntimeError), match="divide"):
        program().numpy()
    assert launches(program)[0] == 1
    divisor.copy_(np.array([3], "int32"))
    assert program().numpy().tolist() == [8]


def test_queued_launches_outlive_their_program(gpu):
    total, one = ops.full([1 << 22], 0, device=gpu), ops.full([1], 1, device=gpu)

    def step():
        for _ in range(4):
            ops.add(total, one, out=total)

    program = pdplug.record(step, device=gpu)
    for _ in range(25):
        program()
    assert launches(program) == (1, 0)
    del program
    assert (total.numpy() == 100).all()
