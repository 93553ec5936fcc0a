"""Seeds for the readers: files as NumPy and the safetensors package write them."""

import io
from collections.abc import Iterator

import ml_dtypes
import numpy as np
import safetensors.numpy

SHAPES = [(), (3,), (2, 3), (2, 0, 3), (2, 1, 3, 2), (1,) * 64]
NEAR_THE_LIMIT = np.empty((2**31, 0, 2**31 - 1), "i2")
CODES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8"]


def counting(shape: tuple[int, ...], dtype: np.typing.DTypeLike) -> np.ndarray:
    return np.arange(int(np.prod(shape))).astype(dtype).reshape(shape)


def npy_file(array: np.ndarray, version: int = 1) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version=(version, 0))
    return file.getvalue()


def npy() -> Iterator[bytes]:
    for i, code in enumerate([*CODES, "c16"]):
        yield npy_file(counting(SHAPES[i % len(SHAPES)], code), version=1 + i % 3)
        yield npy_file(np.asfortranarray(counting((2, 3), ">" + code)))
    for code in ["O", "S2", "U2", "m8[s]", "i4,f4"]:
        yield npy_file(counting((2,), code))
    yield npy_file(counting((2,), ml_dtypes.bfloat16))
    yield npy_file(counting((2,), "f4")) * 2
    yield npy_file(NEAR_THE_LIMIT)


def with_room(file: bytes) -> bytes:
    """With a padded header, which a mutation can lengthen without having to change its length."""
    end = 8 + int.from_bytes(file[:8], "little")
    return (end + 56).to_bytes(8, "little") + file[8:end] + b" " * 64 + file[end:]


def safetensors_files() -> Iterator[bytes]:
    save = safetensors.numpy.save
    for i, code in enumerate([*CODES, ml_dtypes.bfloat16]):
        yield with_room(save({"x": counting(SHAPES[i % len(SHAPES)], code)}))
    yield with_room(save({"a": counting((2,), "f4"), "b": counting((0,), "u1")}, {"format": "np"}))
    yield save({f"layer.{i}:wéight\n": counting((i % 3,), "i2") for i in range(12)})
    yield with_room(save({"x": NEAR_THE_LIMIT}))
    yield save({})
