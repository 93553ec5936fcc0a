"""A plugin written as for Paddle: built against our headers and the wheel's, and run in both."""

import re
import subprocess

import pytest
from paddle_tools import INCLUDES, ROOT, WHEEL
from processes import run, run_paddle_python, run_python

SOURCES = ROOT / "tests/fixtures/paddle_style"
BUILDS = ["ours", "wheel"]
# There is no run path, so only a process that has imported Paddle can find these.
PADDLE_LIBRARIES = [f"-L{WHEEL}/base", f"-L{WHEEL}/libs", "-lpaddle", "-lphi_core", "-lcommon"]
STRICT = ["-Wall", "-Wextra", "-Werror", "-Wl,--no-undefined"]

ECHOES = [
    "pad3d: in[1,1,1,2,3] [1,0,0,0,0,2] constant 0.25 NCDHW out[1,1,3,2,4]",
    "box_coder: in[2,4] none in[2,4] encode_center_size 0 0 [1,2,3,4.5] out[2,2,4]",
    "box_coder: in[2,4] in[2,4] in[2,4] encode_center_size 1 1 [] out[2,2,4]",
    "assign_value: [2] 11 [1.5,-2] out[2]",
    "meshgrid: [in[2],in[3]] [out[2,3],out[2,3]]",
    "roll: in[2,4] [1,-1] [0,1] out[2,4]",
    "clip: in[2,4] -1.5 3 out[2,4]",
    "embedding: in[3] in[2,4] 1 out[3,4]",
]
OPTIONAL_LISTS = {
    "ours": [
        "nearest_interp: in[1,1,2,3] [in[1],in[1]] []",
        "nearest_interp: in[1,1,2,3] none [2,2]",
        "merged_momentum: [in[2,4]] none 0.5 [l2_decay] 1 1",
    ],
    "wheel": [],
}


def link(library, *arguments, source=None):
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-o", library]
    command += ["-xc++", "-", "-xnone"] if source else []
    subprocess.run([*command, *arguments], input=source, text=True, check=True)
    return library


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    flags = {"ours": STRICT, "wheel": PADDLE_LIBRARIES}
    return {
        name: link(
            tmp_path_factory.mktemp(name) / "styled.so",
            *INCLUDES[name],
            *sorted(SOURCES.glob("*.cpp")),
            *flags[name],
        )
        for name in BUILDS
    }


def echoes(result):
    return re.findall(r"^echo (.*)", result.stdout, re.MULTILINE)


@pytest.mark.parametrize("headers", BUILDS)
def test_it_runs_from_python_with_no_paddle(plugins, headers):
    # Paddle's headers write a list of bools into a vector that has no room for any.
    flags = {"ours": "[true,false,true]", "wheel": "[]"}[headers]
    result = run_python(SOURCES / "in_pdplug.py", plugins[headers], flags)
    lines = echoes(result)
    bits = flags.replace("true", "1").replace("false", "0")
    rare = f"rare_kinds: in[4] 1 0 {bits} [0.1,2] [a,b c] 0.5 [[0,2,5]] 7"
    assert lines == [*ECHOES, rare, *OPTIONAL_LISTS[headers]]
    # The wheel has no Scalar::to for float16, so that kernel refuses, and the CPU's runs.
    assert ("Paddle's headers do not define it" in result.stderr) == (headers == "wheel")
    both = r"relu\(Tensor x0, float attr0\).* is set aside, because the op is relu\(Tensor x\)"
    assert re.search(both, result.stderr)


def test_both_builds_run_from_c(plugins, build, tmp_path):
    host, runtime = tmp_path / "host", build / "capi"
    flags = [*INCLUDES["ours"], f"-L{runtime}", f"-Wl,-rpath,{runtime}", "-lpdplug"]
    subprocess.run(["cc", "-std=c11", SOURCES / "host.c", *flags, "-o", host], check=True)
    for plugin in plugins.values():
        assert run(host, plugin).stdout.splitlines() == [
            "reshape rank 2 shared: 5 1 7 3",
            "above rank 1: 5 7",
            "gather rank 1: 7 5 7",
        ]


