"""Streams, events and memory on the simulated device, where a missing wait gives stale values."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import dlpack_tools as dl
import numpy as np
import pytest

import pdplug
from pdplug import Event, Stream, ops

SLOW = 30_000  # microseconds


def filled(value, device):
    tensor = ops.full([4], value, device=device)
    pdplug.synchronize(device)
    return tensor


def fill_slowly(tensor, value, stream, microseconds=SLOW):
    with stream:
        ops.sim_stall(microseconds, device=tensor.device)
        ops.fill(tensor, value, out=tensor)


def read_on(stream, producer):
    with stream:
        return pdplug.from_dlpack(producer).numpy().tolist()


def test_export_makes_the_consumer_wait_unless_told_not_to(sim):
    tensor, writer, reader = filled(0, sim), Stream(sim), Stream(sim)
    raw = dl.Producer.over(tensor)
    fill_slowly(tensor, 7, writer, microseconds=-1)
    tensor.__dlpack__(stream=-1)
    assert read_on(reader, raw) == [0] * 4
    tensor.__dlpack__(stream=reader.handle)
    threading.Timer(0.03, lambda: ops.sim_resume(device=sim)).start()
    assert read_on(reader, raw) == [7] * 4


def test_export_with_no_stream_means_the_default_one(sim):
    tensor, writer = filled(0, sim), Stream(sim)
    raw = dl.Producer.over(tensor)
    fill_slowly(tensor, 7, writer)
    tensor.__dlpack__()
    assert read_on(pdplug.current_stream(sim), raw) == [7] * 4


def test_deleter_waits_for_the_kernel(sim):
    producer = dl.Producer.over(filled(3, sim))
    ops.sim_stall(device=sim)
    result = ops.add(pdplug.from_dlpack(producer), producer)
    assert (producer.exports, producer.releases) == (2, 0)
    ops.sim_resume(device=sim)
    pdplug.synchronize(sim)
    assert (producer.releases, result.numpy().tolist()) == (2, [6] * 4)


def test_block_is_not_reused_under_a_side_stream(sim):
    source, side = filled(1, sim), Stream(sim)
    with side:
        ops.sim_stall(SLOW, device=sim)
        saved = source.to(copy=True)
    del source
    others = [ops.full([4], 2, device=sim) for _ in range(8)]
    assert saved.numpy().tolist() == [1] * 4
    assert others[0].numpy().tolist() == [2] * 4


def test_tensor_outlives_its_stream(sim):
    tensor = filled(0, sim)
    fill_slowly(tensor, 7, Stream(sim))
    assert tensor.numpy().tolist() == [7] * 4
    del tensor
    pdplug.empty_cache(sim)


def test_upload_keeps_the_values_that_the_source_had(sim):
    array = np.float32([1, 2, 3])
    ops.sim_stall(SLOW, device=sim)
    from_pageable = pdplug.from_dlpack(array).to(sim, non_blocking=True)
    from_pinned = pdplug.from_dlpack(array).to(pin_memory=True).to(sim, non_blocking=True)
    array[:] = 9
    reused = [pdplug.from_dlpack(array).to(pin_memory=True) for _ in range(4)]
    assert from_pageable.numpy().tolist() == from_pinned.numpy().tolist() == [1, 2, 3]
    assert reused[0].is_pinned


@pytest.mark.parametrize(
    "read", [pdplug.Tensor.numpy, np.from_dlpack, lambda t: ops.contiguous(t).numpy()]
)
def test_download_returns_at_once_and_reading_waits_without_the_gil(sim, read):
    tensor = filled(0, sim)
    fill_slowly(tensor, 7, pdplug.current_stream(sim), microseconds=-1)
    host = tensor.to("cpu", non_blocking=True)
    threading.Timer(0.03, lambda: ops.sim_resume(device=sim)).start()
    assert host.is_pinned and read(host).tolist() == [7] * 4


@pytest.mark.parametrize("entered", [False, True])
def test_op_runs_after_the_producers_work(sim, entered):
    memory, theirs, ours = filled(0, sim), Stream(sim), Stream(sim)
    producer = dl.exchange_type(theirs.handle).over(memory)
    target = filled(0, sim)
    fill_slowly(memory, 7, theirs)
    if entered:
        with ours:
            results = ops.contiguous(producer), target.copy_(producer)
    else:
        results = ops.contiguous(producer), target.copy_(producer)
    assert [result.numpy().tolist() for result in results] == [[7] * 4] * 2


def test_producers_later_work_runs_after_an_op_on_another_stream(sim):
    memory, theirs, ours = filled(1, sim), Stream(sim), Stream(sim)
    producer = dl.exchange_type(theirs.handle).over(memory)
    with ours:
        ops.sim_stall(SLOW, device=sim)
        ops.add(producer, producer, out=producer)
    with theirs:
        assert memory.numpy().tolist() == [2] * 4


@pytest.mark.parametrize("entered", [False, True])
def test_a_library_that_gives_no_stream_cannot_read_its_out_early(sim, entered):
    memory, theirs = filled(1, sim), Stream(sim)
    ours = Stream(sim) if entered else pdplug.current_stream(sim)
    producer = dl.Producer.over(memory)
    with ours:
        ops.sim_stall(SLOW, device=sim)
        ops.add(producer, producer, out=producer)
    assert read_on(theirs, producer) == [2] * 4


def test_two_producers_on_two_streams(sim):
    memories, streams = [filled(0, sim), filled(0, sim)], [Stream(sim), Stream(sim)]
    x, y = (dl.exchange_type(s.handle).over(m) for s, m in zip(streams, memories, strict=True))
    fill_slowly(memories[0], 1, streams[0], SLOW // 3)
    fill_slowly(memories[1], 2, streams[1])
    assert ops.add(x, y).numpy().tolist() == [3] * 4


def test_import_runs_after_the_producers_work(sim):
    memory, theirs = filled(0, sim), Stream(sim)
    producer = dl.exchange_type(theirs.handle).over(memory)
    fill_slowly(memory, 7, theirs)
    assert pdplug.from_dlpack(producer).numpy().tolist() == [7] * 4


@pytest.mark.parametrize("through_event", [False, True])
def test_stream_waits_for_an_event_or_a_stream(sim, through_event):
    tensor, writer, reader = filled(0, sim), Stream(sim), Stream(sim)
    raw = dl.Producer.over(tensor)
    fill_slowly(tensor, 7, writer)
    reader.wait(Event(sim).record(writer) if through_event else writer)
    assert read_on(reader, raw) == [7] * 4


@pytest.mark.parametrize("wait", ["event", "stream", "device", "all", "cache"])
def test_waits_let_other_threads_run(sim, wait):
    with Stream(sim) as stream:
        ops.sim_stall(device=sim)
        event = Event(sim).record()
    assert not event.is_done() and not stream.is_done()
    threading.Timer(0.02, lambda: ops.sim_resume(device=sim)).start()
    {
        "event": event.synchronize,
        "stream": stream.synchronize,
        "device": lambda: pdplug.synchronize(sim),
        "all": pdplug.synchronize,
        "cache": pdplug.empty_cache,
    }[wait]()
    assert event.is_done()
    stream.synchronize()
    assert stream.is_done()


def test_current_stream_nests_and_belongs_to_a_thread_and_a_device(sim):
    default, other_default = pdplug.current_stream(sim), pdplug.current_stream("sim:1")
    with Stream(sim) as outer:
        with pytest.raises(KeyError), Stream(sim) as inner:
            assert pdplug.current_stream(sim) is inner
            raise KeyError
        assert pdplug.current_stream(sim) is outer
        assert pdplug.current_stream("sim:1") == other_default
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(pdplug.current_stream, sim).result() == default
    assert pdplug.current_stream(sim) == default != outer


def test_threads_share_tensors_across_their_own_streams(sim):
    one, shared_out = filled(1, sim), filled(0, sim)

    def count(steps):
        with Stream(sim):
            total = ops.full([4], 0, device=sim)
            for _ in range(steps):
                total = ops.add(total, one)
                ops.add(one, one, out=shared_out)
            return total.numpy()[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, [20, 21, 22, 23])) == [20, 21, 22, 23]
    assert shared_out.numpy().tolist() == [2] * 4


def test_host_streams_and_events_are_always_done():
    with Stream("cpu") as stream:
        stream.wait(Event("cpu").record())
        assert Event("cpu").record(stream).is_done()


def test_bad_streams(sim):
    with pytest.raises(ValueError, match="different devices"):
        Stream(sim).wait(Event("sim:1"))
    with pytest.raises(ValueError, match="different devices"):
        Event(sim).record(Stream("sim:1"))
    with pytest.raises(ValueError, match="handle"):
        Stream(sim, -1)
    with pytest.raises(TypeError, match="got str"):
        Stream(sim, "default")
    with pytest.raises(TypeError, match="copied"):
        copy.copy(Stream(sim))


def test_queued_failure_surfaces_at_the_next_wait(sim):
    ops.sim_configure(fail="queued", device=sim)
    ops.full([1], 0, device=sim)
    with pytest.raises(RuntimeError, match="simulated failure"):
        pdplug.synchronize(sim)


def test_memory_figures_and_running_out(sim):
    pdplug.empty_cache(sim)
    before = pdplug.memory_stats(sim)
    tensor = pdplug.empty(1 << 20, "uint8", sim)
    assert pdplug.memory_stats(sim)["allocated"] == before["allocated"] + (1 << 20)
    del tensor
    cached = pdplug.memory_stats(sim)
    assert cached["allocated"] == before["allocated"] and cached["reserved"] > before["reserved"]
    pdplug.empty_cache(sim)
    assert pdplug.memory_stats(sim)["reserved"] == before["reserved"]
    with pytest.raises(MemoryError, match="sim:0"):
        pdplug.empty(1 << 40, "uint8", sim)
