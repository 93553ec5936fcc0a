"""Seeded random PyTorch functions, with views, in-place ops, fallbacks and CPU tensors.

Every value is a square matrix, so that any op can take any of them, at any size.
"""

import random

import torch

VIEWS = [
    "{a}.t()",
    "{a}.detach()",
    "{a}[:, :]",
    "{a}.unsqueeze(0).permute(2, 0, 1)[:, 0]",
    "{a}.contiguous()",
]
NEW = [
    "{a} + {b}",
    "{a} * 0.5 - {b}",
    "({a} @ {b}).tanh()",
    "{a}.softmax(-1) * {a}.shape[0]",
    "torch.where({a} > 0.3, {a}, {b}.flip(0))",
    "{a}.clone()",
    "{a} - {b}.mean(0)",
    "{a}.double().sin().float()",
    "torch.cat({a}.split([1, {a}.shape[0] - 1])[::-1])",
    "torch.nn.functional.rms_norm({a} + 3, {a}.shape[-1:])",
    "{a} * torch.rsqrt({a}.pow(2).mean(-1, keepdim=True) + 0.1)",
    "{a} * scalar",
]
NOT_RECORDABLE = [
    "torch.special.i0e({a})",  # a fallback
    "{a}.cpu().cos().to({a}.device)",
    "{a} + row.to({a}.device)",
]
IN_PLACE = [
    "{a}.mul_(0.5)",
    "{a}.add_({b}.sin())",
    "{a}[0] = {b}[-1] + 1",
    "{a}[:, 1:].neg_()",
    "{a}.diagonal().fill_(0.25)",
    "{a}.index_copy_(0, index, {b}[:1] * 2)",
    "{a}.copy_({b}.cos())",
]


def make_function(seed, length=14, differentiable=False, templates=NEW * 2 + NOT_RECORDABLE):
    """The function of three matrices, `index`, and the CPU's `scalar` and `row`; and its text."""
    choose = random.Random(seed)
    names = ["x", "y", "z"]
    lines = []
    for step in range(length):
        operands = {"a": choose.choice(names), "b": choose.choice(names)}
        kind = choose.choice([VIEWS, templates, templates, IN_PLACE])
        line = choose.choice(kind).format(**operands)
        if differentiable and (kind is IN_PLACE or "detach" in line):
            # Autograd may have saved any earlier value, so only a copy is written.
            lines.append(f"w{step} = {operands['a']}.clone()")
            lines.append(choose.choice(IN_PLACE).format(**operands | {"a": f"w{step}"}))
            names.append(f"w{step}")
            continue
        if kind is not IN_PLACE:
            names.append(f"v{step}")
            line = f"{names[-1]} = {line}"
        lines.append(line)
    lines.append(f"return {', '.join([*choose.sample(names, 3), names[-1]])}")
    text = "\n    ".join(["def function(x, y, z, index, scalar, row):", *lines])
    scope = {"torch": torch}
    exec(text, scope)
    return scope["function"], text


def make_arguments(seed, size, sharing, device):
    """The matrices are "apart", or the first two "overlap", or one is the other "transposed"."""
    generator = torch.Generator().manual_seed(seed)
    memory = torch.randn(3 * size + 1, size, generator=generator).to(device)
    x, y, z = memory[seed % 2 :].split(size)[:3]
    y = {"apart": y.clone(), "overlap": memory[2 : 2 + size], "transposed": x.t()}[sharing]
    index = torch.randint(size, (1,), generator=generator).to(device)
    scalar, row = torch.randn((), generator=generator), torch.randn(size, generator=generator)
    return x, y, z.clone(), index, scalar, row


def sharing_of(tensors):
    """For each tensor, the first that is the same object and the first on the same storage."""
    storages = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    objects = [id(tensor) for tensor in tensors]
    return [(objects.index(a), storages.index(b)) for a, b in zip(objects, storages, strict=True)]
