"""The shapes of an op's results under torch.compile and torch.export, whose sizes are symbols.

A plugin's shape inference takes only numbers. So it is tried with each symbol smaller and far
larger, and each size of a result is fitted as a sum or a product of symbols. Where no such formula
matches every trial, the symbols are fixed at their present values, and PyTorch compiles again when
they change.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import SymInt, Tensor
from torch.utils import _pytree as pytree
from torch.utils._mode_utils import no_dispatch

Point = tuple[int, ...]  # a value for each symbol, at each place where it occurs
Sizes = list[int]  # those of all the results, in one list
Formula = Callable[[Sequence[Any]], Any]  # of the symbols, or of a point


def fake_kernel(op: Any) -> Callable[..., Any]:
    def results_of(*arguments: Any, on: torch.device | None = None, output_mask: Any = None) -> Any:
        tensors = [each for each in pytree.tree_leaves(arguments) if isinstance(each, Tensor)]
        device = tensors[0].device if tensors else on or torch.device("cpu")
        options = {"on": device if tensors else torch.device("meta"), "output_mask": output_mask}
        inference = _Inference(op, arguments, options)
        sizes = iter(inference.symbolic_sizes())

        def fake(meta: Tensor) -> Tensor:
            return torch.empty([next(sizes) for _ in meta.shape], dtype=meta.dtype, device=device)

        return pytree.tree_map_only(Tensor, fake, inference.results)

    return results_of


class _Inference:
    """One call of an op, whose symbols can be given any values."""

    def __init__(self, op: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        # It is slow to import, and by now the compiler has imported it.
        from torch.fx.experimental.symbolic_shapes import guarding_hint_or_throw

        self.op, self.arguments, self.options = op, arguments, options
        numbers = pytree.tree_map_only(Tensor, lambda x: list(x.shape), arguments)
        self.symbols = [n for n in pytree.tree_leaves(numbers) if isinstance(n, SymInt)]
        self.present: Point = tuple(map(guarding_hint_or_throw, self.symbols))
        self.results = self._run(self.present)
        self.trials = {self.present: _sizes_of(self.results)}

    def symbolic_sizes(self) -> list[Any]:
        # The symbols that the op accepts other values of, each with those that must equal it.
        groups: list[list[int]] = []
        for i, value in enumerate(self.present):
            if any(i in group for group in groups):
                continue
            name = str(self.symbols[i])
            namesakes = [j for j, other in enumerate(self.symbols) if str(other) == name]
            equals = [j for j, other in enumerate(self.present) if other == value]
            group = next((each for each in ([i], namesakes, equals) if self._vary(each)), None)
            if group is None:
                self._fix(i)
                continue
            groups.append(group)
            for j in group[1:]:
                torch._check(self.symbols[j] == self.symbols[i])
        free = [group[0] for group in groups]
        # Some sizes change only when several symbols do.
        for factor in (2, 1009):
            self._try(self._moved([j for group in groups for j in group], factor, 0))
        return [self._size(k, free) for k in range(len(self.trials[self.present]))]

    def _run(self, point: Point) -> Any:
        values = iter(point)

        def concrete(value: Any) -> Any:
            if isinstance(value, Tensor):
                return torch.empty([*map(concrete, value.shape)], dtype=value.dtype, device="meta")
            return next(values) if isinstance(value, SymInt) else value

        with no_dispatch():
            arguments = pytree.tree_map(concrete, self.arguments)
            in_the_bridge = torch._C.DispatchKey.CompositeExplicitAutograd
            return self.op._op_dk(in_the_bridge, *arguments, **self.options)

    def _try(self, point: Point) -> bool:
        try:
            self.trials[point] = _sizes_of(self._run(point))
        except (RuntimeError, IndexError):  # the op refuses these sizes
            return False
        return True

    def _moved(self, group: list[int], factor: int, step: int) -> Point:
        return tuple(v * factor + step if i in group else v for i, v in enumerate(self.present))

    def _vary(self, group: list[int]) -> bool:
        """Whether the op accepts other values of these symbols. PyTorch treats 0 and 1 apart."""
        moves = [(0, 2), (1, -1), (1, 1), (2, 0), (3, 0), (1009, 0), (65537, 7)]
        points = {self._moved(group, *move) for move in moves} - {self.present}
        return sum(self._try(point) for point in points if point[group[0]] > 1) >= 2

    def _fix(self, i: int) -> None:
        torch._check(self.symbols[i] == self.present[i])

    def _size(self, k: int, free: list[int]) -> Any:
        """The k-th size of the results, in terms of the symbols."""
        size = self.trials[self.present][k]
        slopes: dict[int, int] = {}
        for point, sizes in self.trials.items():
            moved = [i for i in free if point[i] != self.present[i]]
            if len(moved) == 1 and k < len(sizes) and sizes[k] != size:
                slopes[moved[0]] = (sizes[k] - size) // (point[moved[0]] - self.present[moved[0]])
        offset = size - sum(slope * self.present[i] for i, slope in slopes.items())
        factor = size // (math.prod(self.present[i] for i in slopes) or 1)
        formulas: list[Formula] = [
            lambda values: offset + sum(slope * values[i] for i, slope in slopes.items()),
            lambda values: factor * math.prod(values[i] for i in slopes),
        ]
        for formula in formulas:
            if all(sizes[k : k + 1] == [formula(point)] for point, sizes in self.trials.items()):
                return formula(self.symbols)
        is_settled = all(
            sizes[k : k + 1] == [size]
            for point, sizes in self.trials.items()
            if all(point[i] == self.present[i] for i in slopes)
        )
        for i in slopes if is_settled else free:
            self._fix(i)
        return size


def _sizes_of(results: Any) -> Sizes:
    return [size for each in pytree.tree_leaves(results) if each is not None for size in each.shape]
