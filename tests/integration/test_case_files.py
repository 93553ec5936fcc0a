"""`--cases`: a vendor's own cases, for `pdplug check` and `pdplug bench`."""

import json
import re

import numpy as np
import pytest
from check_reports import findings, named
from processes import run
from safetensors.numpy import save_file

MATMUL = """
[[case]]
name = "a projection"
op = "{}"
dtype = "uint8"
flops = 4096
attributes = {{ zero_point = -100 }}
inputs.x = {{ shape = [4, 64] }}
inputs.weight = {{ shape = [64, 8], dtype = "int8" }}
inputs.scale = {{ shape = [8], dtype = "float32", min = 0.5, max = 1 }}
"""


@pytest.fixture
def cases(tmp_path):
    """Writes a case file, in another folder than the command's, and gives the options for it."""

    def cases(text):
        path = tmp_path / "my cases/cases.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return "--cases", "my cases/cases.toml"

    return cases


@pytest.fixture
def acme(build):
    return build.resolve() / "tests/fixtures/libpdplug_acme.so"


def case(op, *lines, dtype="float32"):
    return "\n".join(["[[case]]", f'op = "{op}"', f'dtype = "{dtype}"', *lines, ""])


def test_an_own_op_that_no_generic_case_suits_is_checked_and_timed(check, pdplug, cases, acme):
    generic = named(check(acme, "--op", "int8_matmul", status=1), "int8_matmul uint8")
    assert "refused every generic case" in generic["reason"]

    options = cases(MATMUL.format("acme::int8_matmul") + MATMUL.format("saturating_matmul"))
    report = check(acme, *options, status=1)
    assert named(report, "int8_matmul uint8")["status"] == "passed"
    ((op, finding),) = findings(report)
    assert (op, finding["fault"]) == ("saturating_matmul", "gives wrong values")
    assert finding["case"].startswith("a projection (my cases/cases.toml:12)")

    done = pdplug("bench", acme, *options, "--op", "int8_matmul", "--json")
    (timed,) = json.loads(done.stdout)["kernels"]
    assert (timed["case"], timed["shape"]) == ("a projection", [4, 64])
    for side in (timed["plugin"], timed["cpu"]):
        assert side["gflop_per_s"] * side["seconds"] * 1e9 == pytest.approx(4096)


def test_a_case_s_failure_can_be_replayed(check, plugin, cases, tmp_path):
    options = cases(
        "".join(case("relu", f"inputs.x = {{ shape = [{size}] }}") for size in (128, 67, 8))
    )
    ((_, finding),) = findings(check(plugin("crashes"), *options, status=1))
    again = run("bash", "-c", finding["replay"] + " --json", cwd=tmp_path, status=1)
    assert named(json.loads(again.stdout), "relu float32")["findings"] == [finding]
    assert finding["input"].startswith("x: float32 [67]")


@pytest.mark.parametrize(
    "tensor",
    [
        "values = [[1.5, nan, -3], [4, 5, 6]]",
        "values = [1.5, nan, -3, 4, 5, 6], shape = [2, 3]",
        'file = "x.npy"',
        'file = "by columns.npy"',
        'file = "double.npy", dtype = "float32"',
        'file = "inputs.safetensors:x"',
    ],
)
def test_the_kernel_gets_the_given_values(check, plugin, cases, tmp_path, tensor):
    options = cases(case("relu", f"inputs.x = {{ {tensor} }}"))
    x = np.float32([[1.5, np.nan, -3], [4, 5, 6]])
    folder = tmp_path / "my cases"
    np.save(folder / "x.npy", x)
    np.save(folder / "by columns.npy", np.asfortranarray(x))
    np.save(folder / "double.npy", x.astype(">f8"))
    save_file({"other": x + 1, "x": x}, folder / "inputs.safetensors")
    ((_, finding),) = findings(check(plugin("loses_nan"), *options, status=1))
    assert finding["input"] == "x: float32 [2, 3] = [1.5, nan, -3, 4, 5, 6]"


def test_the_kernel_gets_the_given_strides(check, plugin, cases):
    """The kit itself tries no stride of 0 on such a case."""
    faulty = plugin("takes_zero_strides_for_one")
    add = case("add", "inputs.x = { shape = [3, 4] }", "inputs.y = { shape = [3, 4]STRIDES }")
    check(faulty, *cases(add.replace("STRIDES", "")), status=0)
    options = cases(add.replace("STRIDES", ", strides = [0, 1]"))
    ((_, finding),) = findings(check(faulty, *options, status=1))
    assert finding["fault"] == "mishandles the case's strides in y"
    check(plugin("sound"), *options, status=0)


def test_indices_stay_in_range(check, plugin, cases):
    inputs = 'inputs.x = { shape = [2], dtype = "int64" }', "inputs.weight = { shape = [5, 300] }"
    report = check(plugin("trusts_indices"), *cases(case("embedding", *inputs)), status=0)
    assert named(report, "embedding float32")["status"] == "passed"


