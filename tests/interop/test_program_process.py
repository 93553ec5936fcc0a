"""Programs where a whole process is needed: other plugins, the trace, Ctrl-C, fork and exit."""

import json
import textwrap

import pytest

START = """
    import os, signal, threading, time, warnings, numpy as np, pdplug, pytest
    from pdplug import ops
    warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside other threads
    on = lambda device, values: pdplug.from_dlpack(np.float32(values), device=device)
    values = lambda tensor: tensor.numpy().tolist()
    double = lambda x: ops.add(x, x)
"""


@pytest.fixture
def script(run_script):
    return lambda code, **environment: run_script(
        textwrap.dedent(START) + textwrap.dedent(code), **environment
    )


def test_a_plugin_of_release_1_0_replays_its_own_op_and_a_fallback(script, compile_plugin, root):
    plugin = compile_plugin(root / "tests/abi/1.0/cpp_plugin.cpp", root / "tests/abi/1.0/include")
    code = """
        pdplug.load_plugin(os.environ["PLUGIN"])
        w = on("old_cpp:1", [1, 2])
        falling_back = pdplug.record(lambda x: double(ops.sin(double(x))), w)
        assert str(falling_back).splitlines()[1].endswith(" on the CPU")
        for i in range(3):
            result = falling_back(on("old_cpp:1", [i, 1])).numpy()
            np.testing.assert_allclose(result, 2 * np.sin([2 * i, 2]), rtol=1e-6)
        (missed,) = pdplug.missed_kernels()
        assert (missed["op"], missed["calls"]) == ("sin", 3)

        program = pdplug.record(lambda x: ops.axpy(double(x), w, a=3), w)
        with pdplug.Stream("old_cpp:1"):
            results = [program(on("old_cpp:1", [i, -i])) for i in range(4)]
        assert list(map(values, results)) == [[6 * i + 1, 2 - 6 * i] for i in range(4)]
        assert program.stats()["plain_launches"] == 2
    """
    script(code, PLUGIN=plugin, PDPLUG_FALLBACK="allow")


def test_the_trace_shows_each_replay_and_what_it_launched(script, tmp_path):
    code = """
        x = on("sim:0", [1, 2])
        program = pdplug.record(lambda x: ops.sin(double(x)), x)
        for _ in range(8):
            program(x).numpy()
    """
    script(code, PDPLUG_TRACE=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())
    replays = [event for event in events if event["name"] == "program"]

    def inside(replay):
        return [
            event["name"]
            for event in events
            if event["ph"] == "X"
            and event["tid"] == replay["tid"]
            and replay["ts"] < event["ts"] < replay["ts"] + replay["dur"]
        ]

    first, *_, last = replays
    assert (len(replays), inside(first), inside(last)) == (8, ["add", "sin"], ["graph"])
    assert (first["args"]["plain launches"], last["args"]["graph launches"]) == ("2", "1")


def test_ctrl_c_ends_a_recording_and_a_wait_for_a_replay(script):
    script("""
        x = on("sim:0", [1, 2])
        with pytest.raises(KeyboardInterrupt):
            pdplug.record(lambda x: [double(x), signal.raise_signal(signal.SIGINT)], x)
        program = pdplug.record(lambda x: double(double(x)), x)
        ops.sim_stall(device="sim:0")
        for _ in range(3):
            result = program(x)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            result.numpy()
        del program
        ops.sim_resume(device="sim:0")
        assert values(result) == [4, 8]
    """)


def test_a_forked_child_replays_on_the_cpu_or_says_why_not(script):
    script("""
        x, on_sim = np.ones(1 << 18, "float32"), on("sim:0", [1])
        idle, busy = (pdplug.record(lambda x: ops.sum(double(x)), x) for _ in range(2))
        of_sim = pdplug.record(lambda x: double(double(x)), on_sim)
        for _ in range(3):
            values(of_sim(on_sim))
        def work():
            while True:
                busy(x)
        threading.Thread(target=work, daemon=True).start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(20)
                assert values(idle(x)) == 1 << 19
                try:
                    assert values(busy(x)) == 1 << 19
                except RuntimeError as error:
                    assert "when the process forked" in str(error)
                with pytest.raises(RuntimeError, match="fork"):
                    of_sim(on_sim)
                del idle, of_sim
                os._exit(0)
            assert os.wait()[1] == 0

        parent = os.getpid()
        try:
            program = pdplug.record(lambda x: [double(x), os.fork()][0], x)
        except RuntimeError as error:
            os._exit(0 if os.getpid() != parent and "forked child" in str(error) else 1)
        assert os.wait()[1] == 0 and program(x).numpy().min() == 2
    """)


def test_another_thread_may_drop_a_program_and_the_process_may_exit_amid_them(script):
    script("""
        array, x = np.ones(4, "float32"), on("sim:0", [1])
        held = [pdplug.record(lambda x: ops.add(x, array), array)]
        held.append(pdplug.record(lambda x: double(double(x)), x))
        results = [held[1](x) for _ in range(8)]
        dropper = threading.Thread(target=held.clear)
        dropper.start()
        dropper.join()
        assert values(results[-1]) == [4]

        inside = threading.Event()
        def endless(x):
            inside.set()
            while True:
                ops.add(x, array)
                time.sleep(0.001)
        def replay(program):
            while True:
                program(array)
        on_host = pdplug.record(lambda x: ops.add(x, array), array)
        threading.Thread(target=replay, args=[on_host], daemon=True).start()
        threading.Thread(target=pdplug.record, args=[endless, array], daemon=True).start()
        inside.wait()
        stalled = pdplug.record(lambda x: double(double(x)), x)
        ops.sim_stall(device="sim:0")
        for _ in range(3):
            stalled(x)
        class SlowToGo:  # so that the threads ask for the GIL while Python shuts down
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        time.last = SlowToGo()
    """)
