"""What the tests of Paddle share. It runs in child processes, apart from other frameworks."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
WHEEL = Path(importlib.util.find_spec("paddle").origin).parent
FOLDERS = ["capi/include", "wrapper/include", "wrapper/include/pdplug/compat"]
INCLUDES = {"ours": [f"-I{ROOT / folder}" for folder in FOLDERS], "wheel": [f"-I{WHEEL}/include"]}


def run_python(*arguments, **environment):
    result = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        text=True,
        capture_output=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr[-4000:]
    return result
