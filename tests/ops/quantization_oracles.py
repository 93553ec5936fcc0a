"""What NumPy makes of the quantization ops."""

import numpy as np
from kit_cases import dtype_named


def in_kernel_precision(a, x):
    """A quotient is rounded to an integer, so a more precise one could give another answer."""
    return x.astype(np.float64 if a.key == "float64" else np.float32)


def levels(quotient, zero_point, dtype):
    limits = np.iinfo(dtype)
    rounded = np.rint(quotient).astype(np.float64) + (0 if zero_point is None else zero_point)
    return np.fmin(np.fmax(rounded, limits.min), limits.max).astype(dtype)


def centered(x, zero_point):
    return x.astype(np.int32) - (0 if zero_point is None else zero_point.astype(np.int32))


def quantize_affine(a):
    quotient = in_kernel_precision(a, a.x) / in_kernel_precision(a, a.scale)
    return levels(quotient, a.zero_point, dtype_named(a.dtype))


def dynamic_quantize(a):
    def parameters(x):
        low, high = x.min(initial=0), x.max(initial=0)
        return low, (high - low) / 255 if high > low else x.dtype.type(1)

    x = in_kernel_precision(a, a.x)
    low, scale = parameters(x)
    zero_point = levels(-low / scale, None, np.uint8)
    return levels(x / scale, zero_point, np.uint8), parameters(a.x)[1], zero_point


QUANTIZATION_ORACLES = {
    "dequantize_affine": lambda a: centered(a.x, a.zero_point).astype(a.scale.dtype) * a.scale,
    "dynamic_quantize": dynamic_quantize,
    "integer_matmul": lambda a: centered(a.x, a.x_zero_point) @ centered(a.y, a.y_zero_point),
    "quantize_affine": quantize_affine,
}
