"""Each limit of docs/errors.md, at its edge and just past it, through each door that it has.

Every process here has a cap on its memory and CPU time, so a refusal must come before the cost.
"""

import json
import struct
import sys
import textwrap

import numpy as np
import pytest
from file_bytes import entry, shaped, tensors
from processes import python_path, run

MOST = 2**63 - 1
VALUES = struct.pack("<2f", 1.5, -2)

# For the C API's door: `c(function, *arguments)` raises if the status says so.
PRELUDE = """
import ctypes, os, sys
def longs(values):
    return (ctypes.c_int64 * len(values))(*values)
def c(function, *arguments):
    library, status = ctypes.CDLL(os.environ["LIBRARY"]), ctypes.c_int()
    library.PD_GetLastErrorMessage.restype = ctypes.c_char_p
    call = getattr(library, function)
    call.restype = ctypes.c_int64
    words = [ctypes.c_int64(a) if isinstance(a, int) else a for a in arguments]
    result = call(*words, ctypes.byref(status))
    if status.value:
        sys.exit(f"code {library.PD_GetLastErrorCode()}: {library.PD_GetLastErrorMessage()}")
    return result
memory = (ctypes.c_float * 2)(1.5, -2)
"""
C_DTYPES = {"int8": 6, "float32": 11}
DLPACK_DTYPES = {"int8": (0, 8, 1), "float32": (2, 32, 1)}


def capped(*command, megabytes=400, seconds=10, **options):
    limits = f'ulimit -v {megabytes << 10} -t {seconds} -c 0 && exec "$@"'
    settings = {"PDPLUG_NUM_THREADS": 2, "MALLOC_ARENA_MAX": 1, "status": None}
    return run("bash", "-c", limits, "bash", *command, **settings | options)


def assert_refused(result, *words):
    assert result.returncode == 1, result.stderr
    assert all(word in result.stderr for word in words), result.stderr


@pytest.fixture
def python(root, build):
    def python(code, **options):
        library = build.resolve() / "capi/libpdplug.so"
        path = python_path(root / "tests/interop")
        script = PRELUDE + textwrap.dedent(code)
        return capped(sys.executable, "-c", script, LIBRARY=library, PYTHONPATH=path, **options)

    return python


@pytest.fixture
def run_op(command, tmp_path):
    return lambda *arguments, **options: capped(
        command, "run", *arguments, "-o", "y.npy", cwd=tmp_path, **options
    )


