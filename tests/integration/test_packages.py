"""Projects outside the checkout build against pdplug, as docs/install.md says."""

import os
import re
import shutil
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, run

import pdplug

PAGE = "docs/install.md"
RESULT = "10 * x on cdev:0: 10 20 30 40 50 60\n"
WITH_PADDLES_NAMES = {
    "CMakeLists.txt": "add_library(styled MODULE styled.cpp)\n"
    "target_link_libraries(styled pdplug::paddle)\n",
    "meson.build": "shared_module('styled', 'styled.cpp',"
    " dependencies: dependency('pdplug-paddle'))\n",
}


@pytest.fixture
def project(root, code_blocks, tmp_path):
    """The page's sources and build files, with one more plugin, which uses Paddle's names."""
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(root / "examples/c_host/main.c", folder)
    # Only the version script can hide this symbol.
    (folder / "plugin.c").write_text((root / "examples/c_plugin/plugin.c").read_text() + "int own;")
    (folder / "styled.cpp").write_text("#include <paddle/utils/optional.h>\nint own;")
    for name, language in {"CMakeLists.txt": "cmake", "meson.build": "meson"}.items():
        (folder / name).write_text("".join(code_blocks(PAGE, language)) + WITH_PADDLES_NAMES[name])
    return folder


@pytest.fixture
def commands(code_blocks):
    """The page's one block of commands that has this text."""

    def commands(text):
        (block,) = [block for block in code_blocks(PAGE, "sh") if text in block]
        return block

    return commands


def shell(script, folder, succeeds=True, **settings):
    ambient = ("CONDA_PREFIX", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "PDPLUG_PLUGIN_PATH")
    environment = dict.fromkeys(ambient) | settings
    command = ["sh", "-ec", f"exec 2>&1\n{script}"]
    result = run(*command, status=None, cwd=folder, timeout=LONG_TIMEOUT, **environment)
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def exports(project, library):
    return set(shell(f"nm --dynamic --defined-only build/{library}", project).split()[2::3])


def run_host(project, **settings):
    command = "build/main cdev build/libpdplug_cdev.so"
    return shell(command, project, PDPLUG_FALLBACK="allow", **settings)


@pytest.fixture(params=["install", "wheel"])
def move_tree(request, sdk):
    """Copies a tree to a folder, and gives the PATH that finds its command."""

    def move_tree(folder):
        tree = sdk if request.param == "install" else Path(pdplug.__file__).parent
        shutil.copytree(tree, folder, symlinks=True)
        return f"{folder}/bin:{os.environ['PATH']}"

    return move_tree


def test_pkg_config(project, commands, move_tree, tmp_path):
    shell(commands("$(pkg-config"), project, PATH=move_tree(tmp_path / "moved"))
    assert run_host(project) == RESULT
    assert exports(project, "libpdplug_cdev.so") == {"pdplug_plugin_descriptor"}


@pytest.mark.parametrize(
    ("system", "text"), [("cmake", "cmake -B"), ("meson", "--pkg-config-path")]
)
def test_a_build_system_takes_a_tree_whose_path_has_a_space(
    project, commands, move_tree, tool, tmp_path, system, text
):
    tool(system)
    shell(commands(text), project, PATH=move_tree(tmp_path / "moved here"))
    assert run_host(project) == RESULT
    assert exports(project, "libpdplug_cdev.so") == {"InitPlugin", "pdplug_plugin_descriptor"}
    assert exports(project, "libstyled.so") == set()
    assert "libpdplug.so" not in shell("readelf --dynamic build/libpdplug_cdev.so", project)


def test_meson_finds_the_runtime_through_cmake_when_the_command_is_on_path(
    project, code_blocks, sdk, tool
):
    tool("cmake")
    (project / "meson.build").write_text("project('host', 'c')\n" + code_blocks(PAGE, "meson")[1])
    script = "meson setup build; meson compile -C build; build/main sim:0"
    assert "10 20 30 40 50 60" in shell(script, project, PATH=f"{sdk}/bin:{os.environ['PATH']}")


