"""How the cpu and sim plugins find oneDNN, and how it behaves in a process with other users."""

import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from processes import PADDLE_PACKAGE, run_paddle_python, run_python

import pdplug

PACKAGE = Path(pdplug.__file__).parent
PLUGINS = PACKAGE / "lib/pdplug/plugins"
COPY = "pd-dnnl.so.3"

# Whole numbers, so that every order of summation is exact.
PRELUDE = """
import os, re, sys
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

def mapped(pattern):
    return sorted(set(re.findall(rf"/\\S*(?:{pattern})\\S*", open("/proc/self/maps").read())))
"""


def run(code, python=run_python, **environment):
    environment = {"PDPLUG_NUM_THREADS": "3"} | environment
    return python("-c", PRELUDE + textwrap.dedent(code), **environment)


def runtimes(log):
    return set(re.findall(r"cpu,runtime:(\w+)", log))


def test_it_is_opened_at_first_use_and_once_for_both_plugins():
    code = """
        import pdplug
        pdplug.devices()
        pdplug.ops.matmul(a.astype("float64"), a.astype("float64"))
        assert mapped("dnnl") == []
        ours("cpu"), ours("sim:0")
        print(*mapped("dnnl"))
    """
    result = run(code)
    assert (result.stdout.strip(), result.stderr) == (str((PLUGINS / COPY).resolve()), "")


@pytest.mark.parametrize("threads", [1, 3])
def test_it_uses_as_many_threads_as_it_is_told(threads):
    code = """
        before = len(os.listdir("/proc/self/task"))
        ours()
        print(len(os.listdir("/proc/self/task")) - before + 1)
    """
    assert int(run(code, PDPLUG_NUM_THREADS=str(threads), OMP_NUM_THREADS="2").stdout) == threads


def test_the_wheel_runs_it_with_the_systems_libraries_alone(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([[1, 2], [3, 4]]))
    log = subprocess.check_output(
        [PACKAGE / "bin/pdplug", "run", "matmul", "x.npy", "x.npy", "-o", "y.npy"],
        env={"ONEDNN_VERBOSE": "1"},
        cwd=tmp_path,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    )
    assert ",gemm_api," in log
    assert np.load(tmp_path / "y.npy").tolist() == [[7, 10], [15, 22]]
    assert "Apache License" in (PACKAGE / "share/pdplug/onednn/LICENSE").read_text()


@pytest.mark.parametrize(
    ("setting", "reason"), [("/missing/file", "No such file"), ("libm.so.6", "undefined symbol")]
)
def test_a_library_that_cannot_be_used_costs_one_warning(setting, reason):
    (warning,) = run("ours(), ours()", PDPLUG_ONEDNN=setting).stderr.splitlines()
    assert re.match(f"pdplug: warning: .* without oneDNN: .*{reason}.*PDPLUG_ONEDNN", warning)


def test_a_child_can_use_it_whenever_it_was_forked():
    code = """
        import signal, threading, warnings
        import pdplug
        warnings.simplefilter("ignore")
        ours()
        stop = threading.Event()

        def make_new_primitives():
            rows = 3
            while not stop.is_set():
                pdplug.ops.conv2d(np.ones((1, 16, rows := rows + 1, 9), "float32"), w)

        busy = threading.Thread(target=make_new_primitives, daemon=True)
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


def test_the_process_can_end_while_streams_are_using_it():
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


@pytest.mark.parametrize("first", ["ours()", "pass"])
def test_pytorch_keeps_its_own_onednn_and_we_keep_ours(first):
    code = f"""
        {first}
        import torch
        out = torch.nn.functional.conv2d(torch.from_numpy(x).to_mkldnn(), torch.from_numpy(w))
        assert (out.to_dense().numpy() == convolved).all()
        ours()
    """
    assert runtimes(run(code, ONEDNN_VERBOSE="1").stdout) == {"OpenMP", "threadpool"}


# The copy of sim finds oneDNN because pdplug has opened it, or else because it is told where.
@pytest.mark.parametrize(("first", "setting"), [("ours()", ""), ("pass", str(PLUGINS / COPY))])
def test_paddle_keeps_its_own_onednn_and_runs_a_lone_copy_of_sim(tmp_path, first, setting):
    shutil.copy(PLUGINS / "libpdplug_sim.so", tmp_path)
    code = f"""
        {first}
        import paddle
        conv2d = paddle.nn.functional.conv2d
        paddle.set_device("cpu")
        paddle.set_flags(dict(FLAGS_use_onednn=True))
        paddle.enable_static()
        theirs = conv2d(paddle.static.data("x", x.shape), paddle.static.data("w", w.shape))
        executor = paddle.static.Executor(paddle.CPUPlace())
        (out,) = executor.run(feed=dict(x=x, w=w), fetch_list=[theirs])
        assert (out == convolved).all()
        paddle.disable_static()
        paddle.set_flags(dict(FLAGS_use_onednn=False))
        paddle.set_device("sim")
        assert (conv2d(paddle.to_tensor(x), paddle.to_tensor(w)).numpy() == convolved).all()
        print("end of Paddle", flush=True)
        ours()
    """
    settings = {"CUSTOM_DEVICE_ROOT": str(tmp_path), "PDPLUG_ONEDNN": setting}
    result = run(code, run_paddle_python, **settings, ONEDNN_VERBOSE="1")
    log = result.stdout.partition("end of Paddle")[0]
    assert runtimes(log) == {"OpenMP", "threadpool"}
    assert log.count(",exec,cpu,convolution,") == (2 if setting else 3)
    assert "without oneDNN" not in result.stderr


def test_another_onednn_with_global_symbols_does_not_capture_ours():
    libraries = PADDLE_PACKAGE / "libs"
    code = "import ctypes; ctypes.CDLL('libdnnl.so.3', ctypes.RTLD_GLOBAL); ours()"
    result = run(code, LD_LIBRARY_PATH=str(libraries), ONEDNN_VERBOSE="1")
    assert (runtimes(result.stdout), result.stderr) == ({"threadpool"}, "")


def test_a_lone_copy_of_a_plugin_works_without_it_and_says_so(tmp_path):
    shutil.copy(PLUGINS / "libpdplug_sim.so", tmp_path)
    (warning,) = run("ours('sim:0')", PDPLUG_PLUGIN_PATH=str(tmp_path)).stderr.splitlines()
    assert f"without oneDNN: {tmp_path / COPY}" in warning
