"""Running programs in a Python environment other than the tests' own."""

import re
from pathlib import Path

from processes import run, without_pdplug_variables

HOUR = 3600
PYTHONS = re.findall(
    r"Python :: ([\d.]+)", (Path(__file__).parents[2] / "pyproject.toml").read_text()
)


def activated(environment):
    """The variables of a shell that has this environment, and nothing of the checkout."""
    path = f"{environment / 'bin'}:/usr/bin:/bin"
    return without_pdplug_variables() | {"PATH": path, "PYTHONPATH": None}


def pip(environment, *arguments, **settings):
    run(environment / "bin/python", "-m", "pip", *arguments, timeout=HOUR, **settings)
