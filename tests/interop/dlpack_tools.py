"""DLPack producers and consumers in ctypes, to send and see what no ordinary library would."""

import ctypes as c

CPU, CUDA, CUDA_HOST, METAL, EXTENSION = 1, 2, 3, 8, 12
READ_ONLY, IS_COPIED = 1, 2
FLOAT32, BOOL = (2, 32, 1), (6, 8, 1)


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


# Called through this type, a deleter runs without the GIL.
Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Legacy(c.Structure):
    capsule_name = b"dltensor"
    _fields_ = (("tensor", DLTensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    capsule_name = b"dltensor_versioned"
    _fields_ = (
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    )


SetError = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p, c.c_char_p)
ManagedOut = c.POINTER(c.POINTER(Versioned))
Allocate = c.PYFUNCTYPE(c.c_int, c.POINTER(DLTensor), ManagedOut, c.c_void_p, SetError)
Take = c.PYFUNCTYPE(c.c_int, c.py_object, ManagedOut)
Wrap = c.PYFUNCTYPE(c.c_int, c.POINTER(Versioned), c.POINTER(c.c_void_p))
Borrow = c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(DLTensor))
WorkStream = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))


class ExchangeApi(c.Structure):
    capsule_name = b"dlpack_exchange_api"
    _fields_ = (
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("previous", c.c_void_p),
        ("allocate", Allocate),
        ("take", Take),
        ("wrap", Wrap),
        ("borrow", Borrow),
        ("work_stream", WorkStream),
    )


def _cpython(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


_new_capsule = _cpython("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, Deleter)
_name_at = _cpython("PyCapsule_GetName", c.c_char_p, c.c_void_p)
_pointer_at = _cpython("PyCapsule_GetPointer", c.c_void_p, c.c_void_p, c.c_char_p)
_set_name = _cpython("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)
_decref = _cpython("Py_DecRef", None, c.c_void_p)
_KINDS = {kind.capsule_name: kind for kind in (Legacy, Versioned, ExchangeApi)}
_USED = {Legacy: b"used_dltensor", Versioned: b"used_dltensor_versioned"}


def capsule_name(capsule):
    return _name_at(id(capsule)).decode()


def _contents_at(address):
    name = _name_at(address)
    return _KINDS[name].from_address(_pointer_at(address, name)) if name in _KINDS else None


def contents(capsule):
    """The struct in a capsule, which it keeps alive."""
    struct = _contents_at(id(capsule))
    struct.capsule = capsule
    return struct


def consume(capsule):
    """The struct in a capsule. Releasing it is now the caller's job."""
    struct = _contents_at(id(capsule))
    _set_name(capsule, _USED[type(struct)])
    return struct


def release(managed):
    if managed.deleter:
        managed.deleter(c.addressof(managed))


def steal(address):
    """The object behind a new reference."""
    result = c.cast(address, c.py_object).value
    _decref(address)
    return result


def address_of(tensor):
    """Where a pdplug tensor's first element is."""
    return contents(tensor.__dlpack__(stream=-1, max_version=(1, 3))).tensor.data


@Deleter
def _release_if_unused(capsule):
    if managed := _contents_at(capsule):
        release(managed)


_exports = {}


@Deleter
def _delete_export(address):
    managed, producer = _exports.pop(address)
    producer.releases += 1
    # Anything that reads the description after this gets nonsense.
    for axis in range(managed.tensor.ndim if managed.tensor.shape else 0):
        managed.tensor.shape[axis] = -7


def _int64s(values):
    return None if values is None else (c.c_int64 * len(values))(*values)


class Producer:
    """Exports memory exactly as it is told to. `version` None is the legacy struct."""

    def __init__(self, memory, shape, strides=None, **details):
        self.memory, self.shape, self.strides = memory, shape, strides
        self.data = None if memory is None else details.pop("data", None) or memory.ctypes.data
        self.dtype, self.device, self.byte_offset = FLOAT32, (CPU, 0), 0
        self.version, self.flags, self.has_deleter = (1, 3), 0, True
        assert set(details) <= set(vars(self))
        vars(self).update(details)
        self.requests, self.exports, self.releases = [], 0, 0

    @classmethod
    def over(cls, tensor):
        """The memory of a float32 pdplug tensor, with no trace of its pending work."""
        device = tensor.__dlpack_device__()
        return cls(tensor, tensor.shape, tensor.strides, data=address_of(tensor), device=device)

    def describe(self):
        layout = _int64s(self.shape), _int64s(self.strides), self.byte_offset
        return DLTensor(self.data, *self.device, len(self.shape), *self.dtype, *layout)

    def export(self):
        deleter = _delete_export if self.has_deleter else Deleter()
        if self.version is None:
            managed = Legacy(self.describe(), None, deleter)
        else:
            managed = Versioned(*self.version, None, deleter, self.flags, self.describe())
        _exports[c.addressof(managed)] = managed, self
        self.exports += 1
        return managed

    def __dlpack__(self, **request):
        self.requests.append(request)
        managed = self.export()
        return _new_capsule(c.addressof(managed), managed.capsule_name, _release_if_unused)

    def __dlpack_device__(self):
        return self.device


def exchange_type(stream=None, can_lend=True, majors=(1,)):
    """A Producer class with the C exchange API, one table for each of `majors`."""

    def take(producer, out):
        out[0] = c.pointer(producer.export())
        return 0

    def borrow(producer, out):
        producer.lent = out[0] = producer.describe()
        return 0

    def work_stream(device_type, device_id, out):
        out[0] = Exchanging.stream
        return 0

    class Exchanging(Producer):
        tables = ()

    previous = None
    for major in reversed(majors):
        table = ExchangeApi(major, 3, previous)
        if major == 1:
            table.take, table.work_stream = Take(take), WorkStream(work_stream)
            table.borrow = Borrow(borrow) if can_lend else Borrow()
        Exchanging.tables += (table,)
        previous = c.addressof(table)
    Exchanging.stream = stream
    Exchanging.__dlpack_c_exchange_api__ = _new_capsule(previous, table.capsule_name, Deleter())
    return Exchanging
