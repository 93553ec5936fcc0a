"""communicator.h through ctypes, since the Python package leaves collectives to the frameworks."""

import ctypes
from ctypes import c_char_p, c_double, c_int64, c_size_t, c_void_p

import numpy as np

import pdplug  # noqa: F401 (it loads the library)

OPS = {"sum": 1, "product": 2, "min": 3, "max": 4, "mean": 5}
library = ctypes.CDLL("libpdplug.so.1")
library.PD_GetLastErrorMessage.restype = c_char_p


def call(name, *arguments):
    """Calls `PD_name`, and gives its result as a pointer."""
    function, status = getattr(library, "PD_" + name), ctypes.c_int()
    function.restype = c_void_p
    result = function(*arguments, ctypes.byref(status))
    if status.value:
        raise RuntimeError(library.PD_GetLastErrorMessage().decode())
    return c_void_p(result)


class Vector:
    """A tensor on a device. Its bytes come from and go to a NumPy array."""

    def __init__(self, device, array, dtype=None):
        self.array = np.array(array)
        dtype = library.PD_DataTypeFromName((dtype or self.array.dtype.name).encode(), None)
        shape = c_int64(1), (c_int64 * 1)(self.array.size), None
        data = c_void_p(self.array.ctypes.data)
        self.host = call("NewTensorFromMemory", None, dtype, *shape, data, 0, None, None)
        self._as_parameter_ = call("NewTensorOn", call("GetPlace", device.encode()), dtype, *shape)
        call("TensorCopy", self, self.host, 0)

    def tolist(self):
        call("TensorCopy", self.host, self, 0)
        return self.array.tolist()


class Communicator:
    """Calling it with "AllReduce" and the arguments calls PD_CommunicatorAllReduce."""

    def __init__(self, device, rank, rank_count, timeout=60.0):
        place, id_ = call("GetPlace", device.encode()), ctypes.create_string_buffer(8192)
        call("PlaceMakeCommunicatorId", place, id_)
        self.handle = call("NewCommunicator", place, id_, rank, rank_count, c_double(timeout))

    def __call__(self, name, *arguments):
        call("Communicator" + name, self.handle, *arguments)

    def exchange(self, sent, to, received, source):
        def side(vector, peer):
            return (c_void_p * 1)(vector._as_parameter_), (ctypes.c_int * 1)(peer), c_size_t(1)

        self("SendAndReceive", *side(sent, to), *side(received, source))

    def delete(self):
        library.PD_DeleteCommunicator(self.handle)
