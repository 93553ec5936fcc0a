"""The type stubs against what they describe."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pdplug
from pdplug import ops

# stubtest cannot see into nanobind's functions or the ops. The tests below compare their arguments.
BLIND_SPOTS = r"is not a function|stub does not have \*args|is inconsistent, metaclass|\._dtypes\._"


def stub_functions(name):
    tree = ast.parse((Path(pdplug.__file__).parent / name).read_text())
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def test_stubtest(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "--concise", "pdplug._core", "pdplug.ops"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr == ""
    assert [line for line in result.stdout.splitlines() if not re.search(BLIND_SPOTS, line)] == []


def test_native_functions_have_the_keywords_of_their_stubs():
    stubs = {function.name: function.args for function in stub_functions("_core.pyi")}
    functions = [pdplug.from_dlpack, pdplug.empty, pdplug.memory_stats, pdplug.Program.text]
    methods = ["contiguous", "as_strided", "__array__", "__dlpack__"]
    for function in functions + [getattr(pdplug.Tensor, name) for name in methods]:
        stub = stubs[function.__name__]
        keywords = [arg.arg for arg in stub.args + stub.kwonlyargs if arg.arg != "self"]
        signature = function.__doc__.splitlines()[0]
        assert re.findall(r"\b(?!arg)(\w+): ", signature) == keywords


def test_ops_take_the_keywords_of_their_stubs():
    overloads = [function for function in stub_functions("ops.pyi") if function.decorator_list]
    assert {"add", "adam", "relu_grad"} <= {function.name for function in overloads}
    for function in overloads:
        keywords = [arg.arg for arg in function.args.args + function.args.kwonlyargs]
        # Keywords are read in order, so the complaint is about the first that the op lacks.
        with pytest.raises(TypeError, match="there is no argument 'no_such'"):
            getattr(ops, function.name)(**dict.fromkeys([*keywords, "no_such"]))
