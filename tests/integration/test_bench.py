"""`pdplug bench`. No test depends on how fast a kernel is."""

import json
import math
import re

import pytest


def test_bench_gives_rates_beside_the_cpus(pdplug):
    def timed(op):
        done = pdplug("bench", "sim", "--op", op, "--dtype", "float32", "--json")
        (kernel,) = json.loads(done.stdout)["kernels"]
        return kernel, kernel["shape"]

    add, shape = timed("add")
    for side in (add["plugin"], add["cpu"]):
        moved = side["gb_per_s"] * side["seconds"] * 1e9
        assert moved == pytest.approx(3 * 4 * math.prod(shape)) and side["gflop_per_s"] is None
    matmul, (rows, depth) = timed("matmul")
    flops = matmul["plugin"]["gflop_per_s"] * matmul["plugin"]["seconds"] * 1e9
    assert flops == pytest.approx(2 * rows * depth * rows)
    text = pdplug("bench", "sim", "--op", "relu", "--dtype", "int8").stdout
    assert re.search(r"\nrelu +int8 .* GB/s .* [um]s +[\d.]+x\n", text)


def test_bench_fits_the_page(pdplug):
    op = "cross_entropy_with_softmax_grad"
    text = pdplug("bench", "sim", "--op", op, "--dtype", "bfloat16").stdout
    assert re.search(op + r"\s+bfloat16 .*x\n", text)
    assert max(map(len, text.splitlines())) <= 100


def test_bench_waits_for_the_stream(pdplug):
    done = pdplug(
        "bench", "sim", "--op", "relu", "--dtype", "int8", "--json", PDPLUG_SIM_DELAY_US=30000
    )
    assert json.loads(done.stdout)["kernels"][0]["plugin"]["seconds"] >= 0.03


def test_bench_survives_a_crash(pdplug, plugin):
    done = pdplug("bench", plugin("always_crashes"), "--dtype", "float32", "--json", status=1)
    kernels = {kernel["op"]: kernel for kernel in json.loads(done.stdout)["kernels"]}
    assert "SIGABRT" in kernels["relu"]["reason"]
    assert kernels["relu"]["shape"] is None
    assert kernels["relu"]["plugin"] is None and kernels["multiples"]["cpu"]["seconds"] > 0
