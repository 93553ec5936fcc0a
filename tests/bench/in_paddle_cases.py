"""Times small ops on the device that its argument names, for in_paddle.py.

For each op that a line of the input names, it runs a round and prints the microseconds per call.
That includes the wait for the device.
"""

import sys
import time

import numpy as np
import paddle

CALLS = 5000

device = sys.argv[1]
paddle.set_device(device)
a, b = np.random.default_rng(0).normal(size=(2, 8, 8)).astype("float32")
x, y = paddle.to_tensor(a), paddle.to_tensor(b)
# Each with its result.
OPS = {
    "add": (lambda: x + y, a + b),
    "relu": (lambda: paddle.nn.functional.relu(x), np.maximum(a, 0)),
    "matmul": (lambda: x @ y, a @ b),
}

for line in sys.stdin:
    work, expected = OPS[line.strip()]
    time.sleep(0.02)  # the other process's threads stop spinning
    start = time.perf_counter()
    for _ in range(CALLS):
        result = work()
    paddle.device.synchronize()
    microseconds = (time.perf_counter() - start) / CALLS * 1e6
    if device != "null":  # whose kernels compute nothing
        np.testing.assert_allclose(result.numpy(), expected, atol=1e-5)
    print(microseconds, flush=True)
