"""PDPLUG_VERIFY stops a program at its first wrong kernel, and at no sound one."""

import re
import textwrap
import tomllib

import numpy as np
import pytest
from processes import run, run_python
from verify_reports import assert_replays, not_verified_in, saved_case_of, wrong_kernel_in

PRELUDE = """
import sys, numpy as np, pdplug
from pdplug import ops
pdplug.load_plugin(sys.argv[1])
device = sys.argv[2]
def on_device(values, dtype="float32"):
    return pdplug.from_dlpack(np.array(values, dtype), device=device)
random = np.random.default_rng(0).standard_normal
"""


@pytest.fixture
def verified(tmp_path):
    """Runs code after PRELUDE, and gives the finished process."""

    def verified(code, plugin="sim", device="sim", status=0, **settings):
        settings = {"PDPLUG_VERIFY": "it's found", "PDPLUG_FALLBACK": "error"} | settings
        code = PRELUDE + textwrap.dedent(code)
        return run_python("-c", code, plugin, device, status=status, cwd=tmp_path, **settings)

    return verified


def test_the_page_s_example(code_blocks, command, tmp_path):
    (code,), (line,), (shown,) = (
        code_blocks("docs/verify.md", x) for x in ("python", "sh", "text")
    )
    (tmp_path / "model.py").write_text(code)
    printed = run("sh", "-c", line, status=1, cwd=tmp_path).stderr
    assert re.match(re.escape(shown).replace(r"\.\.\.", ".*"), printed)
    assert printed.count("pdplug: error:") == 1
    assert "verified 1 launch of 1 kernel, and then stopped at matmul float32 on sim" in printed
    assert_replays(command, printed, "matmul")


def test_the_case_has_the_inputs_from_before_a_launch_in_place(verified, command, tmp_path):
    users = tmp_path / "it's found/scale-float32/x.npy"
    users.parent.mkdir(parents=True)
    users.write_text("the user's")
    code = """
        x = on_device([[1, 2], [3, 4]])
        try:
            ops.scale(x, 2.0, bias=-0.0, out=x)
        except RuntimeError as error:
            assert "out[1, 1] is 0, not 8" in str(error), error
        ops.scale(x, 2.0)
    """
    printed = verified(code, PDPLUG_SIM_WRONG="scale").stderr
    path = saved_case_of(printed)
    assert path == tmp_path / "it's found/scale-float32-2/case.toml"
    assert users.read_text() == "the user's"
    assert np.load(path.parent / "x.npy").tolist() == [[1, 2], [3, 4]]
    (case,) = tomllib.loads(path.read_text())["case"]
    assert repr(case["attributes"]) == "{'scale': 2.0, 'bias': -0.0, 'bias_after_scale': True}"
    assert_replays(command, printed, "scale")


@pytest.mark.parametrize(
    ("op", "dtype", "kernels", "code"),
    [
        ("exp", "float32", "core", "ops.softmax(on_device([1, 2, 3]))"),
        ("cast", "bfloat16", "all", "ops.full([3], 2, dtype='bfloat16', device=device).to('int8')"),
        (
            "concat",
            "int64",
            "all",
            "ops.concat([on_device([1], 'int64'), on_device([5], 'int64')])",
        ),
        (
            "linear",
            "float32",
            "all",
            "ops.linear(*(on_device(random(shape)) for shape in [(2, 3, 64), (90, 64), 90]),"
            " transpose_weight=True)",
        ),
    ],
    ids=["in a composite", "in a conversion", "with a list", "a large product"],
)
def test_it_names_the_kernel(verified, command, op, dtype, kernels, code):
    printed = verified(code, status=1, PDPLUG_SIM_WRONG=op, PDPLUG_SIM_KERNELS=kernels).stderr
    assert wrong_kernel_in(printed) == f"{op} {dtype} on sim"
    assert_replays(command, printed, op)


def test_it_looks_inside_each_replay_of_a_program(verified):
    code = """
        x = on_device([1, 2])
        program = pdplug.record(lambda x: ops.tanh(ops.exp(x)), x)
        for _ in range(4):
            program(x)
        assert program.stats()["graph_launches"] == 0
    """
    assert "verified 8 launches of 2 kernels, and found none wrong." in verified(code).stderr
    printed = verified(code, status=1, PDPLUG_SIM_WRONG="tanh").stderr
    assert wrong_kernel_in(printed) == "tanh float32 on sim"


def test_a_fault_that_needs_the_strides_keeps_them(verified, plugin, command):
    code = "ops.add(on_device(np.zeros((2, 3))), on_device(np.arange(1, 7).reshape(3, 2).T))"
    printed = verified(code, plugin("ignores_input_strides"), "faulty", status=1).stderr
    (case,) = tomllib.loads(saved_case_of(printed).read_text())["case"]
    assert case["inputs"]["y"]["strides"] == [1, 2]
    assert "out[0, 1] is 2, not 3" in printed


