"""The wheel of `pdplug new acme` gives PyTorch the device "acme"."""

import re
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from processes import LONG_TIMEOUT, compile_c_library, python_path, run, run_python

import pdplug

PROGRAMS = Path(__file__).with_name("vendor_programs.py")
PIP = [sys.executable, "-m", "pip"]
WHEEL = "wheel --no-build-isolation --no-deps --no-index -Csetup-args=-Doptimization=0"

COUNT = """struct Device {
  static int count() { return getenv("ACME_DEVICES") ? atoi(getenv("ACME_DEVICES")) : 2; }
"""


def add_distribution(site, name, entry_points):
    (site / f"{name}-1.dist-info").mkdir(parents=True)
    (site / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (site / f"{name}-1.dist-info/entry_points.txt").write_text(entry_points)
    return site


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The project `acme`, given two devices, and its wheel installed in `site`."""
    folder = tmp_path_factory.mktemp("vendor")
    assert run("pdplug", "new", "acme", cwd=folder).stderr == ""
    source = folder / "acme/src/device.hpp"
    source.write_text(source.read_text().replace("struct Device {\n", COUNT))
    run(*PIP, *WHEEL.split(), "./acme", cwd=folder, timeout=LONG_TIMEOUT)
    run(*PIP, "install", "--no-deps", "--target=site", *folder.glob("*.whl"), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def other_vendor(folder):
    """Gives a folder with the same wheel around another project's plugin, of one device."""

    def other_vendor(name):
        site = folder / f"site_{name}"
        (installed,) = folder.glob("site/*.dist-info/entry_points.txt")
        add_distribution(site, f"pdplug_{name}", installed.read_text().replace("acme", name))
        package = shutil.copytree(folder / "site/pdplug_acme", site / f"pdplug_{name}")
        (package / "libpdplug_acme.so").unlink()
        run("pdplug", "new", name, "--lang", "c", cwd=folder)
        sources = folder / name / "src"
        text = "".join((sources / file).read_text() for file in ("device.c", "plugin.c"))
        flags = [f"-I{sources}", f"-I{pdplug.get_include()}", '-DPLUGIN_VERSION=""']
        compile_c_library(package / f"libpdplug_{name}.so", text, *flags)
        return site

    return other_vendor


@pytest.fixture(scope="module")
def program(folder, other_vendor):
    """Runs one of vendor_programs.py, with the wheels of zeta and acme."""
    path = python_path(other_vendor("zeta"), folder / "site")
    settings = {"PYTHONPATH": path, "PDPLUG_FALLBACK": "allow", "timeout": LONG_TIMEOUT}
    return lambda *arguments, status=0: run_python(
        "-u", PROGRAMS, *arguments, cwd=folder, status=status, **settings
    )


@pytest.fixture(scope="module")
def trained(program):
    return program("torch_alone", status=1)


def test_a_model_trains_with_torch_alone_and_the_old_name_gets_a_remedy(trained):
    assert trained.stderr.startswith("Traceback")
    assert trained.stderr.endswith(
        "here it is 'acme'; set PDPLUG_TORCH_NAME=pdplug, or use pdplug.torch.device(\"acme:0\")\n"
    ), trained.stderr


def test_other_plugins_and_the_spellings_and_checkpoints_of_1_0(folder, program, monkeypatch):
    class OldDevice:
        def __reduce__(self):
            return torch.device, ("pdplug", 1)

    tags = iter(["pdplug/sim:0", "pdplug/acme:0"])
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: next(tags))
    torch.save([torch.tensor([1.0]), torch.tensor([2.0]), OldDevice()], folder / "old.pt")
    errors = program("beside_other_plugins", status=1).stderr
    assert errors.startswith("Traceback")
    assert errors.endswith('NAME=zeta, or use pdplug.torch.device("zeta:0")\n'), errors


@pytest.mark.slow
@pytest.mark.parametrize("name", ["spawned_worker", "compiled"])
def test_a_spawned_worker_and_torch_compile_have_the_device(program, name):
    assert program(name).stderr == ""


@pytest.mark.slow
def test_hugging_face_s_trainer_resumes_with_torch_alone(folder, code_blocks, tmp_path):
    code = "".join(code_blocks("docs/huggingface.md", "python")[:2])
    code = code.replace("import pdplug.torch\n", "")
    code = code.replace('pdplug.torch.device("sim:0")', 'torch.device("acme:0")')
    settings = {"PYTHONPATH": python_path(folder / "site"), "PDPLUG_FALLBACK": "allow"}
    run_python("-c", code, cwd=tmp_path, timeout=LONG_TIMEOUT, **settings)


