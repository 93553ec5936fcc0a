import ctypes
import gc

import pytest
from processes import PADDLE_PREFIX, run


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
def mock_plugin(mock_plugin_file):
    import pdplug

    pdplug.load_plugin(mock_plugin_file)
    return mock_plugin_file


@pytest.fixture
def driver_calls(mock_plugin):
    """A function that gives the calls to the mock CUDA driver since it was last asked."""
    take = ctypes.CDLL(mock_plugin).mock_take_calls
    take.restype = ctypes.c_char_p
    gc.collect()
    take()
    return lambda: take().decode().splitlines()


@pytest.fixture(scope="session")
def adapter_folder(tmp_path_factory):
    """Gives a CUSTOM_DEVICE_ROOT for those plugins, or for sim. The adapter and the runtime are
    those that `import pdplug` gets in Paddle's environment."""

    def adapter_folder(*plugins):
        folder = tmp_path_factory.mktemp("adapter")
        run(PADDLE_PREFIX / "bin/pdplug", "paddle-folder", folder, *(plugins or ["sim"]))
        return folder

    return adapter_folder
