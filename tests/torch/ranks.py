"""One of two ranks, for test_own_process.py:  ranks.py RANK FOLDER"""

import copy
import sys

import torch
import torch.distributed as dist
from torch import nn

import pdplug.torch

rank = int(sys.argv[1])
device = pdplug.torch.device(f"sim:{rank}")
dist.init_process_group("gloo", f"file://{sys.argv[2]}/store", rank=rank, world_size=2)


def train(model, x, y):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for _ in range(10):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return [parameter.detach().cpu() for parameter in model.parameters()]


torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
x, y = torch.randn(16, 4), torch.randint(3, (16,))
alone = train(copy.deepcopy(model), x, y)
for options in ({}, {"device_ids": [device], "find_unused_parameters": True}):
    replica = copy.deepcopy(model).to(device)
    if rank == 1:  # the first rank's weights must win
        nn.init.zeros_(replica[0].weight)
    replica = nn.parallel.DistributedDataParallel(replica, **options)
    torch.testing.assert_close(train(replica, x[rank::2].to(device), y[rank::2].to(device)), alone)

mine = torch.tensor([1.0, 2.0], device=device) + 10 * rank
both = torch.zeros(4, device=device)
dist.all_gather(list(both.chunk(2)), mine)
assert both.tolist() == [1, 2, 11, 12]
dist.all_reduce(both[::2], async_op=True).wait()
assert both.tolist() == [2, 2, 22, 12]
theirs = torch.zeros(2, device=device)
for work in [dist.irecv(theirs, 1 - rank), dist.isend(mine, 1 - rank)]:
    work.wait()
assert theirs.tolist() == ([11, 12], [1, 2])[rank]
dist.barrier()
dist.destroy_process_group()
print("done")
