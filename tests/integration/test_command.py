"""The pdplug command's usage, listings and handling of plugins."""

import json
import os
import re

import numpy as np
import pytest
from processes import compile_c_library
from safetensors.numpy import load_file

PLUGIN = r"""
#define _POSIX_C_SOURCE 200809L
#include <pdplug/pdplug.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static C_Status allocate(C_Device d, void** data, size_t n) { return C_FAILED; }
static C_Status release(C_Device d, void* data, size_t n) { return C_FAILED; }
static C_Status copy(C_Device d, void* to, const void* from, size_t n) { return C_FAILED; }
static C_Status none(size_t* count) {
  PD_SetError(PD_ERROR_DEVICE, "no \"card\"\n\xff");
  *count = 0;
  return C_SUCCESS;
}

/* Each op gives, as uint8 and as int64, one digit per input: the number of tensors it got. */
static void infer(PD_InferMetaContext* c) {
  PD_MetaTensorSetDataType(PD_InferMetaContextOutputAt(c, 0), PD_DTYPE_UINT8, NULL);
  PD_MetaTensorSetDataType(PD_InferMetaContextOutputAt(c, 1), PD_DTYPE_INT64, NULL);
}
static void give(PD_KernelContext* c, int value) {
  PD_DeviceContext* d = PD_KernelContextGetDeviceContext(c);
  PD_Tensor* small = PD_KernelContextOutputAt(c, 0);
  PD_Tensor* wide = PD_KernelContextOutputAt(c, 1);
  *(uint8_t*)PD_DeviceContextAllocateTensor(d, small, 0, PD_DTYPE_UINT8, NULL) = value;
  *(int64_t*)PD_DeviceContextAllocateTensor(d, wide, 0, PD_DTYPE_INT64, NULL) = value;
}
static void optional(PD_KernelContext* c) {
  give(c, 10 * !!PD_KernelContextInputAt(c, 0) + 100 * !!PD_KernelContextInputAt(c, 1) +
              !!PD_KernelContextInputAt(c, 2));
}
static void listed(PD_KernelContext* c) {
  PD_List list = PD_KernelContextMultiInputAt(c, 0);
  give(c, 10 * list.size + !!PD_KernelContextInputAt(c, 1));
  PD_DeletePointerList(list);
}

/* Its optional output is of a dtype that .npy lacks. */
static void infer_spare(PD_InferMetaContext* c) {
  PD_MetaTensorSetDataType(PD_InferMetaContextOutputAt(c, 0), PD_DTYPE_UINT8, NULL);
  PD_MetaTensor* spare = PD_InferMetaContextOutputAt(c, 1);
  if (spare) PD_MetaTensorSetDataType(spare, PD_DTYPE_BFLOAT16, NULL);
}
static void spare(PD_KernelContext* c) {
  PD_DeviceContext* d = PD_KernelContextGetDeviceContext(c);
  PD_Tensor* out = PD_KernelContextOutputAt(c, 0);
  *(uint8_t*)PD_DeviceContextAllocateTensor(d, out, 0, PD_DTYPE_UINT8, NULL) = 7;
}

static void init(CustomRuntimeParams* params) {
  const char* act = getenv("ACT") ? getenv("ACT") : "";
  puts("chatter");
  fflush(stdout);
  if (act[0] == 'c') raise(SIGKILL);
  if (act[0] == 'e') exit(0);
  while (act[0] == 'h') pause();
  params->device_type = "odd";
  params->interface->device_memory_allocate = allocate;
  params->interface->device_memory_deallocate = release;
  params->interface->memory_copy_h2d = params->interface->memory_copy_d2h = copy;
  params->interface->get_device_count = none;

  PD_KernelArgumentType one = PD_ARG_TYPE_TENSOR, maybe = PD_ARG_TYPE_OPTIONAL_TENSOR;
  PD_KernelArgumentType outs[] = {one, one}, some[] = {one, maybe, maybe};
  PD_KernelArgumentType many[] = {PD_ARG_TYPE_LIST_TENSOR, one};
  PD_RegisterOp("optional(Tensor x, Tensor? a, Tensor? b) -> (Tensor small, Tensor wide)", infer,
                0);
  PD_RegisterOp("listed(Tensor[] xs, Tensor y) -> (Tensor small, Tensor wide)", infer, 0);
  PD_RegisterPhiKernel("optional", "cpu", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 3, some, 0, NULL, 2,
                       outs, NULL, optional, NULL);
  PD_RegisterPhiKernel("listed", "CPU", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 2, many, 0, NULL, 2,
                       outs, NULL, listed, NULL);
  if (act[0] == 's') {
    PD_RegisterOp("spare(Tensor x) -> (Tensor out, Tensor? spare)", infer_spare, 0);
    PD_RegisterPhiKernel("spare", "cpu", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 1, outs, 0, NULL, 2,
                         outs, NULL, spare, NULL);
  }
}
PD_PLUGIN("odd", "2.5", init);
"""


