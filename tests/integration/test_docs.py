"""The code in the manual builds and does what the pages say."""

import re
import subprocess
import sys


def block(root, page, language):
    return re.search(rf"```{language}\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)[1]


def compile_cpp(root, source, output, *flags):
    includes = [f"-I{root}/capi/include", f"-I{root}/wrapper/include"]
    command = ["c++", "-std=c++17", "-xc++", "-", *includes, *flags, "-o", output]
    subprocess.run(command, input="#include <pdplug/pdplug.hpp>\n" + source, text=True, check=True)


def test_the_plugin_page_s_kernel(root, tmp_path):
    plugin = tmp_path / "libpdplug_scaling.so"
    compile_cpp(root, block(root, "plugins.md", "cpp"), plugin, "-shared", "-fPIC")
    script = """
import sys, numpy, pdplug
pdplug.load_plugin(sys.argv[1])
assert pdplug.ops.magnify(numpy.arange(3.0)[::-1]).numpy().tolist() == [4, 2, 0]
"""
    subprocess.run([sys.executable, "-c", script, plugin], check=True)


def test_the_calling_page_s_tensor_example(root, build, tmp_path):
    body = block(root, "calling.md", "cpp")
    source = f'int main() {{\n{body}for (float value : values) std::printf("%g ", value); }}'
    link = [f"-L{build}/capi", f"-Wl,-rpath,{build}/capi", "-lpdplug"]
    compile_cpp(root, source, tmp_path / "main", *link)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == body.rsplit("//", 1)[1].strip()


def test_the_simulator_page_s_example(root):
    subprocess.run([sys.executable, "-c", block(root, "sim.md", "python")], check=True, timeout=60)
