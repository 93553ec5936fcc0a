"""Reading the JSON report of `pdplug check`."""

import json

from processes import run


def findings(report, severity="failure"):
    """Each with the op or the name of its check."""
    return [
        (entry["op"] or entry["name"], finding)
        for entry in report["checks"]
        for finding in entry["findings"]
        if finding["severity"] == severity
    ]


def named(report, name):
    (entry,) = [entry for entry in report["checks"] if entry["name"] == name]
    return entry


def replayed(line):
    return json.loads(run("bash", "-c", line + " --json", status=1).stdout)
