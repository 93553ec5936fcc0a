"""A host in Python, for what signatures do not say:  host.py FOLDER_OF_PLUGINS"""

import sys
from pathlib import Path

import numpy as np
import pdplug
from pdplug import ops


def raises(kind, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except kind:
        return True
    return False


for name in ("old_c", "old_cpp"):
    pdplug.load_plugin(Path(sys.argv[1], f"libpdplug_{name}.so"))
assert {"cpu", "sim:0", "old_c:5", "old_cpp:1"} <= set(pdplug.devices())
assert Path(pdplug.get_include(), "pdplug/pdplug.h").is_file()
assert pdplug.__version__.startswith("1.")

a = np.arange(6, dtype=np.float32).reshape(2, 3)
t = pdplug.from_dlpack(a.T)
assert (t.shape, t.strides, t.offset, t.ndim, t.size) == ((3, 2), (1, 3), 0, 2, 6)
assert (t.dtype, t.device) == ("float32", "cpu")
assert (t.is_contiguous, t.is_pinned, t.is_read_only) == (False, False, False)
assert np.shares_memory(t.to().numpy(), a) and not np.shares_memory(t.to(copy=True).numpy(), a)
assert t.contiguous().strides == (2, 1) and t.to(copy=True).strides == (1, 3)
assert t.as_strided([2], [4]).numpy().tolist() == [0, 4]
assert (pdplug.empty(2).dtype, pdplug.empty([2]).device) == ("float32", "cpu")
assert np.array_equal(np.from_dlpack(pdplug.empty([3, 2]).copy_(t)), a.T)
assert pdplug.empty([2, 3, 4, 5]).to(memory_format="channels_last").strides == (60, 1, 15, 3)

with pdplug.Stream("old_cpp:1") as stream:
    assert pdplug.current_stream("old_cpp:1") == stream
    x = pdplug.from_dlpack(a).to("old_cpp:1", "bfloat16", non_blocking=True)
    y = ops.axpy(x, x, a=2)
    event = pdplug.Event(stream.device).record()
assert not event.is_done()
pdplug.synchronize()
assert event.is_done() and np.array_equal(y.to("cpu", "float32").numpy(), 3 * a)

out = np.empty_like(a)
assert ops.scale(a, 2, bias=1, out=out) is out and np.array_equal(out, 2 * a + 1)
ops.relu(t.to("old_c"))
assert all(
    {"op", "device_type", "dtype", "calls", "seconds"} <= missed.keys()
    for missed in pdplug.missed_kernels()
)
assert "relu" in [missed["op"] for missed in pdplug.missed_kernels(clear=True)]
assert pdplug.memory_stats("old_c").keys() >= {
    *("allocated", "peak_allocated", "reserved", "peak_reserved", "cache_hits", "cache_misses"),
    *("retries", "device_total", "device_free"),
}

assert raises(ValueError, ops.add, a, a.T)
assert raises(ValueError, t.to, "nowhere:0")
assert raises(TypeError, ops.add, a, a.astype(np.int8))
assert raises(IndexError, ops.sum, a, [2])
assert raises(BufferError, pdplug.from_dlpack, a, device="sim:0", copy=False)
assert raises(MemoryError, pdplug.empty, 1 << 40, device="sim:0")
assert raises(NotImplementedError, ops.axpy, a, None)
assert raises(RuntimeError, pdplug.empty(13, "int8").to, "old_c")
assert raises(AttributeError, getattr, ops, "no_such_op")
print("ok")
