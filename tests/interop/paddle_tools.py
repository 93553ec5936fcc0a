"""What the tests of Paddle share. It runs in child processes, apart from other frameworks."""

import importlib.util
from pathlib import Path

ROOT = Path(__file__).parents[2]
WHEEL = Path(importlib.util.find_spec("paddle").origin).parent
FOLDERS = ["capi/include", "wrapper/include", "wrapper/include/pdplug/compat"]
INCLUDES = {"ours": [f"-I{ROOT / folder}" for folder in FOLDERS], "wheel": [f"-I{WHEEL}/include"]}
