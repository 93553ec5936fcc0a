"""PyTorch's own decompositions, for the ops that bridge/aten/decomposed.cpp lists."""

from __future__ import annotations

import functools
from typing import Any

import torch
from pdplug.torch._library import define_private, untraced


@functools.cache
def _table() -> Any:
    return torch.export.default_decompositions()


def _decompose(name: str, arguments: list[Any]) -> list[torch.Tensor] | None:
    """None leaves a wrong call to the CPU, which gives the usual error."""
    op = getattr(torch.ops.aten, name).default
    pairs = list(zip(op._schema.arguments, arguments, strict=True))
    keywords = {argument.name: value for argument, value in pairs if argument.kwarg_only}
    try:
        results = _table()[op](*arguments[: len(pairs) - len(keywords)], **keywords)
    except (RuntimeError, ValueError, IndexError):
        return None
    return list(results) if isinstance(results, tuple) else [results]


def install() -> None:
    define_private("decompose(str name, Any[] arguments) -> Tensor[]?", untraced(_decompose))
