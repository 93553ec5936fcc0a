"""Python, the ops, the command, the environment and the install keep what each release had."""

import re
import shutil

import pytest

import command_surface
import gate
import python_surface
import surfaces
from declarations import CAPI

RELEASES = gate.releases(CAPI.parent / "tests/abi")
FIRST = RELEASES[0]


@pytest.fixture(scope="module")
def today(root, build, sdk):
    return surfaces.surfaces(root, build, sdk)


@pytest.mark.parametrize("name", ["command", "environment", "install", "ops", "python"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_nothing_is_lost(today, release, name):
    assert surfaces.lost(release, name, today[name]) == []


def test_the_runs_reach_every_exit_code_and_the_rarer_json(today):
    text = "\n".join(today["command"])
    for subcommand in set(re.findall(r"^pdplug ([\w-]+): requires", text, re.MULTILINE)):
        codes = re.findall(rf"^pdplug {subcommand}\b.*: exits (\d+)", text, re.MULTILINE)
        assert set(codes) == {"0", "1", "2"}, subcommand
    for key in (".unavailable[].reason", ".findings[].replay", ".tiers[].missing"):
        assert key in text


@pytest.fixture
def python_after(root, tmp_path):
    def python_after(file, old, new):
        for part in ("python", "hosts"):
            shutil.copytree(root / "wrapper" / part, tmp_path / part)
        (path,) = tmp_path.glob(f"**/pdplug/{file}")
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        return surfaces.lost(FIRST, "python", python_surface.surface(tmp_path))

    return python_after


@pytest.mark.parametrize(
    ("file", "old", "new", "name"),
    [
        ("__init__.py", '    "get_include",\n', "", "pdplug.get_include"),
        ("torch/__init__.py", "def device(name", "def device(text", "pdplug.torch.device"),
        ("torch/__init__.py", "def devices(", "def devices(kind", "pdplug.torch.devices"),
        ("_fallback.py", "clear: bool = False", "clear: bool = True", "pdplug.missed_kernels"),
        ("_streams.py", "def record(self, ", "def record(self, *, ", "pdplug.Event.record"),
        ("_streams.py", "def record(self, ", "def record(self, a=1, ", "pdplug.Event.record"),
        ("_core.pyi", "    @property\n    def ndim", "    def ndim", "pdplug.Tensor.ndim"),
    ],
    ids=["removed", "renamed", "required", "default", "kind", "position", "property"],
)
def test_a_change_to_python_fails(python_after, file, old, new, name):
    assert [line.partition("(")[0] for line in python_after(file, old, new)] == [name]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("torch/__init__.py", "def device(name: str", "def device(name: str, a=1, *, b=None"),
        ("_streams.py", "    def record(", "    def novel(self): ...\n    def record("),
    ],
    ids=["parameters", "method"],
)
def test_an_addition_to_python_passes(python_after, file, old, new):
    assert python_after(file, old, new) == []


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("ops", "Scalar bias = 0", "Scalar bias = 1"),
        ("ops", "relu(Tensor x)", "relu(Tensor x, float slope = 0)"),
        ("command", "inspect absent: exits 1", "inspect absent: exits 2"),
        ("command", ".kernel_count is a number", ".kernel_count is a string"),
        ("environment", "PDPLUG_TRACE", "PDPLUG_TRACING"),
        ("install", "share/pdplug/plugin.map", "lib/pdplug/plugin.map"),
    ],
)
def test_any_other_line_may_be_added_but_not_changed(today, name, old, new):
    changed = [line.replace(old, new) for line in today[name]]
    lost = surfaces.lost(FIRST, name, changed)
    assert lost and all(old in line for line in lost)
    assert surfaces.lost(FIRST, name, today[name] + changed) == []


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("--device DEVICE", "--place DEVICE", ["option --device VALUE"]),
        ("--device DEVICE", "--device DEVICE REQUIRED", ["requires OP, -o"]),
        ("--plugin PLUGIN ...", "--plugin PLUGIN", ["option --plugin VALUE ..."]),
        ("OPTIONS:\n", "OPTIONS:\n          --novel N           Is new\n", []),
    ],
)
def test_the_grammar_is_read_from_the_help(sdk, old, new, lost):
    text = command_surface.run(sdk, ["run", "--help"]).stdout
    assert old in text
    before, after = ({*command_surface.grammar("run", t)} for t in (text, text.replace(old, new)))
    assert [line.removeprefix("run: ") for line in before - after] == lost
