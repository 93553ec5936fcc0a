"""PDPLUG_VERIFY names the one wrong kernel in a real model, under each framework."""

import pytest
from processes import LONG_TIMEOUT, python_path, run, run_paddle_python, run_python
from verify_reports import assert_replays, not_verified_in, wrong_kernel_in

pytestmark = pytest.mark.slow

SMOLLM = """
import sys, torch, transformers, pdplug.torch
device, dtype, mode = sys.argv[1:]
device = pdplug.torch.device(device + ":0")
name = "HuggingFaceTB/SmolLM2-135M-Instruct"
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device)
tokens = torch.tensor([[1, 1780, 314, 253, 11498, 47]], device=device)
if mode == "compiled":
    model.model.layers = model.model.layers[:2]
    with torch.no_grad():
        torch.compile(model)(tokens, use_cache=False).logits.cpu()
else:
    model.generate(tokens, min_new_tokens=2, max_new_tokens=2, do_sample=False)
"""

MINILM = """
import sys
from onnx_models import model_path, text_inputs
from onnx_sessions import device_session
session = device_session(model_path("minilm"), sys.argv[1])
session.run(None, text_inputs(session, 2, 9))
"""


@pytest.fixture
def settings(root, tmp_path):
    path = python_path(root / "tests/onnx_runtime")
    return {"PDPLUG_VERIFY": tmp_path / "found", "PYTHONPATH": path, "timeout": LONG_TIMEOUT}


@pytest.mark.parametrize(
    ("op", "dtype", "mode"), [("attention", "bfloat16", "eager"), ("swiglu", "float32", "compiled")]
)
def test_in_smollm_under_pytorch(command, settings, op, dtype, mode):
    result = run_python("-c", SMOLLM, "sim", dtype, mode, status=1, PDPLUG_SIM_WRONG=op, **settings)
    assert wrong_kernel_in(result.stderr) == f"{op} {dtype} on sim"
    assert_replays(command, result.stderr, op)


def test_in_a_llama_under_paddle(root, command, settings, tmp_path):
    run(command, "paddle-folder", tmp_path / "adapter", "sim")
    printed = run_paddle_python(
        root / "tests/fixtures/paddle_models",
        "-k",
        "fused_llama float32 eager",
        status=1,
        CUSTOM_DEVICE_ROOT=tmp_path / "adapter",
        PDPLUG_SIM_WRONG="rms_norm_grad",
        **settings | {"PYTHONPATH": None},
    ).stderr
    assert wrong_kernel_in(printed) == "rms_norm_grad float32 on sim"
    assert_replays(command, printed, "rms_norm_grad")


def test_in_minilm_under_onnx_runtime(command, settings):
    result = run_python("-c", MINILM, "sim", status=1, PDPLUG_SIM_WRONG="layer_norm", **settings)
    assert wrong_kernel_in(result.stderr) == "layer_norm float32 on sim"
    assert_replays(command, result.stderr, "layer_norm")


def assert_all_verified(result):
    assert "and found none wrong" in result.stderr
    assert not_verified_in(result.stderr) == {}


def test_smollm_on_the_core_kernels_raises_no_alarm(settings):
    arguments = ["-c", SMOLLM, "sim", "bfloat16", "eager"]
    assert_all_verified(run_python(*arguments, PDPLUG_SIM_KERNELS="core", **settings))


def test_the_opencl_example_raises_no_alarm(opencl_plugin, opencl_environment, settings):
    """Its sums are in another order than the CPU's, and its functions are another library's."""
    settings |= opencl_environment | {"PDPLUG_PLUGIN_PATH": opencl_plugin.parent}
    for arguments in [MINILM, "opencl"], [SMOLLM, "opencl", "float32", "eager"]:
        assert_all_verified(run_python("-c", *arguments, **settings))


EACH_OP = """
import os, sys
from op_rows import LISTED_OPS, RANDOM_OPS, ROWS
from run_samples import run_sample
for name in {op["name"] for op in LISTED_OPS if "sim" in op["dtypes"]} - RANDOM_OPS:
    if os.fork():
        os.wait()
        continue
    os.environ["PDPLUG_SIM_WRONG"] = name
    os.dup2(os.open(f"{sys.argv[1]}/{name}.txt", os.O_CREAT | os.O_WRONLY), 2)
    row = ROWS[name]
    dtype = "bfloat16" if "bfloat16" in row.dtypes else row.dtypes[-1]
    run_sample(row, row.samples[-1], dtype, "sim")
    sys.exit()
"""


def test_each_kind_of_argument_is_saved_as_the_kit_reads_it(root, command, settings, tmp_path):
    """Each of the simulator's ops is wrong in turn, in a process of its own."""
    run_python(
        "-c", EACH_OP, tmp_path, **settings | {"PYTHONPATH": python_path(root / "tests/ops")}
    )
    logs = {path.stem: path.read_text() for path in tmp_path.glob("*.txt")}
    assert len(logs) > 100
    for op, printed in logs.items():
        assert wrong_kernel_in(printed).startswith(op + " ")
        assert_replays(command, printed, op)
