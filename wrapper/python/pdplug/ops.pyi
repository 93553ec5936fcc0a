# Written by `./dev generate` from the ops' rows; do not edit.
from collections.abc import Sequence
from typing import Any, TypeVar, overload

from pdplug._core import Op, Tensor, _Device, _DType
from pdplug._core import _SupportsDLPack as _Input

_Out = TypeVar("_Out", bound=_Input)

def __getattr__(name: str) -> Op: ...
def __dir__() -> list[str]: ...
@overload
def abs(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def abs(x: _Input, *, out: _Out) -> _Out: ...
@overload
def acos(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def acos(x: _Input, *, out: _Out) -> _Out: ...
@overload
def acosh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def acosh(x: _Input, *, out: _Out) -> _Out: ...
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
def add(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def addcdiv(x: _Input, y: _Input, z: _Input, value: float = 1, *, out: _Out) -> _Out: ...
@overload
def addcmul(x: _Input, y: _Input, z: _Input, value: float = 1, *, out: None = None) -> Tensor: ...
@overload
def addcmul(x: _Input, y: _Input, z: _Input, value: float = 1, *, out: _Out) -> _Out: ...
@overload
def arange(
    start: float, end: float, step: float = 1, *, out: None = None, device: _Device | None = None
) -> Tensor: ...
@overload
def arange(
    start: float, end: float, step: float = 1, *, out: _Out, device: _Device | None = None
) -> _Out: ...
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
def argmax(
    x: _Input,
    axis: float = -1,
    keepdims: bool = False,
    flatten: bool = False,
    dtype: _DType = "int64",
    *,
    out: _Out,
) -> _Out: ...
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
def argmin(
    x: _Input,
    axis: float = -1,
    keepdims: bool = False,
    flatten: bool = False,
    dtype: _DType = "int64",
    *,
    out: _Out,
) -> _Out: ...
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
def asin(x: _Input, *, out: _Out) -> _Out: ...
@overload
def asinh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def asinh(x: _Input, *, out: _Out) -> _Out: ...
@overload
def assign(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def assign(x: _Input, *, out: _Out) -> _Out: ...
@overload
def atan(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def atan(x: _Input, *, out: _Out) -> _Out: ...
@overload
def atan2(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def atan2(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def atanh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def atanh(x: _Input, *, out: _Out) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
def bitwise_and(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def bitwise_not(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_not(x: _Input, *, out: _Out) -> _Out: ...
@overload
def bitwise_or(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_or(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def bitwise_xor(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def bitwise_xor(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def cast(x: _Input, dtype: _DType, *, out: None = None) -> Tensor: ...
@overload
def cast(x: _Input, dtype: _DType, *, out: _Out) -> _Out: ...
@overload
def cdist(x: _Input, y: _Input, order: float = 2, *, out: None = None) -> Tensor: ...
@overload
def cdist(x: _Input, y: _Input, order: float = 2, *, out: _Out) -> _Out: ...
@overload
def cdist_grad(
    x: _Input, y: _Input, out_grad: _Input, order: float = 2, *, out: None = None
) -> Tensor: ...
@overload
def cdist_grad(x: _Input, y: _Input, out_grad: _Input, order: float = 2, *, out: _Out) -> _Out: ...
@overload
def ceil(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def ceil(x: _Input, *, out: _Out) -> _Out: ...
@overload
def check_range(x: _Input, min: int, max: int, name: str = "x", *, out: None = None) -> Tensor: ...
@overload
def check_range(x: _Input, min: int, max: int, name: str = "x", *, out: _Out) -> _Out: ...
@overload
def clip(x: _Input, min: float, max: float, *, out: None = None) -> Tensor: ...
@overload
def clip(x: _Input, min: float, max: float, *, out: _Out) -> _Out: ...
@overload
def concat(x: Sequence[_Input], axis: float = 0, *, out: None = None) -> Tensor: ...
@overload
def concat(x: Sequence[_Input], axis: float = 0, *, out: _Out) -> _Out: ...
@overload
def contiguous(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def contiguous(x: _Input, *, out: _Out) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
def copysign(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def cos(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def cos(x: _Input, *, out: _Out) -> _Out: ...
@overload
def cosh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def cosh(x: _Input, *, out: _Out) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
def cumsum(
    x: _Input,
    axis: float = -1,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    out: _Out,
) -> _Out: ...
@overload
def dequantize_affine(
    x: _Input, scale: _Input, zero_point: _Input | None = None, *, out: None = None
) -> Tensor: ...
@overload
def dequantize_affine(
    x: _Input, scale: _Input, zero_point: _Input | None = None, *, out: _Out
) -> _Out: ...
@overload
def divide(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def divide(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def elementwise_loss(
    input: _Input,
    target: _Input,
    weight: _Input | None = None,
    kind: str = "squared",
    delta: float = 1,
    reduction: str = "mean",
    *,
    out: _Out,
) -> _Out: ...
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
def elementwise_loss_grad(
    input: _Input,
    target: _Input,
    weight: _Input | None,
    out_grad: _Input,
    kind: str = "squared",
    delta: float = 1,
    reduction: str = "mean",
    *,
    out: _Out,
) -> _Out: ...
@overload
def elementwise_pow(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def elementwise_pow(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def embedding(x: _Input, weight: _Input, padding_idx: int = -1, *, out: None = None) -> Tensor: ...
@overload
def embedding(x: _Input, weight: _Input, padding_idx: int = -1, *, out: _Out) -> _Out: ...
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
def embedding_grad(
    x: _Input, weight: _Input, out_grad: _Input, padding_idx: int = -1, *, out: _Out
) -> _Out: ...
@overload
def equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def equal(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def erf(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def erf(x: _Input, *, out: _Out) -> _Out: ...
@overload
def erfc(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def erfc(x: _Input, *, out: _Out) -> _Out: ...
@overload
def erfinv(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def erfinv(x: _Input, *, out: _Out) -> _Out: ...
@overload
def exp(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def exp(x: _Input, *, out: _Out) -> _Out: ...
@overload
def exp2(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def exp2(x: _Input, *, out: _Out) -> _Out: ...
@overload
def expm1(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def expm1(x: _Input, *, out: _Out) -> _Out: ...
@overload
def fill(x: _Input, value: float = 0, *, out: None = None) -> Tensor: ...
@overload
def fill(x: _Input, value: float = 0, *, out: _Out) -> _Out: ...
@overload
def flip(x: _Input, axis: Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def flip(x: _Input, axis: Sequence[int], *, out: _Out) -> _Out: ...
@overload
def floor(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def floor(x: _Input, *, out: _Out) -> _Out: ...
@overload
def floor_divide(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def floor_divide(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def fmod(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def fmod(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def fold(
    x: _Input,
    output_sizes: Sequence[int],
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    *,
    out: _Out,
) -> _Out: ...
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
def full(
    shape: int | Sequence[int],
    value: float,
    dtype: _DType = "float32",
    *,
    out: _Out,
    device: _Device | None = None,
) -> _Out: ...
@overload
def full_like(
    x: _Input, value: float, dtype: _DType = "undefined", *, out: None = None
) -> Tensor: ...
@overload
def full_like(x: _Input, value: float, dtype: _DType = "undefined", *, out: _Out) -> _Out: ...
@overload
def gather_nd(x: _Input, index: _Input, *, out: None = None) -> Tensor: ...
@overload
def gather_nd(x: _Input, index: _Input, *, out: _Out) -> _Out: ...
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
def gaussian(
    shape: int | Sequence[int],
    mean: float = 0,
    std: float = 1,
    seed: int = 0,
    dtype: _DType = "float32",
    *,
    out: _Out,
    device: _Device | None = None,
) -> _Out: ...
@overload
def gelu(x: _Input, approximate: bool = False, *, out: None = None) -> Tensor: ...
@overload
def gelu(x: _Input, approximate: bool = False, *, out: _Out) -> _Out: ...
@overload
def gelu_grad(
    x: _Input, out_grad: _Input, approximate: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def gelu_grad(x: _Input, out_grad: _Input, approximate: bool = False, *, out: _Out) -> _Out: ...
@overload
def glu(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def glu(x: _Input, axis: int = -1, *, out: _Out) -> _Out: ...
@overload
def glu_grad(x: _Input, out_grad: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def glu_grad(x: _Input, out_grad: _Input, axis: int = -1, *, out: _Out) -> _Out: ...
@overload
def greater_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def greater_equal(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def greater_than(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def greater_than(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def grid_sample(
    x: _Input,
    grid: _Input,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    *,
    out: _Out,
) -> _Out: ...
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
def hardsigmoid(x: _Input, slope: float = 0.2, offset: float = 0.5, *, out: _Out) -> _Out: ...
@overload
def hardswish(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def hardswish(x: _Input, *, out: _Out) -> _Out: ...
@overload
def hardswish_grad(x: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def hardswish_grad(x: _Input, out_grad: _Input, *, out: _Out) -> _Out: ...
@overload
def histc(
    x: _Input, bins: int = 100, min: float = 0, max: float = 0, *, out: None = None
) -> Tensor: ...
@overload
def histc(x: _Input, bins: int = 100, min: float = 0, max: float = 0, *, out: _Out) -> _Out: ...
@overload
def hypot(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def hypot(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def index_add(
    x: _Input, index: _Input, add_value: _Input, axis: int = 0, *, out: None = None
) -> Tensor: ...
@overload
def index_add(x: _Input, index: _Input, add_value: _Input, axis: int = 0, *, out: _Out) -> _Out: ...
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
def index_put(
    x: _Input, indices: Sequence[_Input], value: _Input, accumulate: bool = False, *, out: _Out
) -> _Out: ...
@overload
def index_select(x: _Input, index: _Input, axis: int = 0, *, out: None = None) -> Tensor: ...
@overload
def index_select(x: _Input, index: _Input, axis: int = 0, *, out: _Out) -> _Out: ...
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
def integer_matmul(
    x: _Input,
    y: _Input,
    x_zero_point: _Input | None = None,
    y_zero_point: _Input | None = None,
    *,
    out: _Out,
) -> _Out: ...
@overload
def isfinite(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def isfinite(x: _Input, *, out: _Out) -> _Out: ...
@overload
def isinf(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def isinf(x: _Input, *, out: _Out) -> _Out: ...
@overload
def isnan(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def isnan(x: _Input, *, out: _Out) -> _Out: ...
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
def leaky_relu(x: _Input, negative_slope: float = 0.02, *, out: _Out) -> _Out: ...
@overload
def leaky_relu_grad(
    x: _Input, out_grad: _Input, negative_slope: float = 0.02, *, out: None = None
) -> Tensor: ...
@overload
def leaky_relu_grad(
    x: _Input, out_grad: _Input, negative_slope: float = 0.02, *, out: _Out
) -> _Out: ...
@overload
def left_shift(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def left_shift(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def lerp(x: _Input, y: _Input, weight: _Input, *, out: None = None) -> Tensor: ...
@overload
def lerp(x: _Input, y: _Input, weight: _Input, *, out: _Out) -> _Out: ...
@overload
def less_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def less_equal(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def less_than(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def less_than(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
@overload
def log(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log(x: _Input, *, out: _Out) -> _Out: ...
@overload
def log10(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log10(x: _Input, *, out: _Out) -> _Out: ...
@overload
def log1p(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log1p(x: _Input, *, out: _Out) -> _Out: ...
@overload
def log2(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def log2(x: _Input, *, out: _Out) -> _Out: ...
@overload
def log_softmax(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def log_softmax(x: _Input, axis: int = -1, *, out: _Out) -> _Out: ...
@overload
def log_softmax_grad(
    out_: _Input, out_grad: _Input, axis: int = -1, *, out: None = None
) -> Tensor: ...
@overload
def log_softmax_grad(out_: _Input, out_grad: _Input, axis: int = -1, *, out: _Out) -> _Out: ...
@overload
def logaddexp(x: _Input, y: _Input, base_2: bool = False, *, out: None = None) -> Tensor: ...
@overload
def logaddexp(x: _Input, y: _Input, base_2: bool = False, *, out: _Out) -> _Out: ...
@overload
def logit(x: _Input, eps: float = 1e-8, *, out: None = None) -> Tensor: ...
@overload
def logit(x: _Input, eps: float = 1e-8, *, out: _Out) -> _Out: ...
@overload
def masked_scale(x: _Input, mask: _Input, scale: float = 1, *, out: None = None) -> Tensor: ...
@overload
def masked_scale(x: _Input, mask: _Input, scale: float = 1, *, out: _Out) -> _Out: ...
@overload
def matmul(
    x: _Input, y: _Input, transpose_x: bool = False, transpose_y: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def matmul(
    x: _Input, y: _Input, transpose_x: bool = False, transpose_y: bool = False, *, out: _Out
) -> _Out: ...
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
def max(x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: _Out) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
@overload
def maximum(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def maximum(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def mean(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def mean(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: _Out
) -> _Out: ...
@overload
def mean_all(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def mean_all(x: _Input, *, out: _Out) -> _Out: ...
@overload
def mean_all_grad(x: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def mean_all_grad(x: _Input, out_grad: _Input, *, out: _Out) -> _Out: ...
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
def mean_grad(
    x: _Input,
    out_grad: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    reduce_all: bool = False,
    *,
    out: _Out,
) -> _Out: ...
@overload
def min(
    x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def min(x: _Input, axis: int | Sequence[int] = (), keepdim: bool = False, *, out: _Out) -> _Out: ...
@overload
def minimum(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def minimum(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def mish(x: _Input, threshold: float = 20, *, out: None = None) -> Tensor: ...
@overload
def mish(x: _Input, threshold: float = 20, *, out: _Out) -> _Out: ...
@overload
def mish_grad(
    x: _Input, out_grad: _Input, threshold: float = 20, *, out: None = None
) -> Tensor: ...
@overload
def mish_grad(x: _Input, out_grad: _Input, threshold: float = 20, *, out: _Out) -> _Out: ...
@overload
def multiply(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def multiply(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def nll_loss_grad(
    input: _Input,
    label: _Input,
    weight: _Input | None,
    total_weight: _Input,
    out_grad: _Input,
    ignore_index: int = -100,
    reduction: str = "mean",
    *,
    out: _Out,
) -> _Out: ...
@overload
def nonzero(condition: _Input, *, out: None = None) -> Tensor: ...
@overload
def nonzero(condition: _Input, *, out: _Out) -> _Out: ...
@overload
def not_equal(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def not_equal(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def pad_nd(
    x: _Input, paddings: Sequence[int], mode: str = "constant", value: float = 0, *, out: _Out
) -> _Out: ...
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
def pad_nd_grad(
    x: _Input, out_grad: _Input, paddings: Sequence[int], mode: str = "constant", *, out: _Out
) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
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
    out: _Out,
) -> _Out: ...
@overload
def pow(x: _Input, y: float = 1, *, out: None = None) -> Tensor: ...
@overload
def pow(x: _Input, y: float = 1, *, out: _Out) -> _Out: ...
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
def prod(
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    reduce_all: bool = False,
    *,
    out: _Out,
) -> _Out: ...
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
def put_along_axis(
    arr: _Input,
    indices: _Input,
    values: _Input,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    *,
    out: _Out,
) -> _Out: ...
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
def quantize_affine(
    x: _Input, scale: _Input, zero_point: _Input | None = None, dtype: _DType = "int8", *, out: _Out
) -> _Out: ...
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
def quantized_linear(
    x: _Input,
    weight: _Input,
    scales: _Input,
    offsets: _Input | None = None,
    bias: _Input | None = None,
    group_size: int = 0,
    *,
    out: _Out,
) -> _Out: ...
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
def random_exponential(
    shape: int | Sequence[int],
    rate: float = 1,
    seed: int = 0,
    dtype: _DType = "float32",
    *,
    out: _Out,
    device: _Device | None = None,
) -> _Out: ...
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
def random_integers(
    shape: int | Sequence[int],
    min: int = 0,
    max: int = 1,
    seed: int = 0,
    dtype: _DType = "int64",
    *,
    out: _Out,
    device: _Device | None = None,
) -> _Out: ...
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
def random_mask(
    shape: int | Sequence[int],
    chance: float = 0.5,
    seed: int = 0,
    dtype: _DType = "bool",
    *,
    out: _Out,
    device: _Device | None = None,
) -> _Out: ...
@overload
def reciprocal(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def reciprocal(x: _Input, *, out: _Out) -> _Out: ...
@overload
def relu(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def relu(x: _Input, *, out: _Out) -> _Out: ...
@overload
def relu_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def relu_grad(out_: _Input, out_grad: _Input, *, out: _Out) -> _Out: ...
@overload
def remainder(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def remainder(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def reshape(x: _Input, shape: int | Sequence[int], *, out: None = None) -> Tensor: ...
@overload
def reshape(x: _Input, shape: int | Sequence[int], *, out: _Out) -> _Out: ...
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
def resize(
    x: _Input,
    size: Sequence[int],
    mode: str = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    antialias: bool = False,
    *,
    out: _Out,
) -> _Out: ...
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
def resize_grad(
    out_grad: _Input,
    size: Sequence[int],
    mode: str = "nearest",
    align_corners: bool = False,
    scales: Sequence[float] = (),
    antialias: bool = False,
    *,
    out: _Out,
) -> _Out: ...
@overload
def right_shift(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def right_shift(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def roll(
    x: _Input, shifts: int | Sequence[int], axis: Sequence[int] = (), *, out: _Out
) -> _Out: ...
@overload
def rotary_embedding(
    x: _Input, cos: _Input, sin: _Input, interleaved: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def rotary_embedding(
    x: _Input, cos: _Input, sin: _Input, interleaved: bool = False, *, out: _Out
) -> _Out: ...
@overload
def round(x: _Input, decimals: int = 0, *, out: None = None) -> Tensor: ...
@overload
def round(x: _Input, decimals: int = 0, *, out: _Out) -> _Out: ...
@overload
def rsqrt(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def rsqrt(x: _Input, *, out: _Out) -> _Out: ...
@overload
def sample_multinomial(
    x: _Input, draws: _Input, num_samples: int = 1, replacement: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def sample_multinomial(
    x: _Input, draws: _Input, num_samples: int = 1, replacement: bool = False, *, out: _Out
) -> _Out: ...
@overload
def scale(
    x: _Input, scale: float = 1, bias: float = 0, bias_after_scale: bool = True, *, out: None = None
) -> Tensor: ...
@overload
def scale(
    x: _Input, scale: float = 1, bias: float = 0, bias_after_scale: bool = True, *, out: _Out
) -> _Out: ...
@overload
def scaled_elu(
    x: _Input, alpha: float = 1, scale: float = 1, input_scale: float = 1, *, out: None = None
) -> Tensor: ...
@overload
def scaled_elu(
    x: _Input, alpha: float = 1, scale: float = 1, input_scale: float = 1, *, out: _Out
) -> _Out: ...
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
def scaled_elu_grad(
    x: _Input,
    out_grad: _Input,
    alpha: float = 1,
    scale: float = 1,
    input_scale: float = 1,
    is_result: bool = False,
    *,
    out: _Out,
) -> _Out: ...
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
def searchsorted(
    sorted_sequence: _Input,
    values: _Input,
    out_int32: bool = False,
    right: bool = False,
    *,
    out: _Out,
) -> _Out: ...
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
def sigmoid(x: _Input, *, out: _Out) -> _Out: ...
@overload
def sigmoid_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def sigmoid_grad(out_: _Input, out_grad: _Input, *, out: _Out) -> _Out: ...
@overload
def sign(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sign(x: _Input, *, out: _Out) -> _Out: ...
@overload
def silu(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def silu(x: _Input, *, out: _Out) -> _Out: ...
@overload
def silu_grad(x: _Input, out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def silu_grad(x: _Input, out_: _Input, out_grad: _Input, *, out: _Out) -> _Out: ...
@overload
def sin(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sin(x: _Input, *, out: _Out) -> _Out: ...
@overload
def sinc(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sinc(x: _Input, *, out: _Out) -> _Out: ...
@overload
def sinh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sinh(x: _Input, *, out: _Out) -> _Out: ...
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
def slice(
    input: _Input,
    axes: Sequence[int],
    starts: int | Sequence[int],
    ends: int | Sequence[int],
    infer_flags: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
    *,
    out: _Out,
) -> _Out: ...
@overload
def softmax(x: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def softmax(x: _Input, axis: int = -1, *, out: _Out) -> _Out: ...
@overload
def softmax_grad(out_: _Input, out_grad: _Input, axis: int = -1, *, out: None = None) -> Tensor: ...
@overload
def softmax_grad(out_: _Input, out_grad: _Input, axis: int = -1, *, out: _Out) -> _Out: ...
@overload
def softplus(x: _Input, beta: float = 1, threshold: float = 20, *, out: None = None) -> Tensor: ...
@overload
def softplus(x: _Input, beta: float = 1, threshold: float = 20, *, out: _Out) -> _Out: ...
@overload
def softplus_grad(
    x: _Input, out_grad: _Input, beta: float = 1, threshold: float = 20, *, out: None = None
) -> Tensor: ...
@overload
def softplus_grad(
    x: _Input, out_grad: _Input, beta: float = 1, threshold: float = 20, *, out: _Out
) -> _Out: ...
@overload
def solve_triangular(
    matrix: _Input, y: _Input, upper: bool = False, unit_diagonal: bool = False, *, out: None = None
) -> Tensor: ...
@overload
def solve_triangular(
    matrix: _Input, y: _Input, upper: bool = False, unit_diagonal: bool = False, *, out: _Out
) -> _Out: ...
@overload
def sqrt(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def sqrt(x: _Input, *, out: _Out) -> _Out: ...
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
def strided_copy(
    input: _Input, dims: Sequence[int], out_stride: Sequence[int], offset: int = 0, *, out: _Out
) -> _Out: ...
@overload
def subtract(x: _Input, y: _Input, *, out: None = None) -> Tensor: ...
@overload
def subtract(x: _Input, y: _Input, *, out: _Out) -> _Out: ...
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
def sum(
    x: _Input,
    axis: int | Sequence[int] = (),
    dtype: _DType = "undefined",
    keepdim: bool = False,
    *,
    out: _Out,
) -> _Out: ...
@overload
def swiglu(x: _Input, y: _Input | None = None, *, out: None = None) -> Tensor: ...
@overload
def swiglu(x: _Input, y: _Input | None = None, *, out: _Out) -> _Out: ...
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
def take_along_axis(arr: _Input, indices: _Input, axis: int, *, out: _Out) -> _Out: ...
@overload
def tan(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def tan(x: _Input, *, out: _Out) -> _Out: ...
@overload
def tanh(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def tanh(x: _Input, *, out: _Out) -> _Out: ...
@overload
def tanh_grad(out_: _Input, out_grad: _Input, *, out: None = None) -> Tensor: ...
@overload
def tanh_grad(out_: _Input, out_grad: _Input, *, out: _Out) -> _Out: ...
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
def transpose(x: _Input, perm: Sequence[int], *, out: _Out) -> _Out: ...
@overload
def tril(x: _Input, diagonal: int = 0, *, out: None = None) -> Tensor: ...
@overload
def tril(x: _Input, diagonal: int = 0, *, out: _Out) -> _Out: ...
@overload
def triu(x: _Input, diagonal: int = 0, *, out: None = None) -> Tensor: ...
@overload
def triu(x: _Input, diagonal: int = 0, *, out: _Out) -> _Out: ...
@overload
def trunc(x: _Input, *, out: None = None) -> Tensor: ...
@overload
def trunc(x: _Input, *, out: _Out) -> _Out: ...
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
def unfold(
    x: _Input,
    kernel_sizes: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    *,
    out: _Out,
) -> _Out: ...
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
def uniform(
    shape: int | Sequence[int],
    dtype: _DType = "float32",
    min: float = 0,
    max: float = 1,
    seed: int = 0,
    *,
    out: _Out,
    device: _Device | None = None,
) -> _Out: ...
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
def vector_norm(
    x: _Input,
    axis: int | Sequence[int] = (),
    keepdim: bool = False,
    order: float = 2,
    root: bool = True,
    *,
    out: _Out,
) -> _Out: ...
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
def where(condition: _Input, x: _Input, y: _Input, *, out: _Out) -> _Out: ...
@overload
def xlogy(x: _Input, y: _Input, plus_one: bool = False, *, out: None = None) -> Tensor: ...
@overload
def xlogy(x: _Input, y: _Input, plus_one: bool = False, *, out: _Out) -> _Out: ...
