"""One rank of a job, for test_distributed.py:  rank.py RANK SIZE STORE_FILE CHECK...

A check is a function of another module here, named as in `collectives.broadcast`. Its line of
output is its name, once it has passed. The first failure ends the process.
"""

import importlib
import os
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist
from traces import host_slices_so_far

import pdplug.torch

TIMEOUT = timedelta(seconds=180)  # for a busy machine; no check should come near it


@dataclass
class Rank:
    index: int
    size: int
    device: torch.device
    group: dist.ProcessGroup

    @property
    def other(self):
        return 1 - self.index

    def tensor(self, values, dtype=torch.float32):
        return torch.as_tensor(values, dtype=dtype).clone().to(self.device)

    def new_group(self, **options):
        group = dist.new_group(**{"timeout": TIMEOUT} | options)
        return Rank(self.index, self.size, self.device, group)

    @contextmanager
    def stalled(self):
        """Holds up the current stream. A call that waited for it on the host would never return."""
        name = pdplug.torch.devices()[self.device.index]
        pdplug.ops.sim_stall(device=name)
        try:
            yield
        finally:
            pdplug.ops.sim_resume(device=name)

    @contextmanager
    def traced(self):
        """Gives a list, which afterwards has the names of the calls and copies in the block."""
        names = []
        start = time.monotonic() * 1e6  # the trace's clock
        yield names
        names += [e["name"] for e in host_slices_so_far() if e["ts"] >= start]


def downloads(names):
    return [name for name in names if name.startswith("copy") and name.endswith(" to cpu")]


def main():
    index, size = int(sys.argv[1]), int(sys.argv[2])
    device = pdplug.torch.device(f"sim:{index % 2}")
    torch.accelerator.set_device_index(device)
    torch.set_num_threads(1)
    dist.init_process_group(
        os.environ.get("BACKEND"),
        f"file://{sys.argv[3]}",
        TIMEOUT,
        world_size=size,
        rank=index,
        device_id=device if "BIND_DEVICE" in os.environ else None,
    )
    for name in sys.argv[4:]:
        module, check = name.split(".")
        torch.manual_seed(0)
        getattr(importlib.import_module(module), check)(Rank(index, size, device, dist.group.WORLD))
        print(name, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
