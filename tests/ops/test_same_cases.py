"""A seed gives the same cases, whichever compiler built the kit."""

import subprocess

import pytest
from kit_cases import SEED
from processes import LONG_TIMEOUT, run


@pytest.mark.slow
def test_gcc_and_clang_make_the_same_cases(root, build, tool, tmp_path):
    """They evaluate a call's arguments in opposite orders, which shows if two are random."""
    tools = root / "wrapper/tools"
    sources = [*sorted(tools.glob("check/ops/**/*.cpp")), root / "tests/ops/dump_cases.cpp"]
    merged = tmp_path / "merged.cpp"
    merged.write_text("".join(f'#include "{source}"\n' for source in sources))
    flags = ["-std=c++17", f"-I{root}/capi/include", f"-I{tools}", f"-I{tools}/check"]
    runtime = [f"-L{build}/capi", f"-Wl,-rpath,{build}/capi", "-lpdplug"]
    for compiler in ("g++", "clang++"):
        command = [tool(compiler), *flags, merged, *runtime, "-o", tmp_path / compiler]
        run(*command, timeout=LONG_TIMEOUT)

    def dump(compiler, op):
        return subprocess.check_output([tmp_path / compiler, "cases", op, SEED], timeout=60)

    ops = run(tmp_path / "g++").stdout.split()
    assert ops
    assert [op for op in ops if dump("g++", op) != dump("clang++", op)] == []
