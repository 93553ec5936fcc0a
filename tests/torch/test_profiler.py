"""Timed events, the profilers and a device's properties. Times are only bounded from below."""

import json
import time
import warnings

import pytest
import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile, record_function, schedule

import pdplug

DELAY_US = 5000


@pytest.fixture
def slow(sim):
    """The simulator, with each piece of work taking at least DELAY_US."""
    pdplug.ops.sim_configure(delay_us=DELAY_US, device="sim:0")
    return sim


def totals(profiler):
    return {each.key: each for each in profiler.key_averages()}


def test_events_give_the_devices_time(slow):
    x = torch.ones(4, device=slow)
    start = torch.Event(slow, enable_timing=True)
    end = torch.get_device_module(slow).Event(enable_timing=True)
    before = time.monotonic()
    start.record()
    x + x + x
    end.record()
    end.synchronize()
    assert 2 * DELAY_US / 1e3 <= start.elapsed_time(end) <= (time.monotonic() - before) * 1e3
    assert end.elapsed_time(start) == -start.elapsed_time(end)


def test_misuse_of_events_raises_as_on_cuda(sim, bridge):
    start, end, other = (torch.Event(enable_timing=True) for _ in range(3))
    plain = torch.Event()
    start.record(), plain.record()
    with pytest.raises(ValueError, match="enable_timing=True"):
        start.elapsed_time(plain)
    with pytest.raises(ValueError, match="must be recorded"):
        start.elapsed_time(end)
    other.record(torch.accelerator.current_stream(bridge.device("sim:1")))
    other.synchronize(), start.synchronize()
    with pytest.raises(RuntimeError, match="sim:1 cannot be compared with one of sim:0"):
        start.elapsed_time(other)
    pdplug.ops.sim_stall(device="sim:0")
    end.record()
    with pytest.raises(RuntimeError, match="must be completed"):
        start.elapsed_time(end)


@pytest.mark.parametrize(
    "options", [{}, {"activities": [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]}]
)
def test_a_training_step_has_device_time_for_its_ops(slow, options):
    model = torch.nn.Linear(4, 4, bias=False).to(slow)
    x = torch.ones(2, 4, device=slow)
    with warnings.catch_warnings(action="ignore"), profile(**options) as profiler:
        with record_function("forward"):
            loss = model(x).tanh().sum()
        loss.backward()
    found = totals(profiler)
    assert found["aten::tanh"].self_device_time_total >= DELAY_US
    assert found["aten::tanh_backward"].device_time_total >= DELAY_US
    assert found["aten::mm"].count == 2 and found["aten::mm"].device_time_total >= 2 * DELAY_US
    assert found["forward"].device_time_total >= 3 * DELAY_US
    assert found["aten::t"].device_time_total == 0
    # Each kernel counts toward exactly one op.
    on_device, on_host = (
        sum(e.self_device_time_total for e in profiler.events() if e.device_type == kind)
        for kind in (DeviceType.PrivateUse1, DeviceType.CPU)
    )
    assert on_host == pytest.approx(on_device)
    assert "Self " + slow.type.upper() in profiler.key_averages().table()


def test_the_trace_has_a_track_for_each_stream_of_each_device(slow, bridge, tmp_path):
    second, side = bridge.device("sim:1"), torch.Stream(slow)
    x = torch.ones(4, device=slow)
    with profile(acc_events=True) as profiler:
        y = x.sin()
        side.wait_stream(torch.accelerator.current_stream(slow))
        with side:
            y = y.cos()
        y.cpu().to(second).exp()
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    work = [e for e in events if e.get("cat") in ("kernel", "gpu_memcpy")]
    work.sort(key=lambda event: event["args"]["External id"])
    assert [(e["name"], e["pid"], e["tid"]) for e in work] == [
        ("pdplug::sin", slow.index, 0),
        ("pdplug::cos", slow.index, side.stream_id),
        ("copy sim:0 to cpu", slow.index, 0),
        ("copy cpu to sim:1", second.index, 0),
        ("pdplug::exp", second.index, 0),
    ]
    ops = {e["args"]["External id"]: e for e in events if e.get("cat") == "cpu_op"}
    for each in work:
        assert each["dur"] >= DELAY_US and each["ts"] > ops[each["args"]["External id"]]["ts"]
    assert work[1]["ts"] >= work[0]["ts"] + work[0]["dur"] - 0.01
    assert sorted(e["ph"] for e in events if e.get("cat") == "ac2g") == ["f"] * 5 + ["s"] * 5
    labels = {e["pid"]: e["args"]["labels"] for e in events if e["name"] == "process_labels"}
    assert (labels[slow.index], labels[second.index]) == ("sim:0", "sim:1")


def test_only_the_chosen_steps_and_activities_are_recorded(sim):
    x = torch.ones(4, device=sim)
    kernels = []

    def keep(profiler):
        kernels.append([e.name for e in profiler.events() if e.device_type != DeviceType.CPU])

    steps = schedule(wait=0, warmup=1, active=1)
    with warnings.catch_warnings(action="ignore"):
        with profile(schedule=steps, on_trace_ready=keep) as profiler:
            for step in (torch.sin, torch.cos, torch.exp, torch.tanh):
                step(x)
                profiler.step()
        for only in (ProfilerActivity.CPU, ProfilerActivity.PrivateUse1):
            with profile(activities=[only], on_trace_ready=keep):
                x.log()
    assert kernels[:2] == [["pdplug::cos"], ["pdplug::tanh"]]
    assert kernels[-2:] == [[], ["pdplug::log"]]


