"""`pdplug bench`. No test depends on how fast a kernel is."""

import json
import math
import re

import pytest
from processes import run_python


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


MODEL = """
import pdplug
from pdplug import ops

table = ops.full([50, 8], 1, device="sim:0")
tokens = ops.full([3], 49, dtype="int64", device="sim:0")
weight = ops.full([16, 8], 1, device="sim:0")
x = ops.embedding(tokens, table)
y = ops.matmul(x, weight, transpose_y=True)

def step():
    ops.relu(ops.matmul(x, weight, transpose_y=True), out=y)

program = pdplug.record(step, device="sim:0")
for _ in range(5):
    program()
ops.matmul(y, weight)
"""


def test_a_trace_s_kernels_are_ranked_with_those_in_programs_and_graphs(
    code_blocks, pdplug, plugin, tmp_path
):
    run_python("-c", MODEL, cwd=tmp_path, PDPLUG_TRACE="trace.json")
    assert '"cat":"graph"' in (tmp_path / "trace.json").read_text()
    command = code_blocks("docs/cases.md", "sh")[-1].splitlines()[-1].split()[1:]
    report = json.loads(pdplug(*command, "--json").stdout)
    calls = {(rank["op"], rank["cases"]): rank["calls"] for rank in report["ranking"]}
    assert calls == {
        ("matmul", 2): 7,
        ("relu", 1): 5,
        ("embedding", 1): 1,
        ("full", 2): 2,
        ("full", 1): 1,
    }

    seconds = [kernel["calls"] * kernel["plugin"]["seconds"] for kernel in report["kernels"]]
    products = [
        time
        for time, kernel in zip(seconds, report["kernels"], strict=True)
        if kernel["op"] == "matmul"
    ]
    shares = {(rank["op"], rank["dtype"]): rank["share"] for rank in report["ranking"]}
    assert list(shares.values()) == sorted(shares.values(), reverse=True)
    assert shares["matmul", "float32"] == pytest.approx(sum(products) / sum(seconds))
    (first, _) = (kernel["plugin"] for kernel in report["kernels"] if kernel["op"] == "matmul")
    assert first["gflop_per_s"] * first["seconds"] * 1e9 == pytest.approx(2 * 3 * 8 * 16)

    # This other device crashes for an index that is out of range.
    text = pdplug("bench", plugin("trusts_indices"), "--trace", "trace.json").stdout
    assert re.search(r"% .* ms +1 +1 +embedding float32 +\[3\] \[50,8\]\n", text)
    assert "Not timed: 7 calls of matmul float32: the plugin has no kernel for it\n" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ('[\n{"ph": }]', "parse error at line 2"),
        ('{"traceEvents": []}', "it is not a trace that PDPLUG_TRACE wrote"),
        ("[]", "it has no calls of kernels"),
    ],
)
def test_a_file_that_is_no_trace_gets_its_cause(pdplug, plugin, tmp_path, text, cause):
    (tmp_path / "trace.json").write_text(text)
    done = pdplug("bench", plugin("sound"), "--trace", "trace.json", status=1)
    assert f"cannot read trace.json: {cause}" in done.stderr
