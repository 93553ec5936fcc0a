"""Registering ATen ops with the bridge, which adds their in-place and out= forms.

A mapping gets each argument by position. Its tensors are bool, signed integers, uint8 or floats of
16 bits and more, on one device; but one with no dims may be on the CPU, or be a Python number.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from pdplug.torch._library import _private
from pdplug.torch._library import lasting_library as lasting_library


class Declined(Exception):
    """The call is left to the CPU."""


def require(condition: object) -> None:
    """For a variant that cannot be mapped exactly, or a wrong call, whose error the CPU gives."""
    if not condition:
        raise Declined


@dataclass
class Kernel:
    function: Callable[..., Any]

    def run(self, *arguments: Any) -> tuple[Any, ...] | None:
        try:
            result = self.function(*arguments)
        except Declined:
            return None
        return result if isinstance(result, tuple) else (result,)


KERNELS: dict[str, Kernel] = {}


def aten_op(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


# The strides that the bridge gives a mapping's results: row-major, those of an elementwise op on
# the mapping's tensors, or whichever they have. PyTorch's meta functions say which are right.
type Layout = Literal["row_major", "elementwise", "as_returned"]


_LAYOUTS = (None, "row_major", "elementwise", "as_returned")


def maps[F: Callable[..., Any]](
    *names: str, with_out: bool = True, layout: Layout | None = None
) -> Callable[[F], F]:
    """Makes a function the device's kernel for ATen ops such as 'sum.dim_IntList'."""

    def register(function: F) -> F:
        for name in names:
            twin = "mapped_" + name.replace(".", "_")
            _private.define(f"{twin}({_bare_arguments(aten_op(name))}) -> Tensor?[]?")
            KERNELS[name] = Kernel(function)
            _private.impl(twin, KERNELS[name].run, "PrivateUse1")
            torch.ops._pdplug.map_to_python(
                name, f"_pdplug::{twin}", _LAYOUTS.index(layout), with_out
            )
        return function

    return register


def _bare_arguments(op: Any) -> str:
    """The schema's arguments, without aliases, defaults and the mark for keywords."""
    text = str(op._schema).partition("(")[2].partition(") -> ")[0]
    return re.sub(r"\(\w!?\)|=(\[[^]]*]|[^,]*)|\*, ", "", text)
