"""Collectives in torch.profiler."""

import torch
import torch.distributed as dist


def a_collective_is_on_a_stream_of_its_own(rank):
    mine = rank.tensor([1, 2])
    with torch.profiler.profile(acc_events=True) as profiler:
        dist.all_reduce(mine.sin())
    on_device = [e for e in profiler.events() if e.device_type != torch.autograd.DeviceType.CPU]
    kernel, collective = sorted(on_device, key=lambda event: event.time_range.start)
    assert (kernel.name, collective.name) == ("pdplug::sin", "pdplug collective")
    assert collective.device_resource_id != kernel.device_resource_id
    (call,) = (e for e in profiler.events() if e.name == "c10d::allreduce_")
    assert call.device_time_total > 0
