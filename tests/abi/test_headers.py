"""The public headers compile alone, and the wrapper's misuse gives a readable error."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

STRICT = ["-pedantic-errors", "-Wall", "-Wextra", "-Werror"]


@pytest.fixture
def check_syntax(root, tool):
    def run(compiler, source, *flags):
        language = ["-xc++", "-std=c++17"] if compiler.endswith("++") else ["-xc", "-std=c11"]
        includes = [f"-I{root}/capi/include", f"-I{root}/wrapper/include"]
        command = [tool(compiler), *language, *includes, *flags, "-fsyntax-only", "-"]
        return subprocess.run(command, input=source, text=True, capture_output=True)

    return run


def failures_alone(check_syntax, compiler, folder, pattern):
    headers = sorted(path.relative_to(folder) for path in folder.rglob(pattern))
    assert headers

    def complaint(header):
        # ISO C has no empty translation unit, which a header of macros alone would give.
        result = check_syntax(compiler, f"#include <{header}>\nint unused;\n", *STRICT)
        return result.returncode and f"{header}: {result.stderr}"

    with ThreadPoolExecutor(4) as pool:
        return [text for text in pool.map(complaint, headers) if text]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_c_header_is_strict_c11_alone(check_syntax, root, compiler):
    assert failures_alone(check_syntax, compiler, root / "capi/include", "*.h") == []


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_whole_c_plugin_is_strict_c11(check_syntax, root, compiler):
    result = check_syntax(compiler, (root / "examples/c_plugin/plugin.c").read_text(), *STRICT)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_each_wrapper_header_compiles_alone(check_syntax, root):
    assert failures_alone(check_syntax, "g++", root / "wrapper/include", "*.hpp") == []


def test_the_cpp_example_builds_with_clang_and_runs(root, build, tool, tmp_path):
    plugin = tmp_path / "libpdplug_demo.so"
    includes = [f"-I{root}/capi/include", f"-I{root}/wrapper/include"]
    source = root / "examples/cpp_plugin/plugin.cpp"
    flags = ["-std=c++17", "-shared", "-fPIC", *STRICT, *includes]
    subprocess.run([tool("clang++"), *flags, source, "-o", plugin], check=True)
    subprocess.run([build / "examples/example_cpp_host", plugin], check=True, timeout=60)


@pytest.mark.parametrize(
    ("declaration", "statement", "message"),
    [
        (
            "void f(pd::Context, pd::TensorRef, std::vector<char>, pd::TensorMut);",
            'plugin.kernel<f, float>("f")',
            "unsupported kernel parameter type",
        ),
        (
            "void f(pd::Context, pd::TensorMut, pd::TensorRef);",
            'plugin.kernel<f, float>("f")',
            "inputs first, then its attributes, then its outputs",
        ),
        (
            "void f(pd::TensorRef, pd::TensorMut);",
            'plugin.kernel<f, float>("f")',
            "first parameter is a pd::Context",
        ),
        (
            "void f(pd::TensorRef, pd::MetaMut);",
            'plugin.op<f>("f(Tensor x) -> (Tensor out)")',
            "unsupported shape inference parameter type",
        ),
        (
            "struct Half { void* allocate(size_t); void deallocate(void*, size_t); };",
            'plugin.device<Half>("half")',
            "needs allocate, deallocate, copy_to_device and copy_to_host",
        ),
        (
            """struct Odd {
                 void* allocate(size_t); void deallocate(void*, size_t);
                 void copy_to_device(void*, const void*, size_t);
                 void copy_to_host(void*, const void*, size_t);
                 int* create_straem(); void destroy_stream(int*);
               };""",
            'plugin.device<Odd>("odd")',
            "with streams needs all of create_stream",
        ),
    ],
    ids=["parameter type", "order", "no context", "inference type", "incomplete device", "streams"],
)
def test_misuse_gives_one_readable_error(check_syntax, declaration, statement, message):
    source = f"""#include <pdplug/plugin.hpp>
        {declaration}
        void init(pd::Plugin& plugin) {{ {statement}; }}"""
    errors = [line for line in check_syntax("g++", source).stderr.splitlines() if "error:" in line]
    assert len(errors) == 1
    assert message in errors[0]
