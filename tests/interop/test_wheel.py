"""The wheel, in a moved virtual environment that sees nothing else but NumPy."""

import json
import re
import subprocess
import sys
import venv
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

import pytest

CLEAN_ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
SYSTEM_LIBRARIES = r"(libc|libm|libdl|libpthread|librt|libstdc\+\+|libgcc_s|ld-linux[\w-]*)\.so\.\d"
TORCH_LIBRARIES = ["libc10.so", "libtorch_cpu.so"]


def run(*command, cwd="/"):
    result = subprocess.run(
        command, cwd=cwd, env=CLEAN_ENVIRONMENT, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(root):
    wheels = list(root.glob("dist/pdplug-*.whl"))
    assert len(wheels) == 1, "./dev wheel makes the wheel"
    return wheels[0]


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("venv")
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    run(*pip, "install", "--no-index", "--no-compile", wheel)

    (site,) = prefix.glob("lib/python3.??/site-packages")
    for name in ("numpy", "numpy.libs"):
        if (folder := Path(distribution("numpy").locate_file(name))).exists():
            (site / name).symlink_to(folder)
    return prefix


@pytest.fixture(scope="module")
def python(prefix):
    return lambda code, *arguments: run(prefix / "bin/python", "-I", "-c", code, *arguments)


@pytest.fixture(scope="module")
def package(python):
    return Path(python("import pdplug; print(pdplug.__path__[0])").strip())


def test_everything_of_ours_is_loaded_from_the_environment(python, prefix):
    maps = python("import pdplug; pdplug.devices(); print(open('/proc/self/maps').read())")
    ours = {Path(path) for path in re.findall(r"/\S*/(?:libpdplug|_core\.)\S*", maps)}
    assert {"libpdplug.so.1", "libpdplug_cpu.so", "libpdplug_sim.so"} <= {p.name for p in ours}
    assert all(path.is_relative_to(prefix) for path in ours)


def test_binaries_need_and_search_nothing_outside_the_package(package):
    binaries = {package / "bin/pdplug", *package.rglob("*.so*")}
    for binary in binaries - {package / "lib/libpdplug.so"}:  # which is a linker script
        dynamic = run("readelf", "--dynamic", binary)
        for needed in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            if binary.parent == package / "torch/prebuilt" and needed in TORCH_LIBRARIES:
                continue
            assert re.fullmatch(rf"libpdplug\.so\.1|{SYSTEM_LIBRARIES}", needed), binary
        for paths in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic):
            for path in paths.split(":"):
                folder = Path(path.replace("$ORIGIN", str(binary.parent))).resolve()
                assert folder == package / "lib", binary


def test_auditwheel_agrees_with_the_tag_and_added_no_library(wheel, tmp_path):
    tag = wheel.stem.split("-")[-1]
    assert tag.startswith("manylinux_"), "./dev wheel tags the wheel"
    # `auditwheel show` cannot be told that PyTorch's libraries are PyTorch's to bring.
    repair = [sys.executable, "-m", "auditwheel", "repair", "-z0", "--patcher=none", "-w", tmp_path]
    run(*repair, *(f"--exclude={name}" for name in TORCH_LIBRARIES), wheel)
    assert [each.name for each in tmp_path.iterdir()] == [wheel.name]
    folders = {name.split("/")[0] for name in ZipFile(wheel).namelist()}
    assert {name for name in folders if not name.endswith(".dist-info")} == {"pdplug"}


def test_no_file_names_the_checkout_or_the_build_environment(package, root):
    for file in filter(Path.is_file, package.rglob("*")):
        content = file.read_bytes()
        assert not [path for path in (root, sys.prefix) if f"{path}/".encode() in content], file


def test_package_can_be_moved(python, package, tmp_path):
    moved = package.rename(tmp_path / "pdplug")
    try:
        code = "import sys; sys.path.append(sys.argv[1]); import pdplug; print(pdplug.devices())"
        assert "sim:1" in python(code, tmp_path)
        assert "sim:1" in run(moved / "bin/pdplug", "devices")
    finally:
        moved.rename(package)


def test_command(prefix):
    assert "sim:1" in run(prefix / "bin/pdplug", "devices")
    assert json.loads(run(prefix / "bin/pdplug", "devices", "--json"))
    misuse = [prefix / "bin/pdplug", "nonsense"]
    assert subprocess.run(misuse, env=CLEAN_ENVIRONMENT, capture_output=True).returncode == 2


def test_version_types_and_plugin_files(python, package):
    python(
        "import pdplug, importlib.metadata as m; assert m.version('pdplug') == pdplug.__version__"
    )
    for name in ("py.typed", "_core.pyi", "share/pdplug/plugin.map", "include/pdplug/pdplug.h"):
        assert (package / name).is_file()


def test_example_plugin_builds_against_the_headers_and_runs(python, prefix, compile_plugin, root):
    include = python("import pdplug; print(pdplug.get_include())").strip()
    plugin = compile_plugin(root / "examples/cpp_plugin/plugin.cpp", include)
    code = """if True:
        import sys, numpy as np, pdplug
        pdplug.load_plugin(sys.argv[1])
        x = pdplug.from_dlpack(np.float32([1, 2]), device="demo")
        print(pdplug.ops.axpy(x, x, a=10).numpy().tolist())
    """
    assert python(code, plugin).strip() == "[11.0, 22.0]"
    assert "add" in run(prefix / "bin/pdplug", "check", plugin, "--op", "add", "--quick")


def test_first_example(python, code_blocks):
    python(code_blocks("README.md", "python")[0])


def test_examples_in_the_python_page(run_script, code_blocks):
    run_script("\n".join(code_blocks("docs/python.md", "python")))
