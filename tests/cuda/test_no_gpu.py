"""What the CUDA plugin and its ops do where there is no GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest

import pdplug


def test_the_plugin_loads_reports_no_devices_and_says_why():
    script = """
import pdplug
pdplug.load_plugin("cuda")
print(*pdplug.devices())
try:
    pdplug.empty(1, device="cuda:0")
except ValueError as error:
    print(error)
print(pdplug.ops.full([2], 3, device="sim:0").numpy())
"""
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    if "there is no plugin 'cuda'" in result.stderr and not os.environ.get("CI"):
        pytest.skip("needs the GPU plugin, which is built only where nvcc is found")
    assert (result.returncode, result.stderr) == (0, "")
    devices, reason, values = result.stdout.splitlines()
    assert devices == "cpu sim:0 sim:1"
    assert "no CUDA driver is installed" in reason or "no CUDA-capable device" in reason
    assert values == "[3. 3.]"


def test_an_op_with_no_cpu_kernel_says_so():
    with pytest.raises(NotImplementedError, match="'softmax' has no float32 kernel on cpu"):
        pdplug.ops.softmax(np.ones(3, np.float32))
