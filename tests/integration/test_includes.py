"""The tools' folders depend on each other in one direction, and see none of the runtime's insides.

The folders share one include path, so the compiler would not notice a cycle.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "wrapper/tools"
SUPPORT = ROOT / "runtime/support"
# Each may include its own headers, and those of the layers before it.
LAYERS = [SUPPORT, TOOLS / "common", TOOLS / "check", TOOLS / "cli", TOOLS / "verify"]


def included_files(source, layer):
    """The files of this project that `source` includes, apart from the public headers."""
    folders = [source.parent, layer, TOOLS, SUPPORT, ROOT / "runtime"]
    for name in re.findall(r'^#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        found = [folder / name for folder in folders if (folder / name).is_file()]
        if found:
            yield found[0].resolve()


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.name)
def test_a_layer_includes_only_itself_and_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    sources = list(layer.rglob("*.[ch]pp"))
    assert sources
    forbidden = [
        f"{source.relative_to(ROOT)} includes {header.relative_to(ROOT)}"
        for source in sources
        for header in included_files(source, layer)
        if not any(header.is_relative_to(folder) for folder in allowed)
    ]
    assert forbidden == []
