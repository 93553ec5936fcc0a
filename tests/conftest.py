import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from processes import LONG_TIMEOUT, python_path, run, run_python, without_pdplug_variables

ROOT = Path(__file__).resolve().parents[1]
# A PyTorch bridge that the package lacks is compiled once, for every test and its children.
os.environ.setdefault("PDPLUG_CACHE_DIR", str(ROOT / ".dev" / "torch-cache"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    """The Meson build folder that ./dev test has just brought up to date."""
    return Path(os.environ.get("PDPLUG_BUILD_DIR", ROOT / ".dev" / "build"))


@pytest.fixture(scope="session")
def sdk(build, tmp_path_factory):
    """An install that has been moved."""
    staging = tmp_path_factory.mktemp("staging")
    install = ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", staging]
    subprocess.run(install, check=True)
    (library,) = staging.rglob("libpdplug.so")
    return library.parents[1].rename(tmp_path_factory.mktemp("moved") / "sdk")


@pytest.fixture(scope="session")
def opencl_environment(need, tmp_path_factory):
    """The variables with which to build and run examples/opencl on PoCL, whose cache is empty."""
    prefix = ROOT / ".dev" / "opencl"
    driver = (prefix if prefix.exists() else Path("/")) / "etc/OpenCL/vendors/pocl.icd"
    need("PoCL", driver.exists())
    return {
        "OCL_ICD_VENDORS": str(driver.parent),
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        "POCL_CACHE_DIR": str(tmp_path_factory.mktemp("pocl")),
        # The builds of the same sources in several folders then share their object files.
        "CCACHE_BASEDIR": str(tmp_path_factory.getbasetemp()),
    }


@pytest.fixture(scope="session")
def opencl_plugin(opencl_environment, tmp_path_factory):
    """The path of libpdplug_opencl.so, built against the SDK of the installed wheel."""
    project = tmp_path_factory.mktemp("example") / "opencl"
    shutil.copytree(ROOT / "examples/opencl", project, ignore=shutil.ignore_patterns("build"))
    environment = os.environ | opencl_environment
    for command in ("meson setup build", "meson compile -C build"):
        subprocess.run(command.split(), cwd=project, env=environment, check=True)
    return project / "build/libpdplug_opencl.so"


@pytest.fixture(scope="session")
def compile_plugin(tmp_path_factory):
    def compile_plugin(source, include, *options):
        library = tmp_path_factory.mktemp("plugin") / "plugin.so"
        compiler = os.environ.get("CXX", "c++").split()
        flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{include}"]
        subprocess.run([*compiler, *flags, *options, source, "-o", library], check=True)
        return library

    return compile_plugin


@pytest.fixture(scope="session")
def mock_plugin_file(compile_plugin):
    """A device that poses as CUDA, and lists the calls to its driver."""
    import pdplug

    return compile_plugin(ROOT / "tests/interop/mock_plugin.cpp", pdplug.get_include())


@pytest.fixture(scope="session")
def run_script():
    """Runs Python code in a new process, which must end cleanly and silently. Gives its output."""

    def run_script(code, **environment):
        path = python_path(ROOT / "tests" / "interop")
        result = run_python("-c", textwrap.dedent(code), **{"PYTHONPATH": path, **environment})
        assert result.stderr == ""
        return result.stdout

    return run_script


@pytest.fixture(scope="session")
def need():
    """Gives what was found. Without it a test is skipped, except in CI, where it fails."""

    def need(name, found):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return need


@pytest.fixture(scope="session")
def tool(need):
    """Finds a program that a test needs."""
    return lambda name: need(name, shutil.which(name))


@pytest.fixture(scope="session")
def code_blocks():
    """The code of each block of a Markdown page whose language matches a pattern."""

    def code_blocks(page, language):
        text = (ROOT / page).read_text()
        blocks = re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert blocks, f"{page} has no {language} code"
        return blocks

    return code_blocks


@pytest.fixture(scope="session")
def rust(tool, sdk, tmp_path_factory):
    """The Cargo workspace, built once against `sdk`.

    `cargo` runs another command in it, and `rustc` builds one file against its crates.
    """
    target = tmp_path_factory.mktemp("rust")
    environment = without_pdplug_variables() | {
        "PDPLUG_PREFIX": str(sdk),
        "CARGO_TARGET_DIR": str(target),
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "0",
    }

    def cargo(*arguments):
        command = [tool("cargo"), "--offline", "--locked", *arguments]
        return run(*command, cwd=ROOT / "wrapper/rust", timeout=LONG_TIMEOUT, **environment).stdout

    def rustc(source, output, *flags):
        crates = [
            f"--extern={path.name[3:].split('-')[0]}={path}"
            for path in folder.glob("deps/libpdplug*.rlib")
        ]
        command = [tool("rustc"), "--edition=2024", f"-L{folder}/deps", *crates, *flags]
        subprocess.run([*command, source, "-o", output], check=True)
        return output

    cargo("build", "--workspace")
    folder = target / "debug"
    plugin = folder / "libpdplug_rusty.so"
    return SimpleNamespace(cargo=cargo, rustc=rustc, folder=folder, plugin=plugin)


@pytest.fixture(scope="session")
def namesakes(root, compile_plugin):
    """The plugins alpha and beta, built for 1.0, whose ops share names."""
    source, headers = root / "tests/fixtures/namesake_plugin.cpp", root / "tests/abi/1.0/include"
    return compile_plugin(source, headers), compile_plugin(source, headers, "-DBETA")


@pytest.fixture(scope="session")
def with_namesakes(namesakes, run_script):
    """Runs a script that has the paths of those plugins."""
    alpha, beta = namesakes
    start = f"""
        import numpy as np, pdplug, pytest
        from pdplug import ops
        ALPHA, BETA = {str(alpha)!r}, {str(beta)!r}
        x = np.float32([1, 2])
        on = lambda device: pdplug.from_dlpack(x, device=device)
        values = lambda tensor: tensor.numpy().tolist()
    """
    return lambda code: run_script(
        textwrap.dedent(start) + textwrap.dedent(code), PDPLUG_FALLBACK="allow"
    )
