"""Installs as users make them, for `./dev slow installs`, which first builds the wheels."""

import shutil

import pytest
from environments import pip
from processes import run


@pytest.fixture(scope="module")
def wheel_environment(root, tmp_path_factory):
    """Makes a virtual environment of a version of Python, with our wheel and other packages."""
    made = []

    def wheel_environment(version, *packages):
        made.append(tmp_path_factory.mktemp("venv"))
        run(root / f".dev/python-{version}/bin/python", "-m", "venv", made[-1])
        (wheel,) = root.glob(f"dist/pdplug-*-cp{version.replace('.', '')}-*.whl")
        pip(made[-1], "install", wheel, *packages)
        return made[-1]

    yield wheel_environment
    for folder in made:
        shutil.rmtree(folder)  # with PyTorch, one has several gigabytes
