"""Nothing here imports pdplug.torch as tests are collected: it changes PyTorch for the process."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def bridge():
    import pdplug.torch

    return pdplug.torch


@pytest.fixture
def sim(bridge, monkeypatch):
    """The first simulated device, with the fallback forbidden."""
    import torch

    import pdplug

    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
    pdplug.missed_kernels(clear=True)
    device = bridge.device("sim:0")
    torch.accelerator.set_device_index(device)
    yield device
    pdplug.ops.sim_resume(device="sim:0")
    pdplug.ops.sim_configure(delay_us=0, memory_bytes=16 << 30, device="sim:0")
    pdplug.synchronize("sim:0")


@pytest.fixture
def late(sim):
    """The same, with each piece of its work late, so that a missing wait shows."""
    import pdplug

    pdplug.ops.sim_configure(delay_us=500, device="sim:0")
    return sim


@pytest.fixture
def missed(sim, monkeypatch):
    """Allows the fallback. A function that gives the ops that have used it."""
    import pdplug

    monkeypatch.setenv("PDPLUG_FALLBACK", "allow")
    return lambda: {each["op"] for each in pdplug.missed_kernels()}


@pytest.fixture
def programs(bridge, monkeypatch):
    """Has torch.compile start afresh, with no compiler. A function that gives its new programs."""
    import torch

    monkeypatch.setenv("CXX", "/no/such/compiler")
    monkeypatch.setattr(bridge._segments, "_segments", type(bridge._segments._segments)())
    yield bridge.compiled_programs
    torch.compiler.reset()
