"""How `pdplug run` writes its output: atomically, and with little memory."""

import os
import signal
import subprocess

import numpy as np
import pytest
from processes import compile_c_library, run

# Stands in for fsync, which comes when the data is written but the file is not yet in place.
SHIM = r"""
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
int fsync(int file) {
  const int number = atoi(getenv("SEND_SIGNAL"));
  errno = ENOSPC;
  return number ? kill(getpid(), number) : -1;
}
"""
FULL = "run full --attr shape=100000 --attr value=1 -o y.npy"


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return compile_c_library(tmp_path_factory.mktemp("shim") / "shim.so", SHIM)


def run_over_old_file(words, folder, **options):
    (folder / "y.npy").write_text("old")
    result = subprocess.run(
        words, cwd=folder, capture_output=True, text=True, timeout=60, **options
    )
    assert os.listdir(folder) == ["y.npy"]
    assert (folder / "y.npy").read_bytes() == b"old"
    return result


@pytest.mark.parametrize("number", [0, signal.SIGINT, signal.SIGTERM])
def test_a_full_disk_or_a_signal_leaves_the_old_file(command, shim, tmp_path, number):
    result = run_over_old_file(
        [command, *FULL.split()],
        tmp_path,
        env=os.environ | {"LD_PRELOAD": str(shim), "SEND_SIGNAL": str(int(number))},
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert result.returncode == (-number or 1)
    assert number or "y.npy: No space left" in result.stderr


def test_a_write_that_stops_halfway_leaves_the_old_file(command, tmp_path):
    words = ["sh", "-c", 'ulimit -f 8 && exec "$@"', "sh", command, *FULL.split()]
    result = run_over_old_file(words, tmp_path)
    assert result.returncode == 1
    assert "y.npy: File too large" in result.stderr


def test_permissions_follow_the_umask(command, tmp_path):
    subprocess.run([command, *FULL.split()], cwd=tmp_path, umask=0o027, check=True, timeout=60)
    assert (tmp_path / "y.npy").stat().st_mode & 0o777 == 0o640


def test_memory_is_near_input_plus_output(command, tmp_path):
    # The file is sparse. The limit leaves 40 MiB over the 128 read and the 16 written.
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", ">f8", (4096, 4096), fortran_order=True)
    words = ["sh", "-c", f'ulimit -d {184 * 1024} && exec "$@"', "sh", command]
    line = "run cast x.npy --attr dtype=int8 -o y.npy"
    run(*words, *line.split(), cwd=tmp_path, PDPLUG_NUM_THREADS=1)
    np.testing.assert_array_equal(
        np.load(tmp_path / "y.npy"), np.zeros((4096, 4096), "i1"), strict=True
    )
