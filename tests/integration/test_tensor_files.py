"""The files that `pdplug run` reads and writes, against NumPy, PyTorch and safetensors."""

import io
import json
import os
import struct

import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch
from file_bytes import entry, npy, shaped, tensors

CODES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
SMALL_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]


@pytest.fixture
def run(pdplug, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args, out="y.npy", code=0):
        result = pdplug("run", *args, "-o", out, status=code, timeout=60)
        assert os.path.exists(out) == (code == 0)
        return result.stderr

    return run


def assert_written(expected):
    actual = np.load("y.npy")
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.flags.c_contiguous
    assert actual.tobytes() == expected.tobytes()


def saved(array, save=np.save):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(8 * len(CODES)))
def test_random_arrays(run, seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([0, 1, 2, 3, 7, 18], rng.integers(5), p=[0.05, 0.15, 0.2, 0.2, 0.2, 0.2])
    dtype = np.dtype(rng.choice(["<", ">"]) + CODES[seed % len(CODES)])
    values = rng.uniform(0, 120, shape) * (1 + 0.3j if dtype.kind == "c" else 1)
    array = np.array(
        values > 60 if dtype.kind == "b" else values, dtype, order=rng.choice(["C", "F"])
    )
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, array, version=(int(rng.integers(1, 4)), 0))
    perm = rng.permutation(array.ndim).tolist()
    run("transpose", "x.npy", "--attr", f"perm={perm}", "--device", rng.choice(["cpu", "sim"]))
    assert_written(array.transpose(perm))


@pytest.mark.filterwarnings("ignore:.*Python 2")
@pytest.mark.parametrize(
    "header",
    [
        "{'shape': (3, 2), 'fortran_order': True, 'descr': '>f4'}",
        "{u'descr': u'<i4', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        '{"descr":"=f4","fortran_order":False,"shape":(6,1,)}',
        f"{{'descr': '<f4', 'fortran_order': True, 'shape': {(2, *[1] * 62, 3)}}}",
    ],
)
def test_unusual_npy_headers(run, tmp_path, header):
    (tmp_path / "a:b.npy").write_bytes(npy(header, bytes(range(24))))
    run("contiguous", "a:b.npy")
    assert_written(np.load("a:b.npy"))


def test_arrays_saved_one_after_another(run, tmp_path):
    (tmp_path / "x.npy").write_bytes(saved(np.arange(3)) + saved(np.ones(2)))
    run("contiguous", "x.npy")
    assert_written(np.load("x.npy"))


@pytest.mark.parametrize("name", [np.dtype(code).name for code in CODES[:-1]] + SMALL_FLOATS)
def test_safetensors_dtypes(run, name):
    values = (torch.arange(6).reshape(2, 3) * 7).to(getattr(torch, name))
    contents = {"w:0": values, "rank0": values[1, 1].clone(), "empty": values[:0].clone()}
    safetensors.torch.save_file(contents, "a:b.safetensors", metadata={"format": "pt"})
    for key, expected in contents.items():
        run("contiguous", f"a:b.safetensors:{key}", out="y.safetensors")
        actual = safetensors.torch.load_file("y.safetensors")["out"]
        assert safetensors.torch.save({"t": actual}) == safetensors.torch.save({"t": expected})


def test_padded_header_and_unaligned_data_beside_an_unknown_dtype(run, tmp_path):
    header = json.dumps({"b": entry([2], [1, 17], "F64"), "a": entry([2], [0, 1], "F4")})
    expected = np.array([1.5, -2.25])
    (tmp_path / "blob").write_bytes(tensors(header.ljust(200), b"\0" + expected.tobytes()))
    run("contiguous", "blob:b")
    assert_written(expected)


def test_choosing_a_tensor(run):
    safetensors.torch.save_file({"only": torch.ones(2)}, "one.safetensors")
    safetensors.torch.save_file({"weight": torch.ones(2), "bias": torch.ones(1)}, "two.safetensors")
    assert "'bias', 'weight'" in run("contiguous", "two.safetensors", code=1)
    assert "did you mean 'weight'" in run("contiguous", "two.safetensors:wieght", code=1)
    assert "no.safetensors: No such file" in run("contiguous", "no.safetensors:a", code=1)
    run("contiguous", "one.safetensors")
    assert_written(np.ones(2, "f4"))


