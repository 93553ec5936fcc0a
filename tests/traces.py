"""Reading the trace of a process that is still running."""

import json
import os
from pathlib import Path


def host_slices_so_far():
    """The calls and copies that this process has made, from the file that PDPLUG_TRACE names.

    The threads of the streams' tracks write to the file at any time, so it may not be valid JSON as
    a whole. Each event has a line of its own, and a line that was being written meanwhile is lost.
    That may be the name of a stream's track.
    """
    lines = Path(os.environ["PDPLUG_TRACE"]).read_text().split("\n")[:-1]
    events = [json.JSONDecoder().raw_decode(line)[0] for line in lines if line.startswith("{")]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    hosts = {tid for tid, name in tracks.items() if name.startswith("host thread")}
    return [e for e in events if e["ph"] == "X" and e["tid"] in hosts]
