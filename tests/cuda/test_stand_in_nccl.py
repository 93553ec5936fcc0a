"""The CUDA plugin's calls to NCCL, on the stand-in. stand_in/nccl.cpp lists the settings."""

import ctypes
import re
import textwrap
from pathlib import Path

import pytest
from processes import run_python

PRELUDE = f"""
import os, sys
import numpy as np
import pdplug
sys.path.append({str(Path(__file__).parent)!r})
from c_communicator import OPS, Communicator, Vector

pdplug.load_plugin(sys.argv[1])

def filled(byte, count, dtype="float32"):
    size = 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize
    return Vector("standin:1", np.full(count * size, byte, "u1").view(f"u{{size}}"), dtype)

def attempt(function, *arguments):
    try:
        return function(*arguments)
    except RuntimeError as error:
        print(error)
"""
NCCL_DTYPES = [
    "int8",
    "uint8",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
    "bfloat16",
]


@pytest.fixture
def script(build, need):
    """Runs code on a machine with two GPUs. Gives the lines that it printed, and NCCL's calls."""
    plugin = build / "tests/cuda/stand_in/libpdplug_standin.so"
    need("The CUDA Toolkit", plugin.exists())
    library = ctypes.CDLL(plugin.with_name("libcuda_stand_in.so"))
    need("NCCL's header", hasattr(library, "ncclAllReduce"))

    def script(code, **settings):
        settings |= {"STAND_IN_GPUS": "90 90", "CUDA_VISIBLE_DEVICES": None}
        source = PRELUDE + textwrap.dedent(code)
        output = run_python("-u", "-c", source, plugin, **settings, PDPLUG_FALLBACK="allow").stdout
        printed = [line for line in output.splitlines() if not line.startswith("[")]
        return printed, re.findall(r"^\[nccl (.*)\]$", output, re.MULTILINE)

    return script


def test_each_collective_is_the_right_call(script):
    code = f"""
        group = Communicator("standin:1", 1, 2)
        for dtype in {NCCL_DTYPES}:
            group("AllReduce", filled(2, 3, dtype), filled(1, 3, dtype), OPS["sum"])
        for op in OPS.values():
            group("ReduceScatter", filled(2, 3), filled(1, 6), op)
        group("AllGather", filled(2, 6), filled(1, 3))
        group("Broadcast", filled(1, 3), 0)
        group.exchange(filled(1, 3), 0, filled(2, 5), 0)
        group("AllToAll", filled(2, 6), filled(1, 6))
        group("Check")
        group.delete()
    """
    assert script(code)[1] == [
        "Init 1 of 2 on 1",
        *[f"AllReduce 3 {dtype} sum from 1 to 2" for dtype in NCCL_DTYPES],
        *[
            f"ReduceScatter 3 float32 {op} from 1 to 2"
            for op in ["sum", "product", "min", "max", "mean"]
        ],
        "AllGather 12 uint8 from 1 to 2",
        "Broadcast 12 uint8 from 1 to 1 root 0",
        *["GroupStart", "Send 12 uint8 peer 0", "Recv 20 uint8 peer 0", "GroupEnd"],
        "GroupStart",
        *[f"{side} 12 uint8 peer {peer}" for side in ("Send", "Recv") for peer in (0, 1)],
        *["GroupEnd", "Finalize", "Destroy"],
    ]


def test_what_nccl_lacks_is_made_from_what_it_has(script):
    code = """
        group = Communicator("standin:1", 0, 2)
        group("AllReduce", filled(2, 3, "int16"), filled(1, 3, "int16"), OPS["sum"])
        group("AllReduce", filled(2, 3, "int8"), filled(1, 3, "int8"), OPS["mean"])
        group("AllReduce", filled(2, 3, "complex64"), filled(1, 3, "complex64"), OPS["sum"])
    """
    calls = [call.split(" from")[0] for call in script(code)[1]]
    assert calls[1:] == ["AllGather 6 uint8", "AllReduce 3 int64 sum", "AllReduce 6 float32 sum"]


def test_nccl_is_looked_for_only_when_it_is_needed(script):
    code = """
        print(filled(1, 1, "uint8").tolist()[0])
        attempt(Communicator, "standin:1", 0, 2)
        os.environ["CUDA_HOME"] = "/elsewhere"
        Communicator("standin:1", 0, 2)
    """
    (value, missing), calls = script(code, STAND_IN_NCCL="/elsewhere/lib/libnccl.so.2")
    assert value == "1" and "collectives need libnccl.so.2; install nvidia-nccl" in missing
    assert calls == ["Init 0 of 2 on 1"]


def test_ranks_that_never_arrive_are_given_up(script):
    code = 'attempt(Communicator, "standin:1", 0, 2, 0.05)'
    (message,), calls = script(code, STAND_IN_NCCL_STALLS="Init")
    assert "did not all arrive within the timeout of 0.05 seconds" in message
    assert calls == ["Init 0 of 2 on 1", "Abort"]


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("STALLS", "GroupEnd", "send_and_receive was not done within the timeout"),
        ("FAILS", "Recv", "ncclRecv: the stand-in refuses: its details"),
        ("FAILS", "later", "a remote process exited"),
    ],
)
def test_a_call_that_stalls_or_fails_aborts_the_communicator(script, variable, value, words):
    code = f"""
        group = Communicator("standin:1", 0, 2, {0.5 if variable == "STALLS" else 60})
        os.environ["STAND_IN_NCCL_{variable}"] = "{value}"
        if "{value}" == "later":
            attempt(group, "Check")
        else:
            attempt(group.exchange, filled(1, 3), 1, filled(2, 3), 1)
        attempt(group, "Broadcast", filled(1, 3), 0)
        group.delete()
    """
    (first, later), calls = script(code)
    assert words in first and later == first
    assert calls[-2:] == ["Init 0 of 2 on 1" if value == "later" else "GroupEnd", "Abort"]