def test_attributes_that_are_left_out_suit_the_kernel(check, cases):
    """In float32 the default `eps` of logit leaves its upper limit at 1, as in PyTorch."""
    text = case("arange", "attributes = { start = 1, end = 9, step = 3 }")
    text += case("full", "attributes = { shape = [3], value = 2 }", dtype="int8")
    report = check("sim", *cases(text + case("logit", "inputs.x.values = [-1, 2]")), status=0)
    assert [entry["status"] for entry in report["checks"] if entry["op"]] == ["passed"] * 3


def test_a_file_from_windows_works(check, plugin, cases):
    text = case("add", "inputs.x.shape = [3]", "inputs.y.values = 2", dtype="BFloat16")
    options = cases(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert named(check(plugin("sound"), *options, status=0), "add bfloat16")["status"] == "passed"


X = "inputs.x = { shape = [2, 3] }"
INDICES = 'inputs.x = { shape = [9], dtype = "int64", min = 0, max = 5 }'
MISTAKES = [
    (case("relu", "inputs.x = { shape = [2, 3 }"), r":4: Error while parsing array"),
    (case("relu", "inputs.x = { shpae = [2] }"), r":4: .* no key 'shpae'; did you mean 'shape'\?"),
    (case("relu", "Inputs.x.shape = [2]"), r":4: .* did you mean 'inputs'\?"),
    ("[[cases]]", r":1: .* did you mean 'case'\?"),
    ("# nothing", r" has no \[\[case\]\]"),
    ('[[case]]\nop = "relu"', r":1: a case needs the key 'dtype'"),
    (case("embeding", X), r":2: .* no kernel for 'embeding'; did you mean 'embedding'\?"),
    (case("relu", X, dtype="flaot32"), r":3: unknown dtype .* did you mean 'float32'\?"),
    (case("embedding", X, dtype="complex64"), r":2: .* no complex64 kernel for 'embedding'"),
    (case("add", X), r":1: the case lacks the input 'y'"),
    (case("add", X, "inputs.z.shape = [2]"), r":5: 'add' has no input 'z'; it is add\("),
    (case("add", X, "inputs.y.shape = [2]"), r":1: the op refuses this case: .*\[2, 3\]"),
    (case("relu", X, "attributes.axis = 1"), r":5: 'relu' has no attribute 'axis'"),
    (case("uniform", "", "attributes.shape = 1.5"), r":5: .*attribute 'shape'.* an integer"),
    (case("embedding", INDICES, "inputs.weight.shape = [5, 2]"), r":1: the op refuses .*\b5\b"),
    (case("relu", "inputs.x.shape = [-1]"), r":4: a shape cannot have the dim -1"),
    (case("relu", 'inputs.x.shape = "2x3"'), r":4: 'shape' needs an array here, not a string"),
    (case("relu", "inputs.x.shape = [65536, 65536]"), r":1: .* timed but not checked"),
    (case("relu", "inputs.x = { shape = [3], values = [1, 2] }"), r":4: the shape has 3 elements"),
    (case("relu", "inputs.x.values = [[1], [2, 3]]"), r":4: the rows of 'values' differ"),
    (case("relu", "inputs.x.values = [300]", dtype="int8"), r":4: int8 cannot hold 300"),
    (case("relu", "inputs.x = { shape = [3], min = 1 }"), r":4: .* needs the key 'max'"),
    (case("relu", "inputs.x = { values = [1, 2], strides = [0] }"), r":4: .* at one address"),
    (case("relu", X, "outputs.out.strides = [1, 1]"), r":1: the strides .* do not suit"),
    (case("relu", 'inputs.x = { shape = [1], dtype = "int8" }'), r":1: no input has the case's"),
    (case("relu", 'inputs.x.file = "lost.npy"'), r":4: cannot read my cases/lost.npy: No such"),
    (case("relu", X).encode("utf-16"), r": it is not text in UTF-8"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_a_mistake_gets_its_line_and_cause(pdplug, plugin, cases, text, message):
    done = pdplug("check", plugin("sound"), *cases(text), status=1)
    assert re.search("my cases/cases.toml" + message, done.stderr) and done.stdout == ""


def test_the_page_s_cases(code_blocks, pdplug, tmp_path):
    (tmp_path / "cases.toml").write_text(code_blocks("docs/cases.md", "toml")[0])
    lines = code_blocks("docs/cases.md", "sh")[0].splitlines()
    checked, timed = (pdplug(*line.split()[1:]).stdout for line in lines)
    assert re.search(r"\nkernels +2 +0 +0 +0\n", checked)
    assert re.search(r"softmax +float32 +a long row .*GB/s", timed)
    assert re.search(r"concat +float16 +\[2,2\] \[3,2\] ", timed)
