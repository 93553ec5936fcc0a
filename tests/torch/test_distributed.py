"""torch.distributed. The checks are in ranks/, and the quick ones share one pair of processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, python_path, run, run_python

RANK = Path(__file__).parent / "ranks" / "rank.py"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

ANY_SIZE = "reductions movements views messages coalescing functional_collectives what_gloo_lacks"
QUICK = {
    "collectives": f"""{ANY_SIZE} none_reaches_the_host wrong_calls a_gloo_group_stages
        a_device_without_collectives_is_staged""",
    "asynchrony": """the_host_does_not_wait other_work_overtakes_a_collective
        work_on_another_stream_comes_first memory_outlasts_a_dropped_tensor nothing_leaks""",
    "training": """ddp ddp_through_gloo fsdp2 tensor_parallel pipeline sync_batch_norm
        sync_batch_norm_of_unequal_shares""",
    "timeline": "a_collective_is_on_a_stream_of_its_own",
    "failures": """sizes_that_differ a_rank_that_never_arrives a_wait_that_times_out an_abort
        staged_sizes_that_differ a_missing_library a_staged_wait_that_times_out a_rank_that_dies""",
}
CHECKS = [f"{module}.{check}" for module, checks in QUICK.items() for check in checks.split()]


def run_ranks(folder, checks, prefixes=((), ()), **settings):
    """Gives the checks that every rank passed, and all that they said but PyTorch's warnings."""
    settings = LOOPBACK | {"PDPLUG_FALLBACK": "error", "PDPLUG_SIM_DELAY_US": "200"} | settings
    ranks, logs = [], [folder / f"{rank}.log" for rank in range(len(prefixes))]
    try:
        for rank, prefix in enumerate(prefixes):
            command = [
                *prefix,
                sys.executable,
                RANK,
                rank,
                len(prefixes),
                folder / "store",
                *checks,
            ]
            environment = os.environ | settings | {"PDPLUG_TRACE": f"{folder}/{rank}.json"}
            environment["PYTHONPATH"] = python_path(RANK.parents[2])
            with logs[rank].open("w") as log:
                ranks.append(
                    subprocess.Popen(map(str, command), env=environment, stdout=log, stderr=log)
                )
        statuses = [rank.wait(LONG_TIMEOUT) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    lines = [log.read_text().splitlines() for log in logs]
    passed = [check for check in checks if all(check in each for each in lines)]
    rest = [
        line for each in lines for line in each if line not in checks and "] Warning: " not in line
    ]
    return passed, "\n".join(rest + [f"exit status {status}" for status in statuses if status])


@pytest.fixture(scope="module")
def pair(tmp_path_factory, build):
    folder, fixtures = tmp_path_factory.mktemp("ranks"), build / "tests/fixtures"
    faulty = folder / "libpdplug_no_library.so"  # its name chooses its fault
    shutil.copy(fixtures / "libpdplug_sound_collectives.so", faulty)
    return run_ranks(
        folder,
        CHECKS,
        PLUGIN_WITHOUT_COLLECTIVES=str(fixtures / "libpdplug_acme.so"),
        PLUGIN_WITHOUT_ITS_LIBRARY=str(faulty),
    )


@pytest.mark.parametrize("check", CHECKS)
def test_two_ranks(pair, check):
    passed, complaints = pair
    assert check in passed, complaints


def test_the_ranks_end_cleanly(pair):
    assert "exit status" not in pair[1] and "pdplug:" not in pair[1], pair[1]


@pytest.mark.slow
def test_three_ranks_in_a_group_with_a_device_id(tmp_path):
    checks = [f"collectives.{check}" for check in ANY_SIZE.split()]
    assert run_ranks(tmp_path, checks, [()] * 3, BIND_DEVICE="1") == (checks, "")


@pytest.mark.slow
def test_a_mesh_in_a_group_with_a_device_id(tmp_path):
    checks = ["training.fsdp2"]
    assert run_ranks(tmp_path, checks, BIND_DEVICE="1") == (checks, "")


@pytest.mark.slow
def test_an_exit_sends_but_does_not_wait_to_receive(tmp_path):
    checks = ["failures.an_exit_with_messages_under_way"]
    assert run_ranks(tmp_path, checks) == (checks, "")


@pytest.fixture
def two_machines(tool):
    """Two network namespaces, joined only to each other. Gives the prefix of a command in each."""
    ip, names, made = tool("ip"), [f"pdplug-test-{os.getpid()}-{side}" for side in "ab"], []
    try:
        for name in names:
            if (result := run(ip, "netns", "add", name, status=None)).returncode != 0:
                pytest.skip(f"cannot make a network namespace: {result.stderr}")
            made.append(name)
        ends = ["wire", "type", "veth", "peer", "name", "wire", "netns", names[1]]
        run(ip, "-n", names[0], "link", "add", *ends)
        for host, name in enumerate(names, 1):
            run(ip, "-n", name, "address", "add", f"192.0.2.{host}/24", "dev", "wire")
            for link in ("wire", "lo"):
                run(ip, "-n", name, "link", "set", link, "up")
        yield [(ip, "netns", "exec", name) for name in names]
    finally:
        for name in made:
            run(ip, "netns", "delete", name)


@pytest.mark.slow
def test_ddp_between_two_machines(tmp_path, two_machines):
    checks = ["training.ddp_through_gloo", "collectives.messages"]
    result = run_ranks(tmp_path, checks, two_machines, BACKEND="gloo", GLOO_SOCKET_IFNAME="wire")
    assert result == (checks, "")


def test_the_manual_s_example(code_blocks, tmp_path):
    (tmp_path / "train.py").write_text("\n".join(code_blocks("docs/distributed.md", "python")))
    options = "--nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    command = ["-m", "torch.distributed.run", *options.split(), "--local-addr=127.0.0.1"]
    settings = LOOPBACK | {"PDPLUG_FALLBACK": "error"}
    run_python(*command, "train.py", cwd=tmp_path, timeout=LONG_TIMEOUT, **settings)


def test_a_gloo_group_may_be_older_than_the_device(run_script):
    code = """
        import torch, torch.distributed as dist, pdplug.torch
        dist.init_process_group(store=dist.HashStore(), rank=0, world_size=1)
        sim = pdplug.torch.device("sim:0")
        out = torch.zeros(2, device=sim)
        dist.all_gather_single(out, torch.ones(2, device=sim))
        assert out.tolist() == [1, 1] and dist.group.WORLD._get_backend(sim).name() == "gloo"
        dist.destroy_process_group()
    """
    run_script(code, **LOOPBACK)
