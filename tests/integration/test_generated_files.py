"""The files that `./dev generate` writes agree with their sources."""

import ast
import re
import runpy
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def generate(root, build):
    listing = subprocess.check_output(
        [build / "wrapper/tools/cli/pdplug", "ops", "--json"], text=True
    )
    return lambda script: subprocess.check_output(
        [sys.executable, root / script], input=listing, text=True
    )


def test_the_op_reference_is_current(root, generate):
    assert (root / "docs/op-reference.md").read_text() == generate(
        "wrapper/tools/generate/write_op_reference.py"
    )


def test_the_c_reference_is_current_and_declares_every_export(root, build, generate):
    reference = (root / "docs/c-reference.md").read_text()
    assert reference == generate("wrapper/tools/generate/write_c_reference.py")
    table = subprocess.check_output(["nm", "-D", build / "capi/libpdplug.so"], text=True)
    exported = re.findall(r" T (PD_\w+)", table)
    assert len(exported) > 190
    assert [name for name in exported if f" {name}(" not in reference] == []


def test_the_op_stubs_are_current(root, generate):
    committed = ast.parse((root / "wrapper/python/pdplug/ops.pyi").read_text())
    assert ast.dump(committed) == ast.dump(
        ast.parse(generate("wrapper/tools/generate/write_op_stubs.py"))
    )


def test_the_speed_chart_is_current(root, generate):
    assert (root / "docs/speed.svg").read_text() == generate(
        "wrapper/tools/generate/write_speed_chart.py"
    )


def test_the_speed_chart_draws_a_time_ratio_as_its_inverse(root):
    chart = runpy.run_path(root / "wrapper/tools/generate/write_speed_chart.py")
    table = """
| Work | Speedup | In cache | In memory | Time ratio, 1 thread | Time ratio, 2 threads |
|---|---|---|---|---|---|
| add | 4 | 2 | 0.5 | 0.25 | 2 |
"""
    page = "".join(f"\n## {panel.heading}\n{table}" for panel in chart["PANELS"])
    pattern = r'width="(\d+)" height="\d+" fill="(#\w+)"/>\n<text[^>]*>([\d.]+)<'
    bars = re.findall(pattern, chart["draw_chart"](page))
    doubling = chart["DOUBLING_WIDTH"]
    fourfold = (str(2 * doubling), chart["FASTER"], "4.0")
    half = (str(doubling), chart["SLOWER"], "0.50")
    assert (bars[0], bars[-2:]) == (fourfold, [fourfold, half])


def test_the_rust_bindings_are_current(root, generate):
    committed = (root / "wrapper/rust/pdplug-sys/src/bindings.rs").read_text()
    assert committed == generate("wrapper/tools/generate/write_rust_bindings.py")
