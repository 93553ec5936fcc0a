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
def acos(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def acos[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def acosh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def acosh[T: _Input](x: _Input, *, out: T) -> T: ...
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
def adam_step(
    param: _Input,
    grad: _Input,
    moment1: _Input,
    moment2: _Input,
    moment2_max: _Input | None,
    step: _Input,
    rate_factor: _Input | None = None,
    grad_scale: _Input | None = None,
    found_inf: _Input | None = None,
    learning_rate: float = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    weight_decay: float = 0,
    decoupled: bool = True,
    maximize: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | Any, Tensor | Any]: ...
@overload
def adam_step(
    param: _Input,
    grad: _Input,
    moment1: _Input,
    moment2: _Input,
    moment2_max: _Input | None,
    step: _Input,
    rate_factor: _Input | None = None,
    grad_scale: _Input | None = None,
    found_inf: _Input | None = None,
    learning_rate: float = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    weight_decay: float = 0,
    decoupled: bool = True,
    maximize: bool = False,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any, Any, Any]: ...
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
def addcdiv(x: _Input, y: _Input, z: _Input, value: float = 1, *, out: None = None) -> Tensor: ...
@overload
def addcdiv[T: _Input](x: _Input, y: _Input, z: _Input, value: float = 1, *, out: T) -> T: ...
@overload
def addcmul(x: _Input, y: _Input, z: _Input, value: float = 1, *, out: None = None) -> Tensor: ...
@overload
def addcmul[T: _Input](x: _Input, y: _Input, z: _Input, value: float = 1, *, out: T) -> T: ...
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
def argmin(
    x: _Input,
    axis: float = -1,
    keepdims: bool = False,
    flatten: bool = False,
    dtype: _DType = "int64",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def argmin[T: _Input](
    x: _Input,
    axis: float = -1,
    keepdims: bool = False,
    flatten: bool = False,
    dtype: _DType = "int64",
    *,
    out: T,
) -> T: ...
@overload
def argsort(
    x: _Input, axis: int = -1, descending: bool = False, stable: bool = False, *, out: None = None
) -> tuple[Tensor, Tensor]: ...
@overload
def argsort(
    x: _Input,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def asin(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def asin[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def asinh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def asinh[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def assign(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def assign[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def atan(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def atan[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def atan2(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def atan2[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def atanh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def atanh[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def attention(
    query: _Input,
    key: _Input,
    value: _Input,
    mask: _Input | None = None,
    scale: float = 0,
    causal: str = "none",
    dropout: float = 0,
    seed: int = 0,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def attention(
    query: _Input,
    key: _Input,
    value: _Input,
    mask: _Input | None = None,
    scale: float = 0,
    causal: str = "none",
    dropout: float = 0,
    seed: int = 0,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def attention_grad(
    query: _Input,
    key: _Input,
    value: _Input,
    mask: _Input | None,
    out_: _Input,
    logsumexp: _Input,
    out_grad: _Input,
    scale: float = 0,
    causal: str = "none",
    dropout: float = 0,
    seed: int = 0,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def attention_grad(
    query: _Input,
    key: _Input,
    value: _Input,
    mask: _Input | None,
    out_: _Input,
    logsumexp: _Input,
    out_grad: _Input,
    scale: float = 0,
    causal: str = "none",
    dropout: float = 0,
    seed: int = 0,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any, Any]: ...
@overload
def avg_pool(
    x: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    exclusive: bool = True,
    divisor: int = 0,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def avg_pool[T: _Input](
    x: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    exclusive: bool = True,
    divisor: int = 0,
    *,
    out: T,
) -> T: ...
@overload
def avg_pool_grad(
    x: _Input,
    out_grad: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    exclusive: bool = True,
    divisor: int = 0,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def avg_pool_grad[T: _Input](
    x: _Input,
    out_grad: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    exclusive: bool = True,
    divisor: int = 0,
    *,
    out: T,
) -> T: ...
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
def batch_norm_training(
    x: _Input,
    mean: _Input | None = None,
    variance: _Input | None = None,
    scale: _Input | None = None,
    bias: _Input | None = None,
    momentum: float = 0.1,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any, Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def batch_norm_training(
    x: _Input,
    mean: _Input | None = None,
    variance: _Input | None = None,
    scale: _Input | None = None,
    bias: _Input | None = None,
    momentum: float = 0.1,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    *,
    out: tuple[_Input | None, _Input | None, _Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any, Any, Any]: ...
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
def bitwise_xor(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_xor[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def cast(x: _Input, dtype: _DType, *, out: None = None) -> Tensor: ...
@overload
def cast[T: _Input](x: _Input, dtype: _DType, *, out: T) -> T: ...
@overload
def cdist(x: _Input, y: _Input, order: float = 2, *, out: None = None) -> Tensor: ...
@overload
def cdist[T: _Input](x: _Input, y: _Input, order: float = 2, *, out: T) -> T: ...
@overload
def cdist_grad(
    x: _Input, y: _Input, out_grad: _Input, order: float = 2, *, out: None = None
) -> Tensor: ...
@overload
def cdist_grad[T: _Input](
    x: _Input, y: _Input, out_grad: _Input, order: float = 2, *, out: T
) -> T: ...
@overload
def ceil(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def ceil[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def check_range(x: _Input, min: int, max: int, name: str = "x", *, out: None = None) -> Tensor: ...
@overload
def check_range[T: _Input](x: _Input, min: int, max: int, name: str = "x", *, out: T) -> T: ...
@overload
def clip(x: _Input, min: float, max: float, *, out: None = None) -> Tensor: ...
@overload
def clip[T: _Input](x: _Input, min: float, max: float, *, out: T) -> T: ...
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
def convolution(
    input: _Input,
    filter: _Input,
    bias: _Input | None = None,
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    dilations: Sequence[int] = (1,),
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Sequence[int] = (0,),
    *,
    out: None = None,
) -> Tensor: ...
@overload
def convolution[T: _Input](
    input: _Input,
    filter: _Input,
    bias: _Input | None = None,
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    dilations: Sequence[int] = (1,),
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Sequence[int] = (0,),
    *,
    out: T,
) -> T: ...
@overload
def convolution_grad(
    input: _Input,
    filter: _Input,
    out_grad: _Input,
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    dilations: Sequence[int] = (1,),
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Sequence[int] = (0,),
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def convolution_grad(
    input: _Input,
    filter: _Input,
    out_grad: _Input,
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    dilations: Sequence[int] = (1,),
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Sequence[int] = (0,),
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any]: ...
@overload
def copysign(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def copysign[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def cos(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def cos[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def cosh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def cosh[T: _Input](x: _Input, *, out: T) -> T: ...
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
def dequantize_affine(
    x: _Input, scale: _Input, zero_point: _Input | None = None, *, out: None = None
) -> Tensor: ...
@overload
def dequantize_affine[T: _Input](
    x: _Input, scale: _Input, zero_point: _Input | None = None, *, out: T
) -> T: ...
@overload
def divide(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def divide[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def dynamic_quantize(x: _Input, *, out: None = None) -> tuple[Tensor, Tensor, Tensor]: ...
@overload
def dynamic_quantize(
    x: _Input, *, out: tuple[_Input | None, _Input | None, _Input | None]
) -> tuple[Any, Any, Any]: ...
@overload
def elementwise_loss(
    input: _Input,
    target: _Input,
    weight: _Input | None = None,
    kind: str = "squared",
    delta: float = 1,
    reduction: str = "mean",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def elementwise_loss[T: _Input](
    input: _Input,
    target: _Input,
    weight: _Input | None = None,
    kind: str = "squared",
    delta: float = 1,
    reduction: str = "mean",
    *,
    out: T,
) -> T: ...
@overload
def elementwise_loss_grad(
    input: _Input,
    target: _Input,
    weight: _Input | None,
    out_grad: _Input,
    kind: str = "squared",
    delta: float = 1,
    reduction: str = "mean",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def elementwise_loss_grad[T: _Input](
    input: _Input,
    target: _Input,
    weight: _Input | None,
    out_grad: _Input,
    kind: str = "squared",
    delta: float = 1,
    reduction: str = "mean",
    *,
    out: T,
) -> T: ...
@overload
def elementwise_pow(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def elementwise_pow[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def embedding(x: _Input, weight: _Input, padding_idx: int = -1, *, out: None = None) -> Tensor: ...
@overload
def embedding[T: _Input](x: _Input, weight: _Input, padding_idx: int = -1, *, out: T) -> T: ...
@overload
def embedding_bag(
    x: _Input,
    weight: _Input,
    offsets: _Input,
    scales: _Input | None = None,
    mode: str = "sum",
    padding_idx: int = -1,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def embedding_bag(
    x: _Input,
    weight: _Input,
    offsets: _Input,
    scales: _Input | None = None,
    mode: str = "sum",
    padding_idx: int = -1,
    *,
    out: tuple[_Input | None, _Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any, Any]: ...
@overload
def embedding_bag_grad(
    x: _Input,
    weight: _Input,
    bags: _Input,
    sizes: _Input,
    scales: _Input | None,
    max_rows: _Input | None,
    out_grad: _Input,
    mode: str = "sum",
    padding_idx: int = -1,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def embedding_bag_grad(
    x: _Input,
    weight: _Input,
    bags: _Input,
    sizes: _Input,
    scales: _Input | None,
    max_rows: _Input | None,
    out_grad: _Input,
    mode: str = "sum",
    padding_idx: int = -1,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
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
def erf(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def erf[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def erfc(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def erfc[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def erfinv(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def erfinv[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def exp(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def exp[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def exp2(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def exp2[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def expm1(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def expm1[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def fill(x: _Input, value: float = 0, *, out: None = None) -> Tensor: ...
@overload
def fill[T: _Input](x: _Input, value: float = 0, *, out: T) -> T: ...
@overload
def flip(x: _Input, axis: Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def flip[T: _Input](x: _Input, axis: Sequence[int], *, out: T) -> T: ...
@overload
def floor(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def floor[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def floor_divide(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def floor_divide[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def fmod(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def fmod[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def fold(
    x: _Input,
    output_sizes: Sequence[int],
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    *,
    out: None = None,
) -> Tensor: ...
@overload
def fold[T: _Input](
    x: _Input,
    output_sizes: Sequence[int],
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    *,
    out: T,
) -> T: ...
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
def glu(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def glu[T: _Input](x: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def glu_grad(x: _Input, out_grad: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def glu_grad[T: _Input](x: _Input, out_grad: _Input, axis: int = -1, *, out: T) -> T: ...
@overload
def greater_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def greater_equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def greater_than(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def greater_than[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def grid_sample(
    x: _Input,
    grid: _Input,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def grid_sample[T: _Input](
    x: _Input,
    grid: _Input,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    *,
    out: T,
) -> T: ...
@overload
def grid_sample_grad(
    x: _Input,
    grid: _Input,
    out_grad: _Input,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def grid_sample_grad(
    x: _Input,
    grid: _Input,
    out_grad: _Input,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def group_norm(
    x: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    epsilon: float = 1e-5,
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any, Tensor | Any]: ...
@overload
def group_norm(
    x: _Input,
    scale: _Input | None = None,
    bias: _Input | None = None,
    epsilon: float = 1e-5,
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any]: ...
@overload
def group_norm_backward(
    x: _Input,
    scale: _Input | None,
    bias: _Input | None,
    mean: _Input,
    variance: _Input,
    y_grad: _Input,
    epsilon: float = 1e-5,
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any, Tensor | Any]: ...
@overload
def group_norm_backward(
    x: _Input,
    scale: _Input | None,
    bias: _Input | None,
    mean: _Input,
    variance: _Input,
    y_grad: _Input,
    epsilon: float = 1e-5,
    groups: int = 1,
    data_format: str = "NCHW",
    *,
    out: tuple[_Input | None, _Input | None, _Input | None],
) -> tuple[Any, Any, Any]: ...
@overload
def hardsigmoid(
    x: _Input, slope: float = 0.2, offset: float = 0.5, *, out: None = None
) -> Tensor: ...
@overload
def hardsigmoid[T: _Input](x: _Input, slope: float = 0.2, offset: float = 0.5, *, out: T) -> T: ...
@overload
def hardswish(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def hardswish[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def hardswish_grad(x: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def hardswish_grad[T: _Input](x: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def histc(
    x: _Input, bins: int = 100, min: float = 0, max: float = 0, *, out: None = None
) -> Tensor: ...
@overload
def histc[T: _Input](
    x: _Input, bins: int = 100, min: float = 0, max: float = 0, *, out: T
) -> T: ...
@overload
def hypot(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def hypot[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def index_add(
    x: _Input, index: _Input, add_value: _Input, axis: int = 0, *, out: None = None
) -> Tensor: ...
@overload
def index_add[T: _Input](
    x: _Input, index: _Input, add_value: _Input, axis: int = 0, *, out: T
) -> T: ...
@overload
def index_put(
    x: _Input,
    indices: Sequence[_Input],
    value: _Input,
    accumulate: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def index_put[T: _Input](
    x: _Input, indices: Sequence[_Input], value: _Input, accumulate: bool = False, *, out: T
) -> T: ...
@overload
def index_select(x: _Input, index: _Input, axis: int = 0, *, out: None = None) -> Tensor: ...
@overload
def index_select[T: _Input](x: _Input, index: _Input, axis: int = 0, *, out: T) -> T: ...
@overload
def integer_matmul(
    x: _Input,
    y: _Input,
    x_zero_point: _Input | None = None,
    y_zero_point: _Input | None = None,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def integer_matmul[T: _Input](
    x: _Input,
    y: _Input,
    x_zero_point: _Input | None = None,
    y_zero_point: _Input | None = None,
    *,
    out: T,
) -> T: ...
@overload
def isfinite(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def isfinite[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def isinf(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def isinf[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def isnan(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def isnan[T: _Input](x: _Input, *, out: T) -> T: ...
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
def leaky_relu(x: _Input, negative_slope: float = 0.02, *, out: None = None) -> Tensor: ...
@overload
def leaky_relu[T: _Input](x: _Input, negative_slope: float = 0.02, *, out: T) -> T: ...
@overload
def leaky_relu_grad(
    x: _Input, out_grad: _Input, negative_slope: float = 0.02, *, out: None = None
) -> Tensor: ...
@overload
def leaky_relu_grad[T: _Input](
    x: _Input, out_grad: _Input, negative_slope: float = 0.02, *, out: T
) -> T: ...
@overload
def left_shift(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def left_shift[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def lerp(x: _Input, y: _Input, weight: _Input, *, out: None = None) -> Tensor: ...
@overload
def lerp[T: _Input](x: _Input, y: _Input, weight: _Input, *, out: T) -> T: ...
@overload
def less_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def less_equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def less_than(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def less_than[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def linear(
    x: _Input,
    weight: _Input,
    bias: _Input | None = None,
    transpose_x: bool = False,
    transpose_weight: bool = False,
    alpha: float = 1,
    beta: float = 1,
    dtype: _DType = "undefined",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def linear[T: _Input](
    x: _Input,
    weight: _Input,
    bias: _Input | None = None,
    transpose_x: bool = False,
    transpose_weight: bool = False,
    alpha: float = 1,
    beta: float = 1,
    dtype: _DType = "undefined",
    *,
    out: T,
) -> T: ...
@overload
def log(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def log10(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log10[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def log1p(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log1p[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def log2(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log2[T: _Input](x: _Input, *, out: T) -> T: ...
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
def logaddexp(x: _Input, y: _Input, base_2: bool = False, *, out: None = None) -> Tensor: ...
@overload
def logaddexp[T: _Input](x: _Input, y: _Input, base_2: bool = False, *, out: T) -> T: ...
@overload
def logit(x: _Input, eps: float = 1e-8, *, out: None = None) -> Tensor: ...
@overload
def logit[T: _Input](x: _Input, eps: float = 1e-8, *, out: T) -> T: ...
@overload
def masked_scale(x: _Input, mask: _Input, scale: float = 1, *, out: None = None) -> Tensor: ...
@overload
def masked_scale[T: _Input](x: _Input, mask: _Input, scale: float = 1, *, out: T) -> T: ...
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
def max_pool(
    x: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    dilations: Sequence[int] = (1,),
    *,
    out: None = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool(
    x: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    dilations: Sequence[int] = (1,),
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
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
def max_pool_grad(
    x: _Input,
    indices: _Input,
    out_grad: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    dilations: Sequence[int] = (1,),
    *,
    out: None = None,
) -> Tensor: ...
@overload
def max_pool_grad[T: _Input](
    x: _Input,
    indices: _Input,
    out_grad: _Input,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1,),
    paddings: Sequence[int] = (0,),
    ceil_mode: bool = False,
    adaptive: bool = False,
    dilations: Sequence[int] = (1,),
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
def mish(x: _Input, threshold: float = 20, *, out: None = None) -> Tensor: ...
@overload
def mish[T: _Input](x: _Input, threshold: float = 20, *, out: T) -> T: ...
@overload
def mish_grad(
    x: _Input, out_grad: _Input, threshold: float = 20, *, out: None = None
) -> Tensor: ...
@overload
def mish_grad[T: _Input](x: _Input, out_grad: _Input, threshold: float = 20, *, out: T) -> T: ...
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
def nonzero(condition: _Input, *, out: None = None) -> Tensor: ...
@overload
def nonzero[T: _Input](condition: _Input, *, out: T) -> T: ...
@overload
def not_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def not_equal[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def pad_nd(
    x: _Input,
    paddings: Sequence[int],
    mode: str = "constant",
    value: float = 0,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def pad_nd[T: _Input](
    x: _Input, paddings: Sequence[int], mode: str = "constant", value: float = 0, *, out: T
) -> T: ...
@overload
def pad_nd_grad(
    x: _Input,
    out_grad: _Input,
    paddings: Sequence[int],
    mode: str = "constant",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def pad_nd_grad[T: _Input](
    x: _Input, out_grad: _Input, paddings: Sequence[int], mode: str = "constant", *, out: T
) -> T: ...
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
def prod(
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    reduce_all: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def prod[T: _Input](
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    reduce_all: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def put_along_axis(
    arr: _Input,
    indices: _Input,
    values: _Input,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def put_along_axis[T: _Input](
    arr: _Input,
    indices: _Input,
    values: _Input,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    *,
    out: T,
) -> T: ...
@overload
def quantize_affine(
    x: _Input,
    scale: _Input,
    zero_point: _Input | None = None,
    dtype: _DType = "int8",
    *,
    out: None = None,
) -> Tensor: ...
@overload
def quantize_affine[T: _Input](
    x: _Input, scale: _Input, zero_point: _Input | None = None, dtype: _DType = "int8", *, out: T
) -> T: ...
@overload
def quantized_linear(
    x: _Input,
    weight: _Input,
    scales: _Input,
    offsets: _Input | None = None,
    bias: _Input | None = None,
    group_size: int = 0,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def quantized_linear[T: _Input](
    x: _Input,
    weight: _Input,
    scales: _Input,
    offsets: _Input | None = None,
    bias: _Input | None = None,
    group_size: int = 0,
    *,
    out: T,
) -> T: ...
@overload
def random_exponential(
    shape: int | Sequence[int],
    rate: float = 1,
    seed: int = 0,
    dtype: _DType = "float32",
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def random_exponential[T: _Input](
    shape: int | Sequence[int],
    rate: float = 1,
    seed: int = 0,
    dtype: _DType = "float32",
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def random_integers(
    shape: int | Sequence[int],
    min: int = 0,
    max: int = 1,
    seed: int = 0,
    dtype: _DType = "int64",
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def random_integers[T: _Input](
    shape: int | Sequence[int],
    min: int = 0,
    max: int = 1,
    seed: int = 0,
    dtype: _DType = "int64",
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def random_mask(
    shape: int | Sequence[int],
    chance: float = 0.5,
    seed: int = 0,
    dtype: _DType = "bool",
    *,
    out: None = None,
    device: _Device | None = None,
) -> Tensor: ...
@overload
def random_mask[T: _Input](
    shape: int | Sequence[int],
    chance: float = 0.5,
    seed: int = 0,
    dtype: _DType = "bool",
    *,
    out: T,
    device: _Device | None = None,
) -> T: ...
@overload
def reciprocal(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def reciprocal[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def relu(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def relu[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def relu_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def relu_grad[T: _Input](out_: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def remainder(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def remainder[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def reshape(x: _Input, shape: int | Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def reshape[T: _Input](x: _Input, shape: int | Sequence[int], *, out: T) -> T: ...
@overload
def resize(
    x: _Input,
    size: Sequence[int],
    mode: str = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    antialias: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def resize[T: _Input](
    x: _Input,
    size: Sequence[int],
    mode: str = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    antialias: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def resize_grad(
    out_grad: _Input,
    size: Sequence[int],
    mode: str = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    antialias: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def resize_grad[T: _Input](
    out_grad: _Input,
    size: Sequence[int],
    mode: str = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    antialias: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def right_shift(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def right_shift[T: _Input](x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def rms_norm(
    x: _Input,
    scale: _Input | None = None,
    normalized_shape: Sequence[int] = (),
    epsilon: float = 1e-5,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def rms_norm(
    x: _Input,
    scale: _Input | None = None,
    normalized_shape: Sequence[int] = (),
    epsilon: float = 1e-5,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def rms_norm_grad(
    x: _Input,
    scale: _Input | None,
    invvar: _Input,
    out_grad: _Input,
    normalized_shape: Sequence[int] = (),
    epsilon: float = 1e-5,
    *,
    out: None = None,
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def rms_norm_grad(
    x: _Input,
    scale: _Input | None,
    invvar: _Input,
    out_grad: _Input,
    normalized_shape: Sequence[int] = (),
    epsilon: float = 1e-5,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def roll(
    x: _Input, shifts: int | Sequence[int], axis: Sequence[int] = (), *, out: None = None
) -> Tensor: ...
@overload
def roll[T: _Input](
    x: _Input, shifts: int | Sequence[int], axis: Sequence[int] = (), *, out: T
) -> T: ...
@overload
def rotary_embedding(
    x: _Input, cos: _Input, sin: _Input, interleaved: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def rotary_embedding[T: _Input](
    x: _Input, cos: _Input, sin: _Input, interleaved: bool = False, *, out: T
) -> T: ...
@overload
def round(x: _Input, decimals: int = 0, *, out: None = None) -> Tensor: ...
@overload
def round[T: _Input](x: _Input, decimals: int = 0, *, out: T) -> T: ...
@overload
def rsqrt(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def rsqrt[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def sample_multinomial(
    x: _Input, draws: _Input, num_samples: int = 1, replacement: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def sample_multinomial[T: _Input](
    x: _Input, draws: _Input, num_samples: int = 1, replacement: bool = False, *, out: T
) -> T: ...
@overload
def scale(
    x: _Input, scale: float = 1, bias: float = 0, bias_after_scale: bool = True, *, out: None = None
) -> Tensor: ...
@overload
def scale[T: _Input](
    x: _Input, scale: float = 1, bias: float = 0, bias_after_scale: bool = True, *, out: T
) -> T: ...
@overload
def scaled_elu(
    x: _Input, alpha: float = 1, scale: float = 1, input_scale: float = 1, *, out: None = None
) -> Tensor: ...
@overload
def scaled_elu[T: _Input](
    x: _Input, alpha: float = 1, scale: float = 1, input_scale: float = 1, *, out: T
) -> T: ...
@overload
def scaled_elu_grad(
    x: _Input,
    out_grad: _Input,
    alpha: float = 1,
    scale: float = 1,
    input_scale: float = 1,
    is_result: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def scaled_elu_grad[T: _Input](
    x: _Input,
    out_grad: _Input,
    alpha: float = 1,
    scale: float = 1,
    input_scale: float = 1,
    is_result: bool = False,
    *,
    out: T,
) -> T: ...
@overload
def scan(
    x: _Input, axis: int = -1, combine: str = "prod", *, out: None = None
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def scan(
    x: _Input, axis: int = -1, combine: str = "prod", *, out: tuple[_Input | None, _Input | None]
) -> tuple[Any, Any]: ...
@overload
def searchsorted(
    sorted_sequence: _Input,
    values: _Input,
    out_int32: bool = False,
    right: bool = False,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def searchsorted[T: _Input](
    sorted_sequence: _Input, values: _Input, out_int32: bool = False, right: bool = False, *, out: T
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
def sigmoid(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sigmoid[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def sigmoid_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def sigmoid_grad[T: _Input](out_: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def sign(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sign[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def silu(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def silu[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def silu_grad(x: _Input, out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def silu_grad[T: _Input](x: _Input, out_: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def sin(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sin[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def sinc(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sinc[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def sinh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sinh[T: _Input](x: _Input, *, out: T) -> T: ...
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
def softplus(x: _Input, beta: float = 1, threshold: float = 20, *, out: None = None) -> Tensor: ...
@overload
def softplus[T: _Input](x: _Input, beta: float = 1, threshold: float = 20, *, out: T) -> T: ...
@overload
def softplus_grad(
    x: _Input, out_grad: _Input, beta: float = 1, threshold: float = 20, *, out: None = None
) -> Tensor: ...
@overload
def softplus_grad[T: _Input](
    x: _Input, out_grad: _Input, beta: float = 1, threshold: float = 20, *, out: T
) -> T: ...
@overload
def solve_triangular(
    matrix: _Input, y: _Input, upper: bool = False, unit_diagonal: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def solve_triangular[T: _Input](
    matrix: _Input, y: _Input, upper: bool = False, unit_diagonal: bool = False, *, out: T
) -> T: ...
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
def swiglu(x: _Input, y: _Input | None = None, *, out: None = None) -> Tensor: ...
@overload
def swiglu[T: _Input](x: _Input, y: _Input | None = None, *, out: T) -> T: ...
@overload
def swiglu_grad(
    x: _Input, y: _Input | None, out_grad: _Input, *, out: None = None
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def swiglu_grad(
    x: _Input, y: _Input | None, out_grad: _Input, *, out: tuple[_Input | None, _Input | None]
) -> tuple[Any, Any]: ...
@overload
def take_along_axis(arr: _Input, indices: _Input, axis: int, *, out: None = None) -> Tensor: ...
@overload
def take_along_axis[T: _Input](arr: _Input, indices: _Input, axis: int, *, out: T) -> T: ...
@overload
def tan(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def tan[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def tanh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def tanh[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def tanh_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def tanh_grad[T: _Input](out_: _Input, out_grad: _Input, *, out: T) -> T: ...
@overload
def topk(
    x: _Input,
    k: float = 1,
    axis: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def topk(
    x: _Input,
    k: float = 1,
    axis: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def transpose(x: _Input, perm: Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def transpose[T: _Input](x: _Input, perm: Sequence[int], *, out: T) -> T: ...
@overload
def tril(x: _Input, diagonal: int = 0, *, out: None = None) -> Tensor: ...
@overload
def tril[T: _Input](x: _Input, diagonal: int = 0, *, out: T) -> T: ...
@overload
def triu(x: _Input, diagonal: int = 0, *, out: None = None) -> Tensor: ...
@overload
def triu[T: _Input](x: _Input, diagonal: int = 0, *, out: T) -> T: ...
@overload
def trunc(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def trunc[T: _Input](x: _Input, *, out: T) -> T: ...
@overload
def unfold(
    x: _Input,
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    *,
    out: None = None,
) -> Tensor: ...
@overload
def unfold[T: _Input](
    x: _Input,
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    *,
    out: T,
) -> T: ...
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
def unscale_and_check(
    x: _Input, inverse_scale: _Input, found_inf: _Input, *, out: None = None
) -> tuple[Tensor, Tensor]: ...
@overload
def unscale_and_check(
    x: _Input, inverse_scale: _Input, found_inf: _Input, *, out: tuple[_Input | None, _Input | None]
) -> tuple[Any, Any]: ...
@overload
def update_loss_scale(
    scale: _Input,
    good_steps: _Input,
    found_inf: _Input,
    growth: float = 2,
    backoff: float = 0.5,
    interval: int = 2000,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def update_loss_scale(
    scale: _Input,
    good_steps: _Input,
    found_inf: _Input,
    growth: float = 2,
    backoff: float = 0.5,
    interval: int = 2000,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def var_mean(
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    correction: float = 1,
    root: bool = False,
    *,
    out: None = None,
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def var_mean(
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    correction: float = 1,
    root: bool = False,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def vector_norm(
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    order: float = 2,
    root: bool = True,
    *,
    out: None = None,
) -> Tensor: ...
@overload
def vector_norm[T: _Input](
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    order: float = 2,
    root: bool = True,
    *,
    out: T,
) -> T: ...
@overload
def weight_norm(
    x: _Input, scale: _Input, axis: int = 0, *, out: None = None
) -> tuple[Tensor, Tensor | Any]: ...
@overload
def weight_norm(
    x: _Input, scale: _Input, axis: int = 0, *, out: tuple[_Input | None, _Input | None]
) -> tuple[Any, Any]: ...
@overload
def weight_norm_grad(
    x: _Input, scale: _Input, norm: _Input, out_grad: _Input, axis: int = 0, *, out: None = None
) -> tuple[Tensor | Any, Tensor | Any]: ...
@overload
def weight_norm_grad(
    x: _Input,
    scale: _Input,
    norm: _Input,
    out_grad: _Input,
    axis: int = 0,
    *,
    out: tuple[_Input | None, _Input | None],
) -> tuple[Any, Any]: ...
@overload
def where(condition: _Input, x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def where[T: _Input](condition: _Input, x: _Input, y: _Input, *, out: T) -> T: ...
@overload
def xlogy(x: _Input, y: _Input, plus_one: bool = False, *, out: None = None) -> Tensor: ...
@overload
def xlogy[T: _Input](x: _Input, y: _Input, plus_one: bool = False, *, out: T) -> T: ...
