"""A project from the wheel's `pdplug new`, once pip has installed it, is found with no setting."""

import shutil
import subprocess
import sys

import processes
import pytest


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendor")
    subprocess.run(["pdplug", "new", "my_npu", "--lang", "c"], cwd=folder, check=True)
    (folder / "my_npu/.pdplug-bin").unlink()  # as in a clone, which finds the SDK through PATH
    pip = [sys.executable, "-m", "pip"]
    options = ["--no-build-isolation", "--no-index", "-Csetup-args=-Doptimization=0"]
    subprocess.run([*pip, "wheel", "--no-deps", *options, "./my_npu"], cwd=folder, check=True)
    (wheel,) = folder.glob("pdplug_my_npu-0.1.0-*-abi3-*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", wheel], check=True)
    (folder / "site/pdplug_my_npu/__init__.py").write_text("raise SystemExit('imported')")
    return folder / "site"


def run(command, *sites, cwd="/", **environment):
    environment["PYTHONPATH"] = processes.python_path(*sites)
    return processes.run(*command, status=None, cwd=cwd, **environment)


def python(code, *sites, **options):
    return run([sys.executable, "-c", f"import sys, pdplug\n{code}"], *sites, **options)


def add_distribution(site, name, entry_points):
    folder = site / f"{name}-1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_bytes(b"[pdplug.plugins]\n" + entry_points)


@pytest.mark.parametrize(
    "code",
    [
        "assert 'my_npu:0' in pdplug.devices()",
        "pdplug.load_plugin('my_npu')",
        "x = pdplug.ops.full(shape=[2], value=3).to('my_npu:0')\n"
        "assert pdplug.ops.add(x, x).to('cpu').numpy().tolist() == [6, 6]",
    ],
)
def test_python_finds_it_without_importing_it(site, code):
    result = python(code, site, PDPLUG_FALLBACK="error")
    assert (result.returncode, result.stderr) == (0, "")
    assert python(code).returncode == 1


def test_the_command_finds_it(site):
    assert "my_npu:0" in run(["pdplug", "devices"], site).stdout
    assert str(site) in run(["pdplug", "inspect", "my_npu"], site).stdout


@pytest.fixture
def paddle_with(site, tmp_path):
    """Runs code in a new environment of the project's wheel and Paddle's packages, but for some."""

    def paddle_with(code, left_out=()):
        processes.run_paddle_python("-m", "venv", "--without-pip", tmp_path)
        (packages,) = tmp_path.glob("lib/python3.??/site-packages")
        shutil.copytree(site, packages, dirs_exist_ok=True)
        # Paddle finds its devices from paddle/libs, so those two folders cannot be links.
        (packages / "paddle/libs").mkdir(parents=True)
        for folder in ("", "paddle", "paddle/libs"):
            for entry in (processes.PADDLE_PACKAGE.parent / folder).iterdir():
                link = packages / folder / entry.name
                if not link.exists() and entry.name not in left_out:
                    link.symlink_to(entry)
        unset = processes.without_pdplug_variables() | {"CUSTOM_DEVICE_ROOT": None}
        return processes.run(tmp_path / "bin/python", "-I", "-c", f"import paddle\n{code}", **unset)

    return paddle_with


def test_paddle_finds_it(paddle_with):
    result = paddle_with(
        "paddle.set_device('my_npu')\n"
        "x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]])\n"
        "print(x.place, (x + x.T).tolist())"
    )
    assert result.stdout == "Place(my_npu:0) [[2.0, 5.0], [5.0, 8.0]]\n"
    assert "op 'add'" not in result.stderr  # as it would be if it ran on the CPU


def test_without_pdplug_paddle_says_so_and_its_cpu_works(paddle_with):
    code = "print(paddle.get_device(), (paddle.ones([2]) * 3).tolist())"
    result = paddle_with(code, left_out=["pdplug"])
    assert result.stdout == "cpu [3.0, 3.0]\n"
    assert "my_npu.so is skipped" in result.stderr and "install pdplug" in result.stderr


def test_a_misspelt_name_gets_it_as_a_suggestion(site):
    assert "did you mean 'my_npu'" in python("pdplug.synchronize('my_npv:0')", site).stderr


def test_entry_points_are_not_read_while_everything_is_found(site):
    code = "pdplug.empty([1], 'int8', 'sim:0'); print('importlib.metadata' in sys.modules)"
    assert python(code, site).stdout == "False\n"


def test_the_current_folder_is_not_searched(site):
    listed = python("print(pdplug.devices())", cwd=site).stdout
    assert "sim:0" in listed and "my_npu" not in listed


def test_the_search_path_and_the_bundled_plugins_come_first(site, tmp_path):
    plugin = site / "pdplug_my_npu/libpdplug_my_npu.so"
    (tmp_path / "other").mkdir()
    shutil.copy(plugin, tmp_path / "other/libpdplug_sim.so")
    add_distribution(tmp_path, "other", b"sim = other\n")
    assert "sim:1" in run(["pdplug", "inspect", "sim"], tmp_path).stdout
    preferred = shutil.copy(plugin, tmp_path)
    inspect = ["pdplug", "inspect", "my_npu"]
    assert preferred in run(inspect, site, PDPLUG_PLUGIN_PATH=str(tmp_path)).stdout


@pytest.mark.parametrize(
    ("entry_points", "message"),
    [
        (b"gone = nowhere\n", "'gone' is skipped: there is no file"),
        (b"no value\n", "unreadable entry points"),
        (b"\xff = x\n", "unreadable entry points"),
        (b"junk = junk\n", "cannot load the plugin"),
    ],
)
def test_a_broken_entry_point_warns_and_spoils_nothing_else(site, tmp_path, entry_points, message):
    add_distribution(tmp_path, "broken", entry_points)
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk/libpdplug_junk.so").write_text("not a library")
    in_python = python("print(pdplug.devices())", tmp_path, site)
    for result in (in_python, run(["pdplug", "devices"], tmp_path, site)):
        assert result.returncode == 0
        assert "my_npu:0" in result.stdout and "sim:0" in result.stdout
        assert message in result.stderr
