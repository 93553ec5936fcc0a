"""Times the cases of onednn.py."""

import ctypes
from collections.abc import Sequence
from functools import partial

import torch
from interleave import OURS
from onednn import NO_REORDERS, peer_library
from rounds import Arena, Operand, Work, compare, is_chosen, run_cases

from pdplug import ops

ROUNDS, TOLERANCE = 15, 1e-4
# Batch, m, k and n, and whether the second matrix is transposed.
PRODUCTS = [
    (1, 1024, 1024, 1024, False),
    (1, 255, 257, 253, False),
    (1, 32, 768, 3072, False),
    (1, 1, 768, 3072, False),
    (1, 1, 768, 50257, True),
    (24, 128, 64, 128, False),
]
# Batch, input channels, side, output channels, kernel, stride and groups.
CONVOLUTIONS = [
    (1, 3, 224, 64, 7, 2, 1),
    (4, 64, 56, 64, 3, 1, 1),
    (1, 512, 7, 512, 3, 1, 1),
    (1, 64, 56, 256, 1, 1, 1),
    (1, 1024, 14, 2048, 1, 2, 1),
    (4, 96, 56, 96, 3, 1, 96),
]
arena = Arena(192 << 20)
peer = ctypes.CDLL(str(peer_library()))
peer.plan_matmul.restype = peer.plan_conv2d.restype = ctypes.c_void_p


def operands(*shapes: Sequence[int]) -> list[Operand]:
    arena.clear()
    return [Operand(arena.filled(shape, "float32", low=-100)) for shape in shapes]


def address(tensor: Operand) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.numpy.ctypes.data)


def planned(name: str, sizes: Sequence[int], tensors: Sequence[Operand], *rest: int) -> partial:
    numbers = (ctypes.c_int64 * len(sizes))(*sizes)
    plan = getattr(peer, f"plan_{name}")(numbers, *map(address, tensors), *rest)
    return partial(peer.run_plan, ctypes.c_void_p(plan))


def matmul(sizes: Sequence[int]) -> None:
    batch, m, k, n, transposed = sizes
    case = f"matmul {f'{batch} of ' * (batch > 1)}{m}x{k} by {k}x{n}{', transposed' * transposed}"
    if not is_chosen(case):
        return
    x, y, out = tensors = operands(
        (batch, m, k), (batch, n, k) if transposed else (batch, k, n), (batch, m, n)
    )
    ways: dict[str, Work] = {"primitive": partial(planned("matmul", sizes, tensors, transposed), 1)}
    if batch == 1:
        plain, long, real = ctypes.c_char(b"N"), ctypes.c_int64, ctypes.c_float
        inputs = [real(1), address(x), long(k), address(y), long(k if transposed else n)]
        arguments = [*map(long, (m, n, k)), *inputs, real(0), address(out), long(n)]
        ways["sgemm"] = partial(
            peer.dnnl_sgemm, plain, ctypes.c_char(b"T") if transposed else plain, *arguments
        )
    ways[OURS] = partial(ops.matmul, x.ours, y.ours, False, transposed, out=out.ours)
    compare(case, ways, out.numpy, ROUNDS, TOLERANCE)


def conv2d(sizes: Sequence[int]) -> None:
    batch, channels, side, filters, kernel, stride, groups = sizes
    case = f"conv2d {batch}x{channels}x{side}x{side} to {filters} channels, {kernel}x{kernel}"
    case += f", stride {stride}" * (stride > 1) + ", depthwise" * (groups > 1)
    if not is_chosen(case):
        return
    x, weights, out = tensors = operands(
        (batch, channels, side, side),
        (filters, channels // groups, kernel, kernel),
        (batch, filters, *[(side - 1) // stride + 1] * 2),
    )
    block = 16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 8
    chosen, blocked = (planned("conv2d", sizes, tensors, width) for width in (0, block))
    attributes = {"strides": [stride] * 2, "paddings": [kernel // 2] * 2, "groups": groups}
    ways: dict[str, Work] = {
        "its choice of layout": partial(chosen, 1),
        "blocked layout": partial(blocked, 1),
        OURS: partial(ops.conv2d, x.ours, weights.ours, **attributes, out=out.ours),
        NO_REORDERS: partial(chosen, 0),
    }
    compare(case, ways, out.numpy, ROUNDS, TOLERANCE)


def main() -> None:
    for sizes in PRODUCTS:
        matmul(sizes)
    for sizes in CONVOLUTIONS:
        conv2d(sizes)


if __name__ == "__main__":
    run_cases(main)
