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
@overload
def embedding(x: _Input, weight: _Input, padding_idx: int = -1, *, out: None = None) -> Tensor: ...
@overload
def embedding[T: _Input](x: _Input, weight: _Input, padding_idx: int = -1, *, out: T) -> T: ...
@overload
def matmul(
    x: _Input, y: _Input, transpose_x: bool = False, transpose_y: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def matmul[T: _Input](
    x: _Input, y: _Input, transpose_x: bool = False, transpose_y: bool = False, *, out: T
) -> T: ...
@overload
def max(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def max[T: _Input](
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: T
) -> T: ...
@overload
def mean(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def mean[T: _Input](
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: T
) -> T: ...
@overload
def softmax(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def softmax[T: _Input](x: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def sum(
    x: _Input,
    axis: int | Sequence[int] = (),
    dtype: _DType = "undefined",
    keepdim: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def sum[T: _Input](
    x: _Input,
    axis: int | Sequence[int] = (),
    dtype: _DType = "undefined",
    keepdim: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def layer_norm(
    x: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor, Tensor]: ...
@overload
def layer_norm(
    x: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[_Input, _Input, _Input]: ...
