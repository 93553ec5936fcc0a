"""The code in the manual builds and does what the pages say, and its links lead somewhere.

The pages on Python, PyTorch, Rust and installing, and the tutorial, are run beside those subjects.
"""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from processes import PADDLE_PREFIX, run
from safetensors.torch import load_file


@pytest.mark.parametrize(
    ("page", "language", "compiler", "headers"),
    [
        ("docs/calling.md", "c", "cc -std=c11", ["pdplug/pdplug.h"]),
        (
            "docs/collectives.md",
            "c",
            "cc",
            ["pdplug/pdplug.h", "stdio.h", "sys/wait.h", "unistd.h"],
        ),
        ("docs/errors.md", "c", "cc -std=c11", ["pdplug/pdplug.h", "string.h"]),
        ("docs/cpp.md", "cpp", "c++ -std=c++17", ["pdplug/pdplug.hpp", "algorithm"]),
        ("docs/programs.md", "c", "cc -std=c11", ["pdplug/pdplug.h"]),
        ("docs/programs.md", "cpp", "c++ -std=c++17", ["pdplug/pdplug.hpp"]),
    ],
)
def test_a_page_s_statements_hold(code_blocks, shell, tmp_path, page, language, compiler, headers):
    includes = "".join(f"#include <{header}>\n" for header in ["assert.h", *headers])
    body = "".join(code_blocks(page, language))
    (tmp_path / f"main.{language}").write_text(f"{includes}int main(void) {{\n{body}}}\n")
    shell(
        f"{compiler} -Wall -Werror main.{language} $(pkg-config --cflags --libs pdplug)", tmp_path
    )
    assert "assert(" in body and shell("./a.out", tmp_path) == ""


def test_the_readme_s_first_plugin(code_blocks, tmp_path):
    _, _, steps = code_blocks("README.md", "sh")
    quick_steps = steps.replace("pdplug check ", "pdplug check --quick ")
    result = run("sh", "-ec", quick_steps, cwd=tmp_path, PDPLUG_FALLBACK="error")
    assert result.stdout.splitlines()[-1] == steps.rsplit("# ", 1)[1].strip()


def test_the_readme_s_excerpt_is_the_example_s(root, code_blocks):
    source = (root / "examples/cpp_plugin/plugin.cpp").read_text()
    (excerpt,) = code_blocks("README.md", "cpp")
    assert [line for line in excerpt.splitlines() if line.rstrip(";") not in source] == []


@pytest.mark.parametrize(
    ("block", "op", "device", "expected"),
    [(0, "magnify", "cpu", [4.0, 2.0, 0.0]), (1, "fourth_power", "sim:0", [16.0, 1.0, 0.0])],
)
def test_the_plugin_page_s_ops(
    code_blocks, shell, run_script, tmp_path, block, op, device, expected
):
    source = code_blocks("docs/plugins.md", "cpp")[block]
    (tmp_path / "plugin.cpp").write_text("#include <pdplug/pdplug.hpp>\n" + source)
    flags = "$(pkg-config --cflags --libs pdplug-plugin)"
    shell(f"c++ -std=c++17 -shared -fPIC plugin.cpp {flags} -o libpdplug_scaling.so", tmp_path)
    printed = run_script(f"""
        import numpy, pdplug
        pdplug.load_plugin("{tmp_path}/libpdplug_scaling.so")
        x = pdplug.from_dlpack(numpy.arange(3.0)[::-1], device="{device}")
        print(pdplug.ops.{op}(x).numpy().tolist())
    """)
    assert printed == f"{expected}\n"


def test_the_fusion_page_s_patterns(code_blocks, shell, run_script, tmp_path):
    (source,), (script,) = (code_blocks("docs/fusion.md", each) for each in ("cpp", "python"))
    (pattern,) = code_blocks("docs/fusion.md", "text")
    source = source.replace("  plugin.pattern(", f'plugin.pattern(R"({pattern})"); plugin.pattern(')
    (tmp_path / "plugin.cpp").write_text("#include <pdplug/pdplug.hpp>\n" + source)
    flags = "$(pkg-config --cflags --libs pdplug-plugin)"
    shell(f"c++ -std=c++17 -shared -fPIC plugin.cpp {flags} -o libpdplug_fusing.so", tmp_path)
    load = f"import pdplug\npdplug.load_plugin('{tmp_path}/libpdplug_fusing.so')\n"
    assert run_script(load + script) == ""


