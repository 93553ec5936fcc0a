"""The CUDA plugin's host code, on the stand-in for NVIDIA's libraries in stand_in/.

stand_in/machine.hpp lists the settings. The stand-in prints what it is asked to do, in brackets.
"""

import json
import re
import shutil
import textwrap
from types import SimpleNamespace

import pytest
from processes import compile_c_library, run, run_python

PRELUDE = """
import ctypes, os, sys
import numpy as np
import pdplug
from pdplug import ops

cuda = ctypes.CDLL(sys.argv[1])
pdplug.load_plugin(sys.argv[2])
values = np.arange(4, dtype="float32").reshape(2, 2)

def on(gpu):
    return pdplug.from_dlpack(values).to(f"standin:{gpu}")
"""
UNSET = dict.fromkeys(
    ["CUDA_VISIBLE_DEVICES", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "PDPLUG_FALLBACK"]
)


@pytest.fixture
def plugin(build, need):
    path = build / "tests/cuda/stand_in/libpdplug_standin.so"
    need("The CUDA Toolkit", path.exists())
    return path


@pytest.fixture
def script(plugin):
    """Runs code on a machine with two GPUs. Gives what it printed, and what the stand-in did."""

    def script(code, path=plugin, **settings):
        library = plugin.with_name("libcuda_stand_in.so")
        settings = UNSET | {"STAND_IN_GPUS": "90 90"} | settings
        done = run_python("-c", PRELUDE + textwrap.dedent(code), library, path, **settings)
        event = re.compile(r"^\[([a-z].*)\]\n", re.MULTILINE)
        printed = event.sub("", done.stdout).strip()
        return SimpleNamespace(printed=printed, events=event.findall(done.stdout), log=done.stderr)

    return script


@pytest.fixture
def inspect(build, plugin):
    """The devices' ids and descriptions, the reason for none, and whether CUDA was initialised."""

    def inspect(**settings):
        command = [build / "wrapper/tools/cli/pdplug", "inspect", plugin, "--json"]
        done = run(*command, **UNSET | settings)
        report = json.loads(done.stdout)
        return SimpleNamespace(
            devices={int(d["name"].split(":")[1]): d["description"] for d in report["devices"]},
            reason=report["no_device_reason"],
            initialised="[initialise]" in done.stderr,
        )

    return inspect


def card(architecture):
    return f"Card {architecture}, sm_{architecture}, 1024 MiB"


@pytest.mark.parametrize("gpus", ["90 90", "80 90"])
def test_a_child_can_use_a_gpu_that_its_parent_only_listed(script, gpus):
    code = """
        assert "standin:1" in pdplug.devices()
        if os.fork() == 0:
            print(on(1).numpy().tolist())
        else:
            os.wait()
    """
    assert script(code, STAND_IN_GPUS=gpus).printed == "[[0.0, 1.0], [2.0, 3.0]]"


@pytest.mark.parametrize(
    ("gpus", "visible", "cuda_sees"),
    [
        ("90 90 90", None, [90, 90, 90]),
        ("90 90 90", "2,0", [90, 90]),
        ("90 90 90", "0,2,-1,1", [90, 90]),
        ("90 90 90", "1,3,0", [90]),
        ("90 90 90", "", []),
        ("90 90 90", "-1", []),
        ("75 80 120", "GPU-a2ff,GPU-a1", [120, 80]),
    ],
)
def test_gpus_are_listed_without_initialising_cuda(inspect, gpus, visible, cuda_sees):
    seen = " ".join(map(str, cuda_sees))
    found = inspect(STAND_IN_GPUS=gpus, STAND_IN_CUDA_GPUS=seen, CUDA_VISIBLE_DEVICES=visible)
    assert found.devices == dict(enumerate(map(card, cuda_sees)))
    assert not found.initialised


def test_a_gpu_that_the_user_may_not_open_is_not_counted(inspect):
    state = {"STAND_IN_STATE": "first-forbidden", "STAND_IN_CUDA_GPUS": "90"}
    found = inspect(STAND_IN_GPUS="80 90", **state)
    assert (found.devices, found.initialised) == ({0: card(90)}, False)


