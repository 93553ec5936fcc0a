import pytest

import pdplug


@pytest.fixture(autouse=True)
def nothing_on_the_cpu(monkeypatch):
    """Each test runs with delays on, and fails at any fallback that it has not allowed."""
    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
    pdplug.load_plugin("sim")
    pdplug.ops.sim_configure(delay_us=20, device="sim:0")
    yield
    pdplug.ops.sim_configure(delay_us=0, device="sim:0")
