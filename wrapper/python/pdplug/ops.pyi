from collections.abc import Sequence
from typing import overload

from pdplug._core import Op, Tensor, _Device, _DType
from pdplug._core import _SupportsDLPack as _Input

def __getattr__(name: str) -> Op: ...
def __dir__() -> list[str]: ...
@overload
def add(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def add[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def cast(x: _Input, dtype: _DType, *, out: None = None) -> Tensor: ...
@overload
def cast[T: _Input](x: _Input, dtype: _DType, *, out: T) -> T: ...
@overload
def contiguous(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def contiguous[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def fill(x: _Input, value: float = 0, *, out: None = None) -> Tensor: ...
@overload
def fill[T: _Input](x: _Input, value: float = 0, *, out: T) -> T: ...
@overload
def full(
    shape: Sequence[int],
    value: float,
    dtype: _DType = "float32",
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def full[T: _Input](
    shape: Sequence[int],
    value: float,
    dtype: _DType = "float32",
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def multiply(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def multiply[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def strided_copy(
    input: _Input,
    dims: Sequence[int],
    out_stride: Sequence[int],
    offset: int = 0,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def strided_copy[T: _Input](
    input: _Input, dims: Sequence[int], out_stride: Sequence[int], offset: int = 0, *, out: T
) -> T: ...
@overload
def transpose(x: _Input, perm: Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def transpose[T: _Input](x: _Input, perm: Sequence[int], *, out: T) -> T: ...
