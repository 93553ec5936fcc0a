"""CUDA's stream numbers, and what a call asks of the driver, on a device that poses as CUDA."""

from types import SimpleNamespace

import dlpack_tools as dl
import numpy as np
import pytest

import pdplug
from pdplug import ops

DEVICE = "mockcuda:0"
pytestmark = pytest.mark.usefixtures("mock_plugin")


def on_gpu(kind, *values):
    return kind(np.float32(values), (len(values),), device=(dl.CUDA, 0))


@pytest.mark.parametrize(("stream", "launched_on"), [(None, 0), (1, 0), (500, 500)])
def test_call_on_a_producers_tensors_is_one_launch_on_its_stream(driver_calls, stream, launched_on):
    kind = dl.exchange_type(stream)
    x, y, out = on_gpu(kind, 1), on_gpu(kind, 2), on_gpu(kind, 0)
    for _ in range(3):
        assert ops.add(x, y, out=out) is out
    assert driver_calls() == [f"launch {launched_on}"] * 3
    assert (out.memory.tolist(), out.releases) == ([3], out.exports)
    assert pdplug.current_stream(DEVICE).handle == 0


def test_stream_is_put_back_after_a_failure():
    kind = dl.exchange_type(500)
    with pytest.raises(ValueError, match="broadcast"):
        ops.add(on_gpu(kind, 1, 2), on_gpu(kind, 1, 2, 3))
    assert pdplug.current_stream(DEVICE).handle == 0


def test_entering_the_producers_own_stream_costs_nothing(driver_calls):
    x = on_gpu(dl.exchange_type(501), 1)
    with pdplug.Stream(DEVICE, 501):
        ops.add(x, x, out=x)
        assert driver_calls() == ["launch 501"]


def test_entered_stream_is_ordered_with_the_producers_both_ways(driver_calls):
    x = on_gpu(dl.exchange_type(502), 1)
    with pdplug.Stream(DEVICE, 600):
        ops.add(x, x, out=x)
        calls = driver_calls()
    launch = calls.index("launch 600")
    assert calls[launch - 2 : launch + 3] == [
        "record 502",
        "wait 600",
        "launch 600",
        "record 600",
        "wait 502",
    ]
    assert not any("synchronize" in call for call in calls)
    assert x.releases < x.exports
    pdplug.synchronize(DEVICE)
    assert x.releases == x.exports


def test_a_replay_runs_on_its_inputs_stream_and_is_ordered_with_a_kept_tensors(driver_calls):
    x, kept = on_gpu(dl.exchange_type(506), 1), on_gpu(dl.exchange_type(507), 2)
    program = pdplug.record(lambda x: ops.add(x, kept, out=kept), x)
    assert not [call for call in driver_calls() if "launch" in call]
    program(x, out=x)
    calls = driver_calls()
    launch = calls.index("launch 506")
    assert "record 507" in calls[:launch] and "wait 507" in calls[launch:]
    assert (x.memory.tolist(), kept.memory.tolist()) == ([3], [3])
    del program
    pdplug.synchronize(DEVICE)
    assert (x.releases, kept.releases) == (x.exports, kept.exports)


def test_other_producers_are_told_the_launch_stream():
    plain, exchanging = on_gpu(dl.Producer, 1), on_gpu(dl.exchange_type(503), 1)
    pdplug.from_dlpack(plain)
    ops.add(plain, exchanging)
    with pdplug.Stream(DEVICE, 601):
        pdplug.from_dlpack(plain)
    assert [request["stream"] for request in plain.requests] == [1, 503, 601]


def test_import_orders_our_stream_after_the_producers(driver_calls):
    tensor = pdplug.from_dlpack(on_gpu(dl.exchange_type(504), 1))
    assert (tensor.device, tensor.__dlpack_device__()) == (DEVICE, (dl.CUDA, 0))
    assert driver_calls() == ["record 504", "wait 0"]


@pytest.mark.parametrize(
    ("stream", "waits"),
    [(None, ["wait 0"]), (1, ["wait 0"]), (700, ["wait 700"]), (-1, [])],
)
def test_export_makes_the_consumers_stream_wait(driver_calls, stream, waits):
    x = on_gpu(dl.exchange_type(505), 1)
    result = ops.add(x, x)
    driver_calls()
    capsule = result.__dlpack__(stream=stream)
    assert [call for call in driver_calls() if not call.startswith("record")] == waits
    del capsule


def test_the_per_thread_stream_is_refused_wherever_it_is_given(driver_calls):
    x = on_gpu(dl.exchange_type(2), 1)
    for use in [
        lambda: ops.add(x, x, out=x),
        lambda: pdplug.from_dlpack(x),
        lambda: pdplug.empty(1, device=DEVICE).__dlpack__(stream=2),
        pdplug.Stream(DEVICE, 2).__enter__,
    ]:
        with pytest.raises((NotImplementedError, BufferError), match="on each thread"):
            use()
    assert not [call for call in driver_calls() if call.endswith(" 2")]


@pytest.mark.parametrize("stream", [0, -2])
def test_export_refuses_a_banned_stream(stream):
    with pytest.raises(ValueError, match="does not allow"):
        pdplug.empty(1, device=DEVICE).__dlpack__(stream=stream)


@pytest.mark.parametrize(
    "foreign",
    [
        900,
        SimpleNamespace(__cuda_stream__=lambda: (0, 900)),
        SimpleNamespace(__cuda_stream__=(0, 900)),
        SimpleNamespace(cuda_stream=900),
        SimpleNamespace(ptr=900),
    ],
)
def test_wrapping_another_librarys_stream(driver_calls, foreign):
    pdplug.Stream(DEVICE, foreign).synchronize()
    assert driver_calls() == ["synchronize 900"]


def test_both_handles_of_the_default_stream_are_one():
    assert pdplug.Stream(DEVICE, 1) == pdplug.Stream(DEVICE, 0) == pdplug.current_stream(DEVICE)
