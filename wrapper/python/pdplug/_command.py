"""The `pdplug` script, which hands over to the program inside the package."""

import os
import signal
import sys

from pdplug import _installed

_PACKAGE = os.path.dirname(__file__)


def _show_installed_plugins() -> None:
    """Hands their folders to the program, to be searched in the same order as in Python."""
    folders, faults = _installed.find()
    faults += [f"{folder} is skipped: its path holds a ':'" for folder in folders if ":" in folder]
    for fault in faults:
        print(f"pdplug: warning: {fault}", file=sys.stderr)
    if usable := [folder for folder in folders if ":" not in folder]:
        bundled = os.path.join(_PACKAGE, "lib", "pdplug", "plugins")
        path = [os.environ.get("PDPLUG_PLUGIN_PATH"), ":" not in bundled and bundled, *usable]
        os.environ["PDPLUG_PLUGIN_PATH"] = ":".join(folder for folder in path if folder)


def main() -> None:
    program = os.path.join(_PACKAGE, "bin", "pdplug")
    if not os.path.exists(program):
        sys.exit("pdplug: this package was built without the command")
    _show_installed_plugins()
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