def test_the_paddle_page_s_code(build, code_blocks, shell, tmp_path):
    # test_paddle_distributed.py runs the third block.
    model, own_ops, _, bfloat16 = code_blocks("docs/paddle.md", "python")
    (tmp_path / "model.py").write_text(model)
    script = "\n".join(
        [
            own_ops,
            bfloat16,
            "paddle.set_device('sim')",
            "with paddle.amp.auto_cast(dtype='bfloat16'):",
            "    print(y.tolist(), (paddle.ones([2, 2]) @ paddle.ones([2, 2])).dtype)",
        ]
    )
    (tmp_path / "page.py").write_text(script)
    commands, _ = code_blocks("docs/paddle.md", "sh")
    commands += f"pdplug paddle-folder folder {build}/examples/libpdplug_demo.so\n"
    commands += "CUSTOM_DEVICE_ROOT=folder python page.py"
    printed = shell(f'PATH="{PADDLE_PREFIX}/bin:$PATH"; {commands}', tmp_path, timeout=60)
    assert "Place(sim:0) []" in printed.splitlines()
    assert printed.endswith("[1.5, 3.0] paddle.bfloat16\n")


def test_the_paddle_abi_page_s_commands(root, sdk, code_blocks, shell, tmp_path):
    in_paddle, build_c_plugin = code_blocks("docs/paddle-abi.md", "sh")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/sim.so").symlink_to(sdk / "lib/pdplug/plugins/libpdplug_sim.so")
    printed = shell(f'PATH="{PADDLE_PREFIX}/bin:$PATH"; {in_paddle}', tmp_path, timeout=60)
    assert re.search(r"Place\(sim:0\).*\[3\., 3\.\]", printed, re.DOTALL)
    shutil.copy(root / "examples/c_plugin/plugin.c", tmp_path)
    assert " T InitPlugin" in shell(build_c_plugin + "nm -D libpdplug_cdev.so", tmp_path)


def test_the_command_page_s_jobs(code_blocks, shell, tmp_path):
    shell(*code_blocks("docs/command.md", "sh"), tmp_path)
    assert np.load(tmp_path / "x.npy").tolist() == [[1.5] * 3] * 2
    assert load_file(tmp_path / "y.safetensors")["out"].tolist() == [[1.5] * 2] * 3


def test_the_check_page_s_timing(code_blocks, shell, tmp_path):
    assert re.search(r"matmul +float32", shell(code_blocks("docs/check.md", "sh")[-1], tmp_path))


def test_the_profiling_page_s_report(build, code_blocks, run_script):
    missing_a_kernel = f"""import pdplug
pdplug.load_plugin("{build}/examples/libpdplug_cdev.so")
pdplug.ops.full([1], 2, device="cdev")
"""
    report = code_blocks("docs/profiling.md", "python")[-1]
    printed = run_script(missing_a_kernel + report, PDPLUG_FALLBACK="allow")
    assert printed.startswith("full cdev float32 1 ")


def test_the_programs_page_s_examples_and_listing(code_blocks, run_script):
    code = "\n".join([*code_blocks("docs/programs.md", "python"), "print(program, end='')"])
    assert [run_script(code)] == code_blocks("docs/programs.md", "text")


@pytest.mark.parametrize("page", ["docs/ops.md", "docs/sim.md"])
def test_a_page_s_python_example(code_blocks, page):
    code = "\n".join(code_blocks(page, "python"))
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page(root):
    pages = sorted(root.glob("docs/*.md"))
    broken = []
    for page in [*root.glob("*.md"), *root.glob("examples/*/README.md"), *pages]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = (root / "README.md").read_text()
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