# Each prints the rank and the element count of a tensor whose every stride is 0, or that is empty.
COUNT_IN_C = 'print(c("PD_TensorGetNumDims", t), c("PD_TensorGetElementCount", t))'
COUNT_IN_PYTHON = "import math; print(len(t.shape), math.prod(t.shape))"
SHAPE_DOORS = {
    "C, memory": 't = c("PD_NewTensorFromMemory", 0, {c}, {rank}, longs({shape}),'
    " longs([0] * {rank}), memory, 0, 0, 0)",
    "C, view": 't = c("PD_NewTensorAsStrided", c("PD_NewTensorOn", 0, {c}, 0, 0, 0), {rank},'
    " longs({shape}), longs([0] * {rank}), 0)",
    "C, setter": 't = c("PD_NewTensorOn", 0, {c}, 0, 0, 0)\n'
    'c("PD_TensorSetDims", t, {rank}, longs({shape}))',
    "C, DLPack": "import dlpack_tools as dl\n"
    "p = dl.Producer(memory, {shape}, [0] * {rank}, data=ctypes.addressof(memory), dtype={dl})\n"
    't = c("PD_NewTensorFromDLPack", ctypes.byref(p.export()))',
    "Python, DLPack": "import dlpack_tools as dl, pdplug\n"
    "p = dl.Producer(memory, {shape}, [0] * {rank}, data=ctypes.addressof(memory), dtype={dl})\n"
    "t = pdplug.from_dlpack(pdplug.from_dlpack(p).__dlpack__(max_version=(1, 3)))",
}
ALLOCATING_DOORS = {
    "C, new": 't = c("PD_NewTensorOn", 0, {c}, {rank}, longs({shape}), 0)',
    "Python, empty": 'import pdplug; t = pdplug.empty({shape}, "{dtype}", "sim")',
    "Python, op": 'import pdplug; t = pdplug.ops.full({shape}, 1, "{dtype}")',
}
# The dtype, a shape at the edge, one just past it, and the words of the refusal.
SHAPES = {
    "rank": ("float32", [1] * 63 + [2], [1] * 64 + [2], "64"),
    "elements": ("int8", [7, MOST // 7], [2, 2**62], "overflows"),
    "bytes": ("float32", [MOST // 4], [MOST // 4 + 1], "overflows"),
}


@pytest.mark.parametrize("door", SHAPE_DOORS | ALLOCATING_DOORS)
@pytest.mark.parametrize("limit", SHAPES)
def test_shapes(python, limit, door):
    dtype, edge, past, words = SHAPES[limit]

    def make(shape):
        fields = {"c": C_DTYPES[dtype], "dl": DLPACK_DTYPES[dtype], "rank": len(shape)}
        code = (SHAPE_DOORS | ALLOCATING_DOORS)[door].format(shape=shape, dtype=dtype, **fields)
        return python(f"{code}\n{COUNT_IN_C if door.startswith('C') else COUNT_IN_PYTHON}")

    in_c = door.startswith("C")
    result = make(edge)
    if limit != "rank" and door in ALLOCATING_DOORS:
        assert_refused(result, "code 6:" if in_c else "MemoryError", "bytes were asked for")
    else:
        assert result.stdout.split() == [str(len(edge)), str(np.prod(edge))], result.stderr
    assert_refused(make(past), "code 1:" if in_c else "Error: ", words)


def test_ops_work_on_tensors_at_the_edges(python):
    result = python(f"""
        import dlpack_tools as dl, pdplug
        from pdplug import ops
        def view(shape, strides):
            return dl.Producer(memory, shape, strides, data=ctypes.addressof(memory))
        deep = pdplug.from_dlpack(view([2] + [1] * 63, [1] * 64)).to("sim", "float64")
        print(ops.sum(ops.transpose(ops.add(deep, deep), list(range(64))[::-1])))
        print(ops.slice(view([{MOST // 8}, 2], [0, 1]), [0], [{MOST // 8 - 1}], [{MOST}]))
    """)
    assert "(-1.0," in result.stdout and "[[ 1.5, -2.0]]" in result.stdout, result.stderr


def as_attribute(shape, dtype, folder):
    return ["full", f"--attr=shape={shape}", "--attr=value=1.5", f"--attr=dtype={dtype}"]


def as_npy(shape, dtype, folder):
    data = VALUES if all(shape) else b""
    (folder / "x.npy").write_bytes(shaped(tuple(shape), data, np.dtype(dtype).str))
    return ["contiguous", "x.npy"]


def as_safetensors(shape, dtype, folder):
    data = VALUES if all(shape) else b""
    header = {"a": entry(shape, [0, len(data)], {"int8": "I8", "float32": "F32"}[dtype])}
    (folder / "x.safetensors").write_bytes(tensors(header, data))
    return ["contiguous", "x.safetensors"]


@pytest.mark.parametrize("door", [as_attribute, as_npy, as_safetensors])
@pytest.mark.parametrize("limit", SHAPES)
def test_shapes_in_the_command(run_op, tmp_path, limit, door):
    dtype, edge, past, words = SHAPES[limit]
    # Only an empty tensor of these dims fits in a file. Its other dims count all the same.
    empty = [] if limit == "rank" else [0]
    assert_refused(run_op(*door(empty + past, dtype, tmp_path)), words)
    assert not (tmp_path / "y.npy").exists()
    run_op(*door(empty + edge, dtype, tmp_path), status=0)
    written = np.load(tmp_path / "y.npy")
    assert (list(written.shape), written.dtype) == (empty + edge, dtype)
    assert empty or written.item(0) == 1.5


def nested(depth):
    levels = depth - 2  # inside the header and the entry
    return json.dumps({"a": entry([2], [0, 8]) | {"extra": "?"}}).replace(
        '"?"', "[" * levels + "]" * levels
    )


# The file's name, its content for a size, the limit, and the words of the refusal.
HEADERS = {
    ".npy length": ("x.npy", lambda n: shaped((2,), VALUES, length=n), 2**20, "1 MiB"),
    "safetensors length": (
        "x.safetensors",
        lambda n: tensors(nested(3).ljust(n), VALUES),
        100_000_000,
        "100 MB",
    ),
    "safetensors depth": ("x.safetensors", lambda n: tensors(nested(n), VALUES), 16, "16 deep"),
}


@pytest.mark.parametrize("limit", HEADERS)
def test_headers(run_op, tmp_path, limit):
    name, content, most, words = HEADERS[limit]
    (tmp_path / name).write_bytes(content(most + 1))
    assert_refused(run_op("contiguous", name, megabytes=90), name, words)
    (tmp_path / name).write_bytes(content(most))
    run_op("contiguous", name, megabytes=800, status=0)
    assert np.load(tmp_path / "y.npy").tobytes() == VALUES
    (tmp_path / name).unlink()


@pytest.fixture
def load(python, command):
    """Loads a plugin through one door, and gives the process and how it words a refusal."""

    def load(door, path, **options):
        if door == "command":
            return capped(command, "inspect", path, **options), "cannot load"
        if door == "C":
            return python(f'c("PD_LoadPlugin", b"{path}")', **options), "code 8:"
        return python(f'import pdplug; pdplug.load_plugin("{path}")', **options), "RuntimeError"

    return load


@pytest.fixture
def long_names(build):
    return build.resolve() / "tests/fixtures/libpdplug_limits.so"


def test_every_name_at_its_longest_on_the_last_of_128_devices(
    python, run_op, load, long_names, tmp_path
):
    op, attribute, device = "o" * 255, "a" * 255, "d" * 255 + ":127"
    assert "p" * 255 in load("command", long_names)[0].stdout
    run_op(op, "--plugin", long_names, "--device", device, f"--attr={attribute}=2.5", status=0)
    assert np.load(tmp_path / "y.npy") == 2.5
    result = python(f"""
        import pdplug
        pdplug.load_plugin("{long_names}")
        print(pdplug.ops.{op}({attribute}=2.5, device="{device}"))
    """)
    assert "2.5" in result.stdout and device in result.stdout, result.stderr
    python(f'c("PD_LoadPlugin", b"{long_names}"); c("PD_GetOp", b"q" * 255)', status=0)


NAMES = ["op", "positional op", "kernel's op", "attribute", "output", "device type", "backend"]
PLUGIN_LIMITS = dict.fromkeys(NAMES, "256 bytes; the limit is 255") | {
    "plugin": "1 to 255 bytes",
    "devices": "129 devices; the limit is 128",
}


@pytest.mark.parametrize("door", ["C", "Python", "command"])
@pytest.mark.parametrize("limit", PLUGIN_LIMITS)
def test_a_plugin_just_past_a_limit_is_refused(load, long_names, limit, door):
    assert_refused(*load(door, long_names, PAST_LIMIT=limit), PLUGIN_LIMITS[limit])


@pytest.mark.parametrize("function", ["PD_GetOp", "PD_GetPlace", "PD_LoadPlugin"])
def test_a_huge_name_is_not_found_and_is_cut_short_in_the_message(python, function):
    result = python(f'c("{function}", b"n" * 10_000_000)')
    assert_refused(result, "code 4:", "n" * 255 + "...")


# Each load takes about a second, so the edge is tried through one door.
@pytest.mark.parametrize(
    ("door", "count"), [("C", 10**6), *[(door, 10**6 + 1) for door in ["C", "Python", "command"]]]
)
def test_a_million_kernels(python, load, build, door, count):
    path = build.resolve() / "tests/bench/libpdplug_many.so"
    options = {"MANY_KERNELS": count, "megabytes": 2000, "seconds": 30}
    if count > 10**6:
        assert_refused(*load(door, path, **options), "at most 1000000 kernels")
        return
    script = f"""
        c("PD_LoadPlugin", b"{path}")
        x = c("PD_NewTensorFromMemory", 0, {C_DTYPES["float32"]}, 0, 0, 0, memory, 0, 0, 0)
        y = c("PD_NewTensorOn", 0, {C_DTYPES["float32"]}, 0, 0, 0)
        c("PD_CallOp", b"op_109999", 0, longs([y]), 1, 0, 0, longs([x]), 1)
        print(memory[0])
    """
    assert python(script, status=0, **options).stdout == "2.5\n"
