"""Plugins from every toolchain work, and fail with their own messages, in one process."""

import sys
from pathlib import Path

import pytest
from processes import run

SOURCES = Path(__file__).parent / "toolchains"
LIBCXX = "clang++ -stdlib=libc++"
TOOLCHAINS = {
    "gcc_c": "gcc",
    "clang_c": "clang",
    "gcc": "g++",
    "gcc_old_strings": "g++ -D_GLIBCXX_USE_CXX11_ABI=0",
    "clang": "clang++",
    "clang_old_strings": "clang++ -D_GLIBCXX_USE_CXX11_ABI=0",
    "libcxx": LIBCXX,
}
SOUND = ["rusty", "sim"]  # examples/rust_plugin, and one with threads of its own


@pytest.fixture(scope="module")
def compile_with(root, need, tool, tmp_path_factory):
    """Compiles toolchains/STEM.c or .cpp, whichever the toolchain is for."""
    # Clang gives back the bare name of a library that it cannot find.
    for library in ("libc++.a", "libc++abi.a"):
        path = run(tool("clang++"), f"-print-file-name={library}").stdout.strip()
        need(library, Path(path).is_absolute())

    def compile_with(toolchain, stem, *flags):
        compiler, *options = toolchain.split()
        suffix, standard = (".cpp", "c++17") if compiler.endswith("++") else (".c", "c11")
        options += [f"-std={standard}", f"-I{root}/capi/include", f"-I{root}/wrapper/include"]
        options += ["-fPIC", "-Wall", "-Wextra", "-Werror", "-pedantic-errors", *flags]
        output = tmp_path_factory.mktemp("object") / f"{stem}.o"
        source = SOURCES / f"{stem}{suffix}"
        run(tool(compiler), *options, "-c", source, "-o", output)
        return output

    return compile_with


@pytest.fixture(scope="module")
def plugins(root, compile_with, rust, tmp_path_factory):
    """A folder of all the plugins for each way of linking them."""
    script = f"-Wl,--version-script={root}/capi/abi/plugin.map"
    ways = {"script": [script], "no script": [], "static library": [script, "-static-libstdc++"]}
    folders = {way: tmp_path_factory.mktemp("plugins") for way in ways}
    for name, toolchain in TOOLCHAINS.items():
        compiled = compile_with(toolchain, "plugin", f'-DNAME="{name}"')
        for way, flags in ways.items():
            link = [*toolchain.split(), "-shared", "-w", compiled, *flags]
            run(*link, "-o", folders[way] / f"libpdplug_{name}.so")
    panicking = tmp_path_factory.mktemp("rust") / "libpdplug_rust.so"
    rust.rustc(SOURCES / "plugin.rs", panicking, "--crate-type=cdylib")
    for folder in folders.values():
        for library in (panicking, rust.plugin):
            (folder / library.name).symlink_to(library)
    return folders


@pytest.fixture(scope="module")
def hosts(build, compile_with, tmp_path_factory):
    """Whichever standard library comes first in a program gives everyone its exception handling."""
    runtime = [f"-L{build}/capi", f"-Wl,-rpath,{build}/capi", "-lpdplug"]
    commands = {"Python": [sys.executable, SOURCES / "host.py"]}
    for name, toolchain in {"C": "gcc", "libstdc++": "g++", "libc++": LIBCXX}.items():
        program = tmp_path_factory.mktemp("host") / "host"
        link = [*toolchain.split(), compile_with(toolchain, "host"), *runtime, "-o", program]
        run(*link)
        commands[name] = [program]
    return commands


def expected_messages(name, where, way):
    """What each number of elements must give. Any other succeeds."""
    if name in SOUND:
        return {}
    if name in ("gcc_c", "clang_c", "rust"):
        return {101: f"the {where} of {name} fails"}
    text = f"the {where} of {name} throws a text too long to be inline"
    return {
        101: text,
        102: f"{text} 2.5 [2, 3]",
        103: text,
        104: "an exception of unknown type",
        105: "stoi",
        106: "Invalid argument",
        107: "out of host memory",
        108: "no reason was given",
        **({109: text} if way == "static library" else {}),
    }


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
@pytest.mark.parametrize("way", ["script", "no script", "static library"])
@pytest.mark.parametrize("host", ["C", "libstdc++", "libc++", "Python"])
def test_all_work_in_one_process(hosts, plugins, host, way, order):
    names = [*TOOLCHAINS, "rust", *SOUND][::order]
    settings = {"PDPLUG_PLUGIN_PATH": plugins[way], "PDPLUG_FALLBACK": "error"}
    if way == "static library":  # shared, libstdc++ and libc++ corrupt each other's exception_ptr
        settings["USE_EXCEPTION_PTR"] = 1
    result = run(*hosts[host], *names, **settings)
    assert result.stderr == ""
    lines = dict(line.split(": ", 1) for line in result.stdout.splitlines())
    assert int(lines["result"]) == 2 ** len(names)
    for name in names:
        for where in ("kernel", "download"):
            wanted = expected_messages(name, where, way)
            for count in range(101, 110):
                message = lines[f"{name} {where} {count}"]
                assert wanted[count] in message if count in wanted else message == ""
