"""Each collective's values. Every rank draws all the ranks' inputs, and works out the result."""

import os
import random
from dataclasses import replace
from unittest import mock

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from rank import TIMEOUT, downloads
from torch.distributed import ReduceOp

import pdplug.torch

REDUCTIONS = [
    (ReduceOp.SUM, lambda all: all.sum(0)),
    (ReduceOp.PRODUCT, lambda all: all.prod(0)),
    (ReduceOp.MIN, lambda all: all.amin(0)),
    (ReduceOp.MAX, lambda all: all.amax(0)),
]


def draw(rank, *shape):
    """Small whole numbers, so that each dtype's result is exact. There is a row for each rank."""
    return torch.randint(1, 6, (rank.size, *shape)).float()


def check(tensor, expected):
    assert not tensor.is_cpu
    assert tensor.tolist() == expected.to(tensor.dtype).tolist()


def reductions(rank):
    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.int64, torch.uint8):
        for op, reference in REDUCTIONS:
            all = draw(rank, rank.size, 3)
            mine = rank.tensor(all[rank.index], dtype)
            part = rank.tensor(torch.zeros(1, 3), dtype)
            dist.reduce_scatter_single(part, mine, op, rank.group)
            dist.all_reduce(mine, op, rank.group)
            check(part[0], reference(all)[rank.index])
            check(mine, reference(all))
    all = draw(rank, 4)
    mine = rank.tensor(all[rank.index])
    dist.reduce(mine, 1, group=rank.group)
    if rank.index == 1:
        check(mine, all.sum(0))
    mine = rank.tensor(all[rank.index])
    dist.all_reduce(mine, ReduceOp.AVG, rank.group)
    torch.testing.assert_close(mine.cpu(), all.mean(0))
    mine = rank.tensor(torch.complex(all, -all)[rank.index], torch.complex64)
    dist.all_reduce(mine, group=rank.group)
    check(mine, torch.complex(all, -all).sum(0))
    for factor in (0.5, rank.tensor([0.5])):
        mine = rank.tensor(all[rank.index])
        dist.all_reduce(mine, dist._make_nccl_premul_sum(factor), rank.group)
        check(mine, all.sum(0) / 2)


def movements(rank):
    group, me, size = rank.group, rank.index, rank.size
    all = draw(rank, size, 2)
    mine = rank.tensor(all[me])

    def blank(*shape):
        return rank.tensor(torch.zeros(shape))

    out = rank.tensor(all[me])
    dist.broadcast(out, 1, group)
    check(out, all[1])
    out = blank(size * size, 2)
    dist.all_gather_single(out, mine, group)
    check(out, all.flatten(0, 1))
    out = blank(size, size, 2)
    dist.all_gather(list(out), mine, group)
    check(out, all)
    out = blank(size, size, 2)
    dist.gather(mine, list(out) if me == 1 else None, 1, group)
    check(out, all * (me == 1))
    out = blank(2)
    dist.scatter(out, list(mine) if me == 1 else None, 1, group)
    check(out, all[1, me])
    dist.reduce_scatter(out, list(mine), group=group)
    check(out, all.sum(0)[me])
    out = blank(size, 2)
    dist.all_to_all_single(out, mine, group=group)
    check(out, all[:, me])
    out = blank(size, 2)
    dist.all_to_all(list(out), list(mine), group)
    check(out, all[:, me])
    check(mine, all[me])

    sizes = random.Random(0)
    for _ in range(4):  # rank i sends rows[i][j] rows to rank j, and at times none
        rows = [[sizes.randrange(3) for _ in range(size)] for _ in range(size)]
        sent = [torch.randn(sum(each), 2) for each in rows]
        mine_from = [each[me] for each in rows]
        out = blank(sum(mine_from), 2)
        dist.all_to_all_single(out, rank.tensor(sent[me]), mine_from, rows[me], group)
        check(out, torch.cat([sent[i].split(rows[i])[me] for i in range(size)]))

    dist.barrier(group)
    dist.barrier(group, device_ids=[rank.device.index])
    objects = [None] * size
    dist.all_gather_object(objects, {"rank": me}, group)
    assert objects == [{"rank": each} for each in range(size)]
    objects = [me]
    dist.broadcast_object_list(objects, 1, group)
    assert objects == [1]
    on_cpu = all[me].clone()
    dist.all_reduce(on_cpu, group=group)
    assert on_cpu.equal(all.sum(0))


