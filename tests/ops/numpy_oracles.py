"""What NumPy makes of the ops that move data or also take integers.

Each takes the op's arguments as attributes of `a`, with floats widened. Its result is then cast to
the output's dtype.
"""

import ml_dtypes
import numpy as np
from indexing_oracles import INDEXING_ORACLES
from kit_cases import dtype_named, is_inexact, widened
from quantization_oracles import QUANTIZATION_ORACLES


def cast(x, dtype):
    """NumPy's and ml_dtypes' conversions, with pdplug's rule where they leave the result open."""
    x = widened(np.asarray(x))
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        x = x.real
    if dtype.kind in "iu" and is_inexact(x.dtype):
        limits = np.iinfo(dtype)
        return np.asarray(
            np.nan_to_num(x.astype(np.longdouble)).clip(limits.min, limits.max), dtype
        )
    if not is_inexact(dtype) or dtype.itemsize > 2:
        return x.astype(dtype)
    # Some of these conversions go through float32. Rounding to odd makes that harmless.
    exact = x.astype(np.longdouble)
    if dtype == ml_dtypes.float8_e4m3fn:
        exact = exact.clip(-448, 448)
    near = np.asarray(exact, np.float32)
    inward = np.where(abs(near) > abs(exact), np.nextafter(near, np.float32(0)), near)
    return np.asarray(inward.view(np.uint32) | (inward != exact)).view(np.float32).astype(dtype)


def dtype_or(name, otherwise):
    return otherwise if name == "undefined" else dtype_named(name)


def full(shape, value, dtype):
    return np.full(shape, cast(value, dtype))


def arange(a):
    steps = np.arange(len(np.arange(a.start, a.end, a.step)))
    if all(isinstance(number, int) for number in (a.start, a.end, a.step)):
        steps = np.arange(len(range(a.start, a.end, a.step)))
    return cast(a.start + steps * a.step, a.key)


def reshape(a):
    return a.x.reshape([a.x.shape[d] if n == 0 and a.x.size else n for d, n in enumerate(a.shape)])


def slice_(a):
    index = [slice(None)] * a.input.ndim
    for axis, start, end in zip(a.axes, a.starts, a.ends, strict=True):
        index[axis] = start if axis in a.decrease_axis else slice(start, end)
    return a.input[tuple(index)]


def gather_nd(a):
    lookups = a.index.shape[:-1]
    rows = [a.x[tuple(a.index[at])] for at in np.ndindex(lookups)]
    return np.array(rows, a.x.dtype).reshape(lookups + a.x.shape[a.index.shape[-1] :])


def embedding(a):
    weight = a.weight.copy()
    if a.padding_idx >= 0:
        weight[a.padding_idx] = 0
    return weight[a.x]


def divide(a):
    # The remainder of fmod has the sign of x, so the division that follows is exact.
    return a.x / a.y if is_inexact(a.key) else (a.x - np.fmod(a.x, a.y)) // a.y


def power(a):
    # Given one exponent of 0.5, NumPy would take a root, which differs at -0 and -inf.
    return np.power(a.x, np.full(a.x.shape, a.y, a.x.dtype))


def scale(a):
    dtype = a.x.dtype if a.key == a.x.dtype else np.dtype("float32")
    factor, bias = cast(a.scale, dtype), cast(a.bias, dtype)
    if bias == 0:
        return a.x * factor
    return a.x * factor + bias if a.bias_after_scale else (a.x + bias) * factor


def axes_of(a):
    return tuple(np.atleast_1d(a.axis)) or None if a.x.ndim else None


def reduce_with(function):
    return lambda a: function(a.x, axes_of(a), keepdims=a.keepdim)


def sum_(a):
    dtype = dtype_or(a.dtype, np.dtype("int64") if a.key in ("bool", "int32") else a.key)
    x = widened(cast(a.x, dtype), a.real)
    return x.sum(axes_of(a), x.dtype, keepdims=a.keepdim)


def position_with(function):
    def oracle(a):
        axis = None if a.flatten or a.x.ndim == 0 else a.axis
        return function(a.x, axis, keepdims=a.keepdims).astype(a.dtype)

    return oracle


def prod(a):
    return a.x.prod(None if a.reduce_all else axes_of(a), a.x.dtype, keepdims=a.keepdim)


def scan(a):
    x = np.moveaxis(np.atleast_1d(a.x), a.axis, -1)
    ufuncs = {"prod": np.multiply, "max": np.maximum, "min": np.minimum, "logsumexp": np.logaddexp}
    out = ufuncs[a.combine].accumulate(x, -1, x.dtype)
    indices = np.maximum.accumulate(((x == out) | (x != x)) * np.arange(x.shape[-1]), -1)
    out, indices = (np.moveaxis(y, -1, a.axis).reshape(a.x.shape) for y in (out, indices))
    return out, indices if a.combine in ("max", "min") else None


