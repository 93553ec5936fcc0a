"""Random programs that mix PyTorch, pdplug.ops, DLPack and streams on the simulator, with delays.

Each step is also taken on the CPU, where nothing is queued, and every value must agree. A program
has no waits of its own between streams, since a tensor's uses are ordered for it.

    python tests/torch/stream_programs.py [--seconds N] [--seed FIRST]
"""

import argparse
import contextlib
import itertools
import random
import time
from dataclasses import dataclass

import torch

import pdplug
import pdplug.torch
from pdplug import ops

DEVICES = ["sim:0", "sim:1"]
LENGTH = 8


@dataclass
class Value:
    held: object  # a torch.Tensor or a pdplug.Tensor
    device: str
    expected: torch.Tensor  # on the CPU, and a view wherever `held` is one

    def for_torch(self):
        return self.held if torch.is_tensor(self.held) else torch.from_dlpack(self.held)


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values, self.downloads = [], []
        self.device = DEVICES[0]
        self.streams = {
            name: [torch.Stream(pdplug.torch.device(name)), pdplug.Stream(name)] for name in DEVICES
        }

    def any_stream(self):
        kept = [contextlib.nullcontext(), *self.streams[self.device]]
        return self.random.choice([*kept, *kept, None]) or pdplug.Stream(self.device)

    def pick(self):
        return self.random.choice([each for each in self.values if each.device == self.device])

    def keep(self, held, expected, device=None):
        self.values.append(Value(held, device or self.device, expected))

    def numbers(self, count=LENGTH):
        return torch.tensor([self.random.randrange(-9, 10) for _ in range(count)])

    def upload(self):
        source, device = self.numbers(), pdplug.torch.device(self.device)
        way = self.random.choice(["blocking", "pageable", "pinned", "pdplug"])
        if way == "pdplug":
            held = pdplug.from_dlpack(source).to(self.device, non_blocking=True)
        else:
            staged = source.pin_memory() if way == "pinned" else source
            held = staged.to(device, non_blocking=way != "blocking")
        self.keep(held, source.clone())
        source.zero_()

    def two_views(self):
        source = self.numbers(2 * LENGTH)
        whole = source.to(pdplug.torch.device(self.device))
        for part in (slice(0, None, 2), slice(1, None, 2)):
            self.keep(whole[part], source[part])

    def torch_op(self):
        x, y = self.pick(), self.pick()
        self.keep(x.for_torch() * 3 - y.for_torch(), x.expected * 3 - y.expected)

    def torch_op_in_place(self):
        x, y = self.pick(), self.pick()
        x.for_torch().add_(y.for_torch())
        x.expected.add_(y.expected)

    def torch_op_on_the_cpu(self):
        x = self.pick()
        self.keep(*(each.gcd(each + 6) for each in (x.for_torch(), x.expected)))

    def pdplug_op(self):
        x, y = self.pick(), self.pick()
        self.keep(ops.subtract(x.held, y.held), x.expected - y.expected)

    def pdplug_op_with_out(self):
        x, y, out = self.pick(), self.pick(), self.pick()
        ops.add(x.held, y.held, out=out.held)
        out.expected.copy_(x.expected + y.expected)

    def share(self):
        x = self.pick()
        by_capsule = torch.to_dlpack(x.held) if torch.is_tensor(x.held) else x.held.__dlpack__()
        importer = self.random.choice([pdplug.from_dlpack, torch.from_dlpack])
        as_it_is = importer is pdplug.from_dlpack or not torch.is_tensor(x.held)
        given = x.held if as_it_is and self.random.random() < 0.7 else by_capsule
        self.keep(importer(given), x.expected)

    def copy_to_the_peer(self):
        x, peer = self.pick(), DEVICES[self.device == DEVICES[0]]
        moved = x.held.to(pdplug.torch.device(peer), non_blocking=True)
        self.keep(moved, x.expected.clone(), peer)

    def download(self):
        x = self.pick()
        host = x.held.to("cpu", non_blocking=True)
        done = pdplug.Event(self.device).record() if torch.is_tensor(host) else None
        self.downloads.append((host, done, x.expected.clone()))

    def backward(self):
        x = self.pick()
        leaf = x.for_torch().clamp(-100, 100).float().requires_grad_()
        with self.any_stream():
            loss = (leaf * leaf).sum()
        loss.backward()
        self.keep(leaf.grad.long(), 2 * x.expected.clamp(-100, 100))

    def forget(self):
        x = self.pick()
        self.values = [each for each in self.values if each is not x]

    def stall(self):
        ops.sim_stall(self.random.randrange(3000), device=self.device)

    def read(self):
        self.check(self.pick())

    def check(self, x):
        got = (x.held if torch.is_tensor(x.held) else x.held.numpy()).tolist()
        assert got == x.expected.tolist(), f"got {got}, expected {x.expected.tolist()}"

    def run(self, step_count=40):
        steps = [self.upload, self.two_views, self.torch_op_on_the_cpu, self.copy_to_the_peer]
        steps += [self.download, self.backward, self.read]
        steps += 3 * [self.torch_op, self.torch_op_in_place, self.pdplug_op, self.share]
        steps += 3 * [self.pdplug_op_with_out, self.forget, self.stall]
        for _ in range(step_count):
            self.device = DEVICES[self.random.random() < 0.2]
            has_values = any(each.device == self.device for each in self.values)
            with self.any_stream():
                (self.random.choice(steps) if has_values else self.upload)()
        for host, done, expected in self.downloads:
            if done:
                done.synchronize()
            assert host.numpy().tolist() == expected.tolist(), "a download is wrong"
        for each in self.values:
            self.check(each)
        pdplug.synchronize()


def run_program(seed):
    ops.sim_configure(delay_us=[0, 20, 200][seed % 3], device=DEVICES[0])
    try:
        Program(seed).run()
    except Exception as error:
        error.add_note(f"in the program of seed {seed}")
        raise


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pdplug.load_plugin("sim")
    deadline = time.monotonic() + options.seconds
    for count in itertools.count(1):
        run_program(options.seed + count - 1)
        if time.monotonic() > deadline:
            break
    print(f"{count} programs agree with the CPU")
