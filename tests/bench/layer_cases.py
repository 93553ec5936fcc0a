"""Times the cases for layers.py, printing as data_cases.py does. Usage: layer_cases.py PEER.so"""

import ctypes
import os
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F

from pdplug import ops

ROUNDS = 11
THREADS = int(os.environ["PDPLUG_NUM_THREADS"])
# One thread's CPU time is its wall time on an idle machine, and is little upset by a busy one.
clock = time.thread_time if THREADS == 1 else time.perf_counter
direct = ctypes.CDLL(sys.argv[1])


def addresses(*tensors: torch.Tensor) -> list[ctypes.c_void_p]:
    return [ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors]


def compare(
    case: str, ours: Callable[[], object], pytorch: Callable[[], torch.Tensor], out: torch.Tensor
) -> None:
    ways = {"pdplug": ours, "oneDNN": direct.run_plan, "PyTorch": pytorch}
    for name in ("pdplug", "oneDNN"):
        out.zero_()
        ways[name]()
        if not torch.allclose(out, pytorch(), atol=1e-2):
            sys.exit(f"{case}: {name} gave a wrong result")
    for _ in range(ROUNDS):
        for name, work in ways.items():
            time.sleep(0.02)  # for the last library's threads to stop spinning
            work()
            start = clock()
            for _ in range(3):
                work()
            print(case, name, (clock() - start) / 3 * 1e6)


def matmul(m: int, k: int, n: int, transposed: bool = False) -> None:
    x, out = torch.randn(m, k), torch.empty(m, n)
    y = torch.randn(n, k).T if transposed else torch.randn(k, n)
    direct.plan_matmul(*addresses(x, y, out), m, n, k, transposed)
    case = f"matmul {m}x{k} by {k}x{n}{', transposed' * transposed}"
    compare(case, lambda: ops.matmul(x, y, out=out), lambda: x @ y, out)


def conv(inputs: int, outputs: int, side: int, kernel: int, stride: int) -> None:
    x, w = torch.randn(1, inputs, side, side), torch.randn(outputs, inputs, kernel, kernel)
    strides, paddings = [stride] * 2, [kernel // 2] * 2
    out = F.conv2d(x, w, None, strides, paddings)
    direct.plan_conv(*addresses(x, w, out), inputs, outputs, side, kernel, stride)
    compare(
        f"conv2d {kernel}x{kernel}, stride {stride}, {inputs} to {outputs} at {side}x{side}",
        lambda: ops.conv2d(x, w, strides, paddings, out=out),
        lambda: F.conv2d(x, w, None, strides, paddings),
        out,
    )


if __name__ == "__main__":
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    with torch.inference_mode():
        matmul(1, 768, 3072)
        matmul(1, 768, 50257, transposed=True)
        matmul(32, 768, 3072)
        matmul(512, 512, 512)
        conv(3, 64, 224, 7, 2)
        conv(64, 64, 56, 3, 1)
        conv(512, 512, 7, 3, 1)
        conv(64, 256, 56, 1, 1)
        conv(1024, 2048, 14, 1, 2)