@pytest.mark.parametrize(
    "settings",
    [
        {"STAND_IN_STATE": "no-nvml"},
        {"STAND_IN_STATE": "mig"},
        {"CUDA_VISIBLE_DEVICES": "MIG-b7"},
        {"CUDA_VISIBLE_DEVICES": "GPU-a"},
        {"CUDA_VISIBLE_DEVICES": "1,1"},
        {"CUDA_VISIBLE_DEVICES": "0", "STAND_IN_GPUS": "80 86"},
    ],
    ids=str,
)
def test_cuda_is_asked_where_nvml_cannot_tell(inspect, settings):
    machine = {"STAND_IN_GPUS": "90 90", "STAND_IN_CUDA_GPUS": "86"}
    assert inspect(**machine | settings).devices == {0: card(86)}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"STAND_IN_STATE": "no-driver"}, "no CUDA driver is installed"),
        ({"STAND_IN_DRIVER": "11040"}, "the driver supports CUDA 11.4"),
        ({"STAND_IN_GPUS": "75 75"}, "Card 75 is sm_75, but the plugin has code for sm_80"),
        ({"STAND_IN_GPUS": "75", "STAND_IN_STATE": "no-nvml"}, "Card 75 is sm_75"),
    ],
)
def test_a_machine_that_cannot_run_the_kernels_has_no_devices(inspect, settings, reason):
    found = inspect(**{"STAND_IN_GPUS": "90"} | settings)
    assert found.devices == {}
    assert reason in found.reason


def test_an_old_card_is_left_out_and_the_others_keep_their_numbers(inspect):
    found = inspect(STAND_IN_GPUS="75 89 100", STAND_IN_CUDA_GPUS="100 75 89")
    assert found.devices == {0: card(100), 2: card(89)}


def test_an_old_card_that_appears_after_the_load_is_refused(script):
    code = """
        os.environ["STAND_IN_CUDA_GPUS"] = "75"
        try:
            on(0)
        except RuntimeError as error:
            print(error)
    """
    assert "Card 75 is sm_75" in script(code).printed


def contexts(events):
    return [event for event in events if event.startswith("context")]


def test_using_the_second_gpu_makes_no_context_on_the_first(script):
    code = """
        import threading
        def work():
            x = on(1)
            ops.matmul(x, x).numpy()
            print(cuda.stand_in_bound())
        work()
        (thread := threading.Thread(target=work)).start()
        thread.join()
    """
    result = script(code)
    assert contexts(result.events) == ["context 1"]
    assert result.printed.split() == ["-1", "-1"]


def test_the_first_gpu_is_still_itself_after_the_second(script):
    result = script("kept = on(1), on(0), on(1), on(0)")
    places = [event[-1] for event in result.events if event.startswith("allocate pooled")]
    assert places == ["1", "0", "1", "0"]


@pytest.mark.parametrize(("theirs", "ours"), [(0, 1), (1, 0), (1, 2)])
def test_another_librarys_context_is_current_again_after_a_call(script, theirs, ours):
    code = f"cuda.stand_in_bind({theirs}); on({ours}).numpy(); print(cuda.stand_in_bound())"
    result = script(code, STAND_IN_GPUS="90 90 90")
    assert result.printed == str(theirs)
    assert contexts(result.events) == [f"context {theirs}", f"context {ours}"]


@pytest.mark.parametrize("state", ["capture", "capture no-pools", "capture peers"])
@pytest.mark.parametrize(
    "code",
    [
        "x = on(0); ops.matmul(x, x).numpy()",
        "on(0).to('standin:1').to('cpu', pin_memory=True); pdplug.empty_cache()",
        "ops.use_blocking_members(on(0))",
    ],
    ids=["scratch", "frees", "blocking"],
)
def test_work_beside_another_threads_capture_does_not_break_it(script, code, state):
    events = script(code, STAND_IN_STATE=state).events
    assert "capture broken" not in events
    assert any(event.startswith("free") for event in events)


