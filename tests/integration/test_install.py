"""An install that has been moved builds the examples as their own comments say, and runs them."""

import re
import shutil

import pytest


@pytest.fixture(scope="module")
def examples(root, shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built") / "examples"
    shutil.copytree(root / "examples", folder)
    for source in folder.glob("c*/*.c*"):
        comments = re.sub(r"^( \*|//) +", "", source.read_text(), flags=re.MULTILINE)
        command = re.search(r"^(cc|c\+\+) (.*\\\n)*.*", comments, re.MULTILINE)
        assert command, f"{source.name} does not say how to build it"
        shell(command[0], source.parent)
    return folder


def test_the_c_examples_run_from_the_install(shell, examples):
    output = shell("c_host/c_host cdev c_plugin/libpdplug_cdev.so", examples)
    assert output == "10 * x on cdev:0: 10 20 30 40 50 60\n"


def test_the_cpp_examples_run_from_the_install(shell, examples):
    output = shell("cpp_host/cpp_host cpp_plugin/libpdplug_demo.so", examples)
    assert "1048576 of 1048576 elements match" in output


def test_the_bundled_plugins_are_found_where_the_install_now_is(shell, examples, sdk):
    assert "10 20 30 40 50 60" in shell("c_host/c_host sim:1", examples)
    assert str(sdk / "lib/pdplug/plugins") in shell("cpp_host/cpp_host none 2>&1 || :", examples)


def test_the_plugin_link_flags_hide_all_but_the_entry_points(shell, examples):
    table = shell("nm --dynamic --defined-only cpp_plugin/libpdplug_demo.so", examples)
    assert set(table.split()[2::3]) == {"InitPlugin", "pdplug_plugin_descriptor"}


def test_a_c_plugin_finds_the_source_of_the_entry_point_for_paddle(shell, sdk):
    assert "PD_DETAIL_PADDLE_ENTRY" in shell(
        "cat $(pkg-config --variable=paddle_entry pdplug-plugin)", sdk
    )


def test_a_source_for_paddle_builds_with_the_installed_headers(shell, sdk, root, tmp_path):
    source = root / "tests/fixtures/paddle_style/device.cpp"
    flags = "$(pkg-config --cflags --libs pdplug-paddle)"
    shell(f"c++ -std=c++17 -shared -fPIC {source} {flags} -o {tmp_path}/styled.so", sdk)
    assert "styled:0" in shell(f"{sdk}/bin/pdplug inspect ./styled.so", tmp_path)