def test_one_step_of_rounding_is_a_fault_in_an_exact_op_of_any_size(verified, plugin):
    code = """
        x, y = (pdplug.from_dlpack(random(20000)).to("bfloat16").to(device) for _ in "xy")
        ops.add(x, y)
    """
    printed = verified(code, plugin("truncates"), "faulty", status=1).stderr
    assert "PDPLUG_VERIFY: add bfloat16 on faulty rounds toward zero, in launch 1" in printed


def test_a_kernel_is_held_to_the_arithmetic_that_its_plugin_declares(verified, build):
    """The device flushes subnormals (1), multiplies in TF32 (2) and has fast functions (4)."""
    code = """
        ops.multiply(on_device([1e-30]), on_device([1e-10]))
        for shape in (2, 5, 3), (2, 70, 64), (1, 70, 64):
            x, y = on_device(random(shape)), on_device(random(shape[:0:-1]))
            ops.exp(ops.matmul(x, y, transpose_x=True, transpose_y=True))
    """
    arguments = code, build / "tests/fixtures/libpdplug_inexact.so", "inexact"
    printed = verified(*arguments, INEXACT_DOES=7, INEXACT_DECLARES=7).stderr
    assert "verified 7 launches of 3 kernels, and found none wrong" in printed
    for undeclared, op in (1, "multiply"), (2, "matmul"), (4, "exp"):
        settings = {"INEXACT_DOES": 7, "INEXACT_DECLARES": 7 - undeclared, "status": 1}
        assert wrong_kernel_in(verified(*arguments, **settings).stderr).startswith(op + " float32")


def test_an_op_of_the_plugin_s_own_is_compared_with_its_cpu_kernel(verified, build):
    code = """
        cache, x = on_device([1, 2, 3]), on_device([7])
        ops.store(cache, x, 1)
        ops.window(cache)
        ops.lossy_store(cache, x, 2)
    """
    printed = verified(code, build / "tests/fixtures/libpdplug_acme.so", "acme", status=1).stderr
    assert wrong_kernel_in(printed) == "lossy_store float32 on acme"
    assert "cache[2] is 3, not 7" in printed and "verified 1 launch of 1 kernel" in printed
    assert not_verified_in(printed) == {"window": 'it has no reference; add a kernel .on("cpu")'}


@pytest.mark.parametrize(
    ("op", "arguments", "reason"),
    [
        ("put_along_axis", "x, on_device([2, 2, 2], 'int64'), x, 0", None),
        ("topk", "x, k=2, sorted=False", "its results may come in any order"),
        ("uniform", "[4], device=device", "its results are random"),
    ],
    ids=["a repeated index", "no order", "random"],
)
def test_a_result_with_no_single_right_value_is_no_fault(verified, op, arguments, reason):
    code = f"x = on_device([0, 3, 4]); ops.{op}({arguments})"
    printed = verified(code, PDPLUG_SIM_WRONG=op).stderr
    assert "found none wrong" in printed
    assert not_verified_in(printed) == ({op: reason} if reason else {})


def test_a_folder_that_cannot_be_made_is_named_at_the_first_launch(verified, tmp_path):
    (tmp_path / "file").touch()
    printed = verified("ops.exp(on_device([1]))", status=1, PDPLUG_VERIFY="file/found").stderr
    assert f"PDPLUG_VERIFY: cannot save cases in {tmp_path}/file/found: Not a directory" in printed


def test_the_simulator_refuses_a_fault_in_an_op_that_it_lacks(pdplug):
    printed = pdplug("inspect", "sim", status=1, PDPLUG_SIM_WRONG="matmull").stderr
    assert "PDPLUG_SIM_WRONG is 'matmull'; it must name an op" in printed


def test_it_works_from_an_install_and_says_if_its_module_is_missing(sdk, tmp_path):
    full = [sdk / "bin/pdplug", "run", "full", "--attr", "shape=2", "--attr", "value=3"]
    full += ["--device", "sim:0", "-o", tmp_path / "x.npy"]
    settings = {"PDPLUG_VERIFY": tmp_path, "PDPLUG_SIM_WRONG": "full", "status": 1}
    assert wrong_kernel_in(run(*full, **settings).stderr) == "full float32 on sim"

    bare = tmp_path / "lib"
    (bare / "pdplug").mkdir(parents=True)
    (bare / "libpdplug.so.1").write_bytes((sdk / "lib/libpdplug.so.1").read_bytes())
    (bare / "pdplug/plugins").symlink_to(sdk / "lib/pdplug/plugins")
    printed = run(*full, LD_PRELOAD=bare / "libpdplug.so.1", **settings).stderr
    assert f"cannot load {bare}/pdplug/verifier.so, which is installed with the pdplug" in printed
