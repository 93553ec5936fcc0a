"""Each way to install goes from a new plugin to a call of its kernel, outside the checkout."""

import shutil

import pytest
from environments import HOUR, PYTHONS, activated, pip
from processes import LONG_TIMEOUT, run

STEPS = "pdplug new acme; cd acme; meson setup build; meson test -C build; pip install ."
CALL = """
import numpy, pdplug
print(pdplug.ops.relu(pdplug.from_dlpack(numpy.float32([-1, 2]), device="acme")).numpy())
"""


def do_the_main_job(environment, folder):
    settings = activated(environment) | {"PDPLUG_FALLBACK": "error"}
    run("sh", "-ec", STEPS, cwd=folder, timeout=LONG_TIMEOUT, **settings)
    assert run("python", "-c", CALL, cwd=folder, **settings).stdout == "[0. 2.]\n"


@pytest.mark.parametrize("version", PYTHONS)
def test_the_wheel(version, wheel_environment, code_blocks, tmp_path):
    environment = wheel_environment(version, "numpy", "ml_dtypes", "meson", "ninja")
    do_the_main_job(environment, tmp_path)
    example = code_blocks("README.md", "python")[0]
    run("python", "-c", example, cwd=tmp_path, **activated(environment))


def test_pip_from_a_git_url(root, tmp_path):
    """It builds the last commit, in the environment that environment.yml describes."""
    environment = tmp_path / "conda"
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]))
    description = root / "environment.yml"
    run(conda, "env", "create", "--yes", "-p", environment, "-f", description, timeout=HOUR)
    settings = activated(environment) | {"CONDA_PREFIX": environment}
    pip(environment, "install", f"git+file://{root}", "numpy", cwd=tmp_path, **settings)
    do_the_main_job(environment, tmp_path)
    shutil.rmtree(environment)
