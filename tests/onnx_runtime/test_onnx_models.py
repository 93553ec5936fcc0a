"""Real models, against ONNX Runtime's own CPU."""

import json
import os
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx_models import HERE, image_inputs, model_path, next_step, text_inputs
from onnx_sessions import assert_close, cpu_session, device_session, placement
from processes import LONG_TIMEOUT, python_path, run_python

HAS_FUSED_KERNELS = os.environ.get("PDPLUG_SIM_KERNELS", "all") == "all"
# The batch and the length of each run. The last finds its program recorded.
TEXT_SHAPES = [(1, 12), (3, 7), (2, 33), (1, 1), (1, 12)]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow, id=values[0])


def sessions(name, **keywords):
    return device_session(model_path(name), **keywords), cpu_session(model_path(name))


@pytest.mark.parametrize("name", ["minilm", slow("distilgpt2")])
def test_a_text_model_matches_at_any_batch_and_length(name):
    ours, theirs = sessions(name)
    for batch, length in TEXT_SHAPES:
        inputs = text_inputs(ours, batch, length)
        assert_close(ours.run(None, inputs), theirs.run(None, inputs))


def test_an_int8_model_matches_but_for_roundings_that_tip_over():
    """The last bit of an activation can change its 8-bit level, and the layers after it magnify
    that to 5%. ONNX Runtime differs from itself by as much when its optimisations are turned off.
    With few tokens that is rare, so most runs must match closely."""
    ours, theirs = sessions("minilm_int8")
    errors = []
    for batch, length in [(1, 1), (1, 2), (1, 3), (1, 5), (2, 2), (2, 3), (3, 3), (1, 12), (2, 33)]:
        inputs = text_inputs(ours, batch, length)
        (actual,), (expected,) = ours.run(None, inputs), theirs.run(None, inputs)
        assert_close([actual], [expected], 0.1)
        errors.append(np.abs(actual - expected).max() / np.abs(expected).max())
    assert np.median(errors) < 1e-5


@pytest.mark.slow
def test_resnet_matches_at_any_batch():
    ours, theirs = sessions("resnet")
    for batch in (1, 3, 1):
        inputs = image_inputs(batch)
        assert_close(ours.run(None, inputs), theirs.run(None, inputs))


def at_full_accuracy(name):
    """The builder lets MatMulNBits round its activations to int8. The CPU does so; a device not."""
    model = onnx.load(model_path(name))
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 0
    return model


@pytest.mark.slow
@pytest.mark.parametrize("name", ["smollm", "smollm_genai", "smollm_genai_int4"])
def test_a_language_model_decodes_with_a_cache(name):
    """Each side goes on from its own cache, with the tokens that the CPU chose."""
    ours = device_session(model_path(name))
    theirs = cpu_session(at_full_accuracy(name) if name.endswith("int4") else model_path(name))
    for batch, length in [(1, 12), (2, 5)]:
        inputs = our_inputs = text_inputs(ours, batch, length, padded=False)
        for _ in range(4):
            actual, expected = ours.run(None, our_inputs), theirs.run(None, inputs)
            assert_close(actual, expected, 1e-4)
            our_inputs = next_step(ours, inputs, [expected[0], *actual[1:]])
            inputs = next_step(theirs, inputs, expected)


@pytest.mark.slow
def test_a_voice_matches_with_some_nodes_on_the_cpu(monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "allow")
    ours, theirs = sessions("piper", fallback=True)
    assert not {"Conv", "ConvTranspose", "MatMul"} & set(placement(ours)[1])
    for length in (20, 9):
        inputs = {
            "input": np.random.default_rng(length).integers(1, 100, (1, length)),
            "input_lengths": np.int64([length]),
            "scales": np.float32([0, 1, 0]),  # no noise, at the usual speed
        }
        assert_close(ours.run(None, inputs), theirs.run(None, inputs), 1e-3)


SMOLLM_KERNELS = {"rms_norm": 61, "rotary_embedding": 60, "attention": 30, "swiglu": 30}


@pytest.mark.parametrize(
    ("name", "fused_kernels"),
    [
        pytest.param(
            "minilm", {"layer_norm": 13, "attention": 6, "gelu": 6, "linear": 36}, id="minilm"
        ),
        slow("minilm_int8", {"layer_norm": 13, "attention": 6, "gelu": 6}),
        slow("resnet", {"sim_conv2d": 53, "linear": 1}),
        slow("distilgpt2", {"layer_norm": 13, "attention": 6, "gelu": 6, "linear": 24}),
        slow("smollm", SMOLLM_KERNELS),
        slow("smollm_genai", SMOLLM_KERNELS),
        slow("smollm_genai_int4", {**SMOLLM_KERNELS, "quantized_linear": 151}),
    ],
)
def test_a_run_copies_only_its_inputs_and_outputs_and_launches_fused_kernels(
    name, fused_kernels, tmp_path
):
    model_path(name)  # an export has no time limit
    done = run_python(
        HERE / "onnx_traced_runs.py",
        name,
        "8",
        timeout=LONG_TIMEOUT,
        PYTHONPATH=python_path(HERE.parent),
        PDPLUG_TRACE=tmp_path / "trace.json",
        PDPLUG_SIM_DELAY_US=20,
    )
    trace = json.loads(done.stdout)
    first, *_, last = trace["runs"]

    def copies(step, way):
        return sorted(size for name, size in step if name == f"copy {way}")

    for run in trace["runs"]:
        assert copies(run, "sim:0 to cpu") == sorted(trace["output_bytes"])
    # A recording also uploads a few numbers and shapes.
    weight_bytes = sum(copies(trace["load"], "cpu to sim:0"))
    assert sum(copies(first, "cpu to sim:0")) - sum(trace["input_bytes"]) < weight_bytes / 1000
    assert copies(last, "cpu to sim:0") == sorted(filter(None, trace["input_bytes"]))

    # A copy within the device is a `cast`.
    others = [name for name, _ in last if not name.startswith(("copy", "cast"))]
    if "genai" not in name:
        assert others == ["graph", "program"]
    else:  # each attention with a cache is a program of its own, between the graphs
        assert others.count("graph") >= 31
    launched = Counter(name for name, _ in first)
    for kernel, count in fused_kernels.items():
        assert launched[kernel] == (count if HAS_FUSED_KERNELS else 0), kernel
