"""Reading what PDPLUG_VERIFY prints, for the tests of each host."""

import re
import shlex
from pathlib import Path

from processes import LONG_TIMEOUT, run


def wrong_kernel_in(printed):
    """A text such as "add float32 on sim"."""
    (kernel,) = re.findall(r"pdplug: error: PDPLUG_VERIFY: (\w+ \w+ on \w+) ", printed)
    return kernel


def not_verified_in(printed):
    """The reason for each op that the summary lists."""
    listed = printed.partition("It could not verify:\n")[2]
    return dict(re.findall(r"^  (\w+) \w+ on \w+ +\d+ launch(?:es)? +(.*)$", listed, re.M))


def replay_of(printed):
    return shlex.split(re.search(r"^  replay    (.*)$", printed, re.M)[1])


def saved_case_of(printed):
    words = replay_of(printed)
    return Path(words[words.index("--cases") + 1])


def assert_replays(command, printed, op):
    """The replay fails on a simulator that gets `op` wrong, and passes on a sound one. The variable
    may still be set when the user runs it."""
    _, *arguments = replay_of(printed)
    settings = {"timeout": LONG_TIMEOUT, "PDPLUG_VERIFY": saved_case_of(printed).parents[1]}
    failed = run(command, *arguments, status=1, PDPLUG_SIM_WRONG=op, **settings)
    assert re.search(rf"^FAILED {op} \w+: gives ", failed.stdout, re.M)
    assert "PDPLUG_VERIFY:" not in failed.stdout + failed.stderr
    run(command, *arguments, PDPLUG_SIM_WRONG=None, **settings)
