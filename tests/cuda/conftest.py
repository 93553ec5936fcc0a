import os

import pytest
from gpu_arrays import DEVICE

import pdplug


@pytest.fixture(scope="session")
def gpu():
    """The first GPU. Without one the test is skipped, unless PDPLUG_REQUIRE_GPU is set."""
    if DEVICE == "cuda:0" and DEVICE not in pdplug.devices():
        assert not os.environ.get("PDPLUG_REQUIRE_GPU"), "there is no GPU"
        pytest.skip("needs a GPU: run ./dev gpu-check on a machine that has one")
    return DEVICE


@pytest.fixture(autouse=True)
def no_fallback(monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
