import ctypes
import gc
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(params=["cpu", "sim:0"])
def device(request):
    return request.param


@pytest.fixture
def sim():
    """A simulated device whose every piece of work is late, so that a missing wait shows."""
    import pdplug

    pdplug.load_plugin("sim")
    pdplug.ops.sim_configure(delay_us=300, device="sim:0")
    yield "sim:0"
    pdplug.ops.sim_resume(device="sim:0")
    pdplug.ops.sim_configure(delay_us=0, memory_bytes=16 << 30, device="sim:0")
    pdplug.synchronize()


@pytest.fixture(scope="session")
def compile_plugin(tmp_path_factory):
    def compile_plugin(source, include):
        library = tmp_path_factory.mktemp("plugin") / "plugin.so"
        compiler = os.environ.get("CXX", "c++").split()
        flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{include}"]
        subprocess.run([*compiler, *flags, source, "-o", library], check=True)
        return library

    return compile_plugin


@pytest.fixture(scope="session")
def mock_plugin(compile_plugin):
    import pdplug

    library = compile_plugin(HERE / "mock_plugin.cpp", pdplug.get_include())
    pdplug.load_plugin(library)
    return library


@pytest.fixture
def driver_calls(mock_plugin):
    """A function that gives the calls to the mock CUDA driver since it was last asked."""
    take = ctypes.CDLL(mock_plugin).mock_take_calls
    take.restype = ctypes.c_char_p
    gc.collect()
    take()
    return lambda: take().decode().splitlines()
