import functools
import os

import processes
import pytest


@pytest.fixture(scope="session")
def run():
    """Runs a program with none of pdplug's variables but those given. Any exit status will do."""
    unset = dict.fromkeys(name for name in os.environ if "PDPLUG_" in name)
    return functools.partial(processes.run, status=None, **unset)