MATMUL = "x = on(0); print(ops.matmul(x, x).numpy().tolist())"


# CUBLAS_STATUS_NOT_SUPPORTED is 15, and CUBLAS_STATUS_ARCH_MISMATCH is 8.
@pytest.mark.parametrize("failure", ["MatmulAlgoGetHeuristic 15", "Matmul 15", "Matmul 8"])
def test_a_product_that_cublas_does_not_support_runs_on_the_cpu(script, failure):
    result = script(MATMUL, STAND_IN_BLAS_FAILS=failure)
    assert result.printed == "[[2.0, 3.0], [6.0, 11.0]]"
    assert "so it runs on the CPU" in result.log


def test_a_product_that_fails_in_cublas_is_an_error(script):
    code = f"try:\n    {MATMUL}\nexcept RuntimeError as error:\n    print(error)"
    assert "cublasLtMatmul: " in script(code, STAND_IN_BLAS_FAILS="Matmul 13").printed


@pytest.fixture
def blas_version(script):
    """The major version of the toolkit that the plugin was built with."""
    code = "print(cuda.cuDriverGetVersion(ctypes.byref(v := ctypes.c_int())) or v.value // 1000)"
    return int(script(code).printed)


@pytest.mark.parametrize(
    ("variable", "library"),
    [
        (None, "libcublasLt.so.12"),
        (None, "/usr/local/cuda/lib64/libcublasLt.so.{version}"),
        ("CUDA_HOME", "{folder}/lib64/libcublasLt.so.{version}"),
        ("CUDA_PATH", "{folder}/lib64/libcublasLt.so.{version}"),
        ("CONDA_PREFIX", "{folder}/lib/libcublasLt.so.{version}"),
        (None, "{folder}/nvidia/cu{version}/lib/libcublasLt.so.{version}"),
        (None, "{folder}/nvidia/cublas/lib/libcublasLt.so.12"),
    ],
)
def test_where_cublas_is_found(script, plugin, blas_version, tmp_path, variable, library):
    # As in a wheel, with tmp_path for site-packages.
    plugins = tmp_path / "pdplug/lib/pdplug/plugins"
    plugins.mkdir(parents=True)
    settings = {"STAND_IN_BLAS": library.format(folder=tmp_path, version=blas_version)}
    if variable:
        settings[variable] = tmp_path
    result = script(MATMUL, shutil.copy(plugin, plugins), **settings)
    assert ("matmul" in result.events, result.log) == (True, "")


def test_without_cublas_the_warning_says_what_to_install(script, blas_version):
    result = script(MATMUL, STAND_IN_BLAS="nowhere")
    assert result.printed == "[[2.0, 3.0], [6.0, 11.0]]"
    assert f"libcublasLt.so.{blas_version}" in result.log
    assert "CUDA_HOME" in result.log


def test_a_gpu_without_memory_pools_works(script):
    code = "x = on(0); ops.matmul(x, x); print(x.numpy().tolist()); del x; pdplug.empty_cache()"
    result = script(code, STAND_IN_STATE="no-pools")
    assert result.printed == "[[0.0, 1.0], [2.0, 3.0]]"
    assert "matmul" in result.events
    assert result.events.count("allocate plain on 0") == result.events.count("free plain") == 3


def test_tensors_are_in_memory_that_a_peer_can_be_given_access_to(script):
    code = "x = on(0); x.to('standin:1'); print(x.to('standin:1').numpy().tolist())"
    result = script(code, STAND_IN_STATE="peers")
    assert result.printed == "[[0.0, 1.0], [2.0, 3.0]]"
    assert [event for event in result.events if "pooled" in event] == []
    assert [event for event in result.events if "reach" in event] == ["let 0 reach 1"]


