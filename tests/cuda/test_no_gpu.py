"""What the CUDA plugin and its ops do where there is no GPU."""

import itertools
import json
import os

import pytest
from op_rows import LISTED_OPS
from processes import run, run_python

CORE = {op["name"]: set(op["defined_dtypes"]) for op in LISTED_OPS if op["level"] == "core"}


def test_the_plugin_loads_reports_no_devices_and_says_why():
    script = """
import pdplug
pdplug.load_plugin("cuda")
print(*pdplug.devices())
try:
    pdplug.empty(1, device="cuda:0")
except ValueError as error:
    print(error)
print(pdplug.ops.full([2], 3, device="sim:0").numpy())
"""
    result = run_python("-c", script, status=None, CUDA_VISIBLE_DEVICES="")
    if "there is no plugin 'cuda'" in result.stderr and not os.environ.get("CI"):
        pytest.skip("needs the GPU plugin, which is built only where nvcc is found")
    assert (result.returncode, result.stderr) == (0, "")
    devices, reason, values = result.stdout.splitlines()
    assert devices == "cpu sim:0 sim:1"
    assert "no CUDA driver is installed" in reason or "no CUDA-capable device" in reason
    assert values == "[3. 3.]"


def test_the_plugin_has_every_core_op_for_every_dtype():
    result = run("pdplug", "inspect", "cuda", "--json", status=None)
    if "there is no plugin 'cuda'" in result.stderr and not os.environ.get("CI"):
        pytest.skip("needs the GPU plugin, which is built only where nvcc is found")
    kernels = {op["name"]: set(op["dtypes"]["cuda"]) for op in json.loads(result.stdout)["ops"]}
    assert {name: kernels.get(name) for name in CORE} == CORE


@pytest.fixture
def emulated(build):
    """The folder of the plugin that runs the kernels on the host."""
    if not (build / "tests/cuda/libpdplug_emulated.so").exists() and not os.environ.get("CI"):
        pytest.skip("needs the emulated plugin, which ./dev test builds")
    return build / "tests/cuda"


def test_the_emulated_kernels_pass_the_check(build, emulated):
    command = [build / "wrapper/tools/cli/pdplug", "check", emulated / "libpdplug_emulated.so"]
    report = json.loads(run(*command, "--part", "kernels", "--quick", "--json").stdout)
    assert [check for check in report["checks"] if check["status"] != "passed"] == []
    # The product of floats runs only on a GPU.
    missing = {name for tier in report["tiers"] for name in tier["missing"]}
    assert missing & CORE.keys() == {"matmul"}


def test_the_emulated_reductions_are_right_in_several_passes(build, emulated, tmp_path):
    shapes = [([30001], [0]), ([9000, 3], [0]), ([2, 300, 70], [1]), ([4, 5, 6, 7], [0, 2])]
    kernels = [
        *itertools.product(["sum", "max", "min"], ["bool", "int32", "uint64"]),
        *itertools.product(["sum", "mean", "max", "min"], ["float16", "float32", "float64"]),
    ]
    cases = [*itertools.product(kernels, shapes), (("sum", "float32"), ([2, 0, 3], [1]))]
    path = tmp_path / "cases.toml"
    path.write_text(
        "".join(
            f'[[case]]\nop = "{op}"\ndtype = "{dtype}"\n'
            f"attributes.axis = {axes}\ninputs.x.shape = {shape}\n"
            for (op, dtype), (shape, axes) in cases
        )
    )
    command = [build / "wrapper/tools/cli/pdplug", "check", emulated / "libpdplug_emulated.so"]
    checks = json.loads(run(*command, "--cases", path, "--json").stdout)["checks"]
    passed = {check["name"] for check in checks if check["status"] == "passed"}
    assert passed >= {f"{op} {dtype}" for op, dtype in kernels}


def test_the_gpu_tests_pass_on_the_emulated_kernels(emulated, root):
    settings = {"PDPLUG_TEST_GPU": "emulated:0", "PDPLUG_PLUGIN_PATH": str(emulated)}
    files = [root / "tests/cuda" / f"test_gpu_{name}.py" for name in ("core", "ops", "movement")]
    result = run_python(
        "-m",
        "pytest",
        "-q",
        "-k",
        "test_gpu_core or test_gpu_ops or strided_copy",
        *files,
        **settings,
    )
    assert "skipped" not in result.stdout