@pytest.mark.parametrize("headers", BUILDS)
def test_it_runs_in_paddle_and_then_in_pdplug_beside_it(plugins, headers):
    folder = plugins[headers].parent
    result = run_paddle_python(SOURCES / "in_paddle.py", headers, CUSTOM_DEVICE_ROOT=folder)
    eager = [*ECHOES, *OPTIONAL_LISTS[headers]]
    beyond = ("pad3d", "roll", "clip") if headers == "wheel" else ()
    static = [line for line in eager if not line.startswith(beyond)]
    assert echoes(result) == [*eager, *static, "profiler: started"]
    if headers == "ours":
        assert (
            "kernels of relu are kept from Paddle: "
            "the plugin's take (Tensor, float) -> (Tensor), but Paddle's (Tensor) -> (Tensor)"
        ) in result.stderr
        assert "kernels of above are kept from Paddle" in result.stderr


@pytest.mark.parametrize("headers", BUILDS)
def test_through_the_adapter_paddle_calls_its_kernels_of_any_name(plugins, adapter_folder, headers):
    folder = adapter_folder(plugins[headers])
    script = SOURCES / "in_paddle.py"
    result = run_paddle_python(script, headers, "adapter", CUSTOM_DEVICE_ROOT=folder)
    assert echoes(result) == [*ECHOES, *OPTIONAL_LISTS[headers]] * 2 + ["profiler: started"]


def test_paddle_comes_second_and_gets_the_files_that_pdplug_has(plugins, build, tmp_path):
    (tmp_path / "styled.so").symlink_to(plugins["wheel"])
    (tmp_path / "sim.so").symlink_to((build / "plugins/libpdplug_sim.so").resolve())
    script = f"""
import numpy as np, pdplug
for name in ["styled", "sim"]:
    pdplug.load_plugin("{tmp_path}/" + name + ".so")
x = np.array([2, 3], "float32")
held = [pdplug.from_dlpack(x).to(name) for name in ["styled", "sim"]]
import paddle
for name, ours in zip(["styled", "sim"], held):
    paddle.set_device(name)
    theirs = paddle.to_tensor(x)
    assert (theirs * theirs).tolist() == [4, 9] and name in str(theirs.place)
    assert pdplug.ops.multiply(ours, ours).to("cpu").numpy().tolist() == [4, 9]
"""
    run_paddle_python("-c", script, CUSTOM_DEVICE_ROOT=tmp_path, FLAGS_enable_api_kernel_fallback=0)


def test_our_build_needs_nothing_of_any_host(plugins):
    needs = subprocess.check_output(["nm", "--dynamic", "-u", plugins["ours"]], text=True)
    assert "dlopen" in needs
    assert not re.search("PD_|phi|pdplug", needs)


def test_a_binary_that_needs_paddle_s_cpp_symbols_is_refused_with_their_names(tmp_path):
    import pdplug

    source = """
        namespace phi { struct KernelFactory { static KernelFactory& Instance(); }; }
        namespace common { long product(const struct DDim&); }
        extern "C" void InitPlugin(const common::DDim& dims) {
          phi::KernelFactory::Instance(), common::product(dims);
        }"""
    plugin = link(tmp_path / "deep.so", *PADDLE_LIBRARIES[1:2], "-lphi_core", source=source)
    names = r"Paddle's C\+\+ symbols.*: common::product, phi::KernelFactory::Instance$"
    with pytest.raises(RuntimeError, match=names):
        pdplug.load_plugin(plugin)


def test_a_paddle_binary_finds_the_libraries_beside_it(tmp_path):
    import pdplug

    (tmp_path / "deps").mkdir()
    naming = 'const char* op_name() { return "named_by_neighbour"; }'
    link(tmp_path / "deps/libdriver.so", "-Wl,-soname,libdriver.so", source=naming)
    source = """
        #include <pdplug/registry.h>
        const char* op_name();
        extern "C" void InitPlugin(void*) { PD_RegisterOperator(op_name(), 0, 0, 0, 0, 0, 0, 0); }
    """
    flags = [*INCLUDES["ours"], f"-L{tmp_path}/deps", "-ldriver"]
    with pytest.raises(RuntimeError, match=r"built against Paddle.*libdriver\.so"):
        pdplug.load_plugin(link(tmp_path / "lost.so", *flags, source=source))
    pdplug.load_plugin(
        link(tmp_path / "found.so", *flags, "-Wl,-rpath,$ORIGIN/deps", source=source)
    )
    assert "named_by_neighbour" in dir(pdplug.ops)
