"""The fused ops at sizes that `pdplug check` does not reach, where kernels and composites work in
several blocks, against PyTorch in float64."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from op_rows import ROWS
from processes import run_python
from torch_oracles import TORCH_ORACLES
from transformer_oracles import dropout_keeps

from pdplug import ops

rng = np.random.default_rng(5)
ON_THE_CORE = {"PDPLUG_SIM_KERNELS": "core"}


def normal(*shape, dtype="float32"):
    return rng.standard_normal(shape).astype(dtype)


def expected(op, arrays, attributes):
    tensors = [None if a is None else torch.tensor(a.copy()) for a in arrays]
    tensors = [t.double() if t is not None and t.is_floating_point() else t for t in tensors]
    inputs = dict.fromkeys(ROWS[op].inputs) | dict(zip(ROWS[op].inputs, tensors, strict=False))
    results = TORCH_ORACLES[op](SimpleNamespace(**inputs, **ROWS[op].attrs | attributes))
    results = results if isinstance(results, tuple) else (results,)
    return [result.detach().numpy() for result in results if result is not None]


# Each case is a name, an op, its inputs and its attributes.
def attention_cases():
    def heads(batch, count, length, size, dtype):
        """As a model's projections leave them: each token has all of its heads together."""
        return normal(batch, length, count, size, dtype=dtype).swapaxes(1, 2)

    padding = np.arange(250) >= np.array([0, 110]).reshape(2, 1, 1, 1)
    # Batch, heads, key heads, queries, keys and size.
    for name, (batch, count, key_count, queries, keys, size), dtype, mask, attributes in [
        ("prompt", (1, 4, 2, 750, 750, 8), "float32", None, {"causal": "top_left"}),
        ("padded", (2, 3, 1, 70, 250, 24), "float16", padding, {"causal": "bottom_right"}),
        ("blind rows", (1, 2, 2, 210, 100, 5), "float32", None, {"causal": "bottom_right"}),
        ("bias", (2, 2, 1, 100, 130, 8), "float32", normal(2, 100, 130), {"scale": 0.5}),
        ("one token", (2, 6, 2, 1, 700, 72), "float16", None, {}),
        ("many heads", (3, 3, 3, 4, 4200, 64), "float32", normal(4200), {}),
        ("dropout", (1, 2, 1, 110, 90, 8), "float64", None, {"dropout": 0.4, "seed": 3}),
    ]:
        query, out_grad = (heads(batch, count, queries, size, dtype) for _ in range(2))
        inputs = [query, *(heads(batch, key_count, keys, size, dtype) for _ in range(2)), mask]
        yield name, "attention", inputs, attributes
        if name != "many heads":
            out, logsumexp = expected("attention", inputs, attributes)
            saved = [out.astype(dtype), logsumexp.astype(np.promote_types(dtype, "float32"))]
            yield name, "attention_grad", [*inputs, *saved, out_grad], attributes


