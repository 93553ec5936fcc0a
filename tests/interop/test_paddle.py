"""The same plugin binaries in real PaddlePaddle, and our ABI against that of its wheel."""

import functools
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

A = np.arange(24, dtype="float32").reshape(2, 3, 4)
PLUGINS = {
    "cdev": "examples/libpdplug_cdev.so",
    "demo": "examples/libpdplug_demo.so",
    "sim": "plugins/libpdplug_sim.so",
}
MODES = ["eager", "static"]


@pytest.fixture(scope="module")
def wheel():
    """Paddle's folder. It is not imported here, since it may clash with the other frameworks."""
    return Path(importlib.util.find_spec("paddle").origin).parent


@pytest.fixture(scope="module")
def run_paddle(root, build, tmp_path_factory):
    """Each device gets a process, since Paddle's static graphs allow only one custom type."""

    def run(device, cases, **environment):
        folder = tmp_path_factory.mktemp(device)
        (folder / f"{device}.so").symlink_to((build / PLUGINS[device]).resolve())
        result = subprocess.run(
            [sys.executable, root / "tests/fixtures/in_paddle.py", device, *cases],
            env=os.environ | environment | {"CUSTOM_DEVICE_ROOT": str(folder)},
            text=True,
            capture_output=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    return run


@pytest.fixture(scope="module")
def report(run_paddle):
    @functools.cache
    def of(device):
        cases = [*MODES, *(f"{mode} broadcast" for mode in MODES)]
        cases += SIM_RESULTS if device == "sim" else []
        return run_paddle(device, cases, PDPLUG_SIM_DELAY_US="300", PDPLUG_NUM_THREADS="4")

    return of


def values(outcome):
    assert "error" not in outcome, outcome["error"]
    return outcome["values"]


@pytest.mark.parametrize("device", PLUGINS)
def test_one_binary_adds_in_paddle_and_in_our_runtime(report, build, device):
    for mode in MODES:
        assert values(report(device)[mode]) == (3 * A).tolist()
    assert device in report(device)["eager"]["place"]
    ours = subprocess.check_output(
        [build / "examples/example_c_host", device, build / PLUGINS[device]],
        env=os.environ | {"PDPLUG_FALLBACK": "error"},
        text=True,
    )
    assert ours.endswith(": 10 20 30 40 50 60\n")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("device", "message"),
    [("cdev", "this add does not broadcast"), ("demo", "cannot broadcast [2, 3, 4] with [4]")],
)
def test_a_kernel_s_error_becomes_a_python_exception(report, device, message, mode):
    """Paddle's own add broadcasts, so this also shows that the kernel that ran was ours."""
    assert message in report(device)[f"{mode} broadcast"]["error"]


@pytest.mark.parametrize("mode", MODES)
def test_the_simulator_s_own_kernel_runs(run_paddle, report, mode):
    assert values(report("sim")[f"{mode} broadcast"]) == (A + A[0, 0]).tolist()
    failed = run_paddle("sim", [mode], PDPLUG_SIM_FAIL="launch")[mode]
    assert "simulated failure at 'launch'" in failed["error"]


def edited(index, value):
    result = A.copy()
    result[index] = value
    return result


SIM_RESULTS = {
    "cast": A,
    "widen in place": A,
    "narrow in place": np.array(0),
    "complex full": np.array([2, 2]),
    "cast of a view": A[:, 1:, ::2],
    "transpose": A.transpose(2, 0, 1),
    "contiguous view": A[1] + A[0],
    "transpose for a CPU kernel": A.transpose(2, 0, 1),
    "slice": A[1, 1:, 1:3],
    "broadcast multiply": A * A[1, :, 1:2],
    "assign to a view": edited(np.s_[:, 1, ::2], A[:, 2, 1::2]),
    "fill a view": edited(np.s_[1, :, 1:3], -1),
    "full": np.full((2, 2), 2**40 + 1),
    "empty": A[:0],
    "rank 0": A[1, 1, 1] * A[0, 0, 2],
    "second device": A,
}


