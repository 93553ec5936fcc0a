"""Plugins that pip installed. Slow to import, so it is imported only when something is not found.

An entry point `NAME = "package"` of the group `pdplug.plugins` says that the package's folder holds
libpdplug_NAME.so. The package is not imported.
"""

import os
import sys
import warnings
from importlib import metadata

from pdplug import _core

_GROUP = "pdplug.plugins"


def _folder_of(distribution: metadata.Distribution, entry: metadata.EntryPoint) -> str:
    folder = str(distribution.locate_file(entry.value.replace(".", "/")))
    file = os.path.join(folder, f"libpdplug_{entry.name}.so")
    if not os.path.isfile(file):
        raise FileNotFoundError(f"there is no file {file}")
    return folder


def _entries(distribution: metadata.Distribution) -> metadata.EntryPoints | tuple[()]:
    # Any package's list may be damaged, and only one that names our group is our business.
    text = distribution.read_text("entry_points.txt") or ""
    return distribution.entry_points.select(group=_GROUP) if _GROUP in text else ()


def find() -> tuple[list[str], list[str]]:
    """The plugins' folders, in the order of sys.path, and a message for each broken entry point."""
    folders: dict[str, str] = {}
    faults: list[str] = []
    # The entry "" is the current folder, where plugins are never looked for.
    path = [entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry)]
    for distribution in metadata.distributions(path=path):
        try:
            entries = _entries(distribution)
        except (OSError, TypeError, ValueError) as error:
            site = distribution.locate_file("")
            faults.append(f"a package in {site} has unreadable entry points: {error}")
            continue
        for entry in entries:
            try:
                folders.setdefault(entry.name, _folder_of(distribution, entry))
            except OSError as error:
                faults.append(f"the installed plugin {entry.name!r} is skipped: {error}")
    return list(folders.values()), faults


def add_to_search() -> None:
    folders, faults = find()
    for folder in folders:
        _core.add_plugin_folder(os.fsencode(folder))
    for fault in faults:
        warnings.warn(fault, RuntimeWarning, stacklevel=1)