def replayed(script, state):
    """A program of a product and two copies, replayed four times. Gives what the stand-in did."""
    code = """
        x, product, first, second = (on(0) for _ in range(4))
        def step():
            ops.matmul(x, x, out=product)
            first.copy_(x)
            second.copy_(first)
        program = pdplug.record(step, device="standin:0", fuse=False)
        for scale in range(4):
            x.copy_(values * scale)
            program()
            assert (second.numpy() == values * scale).all()
        del program
    """
    events = script(code, STAND_IN_STATE=state).events
    assert "capture broken" not in events and "capture that hinders other threads" not in events
    for thing in ("graph", "instance"):
        assert events.count(f"{thing} made") == events.count(f"{thing} destroyed")
    return events


@pytest.mark.parametrize(
    ("state", "products", "launches"),
    [
        ("", 2, 3),  # the first replay's product, and the captured one
        ("capture", 2, 3),
        ("no-pools", 4, 3),  # a product's workspace cannot be captured, but the copies can
        ("captures-spoilt", 7, 0),
        ("no-instances", 7, 0),
    ],
)
def test_a_replay_is_a_cuda_graph_where_it_can_be(script, state, products, launches):
    events = replayed(script, state)
    assert (events.count("matmul"), events.count("instance launched")) == (products, launches)


def test_a_bad_value_that_nobody_waited_for_is_printed_at_exit(script):
    (line,) = script("ops.divide_by_zero(on(1))").log.splitlines()
    assert "standin:1" in line and "divide: input 'y' holds 0" in line


@pytest.mark.parametrize(
    "afterwards",
    ["try:\n    pdplug.synchronize()\nexcept ValueError:\n    pass", "cuda.cudaDeviceReset()"],
    ids=["raised", "reset"],
)
def test_a_bad_value_that_was_raised_or_whose_memory_is_gone_is_not_printed(script, afterwards):
    assert script(f"ops.divide_by_zero(on(0))\n{afterwards}").log == ""


# Enough of a driver for NVIDIA's own runtime to get as far as asking for its functions.
WATCHING_DRIVER = r"""
#include <stdio.h>
int cuDriverGetVersion(int* version) { *version = 99000; return 0; }
int cuInit(unsigned flags) { return puts("[initialise]"); }
int cuGetProcAddress_v2(void) { return puts("[initialise]"); }
int cuCtxGetCurrent(void) { return 3; }
int cuCtxSetCurrent(void) { return 3; }
int cuPointerGetAttribute(void) { return 3; }
"""


def test_the_real_plugin_lists_gpus_without_starting_nvidias_runtime(build, plugin, tmp_path):
    compile_c_library(tmp_path / "libcuda.so.1", WATCHING_DRIVER)
    (tmp_path / "libnvidia-ml.so.1").symlink_to(plugin.with_name("libcuda_stand_in.so"))
    command = [
        build / "wrapper/tools/cli/pdplug",
        "inspect",
        build / "plugins/cuda/libpdplug_cuda.so",
    ]
    done = run(*command, LD_LIBRARY_PATH=tmp_path, STAND_IN_GPUS="90", **UNSET)
    assert "[initialise]" not in done.stderr
    assert card(90) in done.stdout


@pytest.mark.parametrize(
    ("gpu", "state", "events"),
    [(80, "", []), (86, "", []), (120, "", []), (90, "no-core-count", ["initialise"])],
)
def test_properties_need_no_context(script, gpu, state, events):
    code = """
        found = pdplug.device_properties("standin:0")
        print(*(found[key] for key in ("total_memory", "compute_units", "major", "minor")))
    """
    done = script(code, STAND_IN_GPUS=str(gpu), STAND_IN_STATE=state)
    assert (done.printed, done.events) == (f"{1 << 30} 40 {gpu // 10} {gpu % 10}", events)


def test_timed_events_give_seconds(script):
    code = """
        start, end = (pdplug.Event("standin:1", timing=True).record() for _ in range(2))
        print(end.seconds_since(start))
    """
    assert script(code, STAND_IN_STATE="capture").printed == "0.25"
