"""Times the cases of fused.py. Both libraries put each result in new memory."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from interleave import OURS
from rounds import Arena, Operand, compare, is_chosen, run_cases
from torch.nn import functional

import pdplug
from pdplug import ops

ROUNDS = 9
TOLERANCES = {"float32": 1e-4, "bfloat16": 2e-2}
# Heads, key heads, queries, keys and size. A prompt is causal.
ATTENTIONS = [
    (9, 3, 512, 512, 64),
    (8, 8, 2048, 2048, 128),
    (9, 3, 1, 512, 64),
    (16, 16, 1, 4096, 128),
]
# Rows and their length.
NORMS = [(1, 576), (2048, 1024)]
# Rows, depth and outputs.
LINEARS = [(1, 576, 1536), (1, 576, 49152), (8, 576, 1536)]
# A case gives PyTorch's way and ours.
Ways = tuple[Callable[[], torch.Tensor], Callable[[], pdplug.Tensor]]
arena = Arena(256 << 20)


def operand(dtype: str, *shape: int) -> Operand:
    values = arena.filled(shape, dtype, low=-100)
    values /= 64
    return Operand(values)


def attention(dtype: str, heads: int, key_heads: int, queries: int, keys: int, size: int) -> Ways:
    # Each token has all of its heads together, as a model's projections leave them.
    query, key, value = (
        Operand(operand(dtype, 1, length, count, size).numpy.swapaxes(1, 2))
        for length, count in ((queries, heads), (keys, key_heads), (keys, key_heads))
    )
    causal = "top_left" if queries > 1 else "none"
    return (
        lambda: functional.scaled_dot_product_attention(
            query.torch, key.torch, value.torch, is_causal=queries > 1, enable_gqa=True
        ),
        lambda: ops.attention(query.ours, key.ours, value.ours, causal=causal)[0],
    )


def rms_norm(dtype: str, rows: int, length: int) -> Ways:
    x, scale = operand(dtype, rows, length), operand(dtype, length)
    return (
        partial(functional.rms_norm, x.torch, [length], scale.torch, 1e-5),
        lambda: ops.rms_norm(x.ours, scale.ours)[0],
    )


def linear(dtype: str, rows: int, depth: int, outputs: int) -> Ways:
    x, weight, bias = (
        operand(dtype, *dims) for dims in ([rows, depth], [outputs, depth], [outputs])
    )
    return (
        partial(functional.linear, x.torch, weight.torch, bias.torch),
        partial(ops.linear, x.ours, weight.ours, bias.ours, transpose_weight=True),
    )


CASES: dict[str, tuple[Callable[..., Ways], tuple[int, ...]]] = {
    **{
        "attention, {} heads on {}, {} by {} tokens of {}".format(*n): (attention, n)
        for n in ATTENTIONS
    },
    **{"rms_norm, {}x{}".format(*n): (rms_norm, n) for n in NORMS},
    **{"linear, {}x{} to {}".format(*n): (linear, n) for n in LINEARS},
}


def main() -> None:
    for dtype, tolerance in TOLERANCES.items():
        for name, (make, sizes) in CASES.items():
            if not is_chosen(f"{name}, {dtype}"):
                continue
            arena.clear()
            theirs, ours = make(dtype, *sizes)
            # `compare` cannot read bfloat16 results, so they are checked here.
            expected = theirs().float()
            error = (torch.from_dlpack(ours()) - expected).abs().max()
            assert error <= tolerance * expected.abs().max(), name
            compare(f"{name}, {dtype}", {"PyTorch": theirs, OURS: ours}, np.empty(0, "u1"), ROUNDS)


if __name__ == "__main__":
    run_cases(main)
