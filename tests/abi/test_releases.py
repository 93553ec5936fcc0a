"""Each release's frozen programs run on today's runtime, built with its headers or today's."""

import os
import shutil
import sys

import pytest
from processes import run

import freeze
import gate
from declarations import CAPI

COMPILERS = {".c": "gcc -std=c11 -pedantic-errors", ".cpp": "g++ -std=c++17"}
RELEASES = gate.releases(CAPI.parent / "tests/abi")
pytestmark = pytest.mark.parametrize(
    "release", RELEASES, ids=lambda path: path.name, scope="module"
)


def build_programs(release, includes, build, folder):
    """KIND_plugin.* gives libpdplug_old_KIND.so, and KIND_host.* a program. Returns those."""
    flags = [f"-I{path}" for path in [*includes, includes[-1] / "pdplug/compat"]]
    hosts = []
    for source in sorted(release.glob("*_*.c*")):
        kind, role = source.stem.rsplit("_", 1)
        compiler = COMPILERS[source.suffix].split()
        if role == "plugin":
            link = ["-shared", "-fPIC", "-o", folder / f"libpdplug_old_{kind}.so"]
            link += [f"-Wl,--no-undefined,--version-script={CAPI}/abi/plugin.map"]
        else:
            hosts.append(folder / source.stem)
            link = [f"-L{build}/capi", f"-Wl,-rpath,{build}/capi", "-lpdplug", "-o", hosts[-1]]
        run(*compiler, *flags, source, *link)
    return hosts


def expect_ok(*command):
    result = run(*command, PDPLUG_FALLBACK="allow")
    assert (result.stdout, result.stderr) == ("ok\n", "")


@pytest.fixture(scope="module")
def old_binaries(release, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    return folder, build_programs(release, [release / "include"], build, folder)


def test_old_binaries_run(old_binaries):
    plugins, hosts = old_binaries
    assert hosts
    for host in hosts:
        expect_ok(host, plugins)


def test_old_scripts_run(release, old_binaries):
    for script in release.glob("*.py"):
        expect_ok(sys.executable, script, old_binaries[0])


def test_old_sources_build_with_todays_headers_and_mix_with_old_binaries(
    release, old_binaries, root, build, tmp_path
):
    old_plugins, old_hosts = old_binaries
    includes = [root / "capi/include", root / "wrapper/include"]
    for host in build_programs(release, includes, build, tmp_path):
        expect_ok(host, tmp_path)
        expect_ok(host, old_plugins)
    for host in old_hosts:
        expect_ok(host, tmp_path)


def test_nothing_frozen_has_changed(release, root):
    assert freeze.tampered(root, release.name) == []


def test_the_checksums_show_an_edit_a_loss_and_an_extra_file(release, root, tmp_path):
    for folder in freeze.folders(root, release.name):
        shutil.copytree(folder, tmp_path / folder.relative_to(root))
    baselines, sources = freeze.folders(tmp_path, release.name)
    (baselines / "symbols.txt").write_text("")
    (sources / "include/pdplug/base.h").unlink()
    (sources / "extra.c").touch()
    names = [os.path.basename(path) for path in freeze.tampered(tmp_path, release.name)]
    assert names == ["symbols.txt", "extra.c", "base.h"]


def test_a_release_is_not_frozen_twice(release, root, tmp_path):
    """The copy has no build folder, so only a refusal can give this message."""
    capi = shutil.copytree(root / "capi", tmp_path / "capi")
    shutil.copytree(release / "include", capi / "include", dirs_exist_ok=True)
    scripts = shutil.copytree(root / "tests/abi/gate", tmp_path / "tests/abi/gate")
    result = run(sys.executable, scripts / "freeze.py", tmp_path / "build", status=1)
    assert f"{release.name} is frozen" in result.stderr