def views(rank):
    all = draw(rank, 4, 6)
    mine = rank.tensor(all[rank.index])
    dist.all_reduce(mine.T[1::2], group=rank.group)
    expected = all[rank.index].clone()
    expected[:, 1::2] = all.sum(0)[:, 1::2]
    check(mine, expected)

    whole = rank.tensor(all[:, 0] * (torch.arange(rank.size) == rank.index)[:, None]).flatten()
    dist.all_gather_single(whole, whole.chunk(rank.size)[rank.index], rank.group)  # as FSDP does
    check(whole, all[:, 0].flatten())

    weight = rank.tensor(all[rank.index]).requires_grad_()
    dist.broadcast(weight, 0, rank.group)
    with torch.inference_mode():
        mine = rank.tensor(all[rank.index])
        dist.all_reduce(mine, group=rank.group)
        dist.all_reduce(weight, group=rank.group)
    check(mine, all.sum(0))
    check(weight, all[0] * rank.size)

    mine = rank.tensor(all[rank.index])
    dist.all_reduce(mine, group=rank.group, async_op=True)  # a group's collectives run in order
    dist.all_reduce(mine, group=rank.group, async_op=True).wait()
    check(mine, all.sum(0) * rank.size)


def messages(rank):
    group, me = rank.group, rank.index
    after, before = (me + 1) % rank.size, (me - 1) % rank.size
    for tag, (order, batched) in enumerate([(1, False), (-1, False), (1, True), (-1, True)]):
        # The tag makes each a first contact. One half of a buffer is sent, and the other received.
        all = draw(rank, 2, 100_000)
        buffer = rank.tensor(all[me])
        posts = [(dist.isend, buffer[0], after), (dist.irecv, buffer[1], before)][::order]
        if batched:
            works = dist.batch_isend_irecv([dist.P2POp(*post, group, tag) for post in posts])
        else:
            works = [post(tensor, peer, group, tag) for post, tensor, peer in posts]
        assert [work.wait(TIMEOUT) for work in works] == [True] * len(works)
        assert [work.is_completed() for work in works] == [True] * len(works)
        assert buffer.cpu().equal(torch.stack([all[me, 0], all[before, 0]]))

    # The second message is the answer to a reply to the first. Any third rank has no part in it.
    first, second = rank.tensor([0]), rank.tensor([0])
    if me == 0:
        works = [dist.irecv(first, 1, group), dist.irecv(second, 1, group)]
        works[0].wait()
        dist.send(first.clone(), 1, group)
        works[1].wait()
        assert (first.item(), second.item()) == (7, 7)
    elif me == 1:
        dist.send(rank.tensor([7]), 0, group)
        dist.recv(first, 0, group)
        dist.send(first, 0, group)

    # Tags tell messages apart.
    if me == 0:
        for work in [dist.isend(rank.tensor([tag]), 1, group, tag) for tag in (1, 2)]:
            work.wait()
    elif me == 1:
        for work in [dist.irecv(second, 0, group, 2), dist.irecv(first, 0, group, 1)]:
            work.wait()
        assert (first.item(), second.item()) == (1, 2)


def coalescing(rank):
    all = draw(rank, 2, 3)
    mine = list(rank.tensor(all[rank.index]))
    with dist._coalescing_manager(rank.group, rank.device, async_ops=True) as batch:
        for each in mine:
            dist.all_reduce(each, group=rank.group)
    batch.wait()
    check(mine[0], all.sum(0)[0])
    check(mine[1], all.sum(0)[1])


