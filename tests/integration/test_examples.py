"""The example programs, as the build made them."""

import pytest
from processes import run


@pytest.fixture
def example(build):
    return lambda name, *arguments: run(
        build / "examples" / name, *arguments, status=None, cwd=build
    )


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        (["cpu"], "cpu"),
        ([], "sim:0"),
        (["sim:1"], "sim:1"),
        (["cdev", "examples/libpdplug_cdev.so"], "cdev:0"),
        (["demo", "examples/libpdplug_demo.so"], "demo:0"),
    ],
)
def test_the_c_host_adds_with_each_device_s_own_kernel(example, monkeypatch, arguments, place):
    monkeypatch.setenv("PDPLUG_FALLBACK", "error")
    result = example("example_c_host", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"10 * x on {place}: 10 20 30 40 50 60\n"


def test_the_cpp_host_checks_the_cpp_plugin_s_op(example):
    result = example("example_cpp_host", "examples/libpdplug_demo.so")
    assert (result.returncode, result.stderr) == (0, "")
    assert "device demo:0, 6 kernels" in result.stdout
    assert "1048576 of 1048576 elements match" in result.stdout


@pytest.mark.parametrize("name", ["example_c_host", "example_cpp_host"])
def test_a_host_reports_a_misspelt_name(example, name):
    result = example(name, "simm")
    assert result.returncode == 1
    assert "did you mean 'sim'?" in result.stderr
