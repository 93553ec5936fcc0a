"""The `pdplug` script, which hands over to the program inside the package."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "pdplug")
    if not os.path.exists(program):
        sys.exit("pdplug: this package was built without the command")
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
