import pickle
from pathlib import Path

import numpy as np
import pytest
from processes import run_python


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    """NaN, infinity and overflow are what many of the cases are for."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(scope="module")
def run_calls(tmp_path_factory):
    """Gives the results of calls that run_calls.py has made under these settings, and its log."""
    folder = tmp_path_factory.mktemp("calls")

    def run_calls(calls, device, **settings):
        script, source, target = (
            Path(__file__).with_name("run_calls.py"),
            folder / "in",
            folder / "out",
        )
        source.write_bytes(pickle.dumps(calls))
        done = run_python(script, device, source, target, PDPLUG_FALLBACK="error", **settings)
        return pickle.loads(target.read_bytes()), done.stdout

    return run_calls
