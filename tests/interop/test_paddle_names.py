"""`pdplug check` knows the names of Paddle's kernels, and so takes none of them for a typo."""

import re

from paddle_tools import ROOT
from processes import run_paddle_python

NAMES = ROOT / "wrapper/tools/check/paddle_kernel_names.cpp"


def test_the_names_are_those_of_the_pinned_paddle():
    script = ROOT / "wrapper/tools/generate/write_paddle_kernel_names.py"
    assert NAMES.read_text() == run_paddle_python(script).stdout, f"run {script}"


def test_they_include_the_ops_of_paddles_composites():
    sources = "".join(path.read_text() for path in ROOT.glob("plugins/composite/paddle/*.cpp"))
    ops = set(re.findall(r'"([a-z]\w*)\(Tensor', sources))
    assert len(ops) > 100
    assert ops <= set(re.findall(r"\w+", NAMES.read_text()))