def test_cmake_takes_only_a_version_that_serves(sdk, tool, tmp_path):
    this = pdplug.__version__
    serves = {
        "": True,
        "1": True,
        "1.0": True,
        f"{this} EXACT": True,
        "1.0...<2": True,
        f"1.0...{this}": True,
        "0.9": False,
        "1.999": False,
        "2.0": False,
    }
    lines = ["cmake_minimum_required(VERSION 3.19)", "project(versions NONE)"]
    for request in serves:
        lines += [f'find_package(pdplug {request} QUIET NO_DEFAULT_PATH PATHS "{sdk}")']
        lines += ['message("found=${pdplug_FOUND}")']
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    found = re.findall(r"found=(\d)", shell(f"{tool('cmake')} -B build", tmp_path))
    assert dict(zip(serves, [each == "1" for each in found], strict=True)) == serves


@pytest.fixture
def holder(root, project):
    """The project, with the checkout as a subproject."""
    (project / "subprojects").mkdir()
    (project / "subprojects/pdplug").symlink_to(root)
    return project


def test_a_plugin_with_the_subproject_compiles_and_installs_nothing_of_ours(
    holder, code_blocks, sdk
):
    plugin_alone = code_blocks(PAGE, "meson")[0]
    (holder / "meson.build").write_text(plugin_alone + WITH_PADDLES_NAMES["meson.build"])
    shell('meson setup build; meson install -C build --destdir "$PWD/installed"', holder)
    assert not list((holder / "build/subprojects").rglob("*.o"))
    assert not (holder / "installed").exists()
    assert exports(holder, "libpdplug_cdev.so") == {"InitPlugin", "pdplug_plugin_descriptor"}
    assert "cdev:0" in shell(f"{sdk}/bin/pdplug inspect build/libpdplug_cdev.so", holder)


def test_a_host_with_the_subproject_is_told_to_ask_for_the_runtime(holder):
    assert "runtime=enabled" in shell("meson setup build", holder, succeeds=False)


@pytest.fixture
def dlpack_alone(root, tmp_path):
    """A prefix with dlpack's header, whose empty Highway hides any that the system has."""
    include = tmp_path / "deps/include"
    (include / "hwy").mkdir(parents=True)
    (include / "hwy/base.h").touch()
    folders = [Path(os.path.realpath(shutil.which("meson"))).parents[1], "/usr/local", "/usr"]
    header = next(filter(Path.exists, (Path(each, "include/dlpack") for each in folders)))
    shutil.copytree(header, include / "dlpack")
    return include.parent


@pytest.mark.slow
def test_a_host_with_the_subproject_needs_only_dlpack(holder, commands, dlpack_alone, sdk):
    settings = {"CONDA_PREFIX": str(dlpack_alone), "CXXFLAGS": "-O0 -g0"}
    shell(commands("-Dpdplug:runtime"), holder, **settings)
    assert run_host(holder, PDPLUG_PLUGIN_PATH=str(sdk / "lib/pdplug/plugins")) == RESULT

    # Meson's default libdir is deeper than ours on Debian, so this also tries another layout.
    shell('meson install -C build --destdir "$PWD/installed"', holder, **settings)
    (package,) = (holder / "installed").rglob("pdplug.pc")
    host = "cc main.c $(pkg-config --cflags --libs pdplug) -o main"
    shell(host, holder, PKG_CONFIG_PATH=str(package.parent))


@pytest.mark.parametrize("missing", ["dlpack", "Highway"])
def test_pip_says_how_to_get_a_missing_dependency(root, dlpack_alone, tmp_path, missing):
    if missing == "dlpack":
        (dlpack_alone / "include/dlpack/dlpack.h").write_text("")
    command = f'python -m pip wheel --no-build-isolation --no-index "{root}"'
    command += f' "-Cbuild-dir={tmp_path}/build"'
    printed = shell(command, tmp_path, succeeds=False, CONDA_PREFIX=str(dlpack_alone))
    assert re.search(rf"ERROR.* {missing} [\d.]+ or later was not found", printed)
    assert "conda env create --file environment.yml" in printed


def test_dev_install_leaves_no_path_of_the_build_or_of_the_prefix(root, commands, tool, tmp_path):
    tool(str(root / ".dev/env/bin/python"))  # or ./dev would make a new environment
    assert "sim:1" in shell(commands("./dev install"), root, HOME=str(tmp_path))
    files = [path for path in (tmp_path / "pdplug").rglob("*") if path.is_file()]
    assert {"pdplug", "libpdplug.so", "pdplug.pc", "pdplug-config.cmake"} <= {f.name for f in files}
    for file in files:
        content = file.read_bytes()
        assert bytes(root) + b"/" not in content and bytes(tmp_path) not in content, file
