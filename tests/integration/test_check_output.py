"""The text, the JUnit file and the progress line of `pdplug check`."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from check_reports import findings, replayed


def test_the_text_report(pdplug, plugin):
    done = pdplug("check", plugin("writes_past_end", "new\nline\\ it's"), status=1)
    text = done.stdout
    assert done.stderr == ""
    heading = next(line for line in text.splitlines() if line.startswith("Tier 2"))
    row = next(line for line in text.splitlines() if line.startswith("  relu"))
    assert len(heading) <= 100 and row.index("X") == heading.index("f32") + 2
    assert "is made from, still needs passing kernels for: arange," in text
    assert "FAILED relu float32: wrote 1 element past the end of out\n" in text
    assert re.search(r"\nkernels +5 +1 +0 +0\nNot counted: \d{3} kernels .*\n\nFAILED\n$", text)
    assert findings(replayed(re.search(r"\n  replay +(.*)", text)[1]))[0][0] == "relu"


@pytest.mark.parametrize(
    ("fault", "options", "line"),
    [
        ("sound", "", "PASSED"),
        ("unreferenced_op", "", "PASSED, but 1 kernel was unchecked"),
        ("misspells_relu", "", "PASSED, with 1 warning, but 1 kernel was unchecked"),
        ("declines_all", "", "PASSED, but 1 kernel refused every case"),
        ("declines_empty", "--strict", "PASSED, but 1 kernel refused some cases"),
        ("declines_all", "--op relu", "NOT CHECKED: 1 kernel refused every case"),
        ("unreferenced_op", "--op multiples", "NOT CHECKED: 1 kernel was unchecked"),
    ],
)
def test_the_last_line_says_what_was_not_verified(pdplug, plugin, fault, options, line):
    done = pdplug(
        "check", plugin(fault), *options.split(), status=0 if line.startswith("PASSED") else 1
    )
    assert done.stdout.splitlines()[-1] == line


def test_a_plugins_prints_do_not_reach_the_report(pdplug, plugin):
    done = pdplug("check", plugin("chatters"), "--json")
    assert json.loads(done.stdout)["verdict"] == "passed"
    assert done.stderr.count('{"loading"') == 1 and '"relu"}' in done.stderr


def test_the_text_report_is_utf8_whatever_a_plugin_says_or_is_named(pdplug, plugin):
    path = plugin("refuses_rank_0", os.fsdecode("é".encode() + b"\xff\xc3"))
    text = pdplug("check", path, "--op", "relu", status=1).stdout
    assert "é\\xff\\xc3/" in text.splitlines()[0]
    assert '<no> "rank" & ]]> \\x01\\xff\uffff 0' in text
    assert findings(replayed(re.search(r"\n  replay +(.*)", text)[1]))[0][0] == "relu"


def test_junit_holds_any_text(check, plugin, tmp_path):
    path = tmp_path / "report.xml"
    counts = check(plugin("refuses_rank_0", "<&\x02"), "--junit", path, status=1)["counts"]
    suites = ElementTree.parse(path).getroot()
    assert int(suites.get("tests")) == len(suites.findall("*/testcase")) == sum(counts.values())
    assert int(suites.get("skipped")) == len(suites.findall("*/*/skipped")) == 9
    (failure,) = suites.findall("*/testcase[@name='relu float32']/failure")
    assert suites.get("failures") == "1" and failure.get("message") == "fails with an error"
    assert '<no> "rank" & ]]> \\x01\\xff\ufffd 0' in failure.text


def test_progress_is_shown_on_a_terminal(command, plugin):
    reader, terminal = pty.openpty()
    line = [command, "check", plugin("sound"), "--op", "add", "--quick"]
    subprocess.run(line, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=60)
    os.close(terminal)
    shown = b""
    with open(reader, "rb", buffering=0) as screen, suppress(OSError):  # EIO marks the end
        while piece := screen.read(4096):
            shown += piece
    assert b"[0/2] add float32" in shown
