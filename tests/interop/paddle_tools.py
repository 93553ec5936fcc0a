"""What the tests of Paddle share. It runs in child processes, apart from other frameworks."""

from pathlib import Path

from processes import PADDLE_PACKAGE as WHEEL

ROOT = Path(__file__).parents[2]
FOLDERS = ["capi/include", "wrapper/include", "wrapper/include/pdplug/compat"]
INCLUDES = {"ours": [f"-I{ROOT / folder}" for folder in FOLDERS], "wheel": [f"-I{WHEEL}/include"]}
