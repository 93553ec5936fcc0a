"""A cache of keys and values that stays on the device between runs."""

import json
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from onnx import helper
from onnx_models import model_path
from onnx_sessions import assert_close, cpu_session, device_session, make_model
from processes import LONG_TIMEOUT, python_path, run_python

from pdplug.onnxruntime import empty

BATCH, HEADS, SIZE = 2, 2, 16
CACHES = ["key0", "value0", "key1", "value1"]
# The lengths of the rows after each run: a prompt whose second row is padded, and then decoding.
LENGTHS = np.int32([[4, 2], [5, 3], [6, 4], [7, 5]])


def to_device(array, device="sim:0"):
    value = empty(array.shape, array.dtype, device)
    ort.copy_tensors([ort.OrtValue.ortvalue_from_numpy(array)], [value])
    return value


def junk(length):
    return np.full((BATCH, HEADS, length, SIZE), np.nan, np.float32)


def step_inputs(step):
    tokens = 1 if step else LENGTHS[0, 0]
    x = np.random.default_rng(step).standard_normal((BATCH, tokens, HEADS * SIZE), np.float32)
    return {"x0": x, "last": LENGTHS[step] - 1, "total": np.array(LENGTHS[step, 0])}


def decoder():
    """Two layers, each of which uses its input as its queries, keys and values."""
    nodes = [
        helper.make_node(
            "GroupQueryAttention",
            [*[f"x{i}"] * 3, f"past_key{i}", f"past_value{i}", "last", "total", "cos", "sin"],
            [f"x{i + 1}", f"key{i}", f"value{i}"],
            domain="com.microsoft",
            num_heads=HEADS,
            kv_num_heads=HEADS,
            do_rotary=1,
        )
        for i in range(2)
    ]
    angles = np.random.default_rng(0).uniform(0, 6, (8, SIZE // 2)).astype(np.float32)
    inputs = step_inputs(0) | {f"past_{name}": junk(0) for name in CACHES}
    tables = {"cos": np.cos(angles), "sin": np.sin(angles)}
    return make_model(nodes, inputs, ["x2", *CACHES], tables)


def decode_on_cpu():
    """Gives the result of each run, and the last caches."""
    session, results, caches = cpu_session(decoder()), [], [junk(0)] * len(CACHES)
    for step in range(len(LENGTHS)):
        past = {f"past_{name}": cache for name, cache in zip(CACHES, caches, strict=True)}
        result, *caches = session.run(None, step_inputs(step) | past)
        results.append(result)
    return results, caches


def decode_on_device(shared, capacity, device="sim:0"):
    """The same. Each cache in `shared` is one buffer of that capacity, and the others grow."""
    session, results = device_session(decoder(), device), []
    caches = {name: to_device(junk(capacity if name in shared else 0), device) for name in CACHES}
    binding = session.io_binding()
    for step, lengths in enumerate(LENGTHS):
        for name, array in step_inputs(step).items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("x2")
        for name in CACHES:
            binding.bind_ortvalue_input(f"past_{name}", caches[name])
            if name not in shared:
                caches[name] = empty([BATCH, HEADS, lengths[0], SIZE], np.float32, device)
            binding.bind_ortvalue_output(name, caches[name])
        session.run_with_iobinding(binding)
        results.append(binding.get_outputs()[0].numpy())
    return results, list(caches.values())


def scatter_on_device(capacity):
    """Writes ones at both ends of a shared cache, whose shape the model also reads."""
    token = np.ones((BATCH, HEADS, 1, SIZE), np.float32)
    inputs = {"past": junk(capacity), "token": token, "starts": np.int64([0, 0])}
    nodes = [
        helper.make_node("TensorScatter", list(inputs), ["present"]),
        helper.make_node("Shape", ["past"], ["shape"]),
    ]
    session = device_session(make_model(nodes, inputs, ["present", "shape"], opset=24))
    cache, binding = to_device(junk(capacity)), session.io_binding()
    binding.bind_ortvalue_input("past", cache)
    binding.bind_cpu_input("token", token)
    binding.bind_ortvalue_output("present", cache)
    binding.bind_ortvalue_output("shape", empty([4], np.int64, "sim:0"))
    for step in range(3):
        binding.bind_cpu_input("starts", np.int64([step, capacity - 1 - step]))
        session.run_with_iobinding(binding)
    return cache


def tokens_in(caches):
    return [cache[row, :, :length] for cache in caches for row, length in enumerate(LENGTHS[-1])]


@pytest.mark.parametrize(
    ("shared", "device"),
    [([], "sim:0"), (CACHES, "sim:0"), (CACHES[:2], "sim:0"), (CACHES, "sim:1")],
    ids=["growing", "shared", "one layer shared", "on another device"],
)
def test_decoding_with_the_cache_on_the_device(shared, device):
    results, caches = decode_on_device(shared, 9, device)
    expected_results, expected_caches = decode_on_cpu()
    for prompt in (results[0], expected_results[0]):
        prompt[1, LENGTHS[0, 1] :] = 0  # releases of ONNX Runtime differ on the padding's results
    assert_close(results, expected_results)
    assert_close(tokens_in(cache.numpy() for cache in caches), tokens_in(expected_caches))


def test_tensor_scatter_writes_into_a_shared_cache():
    expected = junk(9)
    expected[0, :, :3] = expected[1, :, -3:] = 1
    np.testing.assert_array_equal(scatter_on_device(9).numpy(), expected)


def test_a_run_touches_only_the_tokens_of_a_shared_cache_and_downloads_none(tmp_path):
    here, trace = Path(__file__).parent, tmp_path / "trace.json"
    code = "from test_onnx_cache import *; decode_on_device(CACHES, 1000); scatter_on_device(1000)"
    run_python("-c", code, PYTHONPATH=python_path(here, here.parent), PDPLUG_TRACE=trace)
    events = [event for event in json.loads(trace.read_text()) if event["ph"] == "X"]
    assert {event["name"] for event in events if "1000," in str(event)} == {"put_along_axis"}
    assert not any(event["name"] == "copy sim:0 to sim:0" for event in events)
    # Of the inputs only `total` is read, and of the outputs only the result.
    downloads = {int(it["args"]["bytes"]) for it in events if it["name"] == "copy sim:0 to cpu"}
    assert downloads == {4, step_inputs(0)["x0"].nbytes, step_inputs(1)["x0"].nbytes}


def test_a_position_outside_a_shared_cache_fails_the_run():
    session = device_session(decoder())
    binding = session.io_binding()
    for name, array in (step_inputs(1) | {"last": np.int32([4, 9])}).items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("x2")
    for name in CACHES:
        cache = to_device(junk(9))
        binding.bind_ortvalue_input(f"past_{name}", cache)
        binding.bind_ortvalue_output(name, cache)
    with pytest.raises(Exception, match=r"seqlens_k.* 9"):
        session.run_with_iobinding(binding)


def test_a_cache_that_does_not_fit_is_refused():
    with pytest.raises(MemoryError, match=f"sim:0 has no room for {2**42} bytes"):
        empty([2**40], np.float32, "sim:0")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["smollm_genai", "smollm_genai_int4"])
def test_onnxruntime_genai_gives_the_tokens_that_it_gives_on_the_cpu(name):
    # The library is registered for the whole process, so the other tests must not share it.
    code = """if True:
        import sys
        import onnxruntime_genai as genai
        import pdplug.onnxruntime

        def generate(config, shared):
            model = genai.Model(config)
            parameters = genai.GeneratorParams(model)
            parameters.set_search_options(max_length=12, past_present_share_buffer=shared)
            generator = genai.Generator(model, parameters)
            generator.append_tokens(genai.Tokenizer(model).encode("The capital of France is"))
            while not generator.is_done():
                generator.generate_next_token()
            return generator.get_sequence(0).tolist()

        config = genai.Config(sys.argv[1])
        expected = generate(config, True)
        genai.register_execution_provider_library("pdplug:sim:0", pdplug.onnxruntime.library_path())
        config.append_provider("PdplugExecutionProvider")
        assert generate(config, False) == generate(config, True) == expected
        assert pdplug.memory_stats("sim:0")["peak_allocated"] > 50e6  # the weights went there
    """
    run_python("-c", code, model_path(name).parent, timeout=LONG_TIMEOUT)
