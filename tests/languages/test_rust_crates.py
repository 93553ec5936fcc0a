"""The safe crate: its own tests, its documentation, and each release's frozen programs."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import gate

TESTS = Path(__file__).parents[1]
BEHAVIOUR = TESTS / "languages/rust/behaviour"
CASES = [
    f"{path.stem}::{name}"
    for path in sorted(BEHAVIOUR.glob("*.rs"))
    for name in re.findall(r"#\[test\]\nfn (\w+)", path.read_text())
]


@pytest.fixture(scope="module")
def behaviour(rust, tmp_path_factory):
    return rust.rustc(BEHAVIOUR / "main.rs", tmp_path_factory.mktemp("tests") / "main", "--test")


@pytest.fixture(scope="module")
def queued(rust, tmp_path_factory):
    """The plugin whose device has every optional group. Its collectives leave folders in TMPDIR."""
    library = tmp_path_factory.mktemp("queued") / "libpdplug_queued.so"
    return rust.rustc(TESTS / "languages/rust/queued/lib.rs", library, "--crate-type=cdylib")


@pytest.mark.parametrize("case", CASES)
def test_behaviour(behaviour, rust, queued, run, case, tmp_path):
    folders = f"{rust.folder}:{queued.parent}"
    result = run(
        behaviour, "--exact", case, PDPLUG_PLUGIN_PATH=folders, QUEUED_FAULTS="1", TMPDIR=tmp_path
    )
    assert f"ok. 1 passed; 0 failed; 0 ignored; 0 measured; {len(CASES) - 1} " in result.stdout, (
        result.stdout + result.stderr
    )


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("init:panic", "panicked: at init"),
        ("init:bomb", "panicked: a value, not a message"),
        ("init:error", "error at init"),
        ("two_devices:error", "a plugin has only one device type"),
        ("no_such_input:error", "'relu': the kernel has no input 1"),
        ("forgets_streams:error", "the device has no streams: register it with `.streams()`"),
        ("not_written:error", "input 0 of 'peek' is no Tensor!, so it cannot be a TensorInOut"),
        ("cast_in_composite:error", "the composite of 'relu' cannot use `.input()`"),
        ("count:panic", "there is no device 'probe': panicked: at count"),
    ],
)
def test_a_mistake_in_init_is_the_host_s_error(rust, run, plan, message):
    host = rust.folder / "rust_host"
    result = run(host, "probe", PDPLUG_PLUGIN_PATH=rust.folder, PROBE_PLAN=plan)
    assert result.returncode == 1
    assert message in result.stderr


def test_a_plugin_whose_panic_would_abort_does_not_compile(rust, root, tmp_path, capfd):
    source = root / "examples/rust_plugin/src/lib.rs"
    with pytest.raises(subprocess.CalledProcessError):
        rust.rustc(source, tmp_path / "out", "--crate-type=cdylib", "-Cpanic=abort")
    assert 'a plugin needs panic = "unwind"' in capfd.readouterr().err


def test_the_crates_documentation_examples(rust, root):
    sources = (root / "wrapper/rust").rglob("*.rs")
    fences = sum(path.read_text().count("```") for path in sources)
    printed = rust.cargo("test", "--doc", "-p", "pdplug", "-p", "pdplug-sys")
    assert sum(map(int, re.findall(r"ok\. (\d+) passed", printed))) == fences // 2


def test_the_manual_s_plugin_and_host(rust, run, run_script, code_blocks, tmp_path):
    *hosts, plugin = code_blocks("docs/rust.md", "rust")
    (tmp_path / "plugin.rs").write_text(plugin)
    library = tmp_path / "libpdplug_scaling.so"
    rust.rustc(tmp_path / "plugin.rs", library, "--crate-type=cdylib", "-Dwarnings")
    for host in hosts:
        (tmp_path / "host.rs").write_text(host)
        result = run(rust.rustc(tmp_path / "host.rs", tmp_path / "host", "-Dwarnings"))
        assert (result.returncode, result.stderr) == (0, "")
        assert f"// {result.stdout}" in host
    script = f"""
        import numpy, pdplug
        pdplug.load_plugin("{library}")
        for dtype in ("float32", "float64"):
            x = numpy.arange(3, dtype=dtype)[::-1]
            assert numpy.array_equal(pdplug.ops.magnify(x, factor=1.5).numpy(), x * 1.5)
            assert numpy.array_equal(pdplug.ops.fourth_power(x).numpy(), x**4)
    """
    run_script(script)


@pytest.mark.parametrize("release", gate.releases(TESTS / "abi"), ids=lambda path: path.name)
def test_a_release_s_programs_build_and_run(rust, sdk, run, release, tmp_path):
    plugin = rust.rustc(release / "rust/plugin.rs", tmp_path / "old.so", "--crate-type=cdylib")
    result = run(rust.rustc(release / "rust/host.rs", tmp_path / "host"), plugin)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", "")
    result = run(sdk / "bin/pdplug", "check", plugin, "--part", "device")
    assert result.returncode == 0, result.stdout


def test_a_device_with_every_optional_group_passes_the_check(queued, run, sdk, tmp_path):
    result = run(sdk / "bin/pdplug", "check", "--quick", "--json", queued, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    checks = json.loads(result.stdout)["checks"]
    passed = {check["name"] for check in checks if check["status"] == "passed"}
    assert passed >= {"graphs", "timers", "collectives", "reductions", "collective abort"}
    assert {"accumulate", "gain"} <= {c["op"] for c in checks if c["status"] == "passed"}
