"""What PyTorch makes of attention and the other fused steps of a transformer.

torch_oracles.py lists these, and takes their gradients from autograd.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F


def linear(a):
    x = a.x.mT if a.transpose_x and a.x.ndim > 1 else a.x
    weight = a.weight.mT if a.transpose_weight and a.weight.ndim > 1 else a.weight
    product = a.alpha * (x @ weight)
    return product if a.bias is None or a.beta == 0 else product + a.beta * a.bias


def quantized_linear(a):
    levels = a.weight
    if levels.dtype == torch.uint8:
        levels = torch.stack([levels & 15, levels >> 4], -1).flatten(1).int() - 8
    size = a.group_size or a.x.shape[-1]
    weight = levels * a.scales.repeat_interleave(size, 1)
    if a.offsets is not None:
        weight += a.offsets.repeat_interleave(size, 1)
    return F.linear(a.x, weight, a.bias)


def rms_norm(a):
    row = a.normalized_shape or a.x.shape[-1:]
    out = F.rms_norm(a.x, row, None if a.scale is None else a.scale.reshape(row), a.epsilon)
    return out, (a.x.flatten(-len(row)).square().mean(-1) + a.epsilon).rsqrt()


def rotary_embedding(a):
    """Each pair is a complex number, which is multiplied by cos + i sin."""
    pairs = torch.arange(a.cos.shape[-1])
    first, second = (2 * pairs, 2 * pairs + 1) if a.interleaved else (pairs, pairs + len(pairs))
    turned = torch.complex(a.x[..., first], a.x[..., second]) * torch.complex(a.cos, a.sin)
    out = a.x.clone()
    out[..., first], out[..., second] = turned.real, turned.imag
    return out


def swiglu(a):
    x, y = a.x.tensor_split(2, -1) if a.y is None else (a.x, a.y)
    return F.silu(x) * y


def dropout_keeps(shape, dropout, seed):
    """Which weights of attention are kept, by the rule in its summary."""

    def hashed(n):
        for _ in range(3):
            n = (n + np.int32(seed)) * np.int32(739982445)
            n += (n >> 16) & 32767
        return n | 1

    rows = np.arange(math.prod(shape[:-1]), dtype=np.int32).reshape(*shape[:-1], 1)
    draws = hashed(2 * rows) * hashed(2 * np.arange(shape[-1], dtype=np.int32) + 1)
    return torch.tensor(draws >= math.floor(dropout * 2**32) - 2**31)


def attention(a):
    shape = (*a.query.shape[:3], a.key.shape[2])
    seen = torch.ones(shape, dtype=torch.bool)
    if a.causal != "none":
        seen = seen.tril(0 if a.causal == "top_left" else shape[3] - shape[2])
    is_bool = a.mask is not None and a.mask.dtype == torch.bool
    bias = a.query.new_zeros(shape).masked_fill(~(seen & a.mask if is_bool else seen), -math.inf)
    if a.mask is not None and not is_bool:
        bias = bias + a.mask
    key, value = (x.repeat_interleave(shape[1] // x.shape[1], 1) for x in (a.key, a.value))
    if is_bool:  # PyTorch needs even a key that no query sees to be finite
        key = key.where((seen & a.mask).any(2).unsqueeze(-1), 0)
    scale = a.scale or a.query.shape[3] ** -0.5
    _, weights = torch._scaled_dot_product_attention_math(a.query, key, value, bias, scale=scale)
    weights = weights * dropout_keeps(shape, a.dropout, a.seed) / (1 - a.dropout)
    return weights @ value, (a.query @ key.mT * scale + bias).logsumexp(-1)
