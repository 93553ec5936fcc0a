"""A small op in Paddle through the adapter, against the same plugin when Paddle loads it directly.

A process can have a device type only once, so each way has a process of its own. They take turns.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from harness import HERE, ROOT, Samples, build_folder, print_table, ratio, verdict

PADDLE_BIN = ROOT / ".dev/paddle/bin"
PLUGINS = {"sim": "plugins/libpdplug_sim.so", "null": "tests/fixtures/libpdplug_null.so"}
OPS = ["add", "relu", "matmul"]
PROCESSES, ROUNDS = 5, 9
TARGET = 1.15


def make_folders(root: Path, plugin: Path) -> dict[str, Path]:
    adapter, direct = root / "adapter", root / "direct"
    command = [PADDLE_BIN / "pdplug", "paddle-folder", adapter, plugin]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    direct.mkdir()
    (direct / plugin.name).symlink_to(plugin)
    return {"adapter": adapter, "direct": direct}


def start_timer(device: str, folder: Path) -> subprocess.Popen[str]:
    settings = {
        "CUSTOM_DEVICE_ROOT": str(folder),
        "FLAGS_enable_api_kernel_fallback": "0",
        "GLOG_minloglevel": "1",
        "OMP_NUM_THREADS": "1",
        "PDPLUG_NUM_THREADS": "1",
        "PDPLUG_SIM_KERNELS": "all",
    }
    return subprocess.Popen(
        [PADDLE_BIN / "python", HERE / "in_paddle_cases.py", device],
        env=os.environ | settings,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def time_round(timer: subprocess.Popen[str], op: str) -> float:
    print(op, file=timer.stdin, flush=True)
    return float(timer.stdout.readline() or sys.exit("in_paddle_cases.py failed"))


def measure_both(device: str, folders: dict[str, Path]) -> Samples:
    samples: Samples = defaultdict(list)
    for _ in range(PROCESSES):
        with ExitStack() as stack:
            timers = {
                way: stack.enter_context(start_timer(device, folder))
                for way, folder in folders.items()
            }
            for round_number in range(1 + ROUNDS):
                for op in OPS:
                    for way, timer in timers.items():
                        time = time_round(timer, op)
                        if round_number > 0:  # the first may meet the other process's start
                            samples[f"{op} {way}"].append(time)
    return samples


def run() -> None:
    rows = []
    for device, plugin in PLUGINS.items():
        with tempfile.TemporaryDirectory() as root:
            samples = measure_both(device, make_folders(Path(root), build_folder() / plugin))
        for op in OPS:
            adapter, direct = samples[f"{op} adapter"], samples[f"{op} direct"]
            value, text = ratio(adapter, direct)
            times = [f"{statistics.median(each):.2f}" for each in (adapter, direct)]
            rows.append([op, device, *times, text, verdict(f"at most {TARGET}", value <= TARGET)])
    print_table(
        "A Paddle op on 8 by 8 floats, from Python until it has run",
        ["Op", "Device", "Adapter, µs", "Direct, µs", "Adapter / direct (quartiles)", "Target"],
        rows,
    )
