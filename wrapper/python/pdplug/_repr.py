"""A tensor as text, without NumPy."""

import math
import struct
from collections.abc import Iterator

from pdplug import _core

_EDGE = 3  # items shown at each end of a long dim
_MOST_IN_FULL = 200
_MOST_SHOWN = 2000
_LINE_WIDTH = 80
_PREFIX = "Tensor("


def describe(tensor: _core.Tensor) -> str:
    facts = f"shape={tensor.shape}, dtype={tensor.dtype!r}, device={tensor.device!r})"
    values = _values_or_obstacle(tensor)
    fits = "\n" not in values and len(_PREFIX + values + facts) + 2 <= _LINE_WIDTH
    return _PREFIX + values + (", " if fits else ",\n" + " " * len(_PREFIX)) + facts


def _values_or_obstacle(tensor: _core.Tensor) -> str:
    """A failure of the work that made the values is raised, since it is reported only once."""
    try:
        _core.current_stream(tensor.device)
    except RuntimeError as error:  # the device is out of reach, as in a forked child
        return f"<{error}>"
    if not _core.is_readable(tensor):
        return "<no values in a recording>"
    try:
        return _values(tensor)
    except MemoryError as error:
        return f"<{error}>"


def _values(tensor: _core.Tensor) -> str:
    if tensor.size == 0:
        return "[]"
    cut = [tensor.size > _MOST_IN_FULL and dim > 2 * _EDGE for dim in tensor.shape]
    shown = [2 * _EDGE if is_cut else dim for dim, is_cut in zip(tensor.shape, cut, strict=True)]
    if math.prod(shown) > _MOST_SHOWN:
        return "[...]"
    words = _words(_edges(tensor, cut))
    width = max(map(len, words)) if tensor.ndim > 1 else 0
    return _nest((word.rjust(width) for word in words), shown, cut, len(_PREFIX))


def _edges(tensor: _core.Tensor, cut: list[bool]) -> _core.Tensor:
    """A view of the shown elements, so that no others leave the device."""
    shape: list[int] = []
    strides: list[int] = []
    for dim, stride, is_cut in zip(tensor.shape, tensor.strides, cut, strict=True):
        if is_cut:
            shape += [2, _EDGE]
            strides += [(dim - _EDGE) * stride, stride]
        elif dim > 1:
            shape.append(dim)
            strides.append(stride)
    return tensor.as_strided(shape, strides)


def _words(tensor: _core.Tensor) -> list[str]:
    def read(dtype: str, code: str) -> Iterator[tuple[float, ...]]:
        wide = tensor.to("cpu").to(dtype, copy=True, memory_format="contiguous")
        return struct.iter_unpack(code, _core.to_bytes(wide))

    if tensor.dtype == "bool":
        return [str(value != 0) for (value,) in read("uint8", "B")]
    if tensor.dtype == "uint64":
        return [str(value) for (value,) in read("uint64", "Q")]
    if "int" in tensor.dtype:
        return [str(value) for (value,) in read("int64", "q")]
    if "complex" in tensor.dtype:
        return [f"{real:g}{imag:+g}j" for real, imag in read("complex128", "dd")]
    return [str(float(f"{value:g}")) for (value,) in read("float64", "d")]


def _nest(words: Iterator[str], shape: list[int], cut: list[bool], indent: int) -> str:
    if not shape:
        return next(words)
    items = [_nest(words, shape[1:], cut[1:], indent + 1) for _ in range(shape[0])]
    if cut[0]:
        items.insert(_EDGE, "...")
    per_line = max(1, (_LINE_WIDTH - indent - 1) // (max(map(len, items)) + 2))
    if len(shape) == 1:
        items = [", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line)]
    gap = ",\n\n" if len(shape) > 2 else ",\n"
    return "[" + (gap + " " * (indent + 1)).join(items) + "]"