def cumsum(a):
    x, axis = (a.x.ravel(), 0) if a.flatten or a.x.ndim == 0 else (a.x, a.axis)
    x = np.moveaxis(x, axis, 0)[:: -1 if a.reverse else 1]
    sums = np.cumulative_sum(x, axis=0, dtype=x.dtype, include_initial=True)
    out = np.moveaxis((sums[:-1] if a.exclusive else sums[1:])[:: -1 if a.reverse else 1], 0, axis)
    return out if a.flatten else out.reshape(a.x.shape)


def matmul(a):
    x = a.x.mT if a.transpose_x and a.x.ndim > 1 else a.x
    return x @ (a.y.mT if a.transpose_y and a.y.ndim > 1 else a.y)


def binary(function):
    return lambda a: function(a.x, a.y)


def unary(function):
    return lambda a: function(a.x)


ELEMENTWISE_ORACLES = {
    "acos": unary(np.arccos),
    "acosh": unary(np.arccosh),
    "asin": unary(np.arcsin),
    "asinh": unary(np.arcsinh),
    "atan": unary(np.arctan),
    "atan2": binary(np.arctan2),
    "atanh": unary(np.arctanh),
    "bitwise_xor": binary(np.bitwise_xor),
    "ceil": unary(np.ceil),
    "clip": lambda a: np.clip(
        a.x, *(cast(bound, a.key).astype(a.x.dtype) for bound in (a.min, a.max))
    ),
    "copysign": binary(np.copysign),
    "cos": unary(np.cos),
    "cosh": unary(np.cosh),
    "exp2": unary(np.exp2),
    "expm1": unary(np.expm1),
    "floor": unary(np.floor),
    "floor_divide": binary(np.floor_divide),
    "fmod": binary(np.fmod),
    "hypot": binary(np.hypot),
    "isfinite": unary(np.isfinite),
    "isinf": unary(np.isinf),
    "isnan": unary(np.isnan),
    "left_shift": binary(np.left_shift),
    "log10": unary(np.log10),
    "log1p": unary(np.log1p),
    "log2": unary(np.log2),
    "logaddexp": lambda a: (np.logaddexp2 if a.base_2 else np.logaddexp)(a.x, a.y),
    "reciprocal": unary(np.reciprocal),
    "remainder": binary(np.remainder),
    "right_shift": binary(np.right_shift),
    "round": lambda a: np.round(a.x, a.decimals),
    "sign": lambda a: np.nan_to_num(np.sign(a.x)),
    "sinc": unary(np.sinc),
    "sinh": unary(np.sinh),
    "tan": unary(np.tan),
    "trunc": unary(np.trunc),
}

NUMPY_ORACLES = {
    **ELEMENTWISE_ORACLES,
    **INDEXING_ORACLES,
    **QUANTIZATION_ORACLES,
    "abs": unary(np.abs),
    "add": binary(np.add),
    "arange": arange,
    "argmax": position_with(np.argmax),
    "argmin": position_with(np.argmin),
    "assign": unary(np.copy),
    "bitwise_and": binary(np.bitwise_and),
    "bitwise_not": unary(np.invert),
    "bitwise_or": binary(np.bitwise_or),
    "cast": lambda a: cast(a.x, dtype_named(a.dtype)),
    "concat": lambda a: np.concatenate(a.x, a.axis),
    "contiguous": unary(np.copy),
    "cumsum": cumsum,
    "divide": divide,
    "embedding": embedding,
    "equal": binary(np.equal),
    "exp": unary(np.exp),
    "fill": lambda a: full(a.x.shape, a.value, a.key),
    "full": lambda a: full(a.shape, a.value, dtype_named(a.dtype)),
    "full_like": lambda a: full(a.x.shape, a.value, dtype_or(a.dtype, a.key)),
    "gather_nd": gather_nd,
    "greater_equal": binary(np.greater_equal),
    "greater_than": binary(np.greater),
    "less_equal": binary(np.less_equal),
    "less_than": binary(np.less),
    "log": unary(np.log),
    "masked_scale": lambda a: a.x * a.mask * a.scale,
    "matmul": matmul,
    "max": reduce_with(np.max),
    "maximum": binary(np.maximum),
    "mean": reduce_with(np.mean),
    "mean_all": lambda a: np.mean(a.x),
    "min": reduce_with(np.min),
    "minimum": binary(np.minimum),
    "multiply": binary(np.multiply),
    "not_equal": binary(np.not_equal),
    "pow": power,
    "prod": prod,
    "relu": lambda a: np.maximum(a.x, 0),
    "reshape": reshape,
    "scale": scale,
    "scan": scan,
    "slice": slice_,
    "sqrt": unary(np.sqrt),
    "strided_copy": lambda a: a.input,
    "subtract": binary(np.subtract),
    "sum": sum_,
    "sin": unary(np.sin),
    "tanh": unary(np.tanh),
    "transpose": lambda a: a.x.transpose(a.perm),
    "tril": lambda a: np.tril(a.x, np.clip(a.diagonal, -1000, 1000)),
    "where": lambda a: np.where(a.condition, a.x, a.y),
}
