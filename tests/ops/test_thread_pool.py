"""Threaded kernels in a process: how many threads they start, and a fork or exit during one."""

import textwrap

import pytest
from processes import run_python

# Whole numbers, so that every order of summation is exact.
PRELUDE = """
import os
import numpy as np

rng = np.random.default_rng(3)
x = rng.integers(-4, 5, (1, 16, 34, 34)).astype("float32")
w = rng.integers(-4, 5, (16, 16, 3, 3)).astype("float32")
a = x.reshape(136, 136)
windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
convolved, squared = np.einsum("nchwij,ocij->nohw", windows, w), np.einsum("ij,jk", a, a)

def ours(device="cpu"):
    import pdplug
    image, filters, matrix = (pdplug.from_dlpack(t).to(device) for t in (x, w, a))
    assert (pdplug.ops.conv2d(image, filters).numpy() == convolved).all()
    assert (pdplug.ops.matmul(matrix, matrix).numpy() == squared).all()
"""


def run(code, **environment):
    environment = {"PDPLUG_NUM_THREADS": "3"} | environment
    return run_python("-c", PRELUDE + textwrap.dedent(code), **environment)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_pool_has_as_many_threads_as_it_is_told(threads):
    code = """
        before = len(os.listdir("/proc/self/task"))
        ours()
        print(len(os.listdir("/proc/self/task")) - before + 1)
    """
    assert int(run(code, PDPLUG_NUM_THREADS=str(threads), OMP_NUM_THREADS="2").stdout) == threads


def test_a_child_has_a_pool_whenever_it_was_forked():
    code = """
        import signal, threading, warnings
        import pdplug
        warnings.simplefilter("ignore")
        ours()
        stop = threading.Event()

        def convolve():
            rows = 3
            while not stop.is_set():
                pdplug.ops.conv2d(np.ones((1, 16, rows := rows + 1, 9), "float32"), w)

        busy = threading.Thread(target=convolve, daemon=True)
        busy.start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                ours()
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
        busy.join()
    """
    assert run(code).stderr == ""


def test_the_process_can_end_while_streams_use_the_pool():
    code = """
        import pdplug
        ours("sim:0")
        image, filters, matrix = (pdplug.from_dlpack(t).to("sim:0") for t in (x, w, a))
        pdplug.ops.sim_stall(device="sim:0")
        for top in range(30):
            pdplug.ops.conv2d(image, filters, paddings=[top % 3, 1], strides=[top + 1, 1])
            pdplug.ops.matmul(matrix, matrix)
        pdplug.ops.sim_resume(device="sim:0")
    """
    for _ in range(10):  # the exit meets the stream at another point each time
        assert run(code).stderr == ""
