import json
import os
import shutil

import pytest
from processes import LONG_TIMEOUT, run


@pytest.fixture(scope="session")
def command(build):
    return build.resolve() / "wrapper/tools/cli/pdplug"


@pytest.fixture(scope="session")
def shell(sdk):
    """Runs a script in a folder, with the installed SDK on each search path. Gives its output."""
    paths = {
        "PATH": f"{sdk / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": sdk / "lib/pkgconfig",
        "LD_LIBRARY_PATH": sdk / "lib",
    }

    def shell(script, folder, timeout=LONG_TIMEOUT):
        return run("sh", "-ec", script, cwd=folder, timeout=timeout, **paths).stdout

    return shell


@pytest.fixture
def pdplug(command, tmp_path):
    """Runs the command in the test's own folder, with the keywords of `processes.run`. A check
    leaves out its large cases, unless `quick` is false."""

    def pdplug(*arguments, quick=True, **options):
        if quick and arguments[:1] == ("check",):
            arguments = ("check", "--quick", *arguments[1:])
        return run(command, *arguments, cwd=tmp_path, **options)

    return pdplug


@pytest.fixture
def check(pdplug):
    """Gives the JSON report of `pdplug check`."""

    def check(*arguments, status, quick=True):
        return json.loads(pdplug("check", *arguments, "--json", status=status, quick=quick).stdout)

    return check


@pytest.fixture
def plugin(build, tmp_path):
    """tests/fixtures/faulty with that fault, at a path that needs quoting."""

    def plugin(fault, folder="it's a $folder"):
        path = tmp_path / folder / f"libpdplug_{fault}.so"
        path.parent.mkdir(exist_ok=True)
        return shutil.copy(build / "tests/fixtures/libpdplug_sound.so", path)

    return plugin