@pytest.fixture(autouse=True)
def input_file(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(3, dtype="f4"))


@pytest.fixture(scope="module")
def odd(root, tmp_path_factory):
    """A plugin that prints as it loads, in a folder whose name is not UTF-8."""
    folder = tmp_path_factory.mktemp("plugin") / os.fsdecode(b'a"\\\n\xff')
    folder.mkdir()
    return compile_c_library(folder / "libpdplug_odd.so", PLUGIN, f"-I{root}/capi/include")


def test_version_and_help(pdplug):
    assert re.fullmatch(r"pdplug \d+\.\d+\.\d+ \(ABI 1\.\d+\)\n", pdplug("--version").stdout)
    assert "--attr" in pdplug("run", "--help").stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "subcommand"),
        ("bogus", 2, "bogus"),
        ("inspect", 2, "PLUGIN"),
        ("inspect sim --timeout 0", 2, "--timeout"),
        ("run add x.npy x.npy", 2, "-o"),
        ("run add x.npy x.npy -o y.txt", 2, "must end in"),
        ("run cast x.npy --attr dtype -o y.npy", 2, "NAME=VALUE"),
        ("inspect simm", 1, "did you mean 'sim'"),
        ("devices --plugin ./x.npy", 1, "x.npy"),
        ("run addd x.npy x.npy -o y.npy", 1, "did you mean 'add'"),
        ("run ADD x.npy x.npy -o y.npy", 1, "did you mean 'add'"),
        ("run add x.npy -o y.npy", 1, "expected 2 inputs, got 1"),
        ("run add x.npy x.npy --device sim:7 -o y.npy", 1, "sim:7"),
        ("run cast x.npy --attr dtype=float33 -o y.npy", 1, "float33"),
        ("run add x.npy x.npy -o missing/y.npy", 1, "missing/y.npy"),
        ("check", 2, "PLUGIN is required"),
        ("check sim --seed -1", 2, "--seed"),
        ("check sim --seed 18446744073709551616", 2, "--seed"),
        ("check sim --timeout 0", 2, "--timeout"),
        ("check sim --timeout nan", 2, "--timeout"),
        ("check sim --dtype float", 2, "--dtype"),
        ("check sim --case 1", 2, "--op"),
        ("check sim --part all", 2, "--part"),
        ("check sim --op mutliply", 1, "did you mean 'multiply'"),
        ("check sim --op exp --dtype bool", 1, "no bool kernel for 'exp'"),
        ("check sim --junit /no/such/folder/r.xml", 1, "/no/such/folder"),
        ("check absent --junit --json", 2, "--junit: it needs a value, but --json is an option"),
        ("check absent --op --seed=1", 2, "--seed is an option"),
        ("bench absent --op --json", 2, "--json is an option"),
        ("ops --plugin --json", 2, "--json is an option"),
        ("run absent --device -o -o x.npy", 2, "-o is an option"),
        ("bench absent", 1, "there is no plugin 'absent'"),
    ],
)
def test_mistakes(pdplug, tmp_path, line, status, message):
    result = pdplug(*line.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert os.listdir(tmp_path) == ["x.npy"]


def test_devices(pdplug, odd, tmp_path):
    (tmp_path / "libpdplug_broken.so").write_text("not a library")
    result = pdplug("devices", "--json", "--plugin", odd, PDPLUG_PLUGIN_PATH=str(tmp_path))
    assert re.search("warning: .*libpdplug_broken.so", result.stderr)
    report = json.loads(result.stdout)
    devices = {device["name"]: device for device in report["devices"]}
    assert devices["cpu"]["plugin"] == "cpu"
    assert devices["sim:1"]["description"] in pdplug("devices").stdout
    assert devices["sim:1"]["device_type"] == "sim"
    absent = {"device_type": "odd", "plugin": "odd", "reason": 'no "card"\n\ufffd'}
    assert absent in report["unavailable"]


def test_ops(pdplug, odd):
    ops = {
        op["name"]: op for op in json.loads(pdplug("ops", "--json", "--plugin", odd).stdout)["ops"]
    }
    assert ops["listed"]["dtypes"] == {"cpu": ["float32"]}
    assert "bfloat16" in ops["cast"]["dtypes"]["sim"]
    assert "add(Tensor x, Tensor y) -> (Tensor out)\n  cpu " in pdplug("ops").stdout


def test_inspect(pdplug, odd):
    result = pdplug("inspect", odd, "--json")
    report = json.loads(result.stdout)
    assert "chatter" in result.stderr
    assert (report["name"], report["version"], report["kernel_count"]) == ("odd", "2.5", 2)
    assert report["path"] == os.fsencode(odd.resolve()).decode(errors="replace")
    assert [op["name"] for op in report["ops"]] == ["listed", "optional"]
    assert "sim:1" in pdplug("inspect", "sim").stdout


def test_inspect_lists_the_kernels_that_were_set_aside(pdplug, plugin):
    assert json.loads(pdplug("inspect", plugin("sound"), "--json").stdout)["set_aside"] == []
    path = plugin("wrong_signature")
    (signature,) = json.loads(pdplug("inspect", path, "--json").stdout)["set_aside"]
    assert re.match(r"relu\(Tensor \w+, int64 \w+\)", signature)
    assert f"\nset aside  {signature}\n" in pdplug("inspect", path).stdout


def test_inspect_tells_which_optional_members_a_device_has(pdplug, build):
    capabilities = json.loads(pdplug("inspect", "sim", "--json").stdout)["capabilities"]
    assert {"wait_event", "begin_capture"} <= set(capabilities)
    text = pdplug("inspect", build / "examples/libpdplug_demo.so").stdout
    assert "\nhas " not in text
    assert "wait_event" in text.split("\nlacks ")[1]


@pytest.mark.parametrize(
    ("act", "limit", "message"),
    [("crash", "30", "signal 9"), ("exit", "30", "exited"), ("hang", "0.2", "within 0.2 s")],
)
def test_inspect_outlives_the_plugin(pdplug, odd, act, limit, message):
    result = pdplug("inspect", odd, "--json", "--timeout", limit, status=1, ACT=act)
    assert message in result.stderr
    assert "libpdplug_odd.so" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("device", ["cpu", "sim:1"])
def test_run(pdplug, tmp_path, device):
    line = "run full --attr shape=2,1 --attr value=-2.5 -o y.npy --device"
    assert pdplug(*line.split(), device).stdout == "wrote y.npy: out float32 [2, 1]\n"
    pdplug("run", "multiply", "--device", device, "x.npy", "y.npy", "-o", "x.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), np.arange(3) * np.full((2, 1), -2.5))


@pytest.mark.parametrize("point", ["allocate", "copy", "launch", "queued"])
def test_a_device_failure_writes_nothing(pdplug, tmp_path, point):
    line = "run add x.npy x.npy --device sim -o y.npy"
    pdplug(*line.split(), status=1, PDPLUG_SIM_FAIL=point)
    assert os.listdir(tmp_path) == ["x.npy"]


@pytest.mark.parametrize(
    ("op", "count", "digits"),
    [("optional", 1, 10), ("optional", 3, 111), ("listed", 2, 11), ("listed", 4, 31)],
)
def test_flexible_inputs_and_several_outputs(pdplug, odd, tmp_path, op, count, digits):
    inputs = ["x.npy"] * count
    pdplug("run", op, *inputs, "-o", "y.safetensors", PDPLUG_PLUGIN_PATH=str(odd.parent))
    results = load_file(tmp_path / "y.safetensors")
    found = {name: (array.dtype, array.item()) for name, array in results.items()}
    assert found == {"small": (np.uint8, digits), "wide": (np.int64, digits)}


def test_an_output_that_is_not_written_may_have_any_dtype(pdplug, odd, tmp_path):
    pdplug("run", "spare", "x.npy", "--plugin", odd, "-o", "y.npy", ACT="spare")
    assert np.load(tmp_path / "y.npy") == 7


@pytest.mark.parametrize(
    ("op", "count", "out", "message"),
    [
        ("optional", 2, "y.safetensors", "more than one way"),
        ("optional", 4, "y.safetensors", "1 to 3 inputs"),
        ("listed", 1, "y.safetensors", "at least 2 inputs"),
        ("listed", 2, "y.npy", "write a .safetensors file"),
    ],
)
def test_arguments_that_do_not_map(pdplug, odd, op, count, out, message):
    inputs = ["x.npy"] * count
    assert message in pdplug("run", op, "--plugin", odd, *inputs, "-o", out, status=1).stderr
