"""Collectives between two ranks on sim, against the same tensors staged through Gloo."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from harness import HERE, Samples, measure, print_table, speedup_row, verdict

TARGET = 2


def on_two_ranks(case: str, folder: str, **settings: str) -> Samples:
    """The settings and the samples are the first rank's."""
    command = [sys.executable, str(HERE / "collectives_rank.py"), case, f"{folder}/{case}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"}
    second = subprocess.Popen([*command, "1"], env=os.environ | loopback, stdout=subprocess.DEVNULL)
    try:
        samples = measure([*command, "0"], loopback | settings)
        if second.wait(60) != 0:
            sys.exit(f"the second rank of {case} failed")
        return samples
    finally:
        second.kill()


def overlap_row(trace: Path, starts: list[float], ends: list[float]) -> list[str]:
    """For each backward pass, counts the all-reduces that ended before its last product did."""
    events = json.loads(trace.read_text())
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    on_device = [e for e in events if e["ph"] == "X" and " stream " in tracks[e["tid"]]]
    totals, early = [], []
    for start, end in zip(starts, ends, strict=True):
        finished = [(e["name"], e["ts"] + e["dur"]) for e in on_device if start <= e["ts"] < end]
        last_product = max(time for name, time in finished if name == "matmul")
        reduced = [time for name, time in finished if name == "all_reduce"]
        totals.append(len(reduced))
        early.append(sum(time < last_product for time in reduced))
    count = statistics.median_low(early)
    work = "8 layers of 1024 x 1024, batch 512"
    return [work, str(statistics.median_low(totals)), str(count), verdict("any", count > 0)]


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = on_two_ranks("all_reduce", folder)
        print_table(
            f"All-reduce between two ranks on sim, in PyTorch {version('torch')}",
            ["Work", "pdplug, ms", "Peer", "Peer, ms", "Times faster (quartiles)", "Target"],
            [
                speedup_row(samples, "64 MiB of float32", "ours", "staged", "Through Gloo", TARGET),
                speedup_row(samples, "The same", "ours", "cpu", "Gloo on CPU tensors"),
            ],
        )
        trace = Path(folder, "trace.json")
        steps = on_two_ranks("backward", folder, PDPLUG_TRACE=str(trace))
        print_table(
            "DistributedDataParallel's backward pass on sim, from its trace",
            ["Work", "All-reduces", "Done before the last product", "Target"],
            [overlap_row(trace, steps["start"], steps["end"])],
        )


if __name__ == "__main__":
    run()
