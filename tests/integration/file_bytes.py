"""Tensor files put together by hand, so that they can be what no library would write."""

import json
import struct


def npy(header, data=b""):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode() + data


def shaped(shape, data=b"", descr="<f4", length=0):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}"
    return npy(header.ljust(length), data)


def tensors(header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(shape=(1,), offsets=(0, 4), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}
