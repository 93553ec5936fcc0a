"""The wheels with pip's PyTorch: the oldest on the oldest Python, and the newest on the newest."""

import os
from pathlib import Path

import pytest
from environments import HOUR, PYTHONS, activated, pip
from processes import LONG_TIMEOUT, run


@pytest.fixture(
    scope="module",
    params=[(PYTHONS[0], "torch==2.13.*"), (PYTHONS[-1], "torch")],
    ids=["oldest", "newest"],
)
def environment(request, wheel_environment):
    return wheel_environment(*request.param)


@pytest.fixture(scope="module")
def vendor_wheel(wheel_environment, tmp_path_factory):
    """A wheel that is built on the oldest Python serves the later ones too."""
    folder, builder = tmp_path_factory.mktemp("vendor"), wheel_environment(PYTHONS[0])
    steps = "pdplug new acme; pip wheel --no-deps ./acme"
    run("sh", "-ec", steps, cwd=folder, timeout=LONG_TIMEOUT, **activated(builder))
    (wheel,) = folder.glob("*.whl")
    return wheel


def test_a_model_trains_on_a_vendor_s_device_with_no_compiler(environment, vendor_wheel, tmp_path):
    pip(environment, "install", "--no-index", vendor_wheel)
    settings = activated(environment) | {"CXX": None}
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
    # The pinned NumPy needs a later Python than the oldest, so pip chooses one.
    unwanted = ("#", "torch==", "numpy", "jax", "apache-tvm", "mypy", "onnx")
    needed = [pin for pin in pins if not pin.startswith(unwanted)]
    pip(environment, "install", *needed, "meson-python")
    path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    tests = [environment / "bin/python", "-m", "pytest", "-q", "tests/torch"]
    print(run(*tests, cwd=root, timeout=HOUR, PATH=path).stdout)