def functional_collectives(rank):
    all = draw(rank, rank.size, 3)
    mine, group = rank.tensor(all[rank.index]), rank.group
    check(functional.all_reduce(mine, "sum", group).wait(), all.sum(0))
    check(functional.all_gather_single(mine, 0, group).wait(), all.flatten(0, 1))
    check(
        functional.reduce_scatter_single(mine, "max", 0, group).wait()[0], all.amax(0)[rank.index]
    )
    check(functional.all_to_all_single(mine, None, None, group).wait(), all[:, rank.index])
    check(mine, all[rank.index])


def what_gloo_lacks(rank):
    me, size = rank.index, rank.size
    flags = rank.tensor([True, me == 0, False], torch.bool)
    dist.all_reduce(flags)
    assert flags.view(torch.uint8).tolist() == [1, 1, 0]

    parts = [rank.tensor(torch.zeros(each + 1)) for each in range(size)]
    dist.all_gather(parts, rank.tensor([me] * (me + 1)))
    assert [part.tolist() for part in parts] == [[each] * (each + 1) for each in range(size)]
    out = rank.tensor(torch.zeros(me + 1))
    dist.reduce_scatter(out, parts)
    assert out.tolist() == [me * size] * (me + 1)

    if hasattr(dist, "gather_single"):  # PyTorch 2.13 lacks it
        out = rank.tensor([0] * size)
        dist.gather_single(rank.tensor([me + 1]), out if me == 1 else None, 1)
        assert out.tolist() == [(each + 1) * (me == 1) for each in range(size)]

    out = rank.tensor([0])
    to_myself = [dist.P2POp(dist.isend, rank.tensor([5]), me), dist.P2POp(dist.irecv, out, me)]
    for work in dist.batch_isend_irecv(to_myself):
        work.wait()
    assert out.item() == 5


def _every_collective(rank):
    for each in (reductions, movements, views, messages, functional_collectives):
        each(rank)


def none_reaches_the_host(rank):
    mine = rank.tensor([1, 2])
    with rank.traced() as names:
        dist.all_reduce(mine)
    assert names == ["all_reduce"]


def a_gloo_group_stages(rank):
    rank = rank.new_group(backend="gloo")
    _every_collective(rank)
    mine = rank.tensor([rank.index + 4], torch.int32)
    with rank.traced() as names:
        dist.all_reduce(mine, ReduceOp.BOR, rank.group)
    assert mine.item() == 5 and "all_reduce" not in names and downloads(names)
    if rank.index == 0:
        dist.send(rank.tensor([9], torch.int32), 1, rank.group)
    else:
        assert (dist.recv(mine, group=rank.group), mine.item()) == (0, 9)


def a_device_without_collectives_is_staged(rank):
    pdplug.torch.load_plugin(os.environ["PLUGIN_WITHOUT_COLLECTIVES"])
    rank = replace(rank.new_group(), device=pdplug.torch.device("acme:0"))
    with mock.patch.dict(os.environ, PDPLUG_FALLBACK="allow"):  # it has no strided_copy
        _every_collective(rank)
        coalescing(rank)


def wrong_calls(rank):
    mine = rank.tensor([1, 2], torch.int32)
    elsewhere = pdplug.torch.device(f"sim:{rank.other}")
    with pytest.raises(ValueError, match=r"no ReduceOp\.BAND"):
        dist.all_reduce(mine, ReduceOp.BAND)
    with pytest.raises(ValueError, match="a tensor for each of 2 ranks, got 1"):
        dist.all_gather([mine], mine)
    with pytest.raises(RuntimeError, match="elements"):
        dist.all_gather_single(mine.new_empty(3), mine)
    with pytest.raises(ValueError, match=f"but a tensor is on {elsewhere}"):
        dist.all_reduce(mine.to(elsewhere))
    with pytest.raises(ValueError, match="has no rank 2"):
        dist.broadcast(mine, group_src=2)
    with pytest.raises(RuntimeError, match="does not support recvAnysource"):
        dist.recv(mine)
    dist.all_reduce(mine)
    assert mine.tolist() == [2, 4]