@pytest.mark.parametrize("case", SIM_RESULTS)
def test_the_simulator_s_kernels_and_views_agree_with_numpy(report, case):
    assert values(report("sim")[case]) == SIM_RESULTS[case].tolist()
    assert case.endswith("CPU kernel") or "sim" in report("sim")[case]["place"]


def evaluate(folder, includes, header, expressions):
    """Compiles and runs a program that prints each expression."""
    lines = "".join(f'std::printf("%zu\\n", size_t({text}));' for text in expressions)
    source = f"#include <cstdio>\n#include <cstddef>\n{header}\nint main() {{ {lines} }}"
    program = folder / "facts"
    compile_it = ["g++", "-std=c++17", f"-I{includes}", "-xc++", "-", "-o", program]
    subprocess.run(compile_it, input=source, text=True, check=True)
    return subprocess.check_output([program], text=True).split()


def without_comments(path):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)


def test_a_plugin_s_own_op_does_not_replace_paddle_s_of_that_name(root, tmp_path):
    source = (root / "examples/cpp_plugin/plugin.cpp").read_text().replace("axpy", "scale")
    includes = [f"-I{root}/capi/include", f"-I{root}/wrapper/include"]
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-xc++", "-", *includes]
    subprocess.run([*command, "-o", tmp_path / "demo.so"], input=source, text=True, check=True)
    script = """
import paddle
paddle.set_device("demo")
assert paddle.scale(paddle.to_tensor([1.0, 2.0]), 3.0).tolist() == [3, 6]
"""
    environment = os.environ | {"CUSTOM_DEVICE_ROOT": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_enums_and_struct_layouts_are_paddle_s(root, wheel, tmp_path):
    ours = root / "capi/include/pdplug"
    kinds = re.search(
        r"typedef enum \{[^}]*\} PD_KernelArgumentType;",
        without_comments(wheel / "include/paddle/phi/capi/include/c_kernel_registry.h"),
    )[0]
    table = without_comments(ours / "device_interface.h").split("struct C_DeviceInterface {")[1]
    slots = re.findall(r"\(\*(\w+)\)", table.split("}")[0])
    fields = ["size", "interface", "version", "device_type", "sub_device_type", "reserved"]
    shared = [
        *re.findall(r"PD_ARG_TYPE_\w+", kinds),
        *re.findall(r"(C_\w+) = \d", without_comments(ours / "error.h")),
        *(f"offsetof(C_DeviceInterface, {slot})" for slot in slots),
        *(f"offsetof(CustomRuntimeParams, {field})" for field in fields),
        *(
            f"sizeof({name})"
            for name in ["C_DeviceInterface", "CustomRuntimeParams", "C_Device_st"]
        ),
    ]
    # Ours carry a prefix. Those in hexadecimal are our additions.
    prefixed = re.findall(
        r"(PD_(?:DTYPE|LAYOUT)_(\w+)) = \d+,", without_comments(ours / "data_type.h")
    )
    assert (len(slots), len(prefixed)) == (42, 22)

    names = shared + [name for name, _ in prefixed]
    our_values = evaluate(tmp_path, ours.parent, "#include <pdplug/pdplug.h>", names)
    their_values = evaluate(
        tmp_path,
        wheel / "include",
        f"#include <paddle/phi/backends/device_ext.h>\n{kinds}",
        shared + [bare for _, bare in prefixed],
    )
    assert dict(zip(names, our_values, strict=True)) == dict(zip(names, their_values, strict=True))


def exported_functions(library):
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return set(re.findall(r" T (PD_\w+)", table))


def test_we_have_each_function_that_paddle_declares_or_exports(build, wheel):
    headers = (wheel / "include/paddle/phi/capi/include").glob("c_*.h")
    declared = {name for h in headers for name in re.findall(r"(PD_\w+)\(", without_comments(h))}
    # This one belongs to the C++ extension API, and returns a C++ object.
    exported = exported_functions(wheel / "libs/libphi_core.so") - {"PD_GetOpMetaInfoMap"}
    assert len(declared) > 120
    assert (declared | exported) - exported_functions(build / "capi/libpdplug.so") == set()
    # Our entry point for Paddle has stand-ins for these.
    assert declared - exported == {"PD_RegisterOperator", "PD_ScalarGetDataType"}
