"""Adds up the results under a folder, and prints `N passed, N failed`, with any that were skipped.

It reads Meson's logs of Catch2 programs (*.json), and pytest's JUnit files (*.xml).
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count_catch2(log: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        run = json.loads(line)
        output = run.get("stdout", "")
        if match := re.search(r"All tests passed \(.* in (\d+) test case", output):
            counts["passed"] += int(match[1])
        cases = "".join(re.findall(r"^test cases:.*", output, re.MULTILINE))
        for number, outcome in re.findall(r"(\d+) (passed|failed|skipped)", cases):
            counts[outcome] += int(number)
        # A crash or a sanitizer's report fails the program without failing any one case.
        if run["result"] != "OK" and "failed" not in cases:
            counts["failed"] += 1
    return counts


def count_junit(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts["skipped" if "skipped" in tags else "passed"] += 1
    return counts


def main(folder: Path, broken_steps: int) -> None:
    counts: Counter[str] = Counter()
    for path in filter(Path.is_file, folder.rglob("*")):
        counts += count_junit(path) if path.suffix == ".xml" else count_catch2(path)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {max(counts['failed'], broken_steps)} failed{skipped}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
