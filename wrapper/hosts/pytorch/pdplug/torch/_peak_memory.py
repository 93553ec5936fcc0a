"""Where to divide a training graph, so that it needs little more memory than it does eagerly.

A replay holds all of its inputs, outputs and temporaries at once, while an eager backward pass
frees each saved activation as it makes the gradients. Memory can be freed between two programs.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from pdplug.torch._calls import Call, Calls, Kind, tensors_of
from pdplug.torch._device_module import _is_ours

# A program may take this share of the eager peak on top of it, or else these bytes.
SPARE_SHARE = 0.05
SPARE_BYTES = 256 << 10


@dataclass
class _Block:
    """A storage, and the positions of the calls that make it and that use it last."""

    size: int
    first: int
    last: int


def find_cuts(calls: Calls) -> set[Call]:
    """The calls at which a new program should start. A run that needs too much is halved."""
    count = len(calls.in_order)
    blocks = _find_blocks(calls)
    peak = _peak(blocks, 0, count)
    limit = peak + max(SPARE_SHARE * peak, SPARE_BYTES)
    # A tuple cannot pass from one program to the next.
    positions = {call.node: position for position, call in enumerate(calls.in_order)}
    in_a_tuple = {
        position
        for node, made in positions.items()
        if calls.kinds[node] is Kind.OTHER
        for user in node.users
        for position in range(made + 1, positions.get(user, made) + 1)
    }

    def divide(begin: int, end: int, around: list[_Block]) -> list[int]:
        held = [block for block in around if block.first < end and block.last >= begin]
        inner = [block for block in held if block.first >= begin and block.last < end]
        ends = sum(block.size for block in held) - sum(block.size for block in inner)
        choices = [position for position in range(begin + 1, end) if position not in in_a_tuple]
        if not choices or ends + _peak(inner, begin, end) <= limit:
            return []
        middle = choices[len(choices) // 2]
        return [*divide(begin, middle, held), middle, *divide(middle, end, held)]

    return {calls.in_order[position] for position in divide(0, count, blocks)}


def _find_blocks(calls: Calls) -> list[_Block]:
    """Sizes that are symbols count as they were when the graph was traced."""
    from torch.fx.experimental.symbolic_shapes import optimization_hint

    count = len(calls.in_order)
    freed_at = {node: i for i, call in enumerate(calls.in_order) for node in call.last_uses}
    made = [(-1, node) for node in calls.arguments]
    made += [(i, call.node) for i, call in enumerate(calls.in_order)]
    blocks: dict[int, _Block] = {}
    for position, node in made:
        # The model holds its parameters, and autograd the gradients that it passed in.
        is_held = node.name.startswith(("primals", "tangents"))
        last = count if is_held else freed_at.get(node, count)
        for tensor in tensors_of(node):
            if not _is_ours(tensor.device):
                continue
            storage = tensor.untyped_storage()
            size = optimization_hint(storage.nbytes(), fallback=1)
            block = blocks.setdefault(storage._cdata, _Block(size, position, last))
            block.last = max(block.last, last)
    return list(blocks.values())


def _peak(blocks: list[_Block], begin: int, end: int) -> int:
    """The most bytes that are in use at any call from `begin` up to `end`."""
    changes = [0] * (end - begin + 2)
    for block in blocks:
        changes[max(block.first - begin, 0)] += block.size
        changes[min(block.last, end) - begin + 1] -= block.size
    return max(itertools.accumulate(changes))
