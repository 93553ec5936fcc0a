"""pdplug.paddle: a plugin's own ops on Paddle's tensors."""

from paddle_tools import ROOT
from processes import run_paddle_python

SCRIPT = ROOT / "tests/fixtures/own_ops_in_paddle.py"


def test_own_ops_on_the_cpu_and_on_a_device_with_streams(adapter_folder, build):
    result = run_paddle_python(
        SCRIPT,
        "composed",
        build / "tests/fixtures/libpdplug_composed.so",
        CUSTOM_DEVICE_ROOT=adapter_folder(),
        PDPLUG_SIM_KERNELS="core",
        PDPLUG_SIM_DELAY_US=200,
        PDPLUG_FALLBACK="allow",
    )
    assert result.stdout.split()[-1] == "under_to_static"


def test_a_vendors_kernels_beside_a_device_that_is_loaded_directly(adapter_folder, build):
    folder = adapter_folder(build / "tests/fixtures/libpdplug_acme.so")
    (folder / "sim.so").symlink_to(build / "plugins/libpdplug_sim.so")
    result = run_paddle_python(SCRIPT, "acme", CUSTOM_DEVICE_ROOT=folder, PDPLUG_FALLBACK="allow")
    assert result.stdout.split()[-1] == "a_device_that_is_loaded_directly_is_refused"


def test_importing_pdplug_does_not_import_paddle():
    run_paddle_python("-c", "import sys, pdplug; assert 'paddle' not in sys.modules")
