import functools

import processes
import pytest


@pytest.fixture(scope="session")
def run():
    """Runs a program with none of pdplug's variables but those given. Any exit status will do."""
    unset = processes.without_pdplug_variables()
    return functools.partial(processes.run, status=None, timeout=300, **unset)
