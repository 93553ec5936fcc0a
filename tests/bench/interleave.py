"""Runs a script of timed cases with each SIMD target and number of threads, and reads its times."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import HERE, Samples, fastest, measure, median, ratio

OURS, MEMCPY = "pdplug", "memcpy"
SEED = int(os.environ.get("PDPLUG_BENCH_SEED", "0"))
# The threads of an idle pool spin for a while, and would take a core from the next library's.
# Two milliseconds keeps them awake between a round's calls, and is over before the next round.
PEERS_AT_THEIR_BEST = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "KMP_BLOCKTIME": "2",
    "GOMP_SPINCOUNT": "100000",
}
AVX2_ALONE = {
    "PDPLUG_CPU_TARGET": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@dataclass
class Timed:
    """The microseconds per call of each way to do one case, round by round."""

    samples: Samples

    @property
    def peer(self) -> str:
        """The fastest. A way in brackets does less work, and is timed only for the record."""
        ways = [way for way in self.samples if way not in (OURS, MEMCPY) and way[0] != "("]
        return fastest(self.samples, ways)

    def against(self, way: str) -> tuple[float, str]:
        return ratio(self.samples[way], self.samples[OURS])

    def cells(self) -> list[str]:
        times = [median(self.samples[way]) for way in (OURS, self.peer)]
        return [times[0], self.peer, times[1], self.against(self.peer)[1]]


COLUMNS = ["pdplug, µs", "Peer", "Peer, µs", "Times faster (quartiles)"]


def targets() -> dict[str, dict[str, str]]:
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512bw" in flags:
        return {"AVX-512": {}, "AVX2 alone": AVX2_ALONE}
    return {"AVX2" if "avx2" in flags else "baseline": {}}


def runs(script: str, only_threads: int = 0) -> Iterator[tuple[str, dict[str, Timed]]]:
    """Yields the words for each setting, and the cases that were timed under it."""
    thread_counts = str(only_threads or os.environ.get("PDPLUG_BENCH_THREADS", "1 2")).split()
    for target, settings in targets().items():
        for threads in thread_counts:
            counts = dict.fromkeys(("PDPLUG_NUM_THREADS", "OMP_NUM_THREADS"), threads)
            environment = {**PEERS_AT_THEIR_BEST, **settings, **counts}
            cases: dict[str, Timed] = defaultdict(lambda: Timed({}))
            for name, times in measure([sys.executable, HERE / script], environment).items():
                case, way = name.split("|")
                cases[case].samples[way] = times
            if cases:
                yield f"{target}, {threads} thread{'s' * (threads != '1')}", dict(cases)
