"""Running programs and compilers, for the tests of every folder."""

import os
import subprocess
import sys
from pathlib import Path

# The environment that ./dev makes for Paddle. It has NumPy and pdplug too, and no other framework.
PADDLE_PREFIX = Path(__file__).resolve().parents[1] / ".dev/paddle"
PADDLE_PACKAGE = PADDLE_PREFIX / "lib/python3.12/site-packages/paddle"

# For a child that compiles or loads a model. Any other is taken for hung after a minute.
LONG_TIMEOUT = 600


def run(*command, status=0, cwd=None, timeout=60, **environment):
    """Gives the finished process, with its output as text. It must exit with `status`, unless that
    is None. The keywords are added to its environment, or if None taken out of it."""
    environment = os.environ | environment
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={name: str(value) for name, value in environment.items() if value is not None},
        capture_output=True,
        timeout=timeout,
    )
    # Our own reports must be UTF-8. What a plugin or a file's name puts in an error need not be.
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode(errors="replace")
    assert status in (None, result.returncode), (
        f"exit status {result.returncode}\n{result.stdout[-3000:]}{result.stderr[-4000:]}"
    )
    return result


def run_python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def run_paddle_python(*arguments, **options):
    return run(PADDLE_PREFIX / "bin/python", *arguments, **options)


def without_pdplug_variables():
    """The keywords with which `run` takes all of pdplug's variables out of the environment."""
    return dict.fromkeys(name for name in os.environ if "PDPLUG_" in name)


def python_path(*folders):
    """A PYTHONPATH that has these folders before the present ones."""
    return os.pathsep.join(map(str, filter(None, [*folders, os.environ.get("PYTHONPATH")])))


def compile_c_library(path, source, *flags):
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path, *flags]
    subprocess.run(command, input=source.encode(), check=True)
    return path
