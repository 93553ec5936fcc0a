"""A host in Python, for what 1.1 added and signatures do not say:  host.py FOLDER_OF_PLUGINS"""

import sys
from pathlib import Path

import numpy as np
import pdplug
from pdplug import ops

pdplug.load_plugin(Path(sys.argv[1], "libpdplug_old_cpp.so"))
DEVICE = "old_cpp:0"


def on_device(*numbers):
    return pdplug.from_dlpack(np.float32(numbers), device=DEVICE)


properties = pdplug.device_properties(DEVICE)
assert properties.keys() >= {"name", "description", "total_memory", "major", "minor"}
assert (properties["compute_units"], properties["dtypes"]) == (9, ["float32"])
assert properties["has_timers"] and properties["has_collectives"]

x = on_device(2, 3)
start = pdplug.Event(DEVICE, timing=True).record()
assert pdplug.find_op("old_cpp::squared_grad")(x, x).numpy().tolist() == [4, 9]
assert pdplug.Event(DEVICE, timing=True).record().seconds_since(start) == 1
(use,) = pdplug.composites_run()
assert use.items() >= {"op": "squared_grad", "device_type": "old_cpp", "dtype": "float32"}.items()
assert (use["calls"], use["launches"]) == (1, 1)
assert on_device(2) and not on_device(0)

program = pdplug.record(lambda x: ops.multiply(x, x), x)
assert isinstance(program, pdplug.Program) and program(on_device(4, 5)).numpy().tolist() == [16, 25]
out = on_device(0, 0)
assert program(x, out=out) is out and out.numpy().tolist() == [4, 9]
assert "squared" in program.text() and "squared" not in program.text("recorded")
assert "squared" not in pdplug.record(lambda x: ops.multiply(x, x), x, fuse=False).text("launches")
counts = {"inputs": 1, "outputs": 1, "recorded": 1, "fused": 1, "launches": 1}
assert program.stats().items() >= counts.items()
assert program.stats().keys() >= {"temporary_bytes", "plain_launches", "graph_launches"}
print("ok")