@pytest.mark.parametrize("name", [*SMALL_FLOATS, "complex128"])
def test_a_dtype_that_the_output_lacks_is_refused_before_any_work(run, name):
    out, advice = ("y.safetensors", ".npy") if name == "complex128" else ("y.npy", ".safetensors")
    attrs = ["--attr", f"shape={2**50}", "--attr", "value=0", "--attr", f"dtype={name}"]
    assert f"{advice} file" in run("full", *attrs, out=out, code=1)


BAD_NPY = [
    *[(saved(np.ones(2, getattr(ml_dtypes, name))), "as .safetensors") for name in SMALL_FLOATS],
    (saved(np.array([None])), "Python objects"),
    (saved(np.array(["a"])), "strings"),
    (saved(np.zeros(1, "i4,f4")), "structured"),
    (saved(np.ones(1), np.savez), ".npz"),
    (b"", "empty"),
    (b"just some text", "does not start"),
    (b"\x93NUMPY\4\0", "version is 4.0"),
    (npy("{'descr': '<f4'}"), "lacks the key"),
    (shaped("(1.5,)"), "malformed"),
    (shaped((-1,)), "negative"),
    (shaped((2**64,)), "overflows"),
    (shaped((2**50,)), "truncated"),
    (shaped((1,), bytes(8)), "describes 4 bytes"),
]
BAD_SAFETENSORS = [
    (struct.pack("<Q", 100_000_000) + b"{}", "truncated"),
    (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    (tensors("{"), "not valid JSON"),
    (tensors("{}\0hidden"), "not valid JSON, at byte 3"),
    (tensors("\ufeff{}"), "not valid JSON, at byte 1"),
    (tensors("[]"), "not a JSON object"),
    (tensors({}), "no tensors"),
    (tensors({"a": {"dtype": "F32"}}), "lacks 'shape'"),
    (tensors({"a": entry([-1])}), "'shape'"),
    (tensors({"a": entry(offsets=[0])}), "'data_offsets'"),
    (tensors({"a": entry(offsets=[4, 0])}), "ends before"),
    (tensors({"a": entry([2])}, bytes(4)), "takes 8 bytes"),
    (tensors({"a": entry([2**50], [0, 2**52])}), "truncated"),
    (tensors({"a": entry(), "b": entry()}, bytes(4)), "overlaps"),
    (tensors({"a": entry(offsets=[4, 8])}, bytes(8)), "gap"),
    (tensors({"a": entry(dtype="F4")}, bytes(4)), "'F4'"),
    (tensors({"a": entry(), "b": entry([0], [4, 4])}, bytes(4)).replace(b'"b"', b'"a"'), "twice"),
]
BAD = [("x.npy", *case) for case in BAD_NPY] + [
    ("x.safetensors", *case) for case in BAD_SAFETENSORS
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[case[2] for case in BAD])
def test_bad_files(run, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in run("contiguous", name, code=1).partition(f"cannot read {name}: ")[2]


def test_every_truncation(run, tmp_path):
    whole = {"x.npy": shaped((1,), bytes(4)), "x.safetensors": tensors({"a": entry()}, bytes(4))}
    for name, content in whole.items():
        for length in range(len(content)):
            (tmp_path / name).write_bytes(content[:length])
            assert f"cannot read {name}" in run("contiguous", name, code=1)


def test_a_pipe_is_refused_without_waiting(run):
    os.mkfifo("x.npy")
    assert "not a regular file" in run("contiguous", "x.npy", code=1)


def test_the_index_of_a_sharded_model_names_the_shard_that_works(run):
    huggingface_hub.save_torch_state_dict(
        {"first": torch.zeros(100), "second": torch.ones(100)}, ".", max_shard_size=500
    )
    index, advice = "model.safetensors.index.json", "name a shard, as in "
    assert f"{advice}model-00001-of-00002.safetensors:NAME" in run("contiguous", index, code=1)
    run("contiguous", run("contiguous", f"{index}:second", code=1).partition(advice)[2].strip())
    assert np.load("y.npy").tolist() == [1] * 100
