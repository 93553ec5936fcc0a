"""The bundled composites, on a simulator that has the core kernels alone."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from op_rows import LISTED_OPS
from processes import LONG_TIMEOUT, run, run_python

OPS = {op["name"]: op for op in LISTED_OPS}
CORE = {name for name, op in OPS.items() if op["level"] == "core"}
ON_THE_CORE = {"PDPLUG_SIM_KERNELS": "core", "PDPLUG_FALLBACK": "error"}


def core_ops_needed(name):
    """Those that the op's composites declare, or that the composites which they need do."""
    if name in CORE:
        return {name}
    needs = {need for composite in OPS[name]["composites"] for need in composite["needs"].split()}
    others = {need.split(":")[0] for need in needs if not need.endswith("!")}
    return set().union(*map(core_ops_needed, others))


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    """The details of each kernel's launch, by composite, as the ops' samples run."""
    trace = tmp_path_factory.mktemp("composites") / "trace.json"
    script = Path(__file__).with_name("run_samples.py")
    run_python(script, "float32", "bfloat16", "int64", "bool", PDPLUG_TRACE=trace, **ON_THE_CORE)
    found = defaultdict(list)
    for event in json.loads(trace.read_text()):
        if composite := event.get("args", {}).get("for composite"):
            found[composite].append(event)
    return found


def test_every_other_op_runs_on_the_core_and_calls_only_what_it_declares(launches):
    assert launches.keys() == OPS.keys() - CORE
    undeclared = {
        name: sorted({event["name"] for event in events} - core_ops_needed(name))
        for name, events in launches.items()
    }
    assert {name: ops for name, ops in undeclared.items() if ops} == {}


def test_no_composite_needs_float64_for_another_dtype(launches):
    assert [name for name, events in launches.items() if "float64" in json.dumps(events)] == []


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64"])
def test_the_kit_passes_every_composite(build, dtype):
    """`./dev slow composites` checks the other dtypes."""
    command = [build / "wrapper/tools/cli/pdplug", "check", "sim", "--composites", "--dtype", dtype]
    result = run(*command, "--quick", "--json", status=None, timeout=LONG_TIMEOUT, **ON_THE_CORE)
    report = json.loads(result.stdout)
    failed = [check for check in report["checks"] if check["status"] == "failed"]
    assert result.returncode == 0, f"{failed}\n{result.stderr}"
    passed = {check["op"] for check in report["checks"] if check["status"] == "passed"}
    wanted = {name for name, op in OPS.items() if dtype in op["defined_dtypes"]} - CORE
    assert wanted - passed == set()


def test_the_kit_passes_the_composite_that_has_only_8_bit_dtypes(build):
    command = [build / "wrapper/tools/cli/pdplug", "check", "sim", "--composites", "--json"]
    report = json.loads(run(*command, "--quick", "--op", "integer_matmul", **ON_THE_CORE).stdout)
    statuses = [each["status"] for each in report["checks"] if each.get("op") == "integer_matmul"]
    assert statuses == ["passed", "passed"]


def test_the_report_ranks_the_composites_by_the_launches_that_a_kernel_would_save():
    code = """import numpy, pdplug
x = pdplug.from_dlpack(numpy.float32([[1, 2, 4]]), device="sim:0")
print(pdplug.ops.softmax(pdplug.ops.relu(x)).numpy().tolist())
print([use["op"] for use in pdplug.composites_run()], pdplug.missed_kernels())"""
    result = run_python("-c", code, PDPLUG_SIM_KERNELS="core", PDPLUG_FALLBACK="report")
    values, listed = result.stdout.splitlines()
    powers = np.exp([[1, 2, 4]])
    np.testing.assert_allclose(json.loads(values), powers / powers.sum(), rtol=1e-6)
    assert listed == "['softmax', 'relu'] []"
    rows = [line.split(maxsplit=2)[1:] for line in result.stderr.splitlines()[2:]]
    assert rows == [["1", "softmax, float32, on sim"], ["1", "relu, float32, on sim"]]


def test_an_unknown_choice_of_kernels_is_refused():
    code = "import pdplug; pdplug.load_plugin('sim')"
    result = run_python("-c", code, status=1, PDPLUG_SIM_KERNELS="few")
    assert "PDPLUG_SIM_KERNELS is 'few'; it must be all, core or 1.0" in result.stderr
