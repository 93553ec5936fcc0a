"""examples/opencl on PoCL, for what `pdplug check` does not see. test_tutorial.py checks it."""

import json

import pytest
from processes import run, run_paddle_python, run_python


@pytest.fixture
def on_opencl(run_script, opencl_plugin, opencl_environment):
    folder = str(opencl_plugin.parent)
    return lambda code, **environment: run_script(
        code, **opencl_environment, PDPLUG_PLUGIN_PATH=folder, **environment
    )


def test_its_kernels_agree_with_numpy_across_two_streams(on_opencl):
    code = """
        import numpy as np, pdplug
        from pdplug import ops
        a = np.random.default_rng(0).standard_normal((3, 33, 65), dtype="float32")
        with pdplug.Stream("opencl:0"):
            x = pdplug.from_dlpack(a[:, ::-1]).to("opencl:0", non_blocking=True)
            scores = ops.matmul(x, x, transpose_y=True)
        with pdplug.Stream("opencl:0"):
            result = ops.sum(ops.gated_silu(scores, scores, beta=0.5), axis=[0, 2])
        s = a[:, ::-1].astype("float64") @ a[:, ::-1].transpose(0, 2, 1)
        expected = (s * s / (1 + np.exp(-0.5 * s))).sum(axis=(0, 2))
        np.testing.assert_allclose(result.to("cpu").numpy(), expected, rtol=1e-5)
    """
    on_opencl(code, PDPLUG_FALLBACK="error")


def test_a_program_replays_on_it(on_opencl):
    code = """
        import numpy as np, pdplug
        from pdplug import ops
        w, *batches = np.random.default_rng(0).standard_normal((4, 5, 5), dtype="float32")
        weight = pdplug.from_dlpack(w).to("opencl:0")
        program = pdplug.record(lambda x: ops.softmax(ops.matmul(x, weight)), weight)
        for x in batches:
            result = program(pdplug.from_dlpack(x).to("opencl:0")).numpy()
            np.testing.assert_allclose(result, np.exp(x @ w) / np.exp(x @ w).sum(1)[:, None], 1e-5)
    """
    on_opencl(code, PDPLUG_FALLBACK="error")


def test_a_bad_value_is_reported_once_by_the_stream_that_met_it(on_opencl):
    code = """
        import numpy as np, pdplug, pytest
        from pdplug import ops
        x, zeros = (pdplug.from_dlpack(np.int32(a)).to("opencl:0") for a in ([4, 70], [1, 0]))
        sound, failing = pdplug.Stream("opencl:0"), pdplug.Stream("opencl:0")
        with failing:
            clamped = ops.check_range(x, 0, 9, "target")
        sound.synchronize()
        with pytest.raises(IndexError, match="'target' must be from 0 to 9, but holds 70"):
            failing.synchronize()
        assert clamped.to("cpu").numpy().tolist() == [4, 9]

        ops.divide(x, zeros)
        with pytest.raises(ValueError, match="'y' would divide an integer by 0"):
            pdplug.synchronize("opencl:0")
        pdplug.synchronize("opencl:0")
    """
    on_opencl(code, PDPLUG_FALLBACK="error")


def test_the_driver_s_refusal_reaches_the_caller_and_the_device_goes_on(on_opencl):
    code = """
        import pdplug
        try:
            pdplug.empty([1 << 45], "uint8", "opencl:0")
        except MemoryError as error:
            print(error)
        print(pdplug.empty([4], "uint8", "opencl:0").shape)
    """
    refusal, shape = on_opencl(code).splitlines()
    assert "clCreateBuffer gave CL_INVALID_BUFFER_SIZE" in refusal
    assert shape == "(4,)"


def test_the_compiler_s_log_reaches_each_caller_from_one_compilation(
    opencl_plugin, opencl_environment
):
    code = """if True:
        import sys, pdplug
        pdplug.load_plugin(sys.argv[1])
        for _ in range(2):
            try:
                pdplug.ops.full(shape=[1], value=1, device="opencl:0")
            except RuntimeError as error:
                assert "kernels.cl does not compile" in str(error), error
                assert "error: " in str(error), error
                print("refused")
    """
    broken = opencl_environment | {"POCL_EXTRA_BUILD_FLAGS": "-Dsquare=+"}
    result = run_python("-c", code, opencl_plugin, **broken)
    assert result.stdout.split() == ["refused"] * 2, result.stderr
    assert result.stderr.count("generated.") == 1


def test_it_says_why_it_has_no_device(opencl_plugin, tmp_path):
    output = run("pdplug", "inspect", opencl_plugin, "--json", OCL_ICD_VENDORS=tmp_path).stdout
    assert json.loads(output)["no_device_reason"] == "no OpenCL driver is installed"


def test_the_same_file_runs_in_paddle(opencl_plugin, opencl_environment):
    code = """if True:
        import numpy as np, paddle
        paddle.set_device("opencl")
        a = np.arange(12, dtype="float32").reshape(3, 4) / 8
        x = paddle.to_tensor(a)
        y = paddle.nn.functional.softmax(x[1:, ::2] @ x.T[:2]).sum(0)
        e = np.exp(a[1:, ::2] @ a.T[:2])
        np.testing.assert_allclose(y.numpy(), (e / e.sum(1, keepdims=True)).sum(0), rtol=1e-6)
        assert "opencl" in str(y.place)
        assert (x * 8).astype("int64").tolist() == (a * 8).tolist()
    """
    run_paddle_python("-c", code, **opencl_environment, CUSTOM_DEVICE_ROOT=opencl_plugin.parent)
