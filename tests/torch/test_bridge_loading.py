"""Which bridge the import loads: the wheel's, the cache's, or one that it compiles.

Tiny libraries stand for the bridge here, because the real one takes a minute to compile.
"""

import zlib
from pathlib import Path

import pytest
import torch
from processes import compile_c_library

HEADERS = {"ATen/ATen.h": b"", "c10/Device.h": b"struct Device {};", "kineto/Config.h": b"int a;"}
NOTE = "".join(f"{name} {zlib.crc32(text):08x}\n" for name, text in HEADERS.items())
EMPTY_LIBRARY_COMPILER = "sh -c 'for out; do :; done; cc -shared -xc /dev/null -o $out' compiler"


def loaded_from(folder):
    maps = Path("/proc/self/maps").read_text().splitlines()
    files = {Path(line.split(maxsplit=5)[-1]) for line in maps}
    return {file.parent.name for file in files if file.is_relative_to(folder)}


@pytest.fixture
def prebuilt(bridge, tmp_path, monkeypatch):
    """The file of a package's bridge for PyTorch 2.13, beside such a PyTorch and an empty cache."""
    library = tmp_path / "pdplug/torch/prebuilt/torch-2.13.so"
    files = {f"torch/include/{name}": text for name, text in HEADERS.items()}
    files |= {"torch/lib/libtorch_cpu.so": b"", "pdplug/torch/bridge/a.cpp": b"", library: b""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    bridge._toolchain.seal(compile_c_library(library, ""), NOTE)
    monkeypatch.setattr(bridge._build, "PACKAGE", tmp_path / "pdplug")
    monkeypatch.setattr(bridge._build, "TORCH", tmp_path / "torch")
    monkeypatch.setattr(torch, "__version__", "2.13.0")
    monkeypatch.setenv("PDPLUG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "no-such-compiler")
    return library


@pytest.fixture
def compiles_because(bridge, tmp_path, monkeypatch, capsys):
    """Checks that the import says why it needs a compiler, and that with one it compiles once."""

    def compiles_because(reason):
        with pytest.raises(ImportError, match=rf"needs a C\+\+20 compiler.*no-such.*{reason}"):
            bridge._build.load_bridge()
        assert loaded_from(tmp_path) == set()
        monkeypatch.setenv("CXX", EMPTY_LIBRARY_COMPILER)
        for compiles in (True, False):
            capsys.readouterr()
            bridge._build.load_bridge()
            assert ("compiling" in capsys.readouterr().err) == compiles
        assert loaded_from(tmp_path) == {"cache"}

    return compiles_because


def test_the_wheel_s_bridge_is_the_one_in_use(bridge, need):
    folder = Path(bridge.__file__).with_name("prebuilt").resolve()
    need("A wheel with a prebuilt bridge", folder.exists())
    assert loaded_from(folder) == {"prebuilt"}
    for library in folder.iterdir():
        guarded = set(bridge._toolchain.read_note(library).split())
        assert {"c10/core/TensorImpl.h", "kineto/IActivityProfiler.h"} <= guarded
        assert {"torch/csrc/autograd/engine.h", "torch/headeronly/macros/cmake_macros.h"} <= guarded


@pytest.mark.parametrize("version", ["2.13.0", "2.13.0+cu130", "2.13.1+cpu", "2.13.0.post102"])
def test_each_build_of_a_release_needs_no_compiler(bridge, prebuilt, tmp_path, version):
    torch.__version__ = version
    bridge._build.load_bridge()
    assert loaded_from(tmp_path) == {"prebuilt"} and not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        ("2.14.0", "no prebuilt bridge"),
        ("2.130.0", "no prebuilt bridge"),
        ("2.13.0.dev20260501+cpu", "nightly"),
        ("2.13.0a0+git1234567", "nightly"),
        ("2.13.0rc1", "prerelease"),
    ],
)
def test_another_version_compiles(prebuilt, compiles_because, version, reason):
    torch.__version__ = version
    compiles_because(reason)


def test_a_debug_build_compiles(prebuilt, compiles_because, monkeypatch):
    monkeypatch.setattr(torch.version, "debug", True)
    compiles_because("debug build")


