"""`pdplug new`, from an install that has been moved and is not on PATH."""

import os
import re
import resource
import shutil
import subprocess

import pytest
from processes import run_paddle_python

NAMES = {"c": "acme_c", "cpp": "acme2"}


@pytest.fixture(scope="module")
def new(sdk):
    def run(folder, *arguments, **options):
        command = [sdk / "bin/pdplug", "new", *arguments]
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=60, **options
        )

    return run


@pytest.fixture(scope="module")
def projects(new, tmp_path_factory):
    """Each language's build folder, and the output of the commands that `new` printed."""
    results = {}
    for language, name in NAMES.items():
        folder = tmp_path_factory.mktemp("a vendor's folder")
        printed = new(folder, name, "--lang", language, check=True).stdout
        script = "\n".join(line for line in printed.splitlines() if line.startswith("  "))
        result = subprocess.run(
            ["sh", "-ec", script.replace("meson test ", "meson test --test-args=--quick ")],
            cwd=folder,
            env=os.environ | {"CFLAGS": "-Werror", "CXXFLAGS": "-Werror"},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        results[language] = folder / name / "build", result.stdout
    return results


@pytest.mark.parametrize("language", NAMES)
def test_the_printed_commands_build_the_plugin_and_check_both_kernels(projects, sdk, language):
    build, output = projects[language]
    assert f"{sdk}/bin/pdplug check" in output
    assert "add" in output and "relu" in output
    assert re.search(r"/deviations\.toml'? --cases ", output) and re.search(r"Ok: +2\b", output)
    plugin = build / f"libpdplug_{NAMES[language]}.so"
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", plugin], text=True)
    assert set(table.split()[2::3]) == {"InitPlugin", "pdplug_plugin_descriptor"}


def test_both_projects_run_in_paddle(projects, tmp_path):
    for language, name in NAMES.items():
        (tmp_path / f"{name}.so").symlink_to(projects[language][0] / f"libpdplug_{name}.so")
    script = """if True:
        import sys, paddle
        for name in sys.argv[1:]:
            kernels = paddle.base.core._get_all_register_op_kernels("phi")["relu"]
            assert any(name in str(key) for key in kernels), kernels
            paddle.set_device(name)
            x = paddle.to_tensor([[1.0], [-5.0]]) + paddle.to_tensor([2.0, 6.0])
            y = paddle.nn.functional.relu(x)
            assert (y.tolist(), name in str(y.place)) == ([[3, 7], [0, 1]], True), y
    """
    run_paddle_python("-c", script, *NAMES.values(), CUSTOM_DEVICE_ROOT=tmp_path)


def test_only_a_file_that_git_ignores_names_this_machine(new, sdk, tmp_path):
    new(tmp_path, "acme", check=True)
    files = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert [name for name, text in files.items() if str(sdk) in text] == [".pdplug-bin"]
    assert "/.pdplug-bin\n" in files[".gitignore"]
    assert not any("mydevice" in text for text in files.values())


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "lowercase letters") for name in ["", "Acme", "9x", "a-b", "../a", "a_", "é"]),
        ("a'\nb", "a'\\x0ab"),
        ("x" * 65, "longer than 64"),
        *((name, "keyword") for name in ["class", "restrict", "lambda"]),
        *((name, "has a device of that name") for name in ["cpu", "sim", "cuda", "gpu"]),
    ],
)
def test_a_bad_name_is_refused(new, tmp_path, name, reason):
    result = new(tmp_path, name)
    assert (result.returncode, result.stdout) == (2, "")
    assert reason in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("gone", path)])
def test_nothing_is_replaced(new, tmp_path, make):
    make(tmp_path / "acme")
    result = new(tmp_path, "acme")
    assert result.returncode == 1
    assert "cannot create ./acme: it already exists" in result.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["acme"]


def test_a_write_that_fails_halfway_leaves_nothing(new, tmp_path):
    result = new(
        tmp_path, "acme", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    )
    assert result.returncode == 1
    assert "cannot create ./acme: File too large" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_written(new, tmp_path):
    """Root ignores permissions, but not even root can write in a folder that has been removed."""
    result = new(tmp_path, "acme", preexec_fn=lambda: os.rmdir(tmp_path))
    assert result.returncode == 1
    assert "cannot create ./acme: No such file" in result.stderr


def test_what_pip_compiled_among_the_templates_is_left_out(new, sdk, tmp_path):
    compiled = sdk / "share/pdplug/templates/torch/__pycache__/torch_backend.pyc"
    compiled.parent.mkdir()
    compiled.write_bytes(b"compiled")
    try:
        new(tmp_path, "zeta", check=True)
    finally:
        shutil.rmtree(compiled.parent)
    assert list(tmp_path.rglob("torch_backend.py")) and not list(tmp_path.rglob("*.pyc"))
