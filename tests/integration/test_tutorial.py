"""The tutorial's commands and code, which also check examples/opencl with an empty PoCL cache."""

import os
import re
import subprocess

import pytest
from op_rows import LISTED_OPS
from processes import LONG_TIMEOUT, python_path, run, run_paddle_python, run_python

PAGE = "docs/tutorial.md"


@pytest.fixture(scope="module")
def followed(root, code_blocks, opencl_environment, tmp_path_factory):
    """The project, the environment, and what each block of steps 1 to 6 has printed."""
    folder = tmp_path_factory.mktemp("tutorial")
    environment = os.environ | opencl_environment
    environment |= {
        "PDPLUG_SOURCE": str(root),
        "POCL_CACHE_DIR": str(folder / "pocl"),
        "PIP_NO_BUILD_ISOLATION": "0",  # which, to pip, means none
        "PIP_NO_DEPS": "1",  # for a target folder, pip does not see that pdplug is installed
        "PIP_NO_INDEX": "1",
        "PIP_TARGET": str(folder / "site"),
        "PYTHONPATH": python_path(folder / "site"),
    }
    script = "echo '<end>'\n".join(code_blocks(PAGE, "sh")[2:8])
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return folder / "acme", environment, result.stdout.split("<end>\n")


@pytest.mark.slow
def test_inspect_lists_the_members_for_streams(followed):
    _, _, (_, _, inspected, *_) = followed
    has = re.search(r"^has (.*)^lacks", inspected, re.MULTILINE | re.DOTALL)[1].split()
    assert {"create_stream", "wait_event", "event_is_done", "copy_to_host_async"} <= set(has)


@pytest.mark.slow
def test_the_check_passes_every_kernel_and_catches_the_planted_fault(followed):
    _, _, (*_, sound, faulty, _) = followed
    for op in ("cast", "matmul", "argsort", "gated_silu"):
        assert re.search(rf"^ *{op} ", sound, re.MULTILINE), sound
    report, _ = faulty.split("caught\n")
    assert "nan" in report.lower()


@pytest.mark.slow
def test_the_page_lists_the_core_ops_and_the_example_has_them(root, followed):
    core = {op["name"] for op in LISTED_OPS if op["level"] == "core"}
    table = re.search(r"^\| Core ops .*?\n\n", (root / PAGE).read_text(), re.MULTILINE | re.DOTALL)
    assert set(re.findall(r"`(\w+)`", table[0])) == core
    _, _, (*_, checked, _, _) = followed
    assert "The core is complete" in checked


@pytest.mark.slow
def test_python_calls_the_installed_plugin(code_blocks, followed):
    code = code_blocks(PAGE, "python")[0]
    run_python("-c", code, **followed[1] | {"PDPLUG_FALLBACK": "error"})


@pytest.mark.slow
def test_the_language_model_runs_on_composites_and_the_report_ranks_them(code_blocks, followed):
    code = code_blocks(PAGE, "python")[1]
    settings = followed[1] | {"PDPLUG_FALLBACK": "report"}
    result = run_python("-c", code, timeout=LONG_TIMEOUT, **settings)
    assert result.stdout == "The capital of France is Paris.\n"
    (shown,) = code_blocks(PAGE, "text")
    first = r"calls +kernel\n +\d+ +\d+ +(.*)"
    assert re.search(first, result.stderr)[1] == re.search(first, shown)[1]


@pytest.fixture(scope="module")
def exported(code_blocks, followed):
    """The options with which a script runs beside the exported Llama, and may not fall back."""
    project, environment, _ = followed
    options = environment | {"cwd": project, "timeout": LONG_TIMEOUT, "PDPLUG_FALLBACK": "error"}
    run_python("-c", code_blocks(PAGE, "python")[2], **options)
    return options


@pytest.mark.slow
def test_the_llama_runs_in_onnx_runtime(code_blocks, exported):
    result = run_python("-c", code_blocks(PAGE, "python")[3], **exported)
    assert result.stdout == "ONNX Runtime agrees with PyTorch\n"


@pytest.mark.slow
def test_the_llama_runs_in_paddle(code_blocks, exported, tmp_path):
    # The wheel is not in Paddle's environment, so a folder leads Paddle to its plugin.
    run("pdplug", "paddle-folder", tmp_path, "acme", **exported)
    code = code_blocks(PAGE, "python")[4]
    result = run_paddle_python("-c", code, CUSTOM_DEVICE_ROOT=tmp_path, **exported)
    assert result.stdout.endswith("Paddle agrees with PyTorch, on Place(acme:0)\n")


@pytest.mark.slow
def test_the_example_is_the_project_that_the_tutorial_ends_with(root, followed):
    def as_in_example(name):
        return (followed[0] / name).read_text().replace("acme", "opencl")

    example = root / "examples/opencl"
    for name in ("meson.build", "meson.options", "paddle_paths.txt", "src/elements.cl"):
        assert as_in_example(name) == (example / name).read_text()
    # PyTorch reserves the name "opencl", so the example lacks the entry point that ends this file.
    assert as_in_example("pyproject.toml").startswith((example / "pyproject.toml").read_text())


def test_the_excerpts_are_the_example_s(root, code_blocks):
    sources = "".join(path.read_text() for path in (root / "examples/opencl/src").iterdir())
    excerpts = code_blocks(PAGE, "c|cpp")
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in sources] == []
