"""The names of other libraries' dtypes."""

import functools
import sys

_BUILTIN_TYPES: dict[object, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    complex: "complex128",
}


def name_of(dtype: object) -> str | None:
    """The name that NumPy or PyTorch gives `dtype`, or None if it is not a dtype."""
    kind: type = type(dtype)
    return _name(dtype) if _holds_dtypes(kind) else None


@functools.lru_cache(maxsize=64)
def _holds_dtypes(kind: type) -> bool:
    numpy = sys.modules.get("numpy")
    if issubclass(kind, type) or (numpy is not None and issubclass(kind, numpy.dtype)):
        return True
    return (kind.__module__, kind.__name__) == ("torch", "dtype")


@functools.lru_cache(maxsize=64, typed=True)
def _name(dtype: object) -> str | None:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, type) and dtype in _BUILTIN_TYPES:
        return _BUILTIN_TYPES[dtype]
    # str() keeps a foreign byte order, as in '>f4', which is then refused.
    numpy = sys.modules.get("numpy")
    return None if numpy is None else str(numpy.dtype(dtype))
