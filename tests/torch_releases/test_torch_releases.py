"""The wheel of `./dev wheel` with pip's builds of PyTorch, for `./dev slow torch-releases`."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, PADDLE_PREFIX, run, without_pdplug_variables

HOUR = 3600


def pip(environment, *arguments):
    run(environment / "bin/python", "-m", "pip", *arguments, timeout=HOUR)


@pytest.fixture(scope="module")
def vendor_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendor")
    run("pdplug", "new", "acme", cwd=folder)
    build = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "./acme"]
    run(*build, cwd=folder, timeout=LONG_TIMEOUT)
    (wheel,) = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module", params=["torch==2.13.*", "torch"], ids=["oldest", "newest"])
def environment(request, root, tmp_path_factory):
    """A new virtual environment with PyTorch and pdplug."""
    folder = tmp_path_factory.mktemp("venv")
    # Under conda, its Python finds libraries in the parent's prefix, so that must have no PyTorch.
    run(PADDLE_PREFIX / "bin/python", "-m", "venv", folder)
    (wheel,) = root.glob("dist/pdplug-*.whl")
    pip(folder, "install", request.param, wheel)
    yield folder
    shutil.rmtree(folder)  # it has several gigabytes


def test_a_model_trains_on_a_vendor_s_device_with_no_compiler(environment, vendor_wheel, tmp_path):
    pip(environment, "install", "--no-index", vendor_wheel)
    settings = without_pdplug_variables() | {"CXX": None, "PYTHONPATH": None}
    settings |= {"PATH": environment / "bin", "PDPLUG_CACHE_DIR": tmp_path / "cache"}
    try:
        program = Path(__file__).with_name("train.py")
        result = run(environment / "bin/python", program, timeout=LONG_TIMEOUT, **settings)
    finally:
        pip(environment, "uninstall", "--yes", "pdplug-acme")
    assert result.stdout == "acme:0\n"
    assert not (tmp_path / "cache").exists()


def test_the_pytorch_tests_pass(environment, root):
    pins = (root / "tests/requirements.txt").read_text().splitlines()
    unwanted = ("#", "torch==", "jax", "apache-tvm", "mypy")
    needed = [pin for pin in pins if not pin.startswith(unwanted)]
    pip(environment, "install", *needed, "meson-python")
    path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    tests = [environment / "bin/python", "-m", "pytest", "-q", "tests/torch"]
    print(run(*tests, cwd=root, timeout=HOUR, PATH=path).stdout)
