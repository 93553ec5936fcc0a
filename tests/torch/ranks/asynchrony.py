"""Who waits for whom. A stalled stream stands for slow work, so a needless wait never ends."""

import torch
import torch.distributed as dist


def the_host_does_not_wait(rank):
    mine = rank.tensor([1, 2])
    with rank.stalled():
        mine *= 10  # the collective must run after this
        work = dist.all_reduce(mine, async_op=True)
        later = work.get_future().then(lambda done: done.value()[0] + 1)
        work.wait()
        doubled = mine * 2
        dist.all_reduce(doubled)
        assert not work.is_completed()
        plus_one = later.wait()
    assert (doubled.tolist(), plus_one.tolist()) == ([80, 160], [21, 41])
    assert work.is_completed() and mine.tolist() == [20, 40]


def other_work_overtakes_a_collective(rank):
    """Rank 1 joins the second collective only once rank 0 has used the rest of the buffer."""
    buffer = rank.tensor([[1], [2], [3]])
    first = dist.all_reduce(buffer[0], async_op=True)
    if rank.index == 1:
        dist.barrier()
    second = dist.all_reduce(buffer[1], async_op=True)
    first.wait()
    buffer[2] += buffer[0]
    assert buffer[2].item() == 5
    if rank.index == 0:
        assert not second.is_completed()
        dist.barrier()
    second.wait()
    assert buffer.tolist() == [[2], [4], [5]]


def work_on_another_stream_comes_first(rank):
    mine = rank.tensor([1])
    with torch.Stream(), rank.stalled():
        mine += 1
        with torch.Stream():
            work = dist.all_reduce(mine, async_op=True)
    work.wait()
    assert mine.item() == 4


def memory_outlasts_a_dropped_tensor(rank):
    """Rank 0 drops its input and the work before the collective can run, and reuses its memory."""
    out = rank.tensor([0] * 2000)
    if rank.index == 1:
        dist.barrier()
    dist.all_gather_single(out, rank.tensor([rank.index + 1] * 1000), async_op=True)
    junk = [rank.tensor([9] * 1000) for _ in range(4)]
    assert junk[-1][0].item() == 9
    if rank.index == 0:
        dist.barrier()
    torch.accelerator.synchronize()
    assert out.tolist() == [1] * 1000 + [2] * 1000


def nothing_leaks(rank):
    torch.accelerator.synchronize()
    before = torch.accelerator.memory_allocated()
    for _ in range(3):
        group = rank.new_group().group
        dist.all_reduce(rank.tensor([1] * 1000), group=group, async_op=True)
        dist.reduce(rank.tensor([1] * 1000), 0, group=group)
        dist.destroy_process_group(group)
    assert torch.accelerator.memory_allocated() <= before
