"""examples/rust_plugin, as its users meet it."""

import subprocess

from processes import run


def test_it_passes_the_conformance_kit(rust, sdk):
    assert (
        "scaled_add" in run(sdk / "bin/pdplug", "check", "--quick", "--strict", rust.plugin).stdout
    )


def test_it_links_to_no_host_and_exports_only_its_entry_point(rust):
    def symbols(which):
        lines = subprocess.check_output(["nm", "-D", which, rust.plugin], text=True).splitlines()
        return [line.split()[-1] for line in lines]

    assert symbols("--defined-only") == ["pdplug_plugin_descriptor"]
    assert not [name for name in symbols("--undefined-only") if name.startswith(("PD_", "dlopen"))]
    assert b"libpdplug.so" not in rust.plugin.read_bytes()


def test_python_finds_it_by_name_and_gets_numpy_s_results(rust, run_script):
    script = """
        import numpy as np, pdplug, pytest
        from pdplug import ops

        for dtype in (np.float32, np.float64):
            a, b = np.random.default_rng(0).normal(size=(2, 5, 7)).astype(dtype)
            x, y = (pdplug.from_dlpack(each).to("rusty:0") for each in (a, b))
            assert np.array_equal(ops.add(x, y).numpy(), a + b)
            assert np.array_equal(ops.relu(x).numpy(), np.maximum(a, 0))
            ops.scaled_add(x, y, a=2.5, out=y)
            assert np.array_equal(y.numpy(), 2.5 * a + b)
            assert np.array_equal(ops.scaled_add(a.T, b.T).numpy(), (a + b).T)
        with pytest.raises(ValueError) as failure:
            ops.scaled_add(a, b.T)
        print(failure.value)
    """
    printed = run_script(script, PDPLUG_PLUGIN_PATH=str(rust.folder), PDPLUG_FALLBACK="error")
    assert printed.endswith("x is (float64, [5, 7]), but y is (float64, [7, 5])\n")
