"""One provider file, with other devices, threads, frameworks and ways of registering it."""

import os
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx_models import model_path, text_inputs
from onnx_sessions import assert_close, cpu_session, device_session, one_node
from processes import LONG_TIMEOUT, python_path, run, run_python

import pdplug.onnxruntime


@pytest.fixture
def in_new_process(root):
    def in_new_process(code, *arguments, **environment):
        path = python_path(root / "tests/onnx_runtime")
        script = "import sys\nimport numpy as np\nimport onnxruntime as ort\n" + textwrap.dedent(
            code
        )
        result = run_python(
            "-c", script, *arguments, timeout=LONG_TIMEOUT, PYTHONPATH=path, **environment
        )
        assert result.stderr == ""
        return result.stdout

    return in_new_process


def test_it_links_to_no_onnx_runtime_and_exports_two_names():
    library = pdplug.onnxruntime.library_path()
    assert "libonnxruntime" not in run("readelf", "--dynamic", library).stdout
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout
    assert symbols.split() == ["CreateEpFactories", "ReleaseEpFactory"]


def test_four_threads_share_a_session():
    path = model_path("minilm")
    ours, theirs = device_session(path), cpu_session(path)
    runs = [text_inputs(ours, 1, length) for length in (3, 4, 5)]
    expected = [theirs.run(None, inputs) for inputs in runs]

    def work(thread):
        for step in range(6):
            choice = (thread + step) % len(runs)
            assert_close(ours.run(None, runs[choice]), expected[choice])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_each_session_has_its_own_device():
    model, inputs = one_node("Neg", np.ones(1 << 16, np.float32))
    sessions = [device_session(model, device) for device in ("sim", "sim:1")]
    for index, session in enumerate(sessions):
        pdplug.empty_cache()
        before = [pdplug.memory_stats(f"sim:{i}")["reserved"] for i in range(2)]
        assert (session.run(None, inputs)[0] == -1).all()
        grown = [pdplug.memory_stats(f"sim:{i}")["reserved"] > before[i] for i in range(2)]
        assert grown == [index == 0, index == 1]


def test_under_a_plain_name_it_lists_hardware_and_what_was_loaded(in_new_process, build):
    code = """
        import pdplug.onnxruntime
        from onnx_sessions import one_node, placement

        for name in ("first", "second"):
            ort.register_execution_provider_library(name, pdplug.onnxruntime.library_path())
            ours = [entry for entry in ort.get_ep_devices() if entry.ep_vendor == "pdplug"]
            names = [entry.ep_metadata["device"] for entry in ours]
            print(*sorted(name for name in names if not name.startswith("cuda")))
            options = ort.SessionOptions()
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            options.add_provider_for_devices([ours[names.index("demo:0")]], {})
            model, inputs = one_node("Add", np.float32([1, 2]), np.float32([3, 4]))
            session = ort.InferenceSession(model.SerializeToString(), options)
            assert session.run(None, inputs)[0].tolist() == [4, 6]
            del session, options, ours
            ort.unregister_execution_provider_library(name)
            pdplug.load_plugin("sim")
    """
    listed = in_new_process(code, PDPLUG_PLUGIN_PATH=build / "examples").splitlines()
    assert listed == ["cdev:0 demo:0", "cdev:0 demo:0 sim:0 sim:1"]


def test_it_shares_a_process_and_a_device_with_pytorch(in_new_process):
    code = """
        import torch
        import pdplug.onnxruntime, pdplug.torch
        from onnx_sessions import Constant, device_session, one_node

        sim = pdplug.torch.device("sim:0")
        weight = np.random.default_rng(0).standard_normal((8, 8), np.float32)
        model, inputs = one_node("MatMul", weight, Constant(weight))
        session = device_session(model)
        x, expected = torch.tensor(weight, device=sim), weight
        for _ in range(4):
            pending = torch.tanh(x)
            (y,) = session.run(None, {"x0": x.cpu().numpy()})
            x = torch.tensor(y, device=sim) / 8 + pending
            expected = expected @ weight / 8 + np.tanh(expected)
        np.testing.assert_allclose(x.cpu().numpy(), expected, atol=1e-5)
    """
    in_new_process(code, PDPLUG_SIM_DELAY_US=50)


RUN_MINILM = """
    import pdplug
    from onnx_models import model_path, text_inputs
    from onnx_sessions import assert_close, cpu_session, device_session

    pdplug.load_plugin(sys.argv[1])
    path = model_path("minilm")
    ours, theirs = device_session(path, sys.argv[2]), cpu_session(path)
    for batch, length in [(1, 6), (2, 3), (1, 6)]:
        inputs = text_inputs(ours, batch, length)
        assert_close(ours.run(None, inputs), theirs.run(None, inputs))
"""


@pytest.mark.slow
def test_the_opencl_example_runs_minilm(in_new_process, opencl_plugin, opencl_environment):
    in_new_process(RUN_MINILM, opencl_plugin, "opencl", **opencl_environment)


@pytest.mark.slow
def test_a_plugin_built_for_1_0_runs_minilm(in_new_process, root, compile_plugin):
    """It has few kernels, so pdplug's own fallback runs most of the model."""
    plugin = compile_plugin(root / "examples/cpp_plugin/plugin.cpp", root / "tests/abi/1.0/include")
    in_new_process(RUN_MINILM, plugin, "demo", PDPLUG_FALLBACK="allow")


@pytest.fixture
def first_example(code_blocks, tmp_path, monkeypatch):
    """The variables of the page's first block, which leaves model.onnx in the current folder."""
    monkeypatch.chdir(tmp_path)
    pdplug.missed_kernels(clear=True)
    names = {}
    exec(code_blocks("docs/onnxruntime.md", "python")[0], names)
    return names


def test_the_page_s_first_example(first_example):
    assert first_example["y"].tolist() == [[0.5] * 2] * 3


@pytest.mark.slow
def test_the_page_s_language_model(code_blocks, in_new_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "smollm").symlink_to(model_path("smollm_genai").parent)
    code = "\n".join(code_blocks("docs/onnxruntime.md", "python"))
    printed = in_new_process(code + "print(genai.Tokenizer(model).decode(np.int32(tokens)))")
    assert printed.startswith("The capital of France is Paris")


@pytest.mark.usefixtures("first_example")
def test_the_cpp_example_runs_on_the_oldest_release(root, sdk, code_blocks, tmp_path):
    """The build's own environment has ONNX Runtime 1.24 as a C++ library."""
    (tmp_path / "examples").symlink_to(root / "examples")
    (commands,) = code_blocks("docs/onnxruntime.md", "sh")
    paths = {"PATH": f"{sdk / 'bin'}:{os.environ['PATH']}", "CONDA_PREFIX": root / ".dev/env"}
    printed = run("sh", "-ec", commands, timeout=LONG_TIMEOUT, **paths).stdout
    assert printed == "ONNX Runtime 1.24.2 on sim:0\ny: 2 elements, starting with 0.5\n"
