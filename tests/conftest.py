import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    """The Meson build folder that ./dev test has just brought up to date."""
    return Path(os.environ.get("PDPLUG_BUILD_DIR", ROOT / ".dev" / "build"))


@pytest.fixture(scope="session")
def sdk(build, tmp_path_factory):
    """An install that has been moved."""
    staging = tmp_path_factory.mktemp("staging")
    install = ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", staging]
    subprocess.run(install, check=True)
    (library,) = staging.rglob("libpdplug.so")
    return library.parents[1].rename(tmp_path_factory.mktemp("moved") / "sdk")
