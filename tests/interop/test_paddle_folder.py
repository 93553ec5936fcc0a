"""`pdplug paddle-folder`, and what Paddle makes of a folder that is sound, edited or broken."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from processes import PADDLE_PACKAGE, run, run_paddle_python

PACKAGE = PADDLE_PACKAGE.parent / "pdplug"
SIM = PACKAGE / "lib/pdplug/plugins/libpdplug_sim.so"
LOADER = PACKAGE / "lib/pdplug/paddle/loader.so"


@pytest.fixture
def fill(tmp_path):
    """Runs the command in the test's own folder."""

    def fill(*arguments, package=PACKAGE, **options):
        return run(package / "bin/pdplug", "paddle-folder", *arguments, cwd=tmp_path, **options)

    return fill


@pytest.fixture
def no_hardware(build, tmp_path):
    sound = build / "tests/fixtures/libpdplug_sound.so"
    return shutil.copy(sound, tmp_path / "libpdplug_no_hardware.so")


def contents(folder):
    """Each file's identity, time and bytes."""
    files = filter(os.path.isfile, folder.rglob("*"))
    return {
        file: (file.stat().st_ino, file.stat().st_mtime_ns, file.read_bytes()) for file in files
    }


def test_the_loader_needs_only_libc_and_exports_only_its_entry_point():
    assert run("nm", "--dynamic", "--defined-only", LOADER).stdout.split()[2::3] == ["InitPlugin"]
    needed = re.findall(r"\(NEEDED\).*\[(\w+)", run("readelf", "--dynamic", LOADER).stdout)
    assert set(needed) - {"libdl"} == {"libc"}


def test_it_says_how_to_use_the_folder_and_a_second_run_changes_nothing(fill, tmp_path):
    folder = tmp_path / "new/my devices"
    result = fill("new/my devices", "sim")
    assert f"export CUSTOM_DEVICE_ROOT='{folder}'\n" in result.stdout
    assert 'paddle.set_device("sim")' in result.stdout
    assert "static graphs" not in result.stdout
    before = contents(folder)
    assert sorted(file.name for file in before) == ["sim.so", "sim.txt"]
    assert (fill("new/my devices", SIM).stdout, contents(folder)) == (result.stdout, before)


def test_another_run_adds_to_the_folder_and_mends_its_own_files(fill, namesakes, tmp_path):
    fill("folder", "sim")
    paths = tmp_path / "folder/sim.txt"
    right = paths.read_text()
    paths.write_text(right.replace("adapter.so", "elsewhere.so"))
    printed = fill("folder", namesakes[0]).stdout
    assert re.search(r"sim +was there before; to drop it, delete sim.so", printed)
    assert "static graphs, which include to_static, allow only one device type" in printed
    fill("folder", "sim")
    assert paths.read_text() == right


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        (["sim", "cpu"], "libpdplug_cpu.so has no device to give Paddle"),
        (["sim", "./copy.so"], "copy.so both have the device type 'sim'; name only one"),
        (["sim", "simm"], "did you mean 'sim'"),
        (["sim", "./text.so"], "cannot load the plugin"),
        (["./line\nbreak/sim.so"], "has a line break"),
    ],
)
def test_bad_plugins_are_refused_before_the_folder_is_made(fill, tmp_path, plugins, message):
    (tmp_path / "line\nbreak").mkdir()
    os.link(shutil.copy(SIM, tmp_path / "copy.so"), tmp_path / "line\nbreak/sim.so")
    (tmp_path / "text.so").write_text("not a library")
    assert message in fill("folder", *plugins, status=1).stderr
    assert not (tmp_path / "folder").exists()


@pytest.mark.parametrize(
    ("name", "link_to", "message"),
    [
        ("sim.txt", None, "sim.txt is in the way"),
        ("sim.so", None, "sim.so is in the way"),
        ("sim.so", LOADER, "sim.so is in the way"),
        ("sim.txt", "absent", "sim.txt is in the way"),
        ("linked.so", SIM, "linked.so directly, and so get the device 'sim' twice"),
        ("libpdplug_sim.so", None, "libpdplug_sim.so directly"),
    ],
)
def test_a_user_s_file_is_left_alone(fill, namesakes, tmp_path, name, link_to, message):
    if link_to:
        (tmp_path / name).symlink_to(link_to)
    else:
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert message in fill(".", namesakes[0], "sim", status=1).stderr
    assert (os.listdir(tmp_path), contents(tmp_path)) == ([name], before)