SLOT = "print(torch._C._get_privateuse1_backend_name(), 'pdplug.torch' in sys.modules)"
UNTOUCHED = "privateuseone False\n"
NO_HARDWARE = """
os.environ["ACME_DEVICES"] = "0"
sys.path.remove(os.path.abspath("site_zeta"))
"""
WITH_GPU = """
real = torch.accelerator.current_accelerator
torch.accelerator.current_accelerator = lambda *_: real() or torch.device("cuda")
torch.accelerator.device_count = lambda: 1
"""


def warning(cause):
    """A pattern for one warning, with the line of source that Python may print under it."""
    return rf"\S+ RuntimeWarning: .*{cause}.*\n(  .*\n)?"


# What a program does as it imports torch and afterwards, and a pattern for all that it prints.
FIRST_IMPORTS = {
    "no hardware": (
        f"{NO_HARDWARE}autoload(); {SLOT}\n"
        "torch.utils.rename_privateuse1_backend('npu'); torch.device('acme')",
        UNTOUCHED + r"Traceback(?s:.*)pdplug: the device 'acme' is not available.*\n",
    ),
    "only the second vendor's hardware": (
        "os.environ['ACME_DEVICES'] = '0'; autoload(); print(torch.ones(1).zeta().device)",
        "zeta:0\n",
    ),
    "the second vendor's name, and a checkpoint from under the first's": (
        "os.environ['PDPLUG_TORCH_NAME'] = 'zeta'; autoload(); x, device = torch.load('new.pt')\n"
        "import pdplug.torch; print(x.item(), x.device, device, *pdplug.torch.devices())",
        "7.0 zeta:2 zeta:2 zeta:0 acme:0 acme:1\n",
    ),
    "the name of 1.0": (
        f"os.environ['PDPLUG_TORCH_NAME'] = 'pdplug'; autoload(); {SLOT}; import pdplug.torch\n"
        "print(torch.ones(1, device='pdplug:2').device, torch.load('new.pt')[0].device)",
        UNTOUCHED + "pdplug:2 pdplug:1\n",
    ),
    "a name with no hardware": (
        f"os.environ.update(PDPLUG_TORCH_NAME='acme', ACME_DEVICES='0'); autoload(); {SLOT}",
        warning("'acme' is not available") + UNTOUCHED,
    ),
    "no autoload": ("import pdplug.torch; print(torch.ones(1).pdplug().device)", "pdplug:0\n"),
    "a GPU": (
        f"{WITH_GPU}autoload(); {SLOT}; torch.ones(1, device='acme')",
        UNTOUCHED + r"Traceback(?s:.*)its own GPU comes first; set PDPLUG_TORCH_NAME=acme, .*\n",
    ),
    "a GPU, and a program that asks": (
        f"{WITH_GPU}autoload(); import pdplug.torch; {SLOT}; print(pdplug.torch.device('acme:1'))",
        "privateuseone True\nacme:1\n",
    ),
    "a GPU, and the variable": (
        f"{WITH_GPU}os.environ['PDPLUG_TORCH_NAME'] = 'acme'; autoload(); {SLOT}",
        "acme True\n",
    ),
    "a taken slot": (
        f"torch.utils.rename_privateuse1_backend('npu'); autoload(); {SLOT}",
        warning("'npu' has taken it") + "npu False\n",
    ),
    "a later backend that takes the slot": (
        f"sys.path.append(os.path.abspath('rival')); autoload(); {SLOT}",
        "called\n" + warning("'npu' has taken it") + "npu False\n",
    ),
    "a later backend that does not": (
        f"sys.path.append(os.path.abspath('rival')); sys.no_npu = True; autoload(); {SLOT}",
        "called\nacme True\n",
    ),
    "a Triton that must load before any driver, and then fails": (
        f"sys.path.insert(0, 'with_triton'); sys.modules.pop('triton', None); autoload(); {SLOT}",
        "plugin loaded: False\nacme True\n",
    ),
    "a broken plugin, with warnings as errors": (
        "import warnings; warnings.simplefilter('error')\n"
        f"{NO_HARDWARE}os.environ['PDPLUG_PLUGIN_PATH'] = 'broken'; autoload(); {SLOT}",
        warning("cannot load the plugin") + UNTOUCHED,
    ),
    "an old PyTorch": (
        f"torch.__version__ = '2.9.1+cpu'; autoload(); {SLOT}",
        warning("2.13 or later, not 2.9.1") + UNTOUCHED,
    ),
    "no compiler": (
        "os.environ.update(CXX='no-such-compiler', PDPLUG_CACHE_DIR='empty')\n"
        f"torch.__version__ = '2.13.0.dev1'; autoload(); {SLOT}",
        "(pdplug: compiling.*\n)?" + warning("needs a C..20 compiler") + UNTOUCHED,
    ),
    "no pdplug": (
        f"sys.modules['pdplug'] = None; autoload(); {SLOT}",
        "(warning: '(zeta|acme)' is not available in PyTorch: .*pdplug.*\n){2}" + UNTOUCHED,
    ),
    "a name that PyTorch has": (
        f"{NO_HARDWARE}sys.path.append(os.path.abspath('site_mps')); autoload(); {SLOT}",
        warning("cannot call a device 'mps': it has a device type") + UNTOUCHED,
    ),
}


