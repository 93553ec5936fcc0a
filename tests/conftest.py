import os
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
