"""Timed events, a device's properties, and the device's clock in the trace.

A stall or a slow copy gives a lower bound on a time, and the host's clock an upper one.
"""

import json
import os
import time

import pytest

import pdplug
from pdplug import ops

SIM = "sim:0"


@pytest.fixture(autouse=True)
def sim():
    pdplug.load_plugin("sim")
    yield
    ops.sim_resume(device=SIM)


def timed(device=SIM):
    return pdplug.Event(device, timing=True)


@pytest.fixture
def on_clocked(run_script, build):
    """Runs a script that has the device of tests/fixtures/clocked.c."""
    start = f"""
        import time, numpy as np, pdplug
        pdplug.load_plugin("{build}/tests/fixtures/libpdplug_clocked.so")
        large = pdplug.from_dlpack(np.zeros(20_000_000, "uint8"))  # its upload takes 20 ms
    """
    return lambda code, fault="", **settings: run_script(
        start + code, CLOCKED_FAULT=fault, **settings
    )


def test_events_time_queued_work_without_waiting_for_it():
    ops.sim_stall(device=SIM)
    start = timed().record()
    ops.sim_stall(microseconds=20_000, device=SIM)
    end = timed().record()
    assert not start.is_done()
    time.sleep(0.02)
    resumed = time.monotonic()
    ops.sim_resume(device=SIM)
    assert 0.02 <= end.seconds_since(start) <= time.monotonic() - resumed
    assert start.seconds_since(end) == -end.seconds_since(start)
    with pdplug.Stream(SIM):
        assert start.record().seconds_since(end) > 0


def test_the_host_is_timed_by_its_own_clock():
    start = timed("cpu").record()
    time.sleep(0.01)
    assert timed("cpu").record().seconds_since(start) >= 0.01


def test_a_device_without_timers_waits_and_reads_the_hosts_clock(on_clocked):
    code = """
        start = pdplug.Event("clocked", timing=True).record()
        large.to("clocked")
        print(pdplug.Event("clocked", timing=True).record().seconds_since(start))
    """
    assert float(on_clocked(code, "no_extension")) >= 0.02


def test_misuse_of_timed_events_is_named():
    recorded = timed().record()
    with pytest.raises(ValueError, match="timing=True"):
        recorded.seconds_since(pdplug.Event(SIM).record())
    with pytest.raises(ValueError, match="must have been recorded"):
        timed().seconds_since(recorded)
    with pytest.raises(ValueError, match="different devices"):
        timed("sim:1").record().seconds_since(recorded)
    with pytest.raises(TypeError, match="expected an Event"):
        recorded.seconds_since(0)


def test_timing_leaves_a_failure_to_the_reader_of_the_result():
    x = ops.full([2], 1, dtype="int32", device=SIM)
    start = timed().record()
    failed = ops.divide(x, ops.full_like(x, 0))
    assert timed().record().seconds_since(start) >= 0
    with pytest.raises(RuntimeError, match="queued work failed"):
        failed.numpy()


def test_a_recording_refuses_a_timed_event():
    def work(x):
        timed().record()
        return ops.add(x, x)

    with pytest.raises(Exception, match="timing the stream"):
        pdplug.record(work, ops.full([2], 1, device=SIM))


def test_the_hosts_properties():
    with open("/proc/meminfo") as file:
        kibibytes = int(file.readline().split()[1])
    found = pdplug.device_properties("cpu")
    assert found["total_memory"] >= kibibytes << 10  # a container may show less than there is
    assert found["compute_units"] == os.cpu_count()
    assert {"bool", "bfloat16", "complex128"} < set(found["dtypes"])
    assert not found["has_timers"]


@pytest.mark.parametrize(
    ("fault", "figures", "dtypes"),
    [
        ("", [3 << 30, 24, 7, 5], ["float16", "float32"]),
        ("no_extension", [1 << 30, 0, 0, 0], ["float32"]),  # from its memory and its kernels
    ],
)
def test_a_devices_properties(on_clocked, fault, figures, dtypes):
    code = """
        import json
        print(json.dumps(pdplug.device_properties("clocked")))
    """
    found = json.loads(on_clocked(code, fault))
    assert [found[key] for key in ("total_memory", "compute_units", "major", "minor")] == figures
    assert (found["name"], found["dtypes"], found["has_timers"]) == ("clocked:0", dtypes, not fault)


def slices_by_track(path):
    events = json.loads(path.read_text())
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    return {
        name: [e for e in events if e["ph"] == "X" and e["tid"] == track]
        for track, name in names.items()
    }


def test_a_traced_kernel_starts_after_its_wait_for_another_stream(run_script, tmp_path):
    code = """
        import time, pdplug
        from pdplug import ops
        pdplug.load_plugin("sim")
        ops.sim_stall(device="sim:0")
        x = ops.full([2], 1, device="sim:0")
        with (side := pdplug.Stream("sim:0")):
            ops.add(x, x)
            ops.sim_stall(microseconds=20_000, device="sim:0")
        time.sleep(0.05)
        ops.sim_resume(device="sim:0")
    """
    run_script(code, PDPLUG_TRACE=tmp_path / "trace.json")
    tracks = slices_by_track(tmp_path / "trace.json")
    (host,) = (slices for name, slices in tracks.items() if name.startswith("host thread"))
    add, stall = tracks["sim:0 stream 1"]
    assert (add["name"], host[-1]["name"]) == ("add", "sim_resume")
    assert add["ts"] > host[-1]["ts"]
    assert stall["dur"] >= 20_000 and stall["ts"] >= add["ts"] + add["dur"] - 0.01


@pytest.mark.parametrize(("fault", "rate"), [("runs_fast", 1.5), ("runs_slow", 1 / 1.5)])
def test_the_trace_does_not_drift_with_the_devices_clock(on_clocked, tmp_path, fault, rate):
    code = """
        for _ in range(2):
            time.sleep(0.3)
            large.to("clocked")
    """
    on_clocked(code, fault, PDPLUG_TRACE=tmp_path / "trace.json")
    ended = time.monotonic() * 1e6
    tracks = slices_by_track(tmp_path / "trace.json")
    (host,) = (slices for name, slices in tracks.items() if name.startswith("host thread"))
    for launch, run in zip(host, tracks["clocked:0 stream 0"], strict=True):
        assert run["dur"] >= 19_999 * rate
        assert launch["ts"] <= run["ts"] < ended
