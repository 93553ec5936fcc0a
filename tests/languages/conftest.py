import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def run():
    """Runs a program with none of pdplug's variables but those given."""

    def run(*command, **environment):
        clean = {name: value for name, value in os.environ.items() if "PDPLUG_" not in name}
        environment = clean | {name: str(value) for name, value in environment.items()}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    return run