def product_cases():
    depth, outputs = 1056, 1003
    weight, bias = normal(outputs, depth, dtype="float16"), normal(outputs, dtype="float16")
    levels = {
        "8 bits": rng.integers(-128, 128, (outputs, depth), "int8"),
        "4 bits": rng.integers(0, 256, (outputs, depth // 2), "uint8"),
    }
    groups = normal(depth // 48, outputs, 2).T / 16
    for rows in (1, 6, 26):
        x = normal(rows, depth, dtype="float16")
        yield f"{rows} rows", "linear", [x, weight, bias], {"transpose_weight": True}
        yield f"{rows} rows by columns", "linear", [x, weight.T.copy(), bias], {"alpha": 0.5}
        for bits, values in levels.items():
            inputs = [x.astype("float32"), values, *groups]
            yield f"{rows} rows of {bits}", "quantized_linear", inputs, {"group_size": 48}


def row_cases():
    x, y = normal(70, 1100), normal(70, 1100)
    yield "rows", "rms_norm", [x, y[0]], {}
    invvar = expected("rms_norm", [x], {})[1].astype("float32")
    yield "rows", "rms_norm_grad", [x, y[0], invvar, y], {}
    yield "halves", "swiglu", [x], {}
    yield "halves", "swiglu_grad", [x, None, y[:, :550]], {}
    yield "rows", "rotary_embedding", [x.reshape(7, 10, 1100), y[:10, :500], y[10:20, :500]], {}


WAYS = {
    "three threads": ("cpu", {"PDPLUG_NUM_THREADS": 3}),
    "AVX2 at most": ("sim:0", {"PDPLUG_CPU_TARGET": "avx2", "PDPLUG_NUM_THREADS": 1}),
    "baseline": ("cpu", {"PDPLUG_CPU_TARGET": "baseline", "PDPLUG_NUM_THREADS": 1}),
    "composites": ("sim:0", {**ON_THE_CORE, "PDPLUG_NUM_THREADS": 1}),
}
# As a share of the largest expected value.
TOLERANCES = {"float16": 1e-3, "float32": 5e-6, "float64": 1e-14}


@pytest.fixture(scope="module")
def cases():
    listed = [*attention_cases(), *product_cases(), *row_cases()]
    calls = {f"{op}, {name}": (op, arrays, attrs, None) for name, op, arrays, attrs in listed}
    return calls, {name: expected(*call[:3]) for name, call in calls.items()}


@pytest.mark.parametrize("way", WAYS)
def test_results_agree_with_pytorch(cases, run_calls, way):
    (calls, results), (device, settings) = cases, WAYS[way]
    actual, _ = run_calls(calls, device, **settings)
    for name, arrays in results.items():
        for got, wanted in zip(actual[name], arrays, strict=True):
            limit = TOLERANCES[got.dtype.name] * np.abs(wanted[np.isfinite(wanted)]).max()
            np.testing.assert_allclose(got, wanted, 0, limit, err_msg=name, strict=False)


def test_attention_follows_any_strides():
    query, key, value = (normal(2, 9, 40, 12) for _ in range(3))
    views = [query[::-1, ::3, ::-1, ::2], key[:, :1, :, 1::2], value.swapaxes(2, 3)[:, :1, :6].mT]
    mask = np.broadcast_to(normal(40, 1), (40, 40)).T
    for queries in (1, 40):
        inputs = [views[0][:, :, :queries], *views[1:], mask[:queries]]
        out = np.empty((6, queries, 3, 2), "float32").T
        ops.attention(*inputs, out=(out, None))
        np.testing.assert_allclose(out, expected("attention", inputs, {})[0], atol=1e-5)


def test_dropout_treats_rows_keys_and_seeds_independently():
    kept = np.concatenate([dropout_keeps((128, 2048), 0.25, seed) for seed in (1, 2)])
    assert kept.mean() == pytest.approx(0.75, abs=0.003)
    for lines in (kept, kept.T[:256]):
        correlations = np.corrcoef(lines)[np.triu_indices(256, 1)] * lines.shape[1] ** 0.5
        assert correlations.std() == pytest.approx(1, abs=0.05)


LONG_ATTENTION = """
import json, numpy as np, pdplug
ones = np.ones((1, 4, 4096, 64), "float32")
query, key, value = (pdplug.from_dlpack(ones).to("sim:0", "bfloat16") for _ in range(3))
before = pdplug.memory_stats("sim:0")
out, _ = pdplug.ops.attention(query, key, value, causal="top_left")
assert (out.to("cpu", "float32").numpy() == 1).all()
print(json.dumps([before, pdplug.memory_stats("sim:0"), pdplug.composites_run()]))
"""


def test_the_composite_of_a_long_attention_needs_little_memory():
    done = run_python("-c", LONG_ATTENTION, PDPLUG_FALLBACK="error", **ON_THE_CORE)
    before, after, composites = json.loads(done.stdout)
    assert "attention" in {each["op"] for each in composites}
    assert after["peak_allocated"] - before["allocated"] <= 32 << 20
