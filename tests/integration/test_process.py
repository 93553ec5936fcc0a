"""Exit, fork, faults and the environment: what needs a process of its own."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from processes import run


@pytest.fixture
def scenario(build, tmp_path):
    def scenario(*arguments, **environment):
        return subprocess.run(
            [build / "tests/fixtures/scenario", *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
            text=True,
            capture_output=True,
            timeout=60,
        )

    return scenario


@pytest.mark.parametrize("name", ["exit_while_running", "exit_while_stalled"])
def test_exit_is_clean_with_live_tensors_and_queued_work(scenario, name):
    for _ in range(5):
        result = scenario(name, PDPLUG_NUM_THREADS="4")
        assert (result.returncode, result.stderr) == (0, "")


def test_a_static_destructor_may_call_the_host(scenario, build):
    result = scenario("none", build / "tests/fixtures/libpdplug_late_caller.so")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "sum 42\nthere is no op 'no_such_op'\n"


def test_a_device_used_before_fork_fails_promptly_in_the_child(scenario):
    result = scenario("fork_after_use", PDPLUG_NUM_THREADS="4", PDPLUG_SIM_DELAY_US="2000")
    assert (result.returncode, result.stderr) == (0, "")
    _, first, second, host, parent = result.stdout.splitlines()
    assert "sim:0 cannot be used after fork" in first
    assert "sim:1 cannot be used after fork" in second
    assert (host, parent) == ("child cpu: 1", "parent sim:0: 1")


def test_a_device_that_was_only_loaded_works_after_fork(scenario):
    result = scenario("fork_before_use")
    assert result.stdout == "child sim:0: 1\nchild sim:1: 1\nchild cpu: 1\nparent sim:0: 1\n"


@pytest.mark.parametrize("name", ["exit", "fork", "fork_during_first_use"])
def test_exit_and_fork_are_clean_while_other_threads_are_in_the_library(build, name):
    plugins = [build / f"examples/libpdplug_{device}.so" for device in ["demo", "cdev"]]
    for _ in range(10 if name == "exit" else 1):
        assert run(build / "tests/fixtures/busy", name, *plugins, PDPLUG_NUM_THREADS=4).stderr == ""


def test_a_simulated_device_s_pointer_faults_on_the_host(scenario):
    assert scenario("read_device_memory").returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PDPLUG_SIM_MEMORY_BYTES", "1000", "sim:0 is out of memory"),
        ("PDPLUG_SIM_FAIL", "launch:1", "simulated failure at 'launch'"),
        ("PDPLUG_SIM_DELAY_US", "soon", "PDPLUG_SIM_DELAY_US is 'soon'"),
    ],
)
def test_the_simulator_takes_its_settings_from_the_environment(scenario, variable, value, message):
    result = scenario("use", **{variable: value})
    assert message in result.stdout + result.stderr


def test_loading_all_goes_on_past_bad_plugins_and_names_each(scenario, build, tmp_path):
    folder = tmp_path / "plugins"
    folder.mkdir()
    for name in ["bare", "no_entry", "undefined_symbol"]:
        shutil.copy(build / f"tests/fixtures/libpdplug_{name}.so", folder)
    shutil.copy(build / "examples/libpdplug_demo.so", tmp_path)
    result = scenario("load_all", PDPLUG_PLUGIN_PATH=f":{folder}")
    loaded = result.stdout.split()
    assert result.returncode == 1
    assert loaded[0] == "cpu"
    assert {"libpdplug_bare", "sim"} <= set(loaded)
    assert "demo" not in loaded
    assert "libpdplug_no_entry.so" in result.stderr
    assert "function_that_nobody_defines" in result.stderr
