"""A plugin's own ops: written inputs, gradients, compilation, and serving ATen's ops."""

from pathlib import Path

from processes import LONG_TIMEOUT, run_python


def test_a_plugin_s_own_ops_are_whole_ops(build):
    script = Path(__file__).with_name("vendor_ops.py")
    plugin = build / "tests/fixtures/libpdplug_acme.so"
    report = run_python(script, plugin, timeout=LONG_TIMEOUT, PDPLUG_FALLBACK="error").stdout
    assert report.split()[-1] == "exported_code_takes_other_sizes"
