"""The files that `./dev generate` writes agree with their sources."""

import ast
import re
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


def test_the_rust_bindings_are_current(root, generate):
    committed = (root / "wrapper/rust/pdplug-sys/src/bindings.rs").read_text()
    assert committed == generate("wrapper/tools/generate/write_rust_bindings.py")
