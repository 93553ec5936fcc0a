"""Each way to train on two ranks, against one process on the CPU with the whole batch."""

import copy

import torch
import torch.distributed as dist
from rank import downloads
from torch import nn
from torch.nn.parallel import DistributedDataParallel

WARM_UP_STEPS = 2  # DDP reads its buckets' layout in the second, and a pipeline its shapes


def _layers():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 6), nn.Tanh(), nn.Linear(6, 3))


def _batch():
    return torch.randn(8, 4), torch.randn(8, 3)


def _stepper(model, backward):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)

    def run(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            backward()
            optimizer.step()

    return run


def _backward(model, x, y):
    return lambda: nn.functional.mse_loss(model(x), y).backward()


def _alone(model, x, y):
    model = copy.deepcopy(model)
    _stepper(model, _backward(model, x, y))(WARM_UP_STEPS + 1)
    return model


def _train(rank, model, backward):
    """Gives the names in the trace of the last step."""
    run = _stepper(model, backward)
    run(WARM_UP_STEPS)
    with rank.traced() as names:
        run(1)
    return names


def _assert_same(model, expected):
    state = model.state_dict().items()
    whole = {k: (v.full_tensor() if hasattr(v, "full_tensor") else v).cpu() for k, v in state}
    torch.testing.assert_close(whole, expected.state_dict())


def _share(rank, *tensors):
    return [each[rank.index :: rank.size].to(rank.device) for each in tensors]


def _ddp(rank, hook=None, **options):
    model, (x, y) = _layers(), _batch()
    expected = _alone(model, x, y)
    model.to(rank.device)
    if rank.index == 1:  # the first rank's weights must win
        nn.init.zeros_(model[0].weight)
    replica = DistributedDataParallel(model, process_group=rank.group, **options)
    if hook:
        replica.register_comm_hook(rank.group, hook)
    names = _train(rank, replica, _backward(replica, *_share(rank, x, y)))
    _assert_same(model, expected)
    return names


def ddp(rank):
    from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

    names = _ddp(rank, bucket_cap_mb=1e-4, gradient_as_bucket_view=True)
    assert not downloads(names)
    # The first bucket sets off while the backward pass still has products to queue.
    assert "matmul" in names[names.index("all_reduce") :]
    assert not downloads(_ddp(rank, allreduce_hook))
    _ddp(rank, device_ids=[rank.device], find_unused_parameters=True)


def ddp_through_gloo(rank):
    rank = rank.new_group(backend="gloo")
    assert downloads(_ddp(rank))
    _ddp(rank, device_ids=[rank.device], find_unused_parameters=True)


def _mesh(rank):
    """Its second dim is a new group of all the ranks."""
    from torch.distributed.device_mesh import init_device_mesh

    return init_device_mesh(rank.device.type, (1, rank.size), mesh_dim_names=("one", "all"))["all"]


def fsdp2(rank):
    from torch.distributed.fsdp import fully_shard

    model, (x, y) = _layers(), _batch()
    expected, mesh = _alone(model, x, y), _mesh(rank)
    for module in (*model[::2], model):
        fully_shard(module, mesh=mesh)
    names = _train(rank, model, _backward(model, *_share(rank, x, y)))
    assert {"all_gather", "reduce_scatter"} <= set(names) and not downloads(names)
    _assert_same(model, expected)


def tensor_parallel(rank):
    from torch.distributed.tensor import parallel

    model, (x, y) = _layers()[:3], (torch.randn(8, 4), torch.randn(8, 6))
    expected = _alone(model, x, y)
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    parallel.parallelize_module(model.to(rank.device), _mesh(rank), plan)
    names = _train(rank, model, _backward(model, x.to(rank.device), y.to(rank.device)))
    assert "all_reduce" in names and not downloads(names)
    _assert_same(model, expected)


def pipeline(rank):
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    model, (x, y) = _layers(), _batch()
    mine = (slice(2), slice(2, None))[rank.index]
    expected, part = _alone(model, x, y)[mine], model[mine].to(rank.device)
    stage = PipelineStage(part, rank.index, 2, rank.device)
    schedule = Schedule1F1B(stage, 4, loss_fn=nn.functional.mse_loss)
    x, y = x.to(rank.device), y.to(rank.device)
    names = _train(rank, part, lambda: schedule.step(target=y) if rank.index else schedule.step(x))
    assert "send_and_receive" in names and not downloads(names)
    _assert_same(part, expected)


def sync_batch_norm(rank):
    layers = nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), nn.Tanh(), nn.BatchNorm2d(3, affine=False)
    model = nn.Sequential(*layers)
    x, y = torch.randn(8, 2, 4, 4) + torch.arange(8.0).view(8, 1, 1, 1) % 2, torch.randn(8, 3, 3, 3)
    expected = _alone(model, x, y)
    model = nn.SyncBatchNorm.convert_sync_batchnorm(model).to(rank.device)
    replica = DistributedDataParallel(model)
    names = _train(rank, replica, _backward(replica, *_share(rank, x, y)))
    # Each layer drops the ranks that have no elements from three tensors, by indexing with a mask.
    assert len(downloads(names)) == 2 * 3
    _assert_same(model, expected)


def sync_batch_norm_of_unequal_shares(rank):
    for rows, dtype, layout, tolerance in [
        (1, torch.float32, torch.channels_last, 1e-5),
        (0, torch.float64, torch.contiguous_format, 1e-10),
        (3, torch.bfloat16, torch.contiguous_format, 2e-2),
    ]:
        x, grad = (torch.randn(2, 5, 3, 2, 2) * 3 + 4).to(dtype)
        whole = x.double().clone().requires_grad_()
        alone = nn.BatchNorm2d(3).double()
        nn.init.normal_(alone.weight)
        layer = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(alone))
        layer.to(rank.device, torch.promote_types(dtype, torch.float32))
        expected = alone(whole)
        expected.backward(grad.double())

        mine = (slice(rows), slice(rows, None))[rank.index]
        share = x[mine].to(rank.device, memory_format=layout).requires_grad_()
        result = layer(share)
        result.backward(grad[mine].to(rank.device))
        assert result.dtype == dtype and result.is_contiguous(memory_format=layout)
        weight_grad = layer.weight.grad if len(share) else torch.zeros_like(layer.weight)
        dist.all_reduce(weight_grad)
        pairs = [(result, expected[mine]), (layer.running_var, alone.running_var)]
        pairs += [(weight_grad, alone.weight.grad)]
        pairs += [(share.grad, whole.grad[mine])] if len(share) else []
        for ours, theirs in pairs:
            torch.testing.assert_close(ours.cpu().double(), theirs, rtol=tolerance, atol=tolerance)
