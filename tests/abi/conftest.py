import shutil

import pytest

import list_functions


@pytest.fixture
def edited_capi(root, tmp_path):
    """A copy of capi/ with each (header, old text, new text) applied, and its lists updated."""

    def edited_capi(*edits):
        capi = shutil.copytree(root / "capi", tmp_path / "capi")
        for name, old, new in edits:
            header = capi / "include/pdplug" / name
            assert header.read_text().count(old) == 1
            header.write_text(header.read_text().replace(old, new))
        list_functions.update(capi, write=True)
        return capi

    return edited_capi
