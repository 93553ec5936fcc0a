"""A GPU's timers and properties, against the host's clock and PyTorch's CUDA."""

import time

import pytest

import pdplug
from pdplug import ops


def test_events_time_the_gpus_work(gpu):
    x = ops.full([512, 512], 1, device=gpu)
    before = time.monotonic()
    start = pdplug.Event(gpu, timing=True).record()
    start.synchronize()
    time.sleep(0.05)
    with pdplug.Stream(gpu):
        ops.matmul(x, x)
        end = pdplug.Event(gpu, timing=True).record()
    assert 0.049 <= end.seconds_since(start) <= (time.monotonic() - before) * 1.01
    assert start.seconds_since(end) == pytest.approx(-end.seconds_since(start))


def test_the_properties_are_cudas(gpu):
    torch = pytest.importorskip("torch")
    if not gpu.startswith("cuda") or not torch.cuda.is_available():
        pytest.skip("needs a GPU that PyTorch can use")
    ours, theirs = pdplug.device_properties(gpu), torch.cuda.get_device_properties(gpu)
    assert (ours["major"], ours["minor"]) == (theirs.major, theirs.minor)
    assert ours["compute_units"] == theirs.multi_processor_count
    # NVML also counts the memory that the driver keeps for itself.
    assert ours["total_memory"] == pytest.approx(theirs.total_memory, rel=0.1)
