"""To and from NumPy arrays. This is imported only when one is needed."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pdplug import _core

# The dtypes that NumPy has only through ml_dtypes, and the integers that carry their bits.
_CARRIERS = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}


def to_numpy(
    tensor: _core.Tensor, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    _core.check_readable(tensor)
    if tensor.device != "cpu":
        if copy is False:
            raise ValueError(f"copy is False, but the tensor must be copied from {tensor.device}")
        tensor, copy = tensor.to("cpu"), None
    array: NDArray[Any]
    if carrier := _CARRIERS.get(tensor.dtype):
        array = np.from_dlpack(_core.reinterpret(tensor, carrier)).view(_ml_dtype(tensor.dtype))
    else:
        array = np.from_dlpack(tensor)
    return np.array(array, dtype, copy=copy)


def bits_of(array: NDArray[Any]) -> NDArray[Any] | None:
    """The same memory as integers if the dtype is from ml_dtypes, or else None."""
    carrier = _CARRIERS.get(array.dtype.name)
    return array.view(carrier) if carrier and array.dtype.isnative else None


def _ml_dtype(name: str) -> type:
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError(
            f"NumPy has no {name}: install ml_dtypes, or convert first with to('float32')"
        ) from error
    scalar_type: type = getattr(ml_dtypes, name)
    return scalar_type
