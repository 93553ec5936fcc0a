"""Each check spoils a group of its own. The default group's barrier keeps the ranks in step."""

import os
import sys
from contextlib import suppress
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

import pdplug.torch

BRIEF = timedelta(milliseconds=200)


def _connected(rank):
    rank = rank.new_group()
    dist.all_reduce(rank.tensor([1]), group=rank.group)
    torch.accelerator.synchronize()
    dist.barrier()
    return rank


def _forget_queued_failures():
    for _ in range(3):
        with suppress(RuntimeError):
            return torch.accelerator.synchronize()


def sizes_that_differ(rank):
    rank = _connected(rank)
    mine = rank.tensor([1] * (2 + rank.index))
    with pytest.raises(RuntimeError, match=r"disagree.* 2 elements.* 3 elements"):
        dist.all_reduce(mine, group=rank.group)
        (mine + 1).tolist()
    with pytest.raises(RuntimeError):
        dist.all_reduce(mine, group=rank.group)
    _forget_queued_failures()


def staged_sizes_that_differ(rank):
    pdplug.torch.load_plugin(os.environ["PLUGIN_WITHOUT_COLLECTIVES"])
    mine = torch.ones(2 + rank.index).to(pdplug.torch.device("acme:0"))
    with pytest.raises(dist.DistBackendError, match="has 8 bytes on one, and 12 on another"):
        dist.broadcast(mine, 0)


def a_rank_that_never_arrives(rank):
    for present in range(2):
        group = rank.new_group().group
        group.set_timeout(BRIEF)
        if rank.index == present:
            with pytest.raises(RuntimeError, match=r"timed out|within"):
                dist.all_reduce(rank.tensor([1]), group=group)
            work = dist.irecv(rank.tensor([1]), rank.other, group)
            with pytest.raises(RuntimeError, match="timed out"):
                work.wait()
        dist.barrier()


def a_missing_library(rank):
    """Only rank 0 finds that out, and it tells the other."""
    pdplug.torch.load_plugin(os.environ["PLUGIN_WITHOUT_ITS_LIBRARY"])
    mine = torch.ones(1).to(pdplug.torch.device("faulty:0"))
    with pytest.raises(dist.DistBackendError, match=r"libfaulty_ccl\.so is missing"):
        dist.all_reduce(mine, group=rank.new_group().group)


def a_wait_that_times_out(rank):
    rank = _connected(rank)
    if rank.index == 0:
        mine = rank.tensor([1])
        work = dist.all_reduce(mine, group=rank.group, async_op=True)
        with pytest.raises(RuntimeError, match="timed out after 200 ms"):
            work.wait(BRIEF)
        with pytest.raises(RuntimeError, match="abort"):
            mine.tolist()
        _forget_queued_failures()
    dist.barrier()


def a_staged_wait_that_times_out(rank):
    group, mine = rank.new_group(backend="gloo").group, rank.tensor([rank.index])
    if rank.index == 0:
        work = dist.irecv(mine, 1, group)
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(BRIEF)
    dist.barrier()
    (work if rank.index == 0 else dist.isend(mine, 0, group)).wait()
    assert mine.item() == 1


def an_abort(rank):
    rank = _connected(rank)
    if rank.index == 0:
        works = [
            dist.all_reduce(rank.tensor([1]), group=rank.group, async_op=True),
            dist.irecv(rank.tensor([1]), 1, rank.group),
        ]
        dist.distributed_c10d._abort_process_group(rank.group)
        for work in works:
            with pytest.raises(RuntimeError, match="the process group was aborted"):
                work.wait()
        _forget_queued_failures()
    dist.barrier()


def an_exit_with_messages_under_way(rank):
    """Rank 0 ends without destroying its group, and with a receive that nobody will answer."""
    rank.group.set_timeout(timedelta(days=1))
    mine = rank.tensor([rank.index])
    if rank.index == 0:
        dist.irecv(rank.tensor([0]), 1)
        dist.isend(mine + 5, 1)
        print("failures.an_exit_with_messages_under_way", flush=True)
        sys.exit()
    dist.recv(mine, 0)
    assert mine.item() == 5


def a_rank_that_dies(rank):
    """It must be the last check."""
    rank = _connected(rank)
    if rank.index == 1:
        print("failures.a_rank_that_dies", flush=True)
        os._exit(0)
    mine = rank.tensor([1])
    with pytest.raises(RuntimeError, match="rank 1"):
        dist.all_reduce(mine, group=rank.group)
        mine.tolist()
    _forget_queued_failures()
