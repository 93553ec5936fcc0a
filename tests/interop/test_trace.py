"""PDPLUG_TRACE, read back as the Trace Event Format."""

import json
import textwrap

import pytest
from processes import run_python


@pytest.fixture
def traced(tmp_path):
    def traced(code, path="trace.json"):
        script = "import os, pdplug\nfrom pdplug import ops\n" + textwrap.dedent(code)
        settings = {"PDPLUG_TRACE": path, "PDPLUG_FALLBACK": "allow"}
        return run_python("-c", script, status=None, cwd=tmp_path, timeout=60, **settings)

    return traced


def tracks(path):
    events = json.loads(path.read_bytes().decode())
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    result = {}
    for event in events:
        if event["ph"] == "X":
            result.setdefault(names[event["tid"]], []).append(event)
    return result


def names(slices):
    return [event["name"] for event in slices]


def host_slices(found):
    (slices,) = (slices for track, slices in found.items() if track.startswith("host thread"))
    return slices


def test_each_stream_shows_its_work_when_it_ran(traced, tmp_path):
    result = traced("""
        x = ops.full([2, 3], 1).to("sim:0")
        with (side := pdplug.Stream("sim:0")):
            ops.sim_stall(device="sim:0")
            y = ops.add(x, x)
        ops.multiply(x, x).to("cpu")
        ops.sim_resume(device="sim:0")
        os.chdir("/")
    """)
    assert (result.returncode, result.stderr) == (0, "")
    found = tracks(tmp_path / "trace.json")
    first, second, host = found["sim:0 stream 0"], found["sim:0 stream 1"], host_slices(found)
    assert names(first) == ["copy cpu to sim:0", "multiply", "copy sim:0 to cpu", "sim_resume"]
    assert names(second) == ["sim_stall", "add"]
    assert names(host) == ["full", *names(first)[:1], *names(second), *names(first)[1:]]
    assert first[0]["args"] == {"bytes": "24"}
    assert second[1]["args"] == {
        "on device": "sim:0",
        "of kernel": "pdplug::add float32",
        **dict.fromkeys(["x", "y", "out"], "float32 [2, 3]"),
    }
    # The add was queued at once, but could not run until the last call let its stream go on.
    assert host[3]["ts"] < host[-1]["ts"] < second[1]["ts"]


def test_a_fallback_spans_its_copies_and_the_cpu_call(traced, tmp_path, build):
    traced(f"""
        pdplug.load_plugin("{build}/tests/fixtures/libpdplug_bare.so")
        x = pdplug.empty([2], "int8", "bare:0")
        ops.transpose(x, [0])
    """)
    found = tracks(tmp_path / "trace.json")
    (fallback,) = found["bare:0 stream 0 fallbacks"]
    assert (fallback["name"], fallback["cat"]) == ("transpose", "fallback")
    assert names(found["bare:0 stream 0"]) == ["copy bare:0 to cpu", "copy cpu to bare:0"]
    last = host_slices(found)[-1]
    assert "transpose" in names(host_slices(found))
    assert fallback["ts"] < last["ts"] < fallback["ts"] + fallback["dur"]


def test_a_replay_shows_its_kernels_or_else_its_graph(traced, tmp_path):
    result = traced("""
        x = ops.full([2], 1, device="sim:0")
        def step():
            ops.multiply(ops.add(x, x, out=x), x, out=x)
        program = pdplug.record(step, device="sim:0")
        for _ in range(3):
            program()
    """)
    assert (result.returncode, result.stderr) == (0, "")
    found = tracks(tmp_path / "trace.json")
    assert names(found.pop("calls in graphs")) == ["add", "multiply"]
    assert len(found) == 2  # the stream that captured the graph ran nothing
    on_stream = found["sim:0 stream 0"]
    assert names(on_stream)[-4:] == ["add", "multiply", "graph", "graph"]
    assert on_stream[-1]["args"] == {"on device": "sim:0", "of graph": "1", "launches": "2"}
    replays = [event["args"] for event in host_slices(found) if event["name"] == "program"]
    launches = [(args["plain launches"], args["graph launches"]) for args in replays]
    assert launches == [("2", "0"), ("0", "1"), ("0", "1")]


def test_any_name_stays_text(traced, tmp_path):
    name = b'a"\\\n\xc3\xa9\xff\xed\xa0\x80\xf0\x9f\x98\x80\xe2\x82'
    result = traced(f"""
        from ctypes import CDLL, c_double, c_void_p
        runtime = CDLL("libpdplug.so.1")
        runtime.PD_GetPlace.restype = c_void_p
        place = c_void_p(runtime.PD_GetPlace(b"sim:0", None))
        runtime.PD_EndFallback({name!r}, place, 0, c_double(0.25), None)
    """)
    assert result.stderr == ""
    (fallback,) = tracks(tmp_path / "trace.json")["sim:0 stream 0 fallbacks"]
    assert fallback["name"].replace("\ufffd", "") == name.decode(errors="ignore")
    assert fallback["dur"] == 250_000


def test_the_file_is_whole_after_a_crash_and_each_process_has_its_own(traced, tmp_path):
    traced("""
        x = ops.full([1], 1)
        if os.fork() == 0:
            ops.add(x, x)
            os._exit(0)
        os.wait()
        os.kill(os.getpid(), 9)
    """)
    (childs,) = tmp_path.glob("trace.*.json")
    assert names(host_slices(tracks(tmp_path / "trace.json"))) == ["full"]
    assert names(host_slices(tracks(childs))) == ["add"]


def test_a_file_that_fills_up_stays_whole(traced, tmp_path):
    result = traced("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        for _ in range(100):
            ops.full([1], 1)
    """)
    assert (result.returncode, result.stderr.count("cannot write the trace")) == (0, 1)
    assert 1 < len(host_slices(tracks(tmp_path / "trace.json"))) < 100


def test_a_bad_path_warns_once_and_the_program_goes_on(traced):
    result = traced("print(ops.full([1], 1).shape, ops.full([2], 1).shape)", "missing/trace.json")
    assert result.stdout == "(1,) (2,)\n"
    assert result.stderr.count("missing/trace.json (PDPLUG_TRACE): No such file") == 1


def test_a_fault_that_the_trace_meets_is_not_lost(traced):
    # The program waits for the warning. If it ended first, the check at exit could meet the fault.
    result = traced("""
        pdplug.load_plugin("sim")
        warnings, writer = os.pipe()
        os.dup2(writer, 2)
        ops.sim_configure(fail="synchronize", device="sim:0")
        print(os.fdopen(warnings).readline())
    """)
    assert "while tracing 'sim_configure': " in result.stdout
    assert "synchronize_event" in result.stdout
