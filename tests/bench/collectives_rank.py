"""One of the two ranks of collectives.py:  collectives_rank.py CASE STORE_FILE RANK"""

import sys
import time

import torch
import torch.distributed as dist

import pdplug.torch

ROUNDS = 11  # after one to warm up


def all_reduce(device: torch.device, rank: int) -> None:
    """Prints each way's milliseconds, from the call until the result is there."""
    values = torch.arange(16 << 20, dtype=torch.float32) % 1000
    gloo = dist.new_group(backend="gloo")
    ways = {"ours": (device, None), "staged": (device, gloo), "cpu": ("cpu", gloo)}
    for count in range(ROUNDS + 1):
        for name, (place, group) in ways.items():
            tensor = (values * (rank + 1)).to(place)
            torch.accelerator.synchronize()
            dist.barrier()
            start = time.perf_counter()
            dist.all_reduce(tensor, group=group)
            torch.accelerator.synchronize()
            elapsed = time.perf_counter() - start
            dist.barrier()  # so that checking does not slow the other rank
            assert tensor.cpu().equal(values * 3)
            if count > 0:
                print(name, elapsed * 1e3)


def backward(device: torch.device, rank: int) -> None:
    """Prints when each backward pass starts and ends, by the trace's clock."""
    model = torch.nn.Sequential(*[torch.nn.Linear(1024, 1024) for _ in range(8)]).to(device)
    replica = torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=4)
    x = torch.randn(512, 1024, device=device) + rank
    for step in range(7):
        loss = replica(x).square().mean()
        torch.accelerator.synchronize()
        dist.barrier()
        start = time.monotonic()
        loss.backward()
        torch.accelerator.synchronize()
        if step > 1:  # until then DDP has not settled on its buckets
            print("start", start * 1e6)
            print("end", time.monotonic() * 1e6)


def main(case: str, store: str, rank: int) -> None:
    device = pdplug.torch.device(f"sim:{rank}")
    torch.accelerator.set_device_index(device)
    torch.set_num_threads(1)
    dist.init_process_group(init_method=f"file://{store}", rank=rank, world_size=2)
    {"all_reduce": all_reduce, "backward": backward}[case](device, rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
