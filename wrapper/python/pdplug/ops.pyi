# Written by `./dev generate` from the ops' rows; do not edit.
from collections.abc import Sequence
from typing import Any, overload

from pdplug._core import Op, Tensor, _Device, _DType
from pdplug._core import _SupportsDLPack as _Input

def __getattr__(name: str) -> Op: ...
def __dir__() -> list[str]: ...
@overload
def abs(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def abs[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def adam(
    param: _Input,
    grad: _Input,
    learning_rate: _Input,
    moment1: _Input,
    moment2: _Input,
    moment2_max: _Input | None,
    beta1_pow: _Input,
    beta2_pow: _Input,
    master_param: _Input | None = None,
    skip_update: _Input | None = None,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    lazy_mode: bool = False,
    min_row_size_to_use_multithread: int = 1000,
    multi_precision: bool = False,
    use_global_beta_pow: bool = False,
    amsgrad: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | Any, Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def adam(
    param: _Input,
    grad: _Input,
    learning_rate: _Input,
    moment1: _Input,
    moment2: _Input,
    moment2_max: _Input | None,
    beta1_pow: _Input,
    beta2_pow: _Input,
    master_param: _Input | None = None,
    skip_update: _Input | None = None,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    lazy_mode: bool = False,
    min_row_size_to_use_multithread: int = 1000,
    multi_precision: bool = False,
    use_global_beta_pow: bool = False,
    amsgrad: bool = False,
    *,
    out: tuple[
        _Input | None,
        _Input | None,
        _Input | None,
        _Input | None,
        _Input | None,
        _Input | None,
        _Input | None,
    ],
) -> tuple[Any, Any, Any, Any, Any, Any, Any]: ...
@overload
def add(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def add[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def add_grad(
    x: _Input, y: _Input, out_grad: _Input, axis: int = -1, *, out: None = None
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def add_grad(
    x: _Input,
    y: _Input,
    out_grad: _Input,
    axis: int = -1,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def arange(
    start: float, end: float, step: float = 1, *, out: None = None, device: _Device | None = None
) -> Tensor: ...
@overload
def arange[T: _Input](
    start: float, end: float, step: float = 1, *, out: T, device: _Device | None = None
) -> T: ...
@overload
def argmax(
    x: _Input,
    axis: float = -1,
    keepdims: bool = False,
    flatten: bool = False,
    dtype: _DType = "int64",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def argmax[T: _Input](
    x: _Input,
    axis: float = -1,
    keepdims: bool = False,
    flatten: bool = False,
    dtype: _DType = "int64",
    *,
    out: T,
) -> T: ...
@overload
def assign(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def assign[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def batch_norm(
    x: _Input,
    mean: _Input,
    variance: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any, Tensor | Any, Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def batch_norm(
    x: _Input,
    mean: _Input,
    variance: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    *,
    out: tuple[
        _Input | None, _Input | None, _Input | None, _Input | None, _Input | None, _Input | None
    ],
) -> tuple[Any, Any, Any, Any, Any, Any]: ...
@overload
def batch_norm_grad(
    x: _Input,
    scale: _Input | None,
    bias: _Input | None,
    mean_out: _Input | None,
    variance_out: _Input | None,
    saved_mean: _Input,
    saved_variance: _Input,
    reserve_space: _Input | None,
    out_grad: _Input,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    is_test: bool = False,
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def batch_norm_grad(
    x: _Input,
    scale: _Input | None,
    bias: _Input | None,
    mean_out: _Input | None,
    variance_out: _Input | None,
    saved_mean: _Input,
    saved_variance: _Input,
    reserve_space: _Input | None,
    out_grad: _Input,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    is_test: bool = False,
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any]: ...
@overload
def bitwise_and(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_and[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def bitwise_not(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_not[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def bitwise_or(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_or[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def cast(x: _Input, dtype: _DType, *, out: None = None) -> Tensor: ...
@overload
def cast[T: _Input](x: _Input, dtype: _DType, *, out: T) -> T: ...
@overload
def concat(x: Sequence[_Input], axis: float = 0, *, out: None = None) -> Tensor: ...
@overload
def concat[T: _Input](x: Sequence[_Input], axis: float = 0, *, out: T) -> T: ...
@overload
def contiguous(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def contiguous[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def conv2d(
    input: _Input,
    filter: _Input,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def conv2d[T: _Input](
    input: _Input,
    filter: _Input,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: T,
) -> T: ...
@overload
def conv2d_grad(
    input: _Input,
    filter: _Input,
    out_grad: _Input,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def conv2d_grad(
    input: _Input,
    filter: _Input,
    out_grad: _Input,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def cross_entropy_with_softmax(
    input: _Input,
    label: _Input,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def cross_entropy_with_softmax(
    input: _Input,
    label: _Input,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def cross_entropy_with_softmax_grad(
    label: _Input,
    softmax: _Input,
    loss_grad: _Input,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def cross_entropy_with_softmax_grad[T: _Input](
    label: _Input,
    softmax: _Input,
    loss_grad: _Input,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
    *,
    out: T,
) -> T: ...
@overload
def cumsum(
    x: _Input,
    axis: float = -1,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def cumsum[T: _Input](
    x: _Input,
    axis: float = -1,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def divide(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def divide[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def embedding(x: _Input, weight: _Input, padding_idx: int = -1, *, out: None = None) -> Tensor: ...
@overload
def embedding[T: _Input](x: _Input, weight: _Input, padding_idx: int = -1, *, out: T) -> T: ...
@overload
def embedding_grad(
    x: _Input, weight: _Input, out_grad: _Input, padding_idx: int = -1, *, out: None = None
) -> Tensor: ...
@overload
def embedding_grad[T: _Input](
    x: _Input, weight: _Input, out_grad: _Input, padding_idx: int = -1, *, out: T
) -> T: ...
@overload
def equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def exp(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def exp[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def fill(x: _Input, value: float = 0, *, out: None = None) -> Tensor: ...
@overload
def fill[T: _Input](x: _Input, value: float = 0, *, out: T) -> T: ...
@overload
def full(
    shape: int | Sequence[int],
    value: float,
    dtype: _DType = "float32",
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def full[T: _Input](
    shape: int | Sequence[int],
    value: float,
    dtype: _DType = "float32",
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def full_like(
    x: _Input, value: float, dtype: _DType = "undefined", *, out: None = None
) -> Tensor: ...
@overload
def full_like[T: _Input](x: _Input, value: float, dtype: _DType = "undefined", *, out: T) -> T: ...
@overload
def gather_nd(x: _Input, index: _Input, *, out: None = None) -> Tensor: ...
@overload
def gather_nd[T: _Input](x: _Input, index: _Input, *, out: T) -> T: ...
@overload
def gaussian(
    shape: int | Sequence[int],
    mean: float = 0,
    std: float = 1,
    seed: int = 0,
    dtype: _DType = "float32",
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def gaussian[T: _Input](
    shape: int | Sequence[int],
    mean: float = 0,
    std: float = 1,
    seed: int = 0,
    dtype: _DType = "float32",
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def gelu(x: _Input, approximate: bool = False, *, out: None = None) -> Tensor: ...
@overload
def gelu[T: _Input](x: _Input, approximate: bool = False, *, out: T) -> T: ...
@overload
def gelu_grad(
    x: _Input, out_grad: _Input, approximate: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def gelu_grad[T: _Input](
    x: _Input, out_grad: _Input, approximate: bool = False, *, out: T
) -> T: ...
@overload
def greater_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def greater_equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def greater_than(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def greater_than[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def layer_norm(
    x: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any, Tensor | Any]: ...
@overload
def layer_norm(
    x: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any]: ...
@overload
def layer_norm_grad(
    x: _Input,
    scale: _Input | None,
    bias: _Input | None,
    mean: _Input,
    variance: _Input,
    out_grad: _Input,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def layer_norm_grad(
    x: _Input,
    scale: _Input | None,
    bias: _Input | None,
    mean: _Input,
    variance: _Input,
    out_grad: _Input,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any]: ...
@overload
def less_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def less_equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def less_than(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def less_than[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def log(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def log_softmax(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def log_softmax[T: _Input](x: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def log_softmax_grad(
    out_: _Input, out_grad: _Input, axis: int = -1, *, out: None = None
) -> Tensor: ...
@overload
def log_softmax_grad[T: _Input](out_: _Input, out_grad: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def matmul(
    x: _Input, y: _Input, transpose_x: bool = False, transpose_y: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def matmul[T: _Input](
    x: _Input, y: _Input, transpose_x: bool = False, transpose_y: bool = False, *, out: T
) -> T: ...
@overload
def matmul_grad(
    x: _Input,
    y: _Input,
    out_grad: _Input,
    transpose_x: bool = False,
    transpose_y: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def matmul_grad(
    x: _Input,
    y: _Input,
    out_grad: _Input,
    transpose_x: bool = False,
    transpose_y: bool = False,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def max(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def max[T: _Input](
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: T
) -> T: ...
@overload
def max_pool2d_with_index(
    x: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool2d_with_index(
    x: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def max_pool2d_with_index_grad(
    x: _Input,
    mask: _Input,
    out_grad: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def max_pool2d_with_index_grad[T: _Input](
    x: _Input,
    mask: _Input,
    out_grad: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def maximum(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def maximum[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def mean(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def mean[T: _Input](
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: T
) -> T: ...
@overload
def mean_all(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def mean_all[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def mean_all_grad(x: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def mean_all_grad[T: _Input](x: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def mean_grad(
    x: _Input,
    out_grad: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    reduce_all: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def mean_grad[T: _Input](
    x: _Input,
    out_grad: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    reduce_all: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def min(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def min[T: _Input](
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: T
) -> T: ...
@overload
def minimum(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def minimum[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def multiply(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def multiply[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def nll_loss(
    input: _Input,
    label: _Input,
    weight: _Input | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def nll_loss(
    input: _Input,
    label: _Input,
    weight: _Input | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def nll_loss_grad(
    input: _Input,
    label: _Input,
    weight: _Input | None,
    total_weight: _Input,
    out_grad: _Input,
    ignore_index: int = -100,
    reduction: str = "mean",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def nll_loss_grad[T: _Input](
    input: _Input,
    label: _Input,
    weight: _Input | None,
    total_weight: _Input,
    out_grad: _Input,
    ignore_index: int = -100,
    reduction: str = "mean",
    *,
    out: T,
) -> T: ...
@overload
def not_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def not_equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def pool2d(
    x: _Input,
    kernel_size: int | Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def pool2d[T: _Input](
    x: _Input,
    kernel_size: int | Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    *,
    out: T,
) -> T: ...
@overload
def pool2d_grad(
    x: _Input,
    out_: _Input,
    out_grad: _Input,
    kernel_size: int | Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def pool2d_grad[T: _Input](
    x: _Input,
    out_: _Input,
    out_grad: _Input,
    kernel_size: int | Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    *,
    out: T,
) -> T: ...
@overload
def pow(x: _Input, y: float = 1, *, out: None = None) -> Tensor: ...
@overload
def pow[T: _Input](x: _Input, y: float = 1, *, out: T) -> T: ...
@overload
def relu(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def relu[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def relu_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def relu_grad[T: _Input](out_: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def reshape(x: _Input, shape: int | Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def reshape[T: _Input](x: _Input, shape: int | Sequence[int], *, out: T) -> T: ...
@overload
def scale(
    x: _Input, scale: float = 1, bias: float = 0, bias_after_scale: bool = True, *, out: None = None
) -> Tensor: ...
@overload
def scale[T: _Input](
    x: _Input, scale: float = 1, bias: float = 0, bias_after_scale: bool = True, *, out: T
) -> T: ...
@overload
def sgd(
    param: _Input,
    learning_rate: _Input,
    grad: _Input,
    master_param: _Input | None = None,
    multi_precision: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def sgd(
    param: _Input,
    learning_rate: _Input,
    grad: _Input,
    master_param: _Input | None = None,
    multi_precision: bool = False,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def sin(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sin[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def slice(
    input: _Input,
    axes: Sequence[int],
    starts: int | Sequence[int],
    ends: int | Sequence[int],
    infer_flags: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
    *,
    out: None = None,
) -> Tensor: ...
@overload
def slice[T: _Input](
    input: _Input,
    axes: Sequence[int],
    starts: int | Sequence[int],
    ends: int | Sequence[int],
    infer_flags: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
    *,
    out: T,
) -> T: ...
@overload
def softmax(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def softmax[T: _Input](x: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def softmax_grad(out_: _Input, out_grad: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def softmax_grad[T: _Input](out_: _Input, out_grad: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def sqrt(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sqrt[T: _Input](x: _Input, *, out: T) -> T: ...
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
def subtract(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def subtract[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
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
def tanh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def tanh[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def transpose(x: _Input, perm: Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def transpose[T: _Input](x: _Input, perm: Sequence[int], *, out: T) -> T: ...
@overload
def tril(x: _Input, diagonal: int = 0, *, out: None = None) -> Tensor: ...
@overload
def tril[T: _Input](x: _Input, diagonal: int = 0, *, out: T) -> T: ...
@overload
def uniform(
    shape: int | Sequence[int],
    dtype: _DType = "float32",
    min: float = 0,
    max: float = 1,
    seed: int = 0,
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def uniform[T: _Input](
    shape: int | Sequence[int],
    dtype: _DType = "float32",
    min: float = 0,
    max: float = 1,
    seed: int = 0,
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def where(condition: _Input, x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def where[T: _Input](condition: _Input, x: _Input, y: _Input, *, out: T) -> T: ...
