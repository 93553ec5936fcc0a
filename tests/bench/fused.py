"""The fused ops of a transformer, against PyTorch's CPU ops."""

from importlib.metadata import version

from harness import print_table, verdict
from interleave import COLUMNS, runs

TARGET = 1


def run() -> None:
    for setting, cases in runs("fused_cases.py"):
        rows = [
            [work, *timed.cells(), verdict(f"{TARGET}", timed.against(timed.peer)[0] >= TARGET)]
            for work, timed in cases.items()
        ]
        print_table(
            f"Fused ops, against PyTorch {version('torch')}: {setting}",
            ["Work", *COLUMNS, "Target"],
            rows,
        )
