"""Collectives through NCCL. One GPU can only be a group of one rank."""

import json

import numpy as np
import pytest
from c_communicator import OPS, Communicator, Vector
from processes import LONG_TIMEOUT, run

import pdplug


@pytest.fixture
def group(gpu):
    made = Communicator(gpu, 0, 1)
    yield made
    made.delete()


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "int16"])
def test_each_collective_of_one_rank_gives_back_its_values(gpu, group, dtype):
    values = np.arange(-500, 501).astype(dtype)
    calls = [(name, op) for name in ("AllReduce", "ReduceScatter") for op in OPS.values()]
    for name, *op in [*calls, ("AllGather",), ("AllToAll",)]:
        out = Vector(gpu, np.zeros_like(values))
        group(name, out, Vector(gpu, values), *op)
        assert out.tolist() == values.tolist(), (name, op)
    out = Vector(gpu, np.zeros_like(values))
    group.exchange(Vector(gpu, values), 0, out, 0)
    group("Broadcast", out, 0)
    assert out.tolist() == values.tolist()


def test_a_rank_that_never_arrives_is_given_up(gpu):
    with pytest.raises(RuntimeError, match="within the timeout"):
        Communicator(gpu, 0, 2, 1.0)
    assert Vector(gpu, [1, 2]).tolist() == [1, 2]


def test_two_gpus_pass_the_checks_of_collectives(gpu):
    plugin = gpu.split(":")[0]
    done = run("pdplug", "check", plugin, "--part", "device", "--json", timeout=LONG_TIMEOUT)
    status = {check["name"]: check["status"] for check in json.loads(done.stdout)["checks"]}
    # NCCL refuses two ranks on one GPU.
    expected = "passed" if f"{plugin}:1" in pdplug.devices() else "unchecked"
    for name in ("collectives", "reductions", "collective order", "collective abort"):
        assert status[name] == expected