def test_a_graph_is_timed_as_it_is_replayed_and_not_as_it_is_captured(slow):
    x = torch.ones(4, device=slow)
    graph = torch.accelerator.Graph()
    with profile(acc_events=True) as profiler:
        with torch.Stream(slow), graph:
            y = x.sin()
        with record_function("replay"):
            graph.replay()
    assert torch.allclose(y.cpu(), torch.ones(4).sin())
    assert [e.name for e in profiler.events() if e.device_type != DeviceType.CPU] == [
        "pdplug program"
    ]
    assert totals(profiler)["replay"].device_time_total >= DELAY_US


@pytest.mark.slow
def test_a_compiled_function_has_device_time(slow):
    compiled = torch.compile(lambda x: x.sin().cos() + 1)
    x = torch.ones(4, device=slow)
    for _ in range(3):
        compiled(x)
    with profile(acc_events=True) as profiler:
        compiled(x)
    assert totals(profiler)["pdplug program"].device_time_total >= DELAY_US
    on_host = (e for e in profiler.events() if e.device_type == DeviceType.CPU)
    assert sum(e.self_device_time_total for e in on_host) >= DELAY_US


def test_memory_is_counted_for_each_op(sim):
    x = torch.ones(1000, device=sim)
    with profile(profile_memory=True, acc_events=True) as profiler:
        with record_function("kept"):
            kept = x.sin()
        with record_function("dropped"):
            x.double().cos()
        with record_function("freed"):
            del kept
    found = totals(profiler)
    used = [found[key].device_memory_usage for key in ("kept", "aten::cos", "dropped", "freed")]
    assert used == [4000, 8000, 0, -4000]
    assert found["kept"].cpu_memory_usage == 0


@pytest.mark.parametrize("use_kineto", [False, True])
def test_the_autograd_profiler_times_ops_quietly(slow, capfd, use_kineto):
    x = torch.ones(4, device=slow, requires_grad=True)
    options = {"use_device": slow.type, "use_kineto": use_kineto, "profile_memory": True}
    with torch.autograd.profiler.profile(**options) as profiler:
        x.tanh().sum().backward()
    for op in ("aten::tanh", "aten::tanh_backward"):
        assert totals(profiler)[op].device_time_total >= DELAY_US
    assert totals(profiler)["aten::tanh"].device_memory_usage == 16
    assert "frame #" not in capfd.readouterr().err


def test_a_profile_does_not_swallow_a_failure(sim):
    x = torch.ones(4, device=sim)
    bad = torch.tensor([9], device=sim)
    with profile(acc_events=True), pytest.raises(RuntimeError, match="holds 9"):
        x[bad].cpu()


def test_the_benchmark_timer_waits_for_the_device(slow):
    from torch.utils.benchmark import Timer

    timer = Timer("x + x", globals={"x": torch.ones(4, device=slow)})
    assert timer.timeit(3).mean >= DELAY_US / 1e6


def test_the_simulators_properties(sim):
    module = torch.get_device_module(sim)
    pdplug.ops.sim_configure(memory_bytes=1 << 30, device="sim:0")
    for device in (None, sim, sim.index, str(sim)):
        assert module.get_device_name(device) == "simulated accelerator 0"
        free, total = module.mem_get_info(device)
        assert free <= total == module.get_device_properties(device).total_memory == 1 << 30
    assert module.is_bf16_supported()
    assert torch.bfloat16 in torch.accelerator.get_device_capability(sim)["supported_dtypes"]
    with pytest.raises(ValueError, match="cpu"):
        module.get_device_properties("cpu")
    with pytest.raises(ValueError, match="there is no device"):
        module.get_device_name(99)


def test_pytorch_follows_a_device_that_lacks_bfloat16(run_script, build):
    run_script(f"""
        import pytest, torch, pdplug.torch
        pdplug.torch.load_plugin("{build}/tests/fixtures/libpdplug_clocked.so")
        device = pdplug.torch.device("clocked:0")
        torch.accelerator.set_device_index(device)
        module = torch.get_device_module(device)
        assert (module.get_device_name(), module.get_device_capability()) == ("clocked:0", (7, 5))
        assert module.get_device_properties().multi_processor_count == 24
        dtypes = torch.accelerator.get_device_capability()["supported_dtypes"]
        assert set(dtypes) == {{torch.float16, torch.float32}}
        assert not module.is_bf16_supported()
        with torch.autocast(device.type, torch.float16):
            assert torch.is_autocast_enabled(device.type)
        with pytest.warns(match="not supported"), torch.autocast(device.type, torch.bfloat16):
            assert not torch.is_autocast_enabled(device.type)
    """)


def test_the_profiling_page_s_examples(sim, code_blocks, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for code in code_blocks("docs/profiling.md", "python")[:2]:
        exec(code, {})
    printed = capsys.readouterr().out
    assert printed.splitlines()[0].endswith(" ms") and "pdplug::matmul" in printed
    assert '"kernel"' in (tmp_path / "profile.json").read_text()
