"""Calls kernels from Python with ctypes alone:  python main.py LIBRARY [DEVICE [PLUGIN]]

LIBRARY is "$(pdplug --prefix)/lib/libpdplug.so.1". The pdplug package is the usual way: this shows
what any language with a C interface has to do.
"""

import ctypes
import os
import sys
from contextlib import ExitStack
from ctypes import c_char_p, c_double, c_float, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

C_SUCCESS = 0
PD_DTYPE_UNDEFINED, PD_DTYPE_FLOAT32 = 0, 11
PD_FORMAT_PRESERVE = 0
PD_TO_COPY = 2
PD_VALUE_FLOAT = 4

# Each function's result and parameters. Without them, ctypes would cut pointers down to an int.
POINTER, ENUM, FLAGS, STATUS = c_void_p, c_uint32, c_uint32, ctypes.POINTER(c_uint32)
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "PD_GetLastErrorMessage": (c_char_p,),
    "PD_LoadPlugin": (POINTER, c_char_p, STATUS),
    "PD_GetPlace": (POINTER, c_char_p, STATUS),
    "PD_PlaceGetName": (c_char_p, POINTER),
    "PD_NewTensor": (POINTER,),
    "PD_NewTensorFromMemory": (
        *(POINTER, POINTER, ENUM, c_int64, POINTER, POINTER),
        *(POINTER, FLAGS, POINTER, POINTER, STATUS),
    ),
    "PD_NewTensorTo": (POINTER, POINTER, POINTER, ENUM, ENUM, FLAGS, STATUS),
    "PD_TensorCopy": (None, POINTER, POINTER, FLAGS, STATUS),
    "PD_DeleteTensor": (None, POINTER),
    "PD_CallOp": (None, c_char_p, POINTER, *(POINTER, c_size_t) * 3, STATUS),
}


class Attr(ctypes.Structure):
    """PD_Attr, with the one member of its union that is used here."""

    _fields_ = (("name", c_char_p), ("kind", ENUM), ("count", c_size_t), ("f", c_double))


class Library:
    def __init__(self, path: str) -> None:
        self.c = ctypes.CDLL(path)
        for name, (result, *parameters) in FUNCTIONS.items():
            function = getattr(self.c, name)
            function.restype, function.argtypes = result, parameters

    def checked(self, name: str, *arguments: object) -> Any:
        """Calls a function whose last parameter is a status, and raises its error."""
        status = c_uint32()
        result = getattr(self.c, name)(*arguments, ctypes.byref(status))
        if status.value != C_SUCCESS:
            raise RuntimeError(self.c.PD_GetLastErrorMessage().decode(errors="replace"))
        return result

    def call(self, op: str, inputs: list[int], out: int, **numbers: float) -> None:
        attrs = [Attr(name.encode(), PD_VALUE_FLOAT, 0, value) for name, value in numbers.items()]
        counted = (*array(POINTER, inputs), *array(Attr, attrs), *array(POINTER, [out]))
        self.checked("PD_CallOp", op.encode(), None, *counted)


def array(kind: Any, items: list[Any]) -> tuple[Any, int]:
    return (kind * len(items))(*items), len(items)


def main(library: str, device: str = "sim:0", plugin: str | None = None) -> None:
    pd = Library(library)
    if plugin:
        pd.checked("PD_LoadPlugin", os.fsencode(plugin))
    place = pd.checked("PD_GetPlace", device.encode())
    values, _ = array(c_float, [1, 2, 3, 4, 5, 6])
    dims, rank = array(c_int64, [2, 3])

    with ExitStack() as cleanup:

        def owned(tensor: int) -> int:
            cleanup.callback(pd.c.PD_DeleteTensor, tensor)
            return tensor

        # A tensor on our own array, which outlives it, and a copy of that on the device.
        memory = (None, PD_DTYPE_FLOAT32, rank, dims, None, values, 0, None, None)
        host = owned(pd.checked("PD_NewTensorFromMemory", *memory))
        target = (place, PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, PD_TO_COPY)
        x = owned(pd.checked("PD_NewTensorTo", host, *target))

        # A blank output receives the result, and one with storage is written in place.
        total = owned(pd.c.PD_NewTensor())
        pd.call("add", [x, x], total)
        pd.call("scale", [total], total, scale=5)

        # The copy back waits for the device.
        pd.checked("PD_TensorCopy", host, total, 0)
    name = pd.c.PD_PlaceGetName(place).decode()
    print(f"10 * x on {name}:", *(f"{value:g}" for value in values))


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")
