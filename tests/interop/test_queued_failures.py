"""A value from failed work is never read in silence, and Ctrl-C ends a wait for a device."""

import numpy as np
import pytest
from processes import run_python

import pdplug
from pdplug import Event, Stream, ops


def fail_later(device):
    """A tensor whose kernel finds an index out of range when its turn comes."""
    weight = ops.full([2, 3], 1, device=device)
    return ops.embedding(ops.full([1], 7, dtype="int64", device=device), weight)


def raises_it():
    return pytest.raises(RuntimeError, match="the index 7")


def through_a_third_stream(y):
    with Stream(y.device):
        y = ops.add(y, y)
    return ops.add(y, y).numpy()


READS = {
    "numpy": pdplug.Tensor.numpy,
    "repr": repr,
    "result of an op": lambda y: ops.relu(y).numpy(),
    "third stream": through_a_third_stream,
    "peer": lambda y: y.to("sim:1", non_blocking=True).numpy(),
    "download": lambda y: np.from_dlpack(y.to("cpu", non_blocking=True)),
    "host op on a download": lambda y: ops.relu(y.to("cpu", non_blocking=True)),
    "synchronize": lambda y: pdplug.synchronize(),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("stream_is", ["busy", "finished", "collected"])
def test_the_first_read_raises_whichever_stream_made_the_value(sim, read, stream_is):
    healthy = ops.full([2], 5, device=sim)
    with Stream(sim) as stream:
        y = fail_later(sim)
    if stream_is == "finished":
        Event(sim).record(stream).synchronize()
    if stream_is == "collected":
        del stream
    assert healthy.numpy().tolist() == [5, 5]
    with raises_it():
        READS[read](y)
    pdplug.synchronize()  # it is raised once


def poll(waitable):
    while not waitable.is_done():
        pass


@pytest.mark.parametrize("wait", [Event.synchronize, poll, None])
def test_no_wait_says_that_a_failed_download_is_ready(sim, wait):
    with Stream(sim) as stream:
        host = fail_later(sim).to("cpu", non_blocking=True)
        event = Event(sim).record()
    with raises_it():
        wait(event) if wait else poll(stream)
    assert host.is_pinned


def test_a_read_does_not_wait_for_later_work_on_the_stream_that_made_its_input(sim):
    with Stream(sim) as producer:
        x = ops.full([2], 1, device=sim)
    y = ops.add(x, x)
    with producer:
        ops.sim_stall(device=sim)
    assert y.numpy().tolist() == [2, 2]
    ops.sim_resume(device=sim)


PRELUDE = """
import signal, numpy as np, pdplug
from pdplug import Event, Stream, ops
sim = "sim:0"
x = ops.full([2, 3], 1, device=sim)
def fail():
    return ops.embedding(ops.full([1], 7, dtype="int64", device=sim), x)
"""


@pytest.mark.parametrize(
    "program",
    [
        "fail()",
        "with Stream(sim): fail()",
        "stream = Stream(sim)\nwith stream: fail()",
        "Event(sim).record().synchronize(); fail(); Event(sim).record().synchronize(); "
        "ops.sim_stall(device=sim)",
    ],
)
def test_a_failure_that_nobody_saw_is_printed_at_exit(program):
    (line,) = run_python("-c", PRELUDE + program, PDPLUG_SIM_DELAY_US=300).stderr.splitlines()
    assert line.startswith("pdplug: error: ") and "the index 7" in line


WAITS = """
pdplug.synchronize()
pdplug.empty_cache(sim)
pdplug.current_stream(sim).synchronize()
Event(sim).record().synchronize()
x.numpy()
repr(x)
x.to("cpu", non_blocking=True).numpy()
x.copy_(np.ones((2, 3), "float32"))
with Stream(sim): ops.add(x, x).numpy()
with Stream(sim): ops.add(x, x)
"""


def test_a_signal_handler_s_exception_ends_each_kind_of_wait(run_script):
    code = f"""{PRELUDE}
signal.signal(signal.SIGALRM, signal.default_int_handler)
for wait in {WAITS!r}.strip().splitlines():
    ops.sim_stall(device=sim)
    ops.relu(x, out=x)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        exec(compile(wait + "\\nfor _ in range(1000): pass", "wait", "exec"))
    except KeyboardInterrupt:
        print(wait)
    ops.sim_resume(device=sim)
    assert x.numpy().tolist() == [[1] * 3] * 2

ops.sim_stall(device=sim)
signal.signal(signal.SIGALRM, lambda *_: ops.sim_resume(device=sim))
signal.setitimer(signal.ITIMER_REAL, 0.05)
pdplug.synchronize()  # a handler that raises nothing does not end it
"""
    assert run_script(code) == WAITS.lstrip()