def test_a_file_in_place_of_the_folder_is_refused(fill, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "cannot fill file: it is not a folder" in fill("file", "sim", status=1).stderr
    assert "cannot fill file/in: Not a directory" in fill("file/in", "sim", status=1).stderr


def test_it_warns_of_a_library_that_paddle_would_load_directly(fill, namesakes, tmp_path):
    (tmp_path / "other.so").symlink_to(namesakes[0])
    assert "Paddle will load ./other.so directly" in fill(".", "sim").stderr


def test_each_fault_of_a_folder_is_explained_and_the_cpu_works(
    fill, namesakes, no_hardware, tmp_path
):
    alpha, beta = namesakes
    folder = tmp_path / "folder"
    install = tmp_path / "install"
    for part in ("bin", "lib"):
        shutil.copytree(PACKAGE / part, install / part, ignore=shutil.ignore_patterns("*cuda*"))
    fill(folder, alpha, package=install)
    install.rename(tmp_path / "moved")
    fill(folder, shutil.copy(beta, tmp_path / "beta.so"))
    (tmp_path / "beta.so").rename(tmp_path / "moved.so")
    assert "no card is plugged in" in fill(folder, no_hardware).stderr
    for name in ("lone", "wide", "kernels"):
        shutil.copy(LOADER, folder / f"{name}.so")
    adapter = f"adapter = {LOADER.with_name('adapter.so')}\n"
    (folder / "wide.txt").write_text(f"{adapter}plugin = {SIM}\n", "utf-16")
    (folder / "kernels.txt").write_text(f"{adapter}plugin = {SIM.with_name('libpdplug_cpu.so')}\n")

    code = "import paddle; print(paddle.get_device(), (paddle.ones([2]) * 3).tolist())"
    result = run_paddle_python("-c", code, CUSTOM_DEVICE_ROOT=folder)
    assert result.stdout == "cpu [3.0, 3.0]\n"
    again = "run `pdplug paddle-folder` again"
    for message in [
        rf"alpha\.so is skipped: .*install/lib/pdplug/paddle/adapter\.so: .*No such file.*{again}",
        rf"beta\.so: No such file.*{again}",
        r"it finds no device .*no card is plugged in",
        rf"lone\.txt: No such file.*{again}",
        rf"wide\.txt: it needs the lines .* in UTF-8; {again}",
        r"it has kernels but no device; name the plugin that has the device",
    ]:
        assert re.search(message, result.stderr), result.stderr


def test_paths_may_be_relative_and_saved_by_any_editor_and_a_type_is_loaded_once(fill, tmp_path):
    folder = tmp_path / "deep/a folder"
    fill(folder, "sim")
    (tmp_path / "deep/my = plugins").symlink_to(SIM.parent)
    adapter = os.path.relpath(LOADER.with_name("adapter.so"), folder)
    lines = [
        f"\ufeffplugin=\t../my = plugins/{SIM.name} \t",
        "",
        "# adapter = old",
        f" adapter = {adapter} ",
    ]
    (folder / "sim.txt").write_bytes("\r\n".join(lines).encode())
    for suffix in (".so", ".txt"):
        shutil.copy(folder / f"sim{suffix}", folder / f"again{suffix}")
    (tmp_path / "link").symlink_to(folder)
    code = "import paddle; paddle.set_device('sim'); print((paddle.ones([2]) * 3).tolist())"
    result = run_paddle_python("-c", code, cwd=tmp_path, CUSTOM_DEVICE_ROOT="link")
    assert result.stdout == "[3.0, 3.0]\n"
    (message,) = re.findall(r"^pdplug.*", result.stderr, re.MULTILINE)
    assert "has given Paddle the device type 'sim'; remove one of the two" in message


def test_two_device_types_work_eagerly_and_the_one_without_graphs_says_why(
    adapter_folder, namesakes, tmp_path
):
    (tmp_path / "script.py").write_text("""if True:
        import paddle

        def square(x):
            return x * x

        devices = ["sim", "alpha", "cpu"]
        for device, x in [(each, paddle.to_tensor([2.0, 3.0], place=each)) for each in devices]:
            paddle.set_device(device)
            assert square(x).tolist() == [4, 9] and device in str(square(x).place)
            try:
                assert paddle.jit.to_static(square, full_graph=True)(x).tolist() == [4, 9]
            except NotImplementedError as error:
                assert "Only support cpu to gpu and gpu to cpu" in str(error)
                print(device)
    """)
    folder = adapter_folder("sim", namesakes[0])
    result = run_paddle_python(tmp_path / "script.py", CUSTOM_DEVICE_ROOT=folder)
    (refused,) = result.stdout.split()
    warning = r"'(\w+)' works only eagerly, because .* only one device type.* a folder of its own"
    assert re.findall(warning, result.stderr) == [refused]


@pytest.mark.parametrize("device", ["alpha", "rusty"])
def test_a_plugin_of_1_0_and_one_in_rust_get_views_and_alignment_right(
    adapter_folder, request, root, device
):
    """Neither has a kernel for views, nor says how to align its memory."""
    fixture = request.getfixturevalue
    folder = adapter_folder(
        fixture("namesakes")[0] if device == "alpha" else fixture("rust").plugin
    )
    a = np.arange(24, dtype="float32").reshape(2, 3, 4)
    expected = {
        "eager": (3 * a).tolist(),
        "static": (3 * a).tolist(),
        "reshape a transpose": a.T.reshape(-1).tolist(),
        "reshape a slice": a[:, 1:].reshape(-1).tolist(),
        "alignment": 0,
    }
    script = root / "tests/fixtures/in_paddle.py"
    result = run_paddle_python(script, device, *expected, CUSTOM_DEVICE_ROOT=folder)
    report = json.loads(result.stdout.splitlines()[-1])
    assert {case: each.get("values", each) for case, each in report.items()} == expected
    assert device in report["reshape a slice"]["place"]
    assert ("op 'add' has no float32 kernel" in result.stderr) == (device == "alpha")
