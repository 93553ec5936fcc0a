"""The Rust, Go and ctypes examples, against an install."""

import os
import shlex
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def rust_host(rust):
    return [rust.folder / "rust_host"]


@pytest.fixture(scope="module")
def go_host(root, sdk, tool, tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "go_host"
    environment = os.environ | {
        "PKG_CONFIG_PATH": str(sdk / "lib/pkgconfig"),
        "CGO_LDFLAGS": f"-Wl,-rpath,{sdk}/lib",
        "GOCACHE": str(root / ".dev/go"),
    }
    command = [tool("go"), "build", "-buildvcs=false", "-o", program]
    subprocess.run(command, cwd=root / "examples/go_host", env=environment, check=True)
    return [program]


@pytest.fixture(scope="module")
def ctypes_host(root, sdk):
    script = root / "examples/ctypes_host/main.py"
    return [sys.executable, "-I", "-S", script, sdk / "lib/libpdplug.so.1"]


@pytest.fixture(params=["rust_host", "go_host", "ctypes_host"])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(("arguments", "place"), [(["cpu"], "cpu"), ([], "sim:0")])
def test_a_host_computes_with_the_device_s_own_kernels(host, run, arguments, place):
    result = run(*host, *arguments, PDPLUG_FALLBACK="error")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"10 * x on {place}: 10 20 30 40 50 60\n"


def test_a_host_uses_the_rust_plugin(host, rust, run):
    result = run(*host, "rusty", rust.plugin, PDPLUG_FALLBACK="allow")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "10 * x on rusty:0: 10 20 30 40 50 60\n"


def test_a_host_reports_a_misspelt_name_and_a_kernel_s_failure(host, run):
    result = run(*host, "simm")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: there is no device 'simm'")
    result = run(*host, PDPLUG_SIM_FAIL="launch")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: op 'add' on sim:0 (plugin 'sim'): ")


def test_the_rust_host_says_where_it_looked_for_the_library(rust_host, run, tmp_path):
    result = run(*rust_host, PDPLUG_PREFIX=tmp_path)
    assert result.returncode == 1
    assert f"cannot open libpdplug ({tmp_path}/lib/libpdplug.so.1: " in result.stderr
    assert "set PDPLUG_PREFIX to what `pdplug --prefix` prints" in result.stderr


def test_the_rust_host_refuses_a_library_that_lacks_functions(rust_host, run, tmp_path):
    (tmp_path / "lib").mkdir()
    empty = ["cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "lib/libpdplug.so.1"]
    subprocess.run(empty, check=True)
    result = run(*rust_host, PDPLUG_PREFIX=tmp_path)
    assert result.returncode == 1
    assert "lacks functions of ABI 1." in result.stderr


def test_cargo_run_needs_no_library_path(rust):
    assert rust.cargo("run", "-p", "rust_host") == "10 * x on sim:0: 10 20 30 40 50 60\n"


def test_the_rust_build_finds_an_install_and_the_wheel(rust, rust_host, sdk, run, tool, tmp_path):
    (script,) = rust.folder.glob("build/pdplug-sys-*/build-script-build")

    def put_on_path(name):  # with the PATH that the program itself may need
        program = shlex.join([tool("env"), f"PATH={os.environ['PATH']}", tool(name)])
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {program} "$@"\n')
        (tmp_path / name).chmod(0o755)

    def found(**environment):
        result = run(script, PATH=tmp_path, PKG_CONFIG_LIBDIR=tmp_path, **environment)
        assert result.returncode == 0
        folder = result.stdout.partition("PDPLUG_SYS_FOUND=")[2].strip()
        return folder and os.path.realpath(folder)

    put_on_path("pkg-config")
    assert found(PKG_CONFIG_PATH="") == ""
    put_on_path("pdplug")
    wheel = found(PKG_CONFIG_PATH="")
    assert run(*rust_host, PDPLUG_PREFIX=os.path.dirname(wheel)).returncode == 0
    assert found(PKG_CONFIG_PATH=sdk / "lib/pkgconfig") == str(sdk / "lib") != wheel
    assert found(PKG_CONFIG_PATH=sdk / "lib/pkgconfig", PDPLUG_PREFIX="/opt/x") == "/opt/x/lib"