@pytest.fixture(scope="module")
def printed(folder, program, other_vendor, trained):
    other_vendor("mps")
    (folder / "broken").mkdir()
    (folder / "broken/libpdplug_acme.so").write_text("not a library")
    add_distribution(folder / "rival", "rival", "[torch.backends]\nrival = rival:load")
    (folder / "rival/rival.py").write_text(
        "import sys, torch\ndef load():\n  print('called')\n"
        "  hasattr(sys, 'no_npu') or torch.utils.rename_privateuse1_backend('npu')"
    )
    (folder / "with_triton").mkdir()
    (folder / "with_triton/triton.py").write_text(
        "print('plugin loaded:', 'libpdplug_acme' in open('/proc/self/maps').read()); raise OSError"
    )
    readme = re.search(r"```python\n(.*?)```", (folder / "acme/README.md").read_text(), re.DOTALL)
    codes = {case: code for case, (code, _) in FIRST_IMPORTS.items()}
    codes["README"] = f"autoload()\n{readme[1]}print(x.device)"
    program("first_imports", *codes.values())
    return {case: (folder / f"{number}.txt").read_text() for number, case in enumerate(codes)}


@pytest.mark.parametrize("case", FIRST_IMPORTS)
def test_importing_torch_with(printed, case):
    assert re.fullmatch(FIRST_IMPORTS[case][1], printed[case]), printed[case]


def test_the_readme_s_example(printed):
    assert printed["README"] == "acme:0\n"


def test_the_wheel_depends_on_a_pdplug_that_can_load_it(folder):
    (wheel,) = metadata.distributions(path=[str(folder / "site")])
    (requirement,) = map(Requirement, wheel.requires)
    versions = ["1.0.0", pdplug.__version__, "1.99", "2.0"]
    assert (requirement.name, *requirement.specifier.filter(versions)) == ("pdplug", *versions[1:3])


def test_a_wheel_that_would_accept_an_older_runtime_is_not_built(tmp_path):
    run("pdplug", "new", "acme", cwd=tmp_path)
    project = tmp_path / "acme/pyproject.toml"
    project.write_text(re.sub(r"pdplug>=[\d.]+", "pdplug>=1.0", project.read_text()))
    result = run("meson", "setup", "build", "-Dwheel=true", cwd=project.parent, status=1)
    assert 'pyproject.toml must depend on "pdplug>=1.' in result.stdout


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "device type") for name in ["mps", "meta", "opencl", "npu2"]),
        *((name, "torch") for name in ["relu", "onnx"]),
        *((name, "Tensor") for name in ["shape", "leaf"]),
        ("forward", "Module"),
    ],
)
def test_a_name_that_pytorch_cannot_take_gets_no_entry_point(tmp_path, bridge, name, reason):
    assert reason in run("pdplug", "new", name, cwd=tmp_path).stderr.partition(f"'{name}': ")[2]
    assert "torch.backends" not in (tmp_path / name / "pyproject.toml").read_text()
    assert not (tmp_path / name / "torch_backend.py").exists()
    assert reason in pdplug._torch_backend._name_obstacle(name)


def test_the_command_knows_this_pytorch_s_names(root, run_script):
    lines = (root / "wrapper/tools/cli/torch_names.txt").read_text().splitlines()
    known = {name for line in lines if not line.startswith("#") for name in line.split()}
    # In this process, pdplug and transformers have added methods of their own.
    methods = run_script("import torch; print(*dir(torch.Tensor), *dir(torch.nn.Module))").split()
    names = {*torch.__all__, *methods, *(name.removeprefix("is_") for name in methods)}
    assert {name for name in names if re.fullmatch("[a-z]([a-z_]*[a-z])?", name)} <= known