@pytest.mark.parametrize("header", ["c10/Device.h", "kineto/Config.h"])
@pytest.mark.parametrize("change", [Path.unlink, lambda file: file.write_text("int added;")])
def test_a_build_that_only_claims_the_version_compiles(
    prebuilt, compiles_because, tmp_path, header, change
):
    change(tmp_path / "torch/include" / header)
    compiles_because(f"its {header} is not the one")


DAMAGES = [
    lambda whole: b"",
    lambda whole: whole[: len(whole) // 2],
    lambda whole: whole[:100] + bytes([whole[100] ^ 1]) + whole[101:],
]


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_prebuilt_bridge_is_not_loaded(prebuilt, compiles_because, damage):
    prebuilt.write_bytes(damage(prebuilt.read_bytes()))
    compiles_because("torch-2.13.so is damaged")


def test_a_prebuilt_bridge_that_does_not_load(bridge, prebuilt, compiles_because):
    compile_c_library(prebuilt, "void absent(void); void call(void) { absent(); }")
    bridge._toolchain.seal(prebuilt, NOTE)
    compiles_because("does not load.*undefined symbol: absent")


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_bridge_in_the_cache_is_built_again(bridge, prebuilt, monkeypatch, damage):
    monkeypatch.setenv("CXX", EMPTY_LIBRARY_COMPILER)
    library = bridge._build._compiled_bridge("")
    whole = library.read_bytes()
    library.write_bytes(damage(whole))
    assert bridge._build._compiled_bridge("").read_bytes() == whole


def test_a_failed_build_says_why_and_leaves_nothing(bridge, prebuilt, tmp_path, monkeypatch):
    prebuilt.unlink()
    failing = "sh -c 'for out; do :; done; echo half >$out; echo no such header >&2; exit 1'"
    monkeypatch.setenv("CXX", failing)
    with pytest.raises(ImportError, match=r"(?s)could not compile.*\nno such header"):
        bridge._build.load_bridge()
    (lock,) = (tmp_path / "cache").iterdir()
    assert lock.suffix == ".lock"
    monkeypatch.setenv("PDPLUG_CACHE_DIR", str(lock / "inside"))
    with pytest.raises(ImportError, match="set PDPLUG_CACHE_DIR"):
        bridge._build.load_bridge()


def test_an_old_release_is_refused_and_an_untested_one_warns(run_script, tmp_path):
    code = """
        import contextlib, io, os, pytest, torch
        torch.__version__ = "2.9.1+cpu"
        with pytest.raises(ImportError, match="needs PyTorch 2.13 or later, not 2.9.1"):
            import pdplug.torch
        assert os.listdir(os.environ["PDPLUG_CACHE_DIR"]) == []
        torch.__version__ = "2.99.0"
        with (
            pytest.warns(RuntimeWarning, match="not with 2.99.0"),
            pytest.raises(ImportError, match="no-such-compiler"),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            import pdplug.torch
    """
    run_script(code, PDPLUG_CACHE_DIR=tmp_path, CXX="no-such-compiler")


def test_spare_cores_each_compile_a_share_of_the_sources(bridge, tmp_path, monkeypatch):
    # This compiler's result is its source, and then the objects that it is given.
    objects = "for f; do case $f in $out) ;; *.o) cat $f;; esac; done"
    joining = f"for out; do :; done; {{ cat; {objects}; }} >$out"
    monkeypatch.setenv("CXX", f"sh -c '{joining}' compiler")
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(6))
    library, sources = tmp_path / "bridge.so", Path(bridge.__file__).with_name("bridge")
    bridge._toolchain.compile_bridge(library, bridge._build.PACKAGE, bridge._build.TORCH)
    expected = [f"<{file.relative_to(sources)}>" for file in sources.rglob("*.cpp")]
    assert sorted(library.read_text().split()[1::2]) == sorted(expected)
    assert len(bridge._toolchain.merged_units(sources, with_distributed=True)) == 3
    assert list(tmp_path.iterdir()) == [library]


def test_the_headers_are_found_in_pip_s_layout(bridge, tmp_path):
    with pytest.raises(ImportError, match="headers"):
        bridge._toolchain.torch_headers(tmp_path)
    (tmp_path / "include/ATen").mkdir(parents=True)
    (tmp_path / "include/ATen/ATen.h").touch()
    assert bridge._toolchain.torch_headers(tmp_path) == tmp_path / "include"
