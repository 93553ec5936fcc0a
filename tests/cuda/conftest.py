import os

import pytest

import pdplug


@pytest.fixture(scope="session")
def gpu():
    """The first GPU. Without one the test is skipped, unless PDPLUG_REQUIRE_GPU is set."""
    if "cuda:0" not in pdplug.devices():
        assert not os.environ.get("PDPLUG_REQUIRE_GPU"), "there is no GPU"
        pytest.skip("needs a GPU: run ./dev gpu-check on a machine that has one")
    return "cuda:0"


@pytest.fixture(autouse=True)
def no_fallback(monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
