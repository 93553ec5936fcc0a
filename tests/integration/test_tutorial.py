"""The tutorial's commands and code, which also check examples/opencl with an empty PoCL cache."""

import os
import re
import subprocess
import sys

import pytest
from processes import python_path

PAGE = "docs/tutorial.md"


@pytest.fixture(scope="module")
def followed(root, code_blocks, opencl_environment, tmp_path_factory):
    """The project, the environment, and what each block after the one that installs has printed."""
    folder = tmp_path_factory.mktemp("tutorial")
    environment = os.environ | opencl_environment
    environment |= {
        "PDPLUG_SOURCE": str(root),
        "POCL_CACHE_DIR": str(folder / "pocl"),
        "PIP_NO_BUILD_ISOLATION": "0",  # which, to pip, means none
        "PIP_NO_INDEX": "1",
        "PIP_TARGET": str(folder / "site"),
        "PYTHONPATH": python_path(folder / "site"),
    }
    script = "echo '<end>'\n".join(code_blocks(PAGE, "sh")[1:])
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return folder / "opencl", environment, result.stdout.split("<end>\n")


def test_inspect_lists_the_members_for_streams(followed):
    _, _, (_, _, inspected, *_) = followed
    has = re.search(r"^has (.*)^lacks", inspected, re.MULTILINE | re.DOTALL)[1].split()
    assert {"create_stream", "wait_event", "event_is_done", "copy_to_host_async"} <= set(has)


def test_the_check_passes_every_kernel_and_catches_the_planted_fault(followed):
    _, _, (*_, sound, faulty, _) = followed
    for op in ("cast", "matmul", "gated_silu"):
        assert re.search(rf"^ *{op} ", sound, re.MULTILINE), sound
    assert faulty.endswith("caught\n")
    assert "nan" in faulty.lower()


def test_python_calls_the_installed_plugin(code_blocks, followed):
    (code,) = code_blocks(PAGE, "python")
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=followed[1], text=True, timeout=60
    )
    assert "tanh" in printed and "matmul" not in printed


def test_the_example_is_the_project_that_the_tutorial_ends_with(root, followed):
    for name in ("meson.build", "meson.options", "pyproject.toml", "src/kernels.cl"):
        assert (followed[0] / name).read_text() == (root / "examples/opencl" / name).read_text()


def test_the_excerpts_are_the_example_s(root, code_blocks):
    sources = "".join(path.read_text() for path in (root / "examples/opencl/src").iterdir())
    excerpts = code_blocks(PAGE, "c|cpp")
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in sources] == []
