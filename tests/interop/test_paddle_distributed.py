"""paddle.distributed on sim's collectives, through the adapter. tests/fixtures/paddle_ranks has
what each rank does."""

import json
import os

import numpy as np
import pytest
from paddle_tools import INCLUDES, ROOT
from processes import LONG_TIMEOUT, PADDLE_PREFIX, run, run_paddle_python

RANKS = ROOT / "tests/fixtures/paddle_ranks/__main__.py"
COLLECTIVES = [
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "broadcast",
    "reduce",
    "scatter_and_gather",
    "alltoall",
    "send_and_recv",
    "batch_isend_irecv",
    "barrier",
    "beside_other_work",
]
SIM = {
    "PDPLUG_SIM_KERNELS": "core",
    "PDPLUG_SIM_DELAY_US": 500,
    "PDPLUG_FALLBACK": "error",
    "PADDLE_PG_TIMEOUT": 120_000,
}

# A group of one rank, which needs no launcher.
ALONE = """
import os
import socket
import paddle
from paddle.base import core

os.environ["PADDLE_TRAINER_ID"] = "0"
with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
(device,) = core.get_all_custom_device_type()
paddle.set_device(device)
group = core.ProcessGroupCustom.create(core.TCPStore("127.0.0.1", port, True, 1), device, 0, 1, 0)
group.barrier(0).wait()
"""


@pytest.fixture(scope="module")
def launch(adapter_folder, code_blocks, tmp_path_factory):
    """Runs cases with the command of docs/paddle.md. Gives each rank's outcomes."""

    def launch(*cases):
        folder = tmp_path_factory.mktemp("ranks")
        (folder / "folder").symlink_to(adapter_folder())
        (folder / "train.py").write_text(code_blocks("docs/paddle.md", "python")[2])
        command = code_blocks("docs/paddle.md", "sh")[1]
        command = command.replace("train.py", " ".join([str(RANKS), *cases]))
        environment = SIM | {"PATH": f"{PADDLE_PREFIX}/bin:{os.environ['PATH']}"}
        run("sh", "-ec", command, cwd=folder, timeout=LONG_TIMEOUT, **environment)
        return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(2)]

    return launch


@pytest.fixture(scope="module")
def ranks(launch):
    others = ["train.py", "data_parallel", "comm_name", "other_sizes", "afterwards", "dead_rank"]
    return launch(*COLLECTIVES, *others)


def values_of(ranks, case):
    for outcomes in ranks:
        assert "error" not in outcomes[case], outcomes[case]["error"]
    return [outcomes[case]["value"] for outcomes in ranks]


@pytest.mark.parametrize("case", COLLECTIVES)
def test_a_collective_is_exact(ranks, case):
    assert values_of(ranks, case) == [None, None]  # the ranks have compared it with NumPy


def test_the_page_s_program_averages_the_gradients(ranks):
    assert values_of(ranks, "train.py") == [[[1.5]] * 4] * 2


def test_data_parallel_trains_as_one_process_on_the_cpu(ranks):
    first, second = values_of(ranks, "data_parallel")
    assert (first["place"], second["place"]) == ("Place(sim:0)", "Place(sim:1)")
    assert first["device"] == second["device"]
    assert np.abs(np.subtract(first["cpu"], first["start"])).max() > 0.1
    np.testing.assert_allclose(first["device"], first["cpu"], atol=1e-5)


def test_each_group_has_a_name_of_its_own_on_all_its_ranks(ranks):
    first, second = values_of(ranks, "comm_name")
    assert first == second
    assert len(set(first)) == 2


def test_ranks_that_disagree_raise_and_other_groups_go_on(ranks):
    for outcomes in ranks:
        assert "the ranks disagree" in outcomes["other_sizes"]["error"]
    assert values_of(ranks, "afterwards") == [[2, 2]] * 2


def test_a_rank_that_dies_is_reported(ranks):
    assert "rank 1 has died" in ranks[0]["dead_rank"]["error"]


@pytest.mark.slow
def test_a_rank_that_stays_away_times_out(launch):
    first, second = launch("absent_rank")
    assert "not done within the timeout of 5 seconds" in first["absent_rank"]["error"]
    assert second["absent_rank"] == {"value": True}


@pytest.mark.slow
def test_spawn(adapter_folder, tmp_path):
    (tmp_path / "spawn.py").write_text(
        """
import paddle
import paddle.distributed as dist

def work():
    dist.init_parallel_env()
    x = paddle.to_tensor([dist.get_rank() + 1])
    dist.all_reduce(x)
    return str(x.place), x.tolist()

if __name__ == "__main__":
    paddle.set_device("sim")
    print([queue.get() for queue in dist.spawn(work, nprocs=2).return_queues])
"""
    )
    environment = SIM | {"CUSTOM_DEVICE_ROOT": adapter_folder(), "PADDLE_DISTRI_BACKEND": "xccl"}
    result = run_paddle_python("spawn.py", cwd=tmp_path, timeout=LONG_TIMEOUT, **environment)
    assert result.stdout.endswith("[('Place(sim:0)', [3]), ('Place(sim:1)', [3])]\n")


@pytest.mark.slow
def test_a_collective_is_in_the_trace(adapter_folder, tmp_path):
    trace = tmp_path / "trace.json"
    run_paddle_python("-c", ALONE, CUSTOM_DEVICE_ROOT=adapter_folder(), PDPLUG_TRACE=trace)
    assert '"all_reduce"' in trace.read_text()


@pytest.mark.slow
def test_a_bad_timeout_is_refused(adapter_folder):
    environment = {"CUSTOM_DEVICE_ROOT": adapter_folder(), "PADDLE_PG_TIMEOUT": "30s"}
    result = run_paddle_python("-c", ALONE, status=1, **environment)
    assert "PADDLE_PG_TIMEOUT is '30s', but must be a whole number" in result.stderr


@pytest.mark.slow
def test_a_device_without_collectives_says_so(adapter_folder, build):
    folder = adapter_folder(build / "examples/libpdplug_demo.so")
    result = run_paddle_python("-c", ALONE, status=1, CUSTOM_DEVICE_ROOT=folder)
    assert "demo:0 has no collectives, which paddle.distributed needs. Use one" in result.stderr


@pytest.mark.slow
def test_a_plugin_that_was_written_for_paddle_keeps_its_own(adapter_folder, tmp_path):
    plugin = tmp_path / "styled.so"
    source = ROOT / "tests/fixtures/paddle_style/device.cpp"
    run("c++", "-std=c++17", "-shared", "-fPIC", *INCLUDES["ours"], source, "-o", plugin)
    result = run_paddle_python("-c", ALONE, status=1, CUSTOM_DEVICE_ROOT=adapter_folder(plugin))
    assert "echo xccl: rank 0 of 1" in result.stdout
    assert "CCLAllReduce is not implemented" in result.stderr  # nor are ours mixed in
