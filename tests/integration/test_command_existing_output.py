"""What `pdplug run` keeps of a file that is already at OUT."""

import errno
import io
import json
import os
import struct

import numpy as np
import pytest
from file_bytes import entry, tensors
from processes import compile_c_library, run
from safetensors import safe_open
from safetensors.numpy import load_file, save, save_file

A = np.array([-1, 2, -3], "float32")
RELU_OF_A = np.array([0, 2, 0], "float32")


@pytest.fixture
def relu(pdplug, tmp_path, monkeypatch):
    """Writes the relu of A to a file, and gives the finished process."""
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", A)
    return lambda out, **options: pdplug("run", "relu", "a.npy", "-o", out, **options)


def assert_holds(path, expected):
    actual = load_file(path)
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(actual[name], array, strict=True)


def saved(*arrays, save=np.save):
    stream = io.BytesIO()
    for array in arrays:
        save(stream, array)
    return stream.getvalue()


def test_a_result_joins_the_tensors_and_metadata_of_its_input(pdplug, tmp_path):
    path = tmp_path / "m.safetensors"
    others = {"a": A, "b": np.arange(5.0), "bytes": np.ones(3, "u1"), "none": np.ones((0, 2), "i2")}
    metadata = {"format": "pt", "note": 'é "\n'}
    save_file(others, path, metadata)
    pdplug("run", "relu", "m.safetensors:a", "-o", "m.safetensors")
    assert_holds(path, others | {"out": RELU_OF_A})

    # A second result takes the place of the first.
    pdplug("run", "cast", "m.safetensors:b", "--attr", "dtype=int16", "-o", "m.safetensors")
    assert_holds(path, others | {"out": np.arange(5, dtype="i2")})
    with safe_open(path, "np") as file:
        assert file.metadata() == metadata


def test_unknown_dtypes_and_fields_are_kept_and_the_data_is_aligned(relu, tmp_path):
    old = {"odd": entry([6], [0, 3], "F4") | {"extra": [1]}, "wide": entry([1], [3, 11], "F64")}
    path = tmp_path / "m.safetensors"
    path.write_bytes(tensors(old, b"abc12345678"))
    relu(path)
    content = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:start])
    offsets = {name: [start + at for at in header[name].pop("data_offsets")] for name in header}
    data = {name: content[begin:end] for name, (begin, end) in offsets.items()}
    assert data == {"odd": b"abc", "wide": b"12345678", "out": RELU_OF_A.tobytes()}
    assert header["odd"] == {"dtype": "F4", "shape": [6], "extra": [1]}
    assert (offsets["wide"][0] % 8, offsets["out"][0] % 4) == (0, 0)


def test_the_tensors_that_are_kept_are_not_held_in_memory(command, relu, tmp_path):
    size = 96 * 2**20
    path = tmp_path / "m.safetensors"
    path.write_bytes(tensors({"big": entry([size], [0, size], "U8")}))
    os.truncate(path, path.stat().st_size + size - 3)
    with path.open("ab") as file:
        file.write(b"end")
    limited = ["sh", "-c", f'ulimit -d {48 * 1024} && exec "$@"', "sh", command]
    run(*limited, "run", "relu", "a.npy", "-o", path, PDPLUG_NUM_THREADS=1)
    with safe_open(path, "np") as file:
        assert file.get_slice("big")[size - 4 :].tobytes() == b"\0end"


def test_an_npy_file_keeps_the_arrays_after_its_first(relu, tmp_path):
    (tmp_path / "y.npy").write_bytes(saved(np.arange(7), np.ones(2), np.eye(2)))
    relu("y.npy")
    with open("y.npy", "rb") as file:
        for expected in (RELU_OF_A, np.ones(2), np.eye(2)):
            np.testing.assert_array_equal(np.load(file), expected, strict=True)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("y.safetensors", save({"a": A, "b": A})[:-1], "truncated"),
        ("y.safetensors", saved(A), "another format"),
        ("y.npy", save({"a": A, "b": A}), "another format"),
        ("y.npy", saved(A, save=np.savez), "another format"),
        ("y.npy", saved(np.array(["text"]), A), "strings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tensors_that_cannot_be_kept_are_not_overwritten(relu, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    message = relu(name, status=1).stderr
    assert cause in message
    assert "remove it" in message
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("content", [b"", b"some text", save({})], ids=["empty", "text", "header"])
def test_a_file_with_no_tensors_is_replaced(relu, tmp_path, content):
    (tmp_path / "y.safetensors").write_bytes(content)
    relu("y.safetensors")
    assert_holds("y.safetensors", {"out": RELU_OF_A})


@pytest.mark.parametrize("mode", [0o600, 0o666])
@pytest.mark.parametrize("name", ["y.npy", "y.safetensors"])
def test_the_mode_and_owner_are_kept(relu, name, mode):
    relu(name)
    if os.geteuid() == 0:
        os.chown(name, 1234, 5678)
    os.chmod(name, mode)
    before = os.stat(name)
    relu(name)
    after = os.stat(name)
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_extended_attributes_are_kept(relu):
    relu("y.npy")
    try:
        os.setxattr("y.npy", "user.origin", b"a\0b")
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        # There is nothing to keep on this file system.
    before = {name: os.getxattr("y.npy", name) for name in os.listxattr("y.npy")}
    relu("y.npy")
    assert {name: os.getxattr("y.npy", name) for name in os.listxattr("y.npy")} == before


@pytest.mark.parametrize("exists", [False, True])
def test_symbolic_links_are_followed(relu, tmp_path, exists):
    (tmp_path / "store").mkdir()
    os.symlink("store/link", "y.safetensors")
    os.symlink("blob", "store/link")
    others = {"b": A} if exists else {}
    if exists:
        save_file(others, "store/blob")
    relu("y.safetensors")
    assert (os.readlink("y.safetensors"), os.readlink("store/link")) == ("store/link", "blob")
    assert_holds("store/blob", others | {"out": RELU_OF_A})


def test_hard_links_still_name_one_file(relu):
    save_file({"b": A, "out": np.ones(1000)}, "y.safetensors")
    os.link("y.safetensors", "other")
    relu("y.safetensors")
    assert os.path.samefile("y.safetensors", "other")
    assert_holds("other", {"b": A, "out": RELU_OF_A})
    assert sorted(os.listdir()) == ["a.npy", "other", "y.safetensors"]


@pytest.fixture
def replacing(tmp_path_factory):
    """The keywords that run the command with a C function of the test's in place of libc's."""

    def replacing(source):
        headers = "".join(f"#include <{name}.h>\n" for name in ("errno", "fcntl", "unistd"))
        path = tmp_path_factory.mktemp("shim") / "shim.so"
        return {"LD_PRELOAD": compile_c_library(path, headers + source)}

    return replacing


def test_a_file_that_cannot_be_given_its_owner_is_written_in_place(relu, replacing):
    np.save("y.npy", np.ones(1000))
    before = os.stat("y.npy")
    relu("y.npy", **replacing("int fchown(int f, uid_t u, gid_t g) { errno = EPERM; return -1; }"))
    assert os.path.samestat(before, os.stat("y.npy"))
    np.testing.assert_array_equal(np.load("y.npy"), RELU_OF_A, strict=True)


def test_a_failure_in_place_says_where_the_contents_are(relu, replacing):
    save_file({"b": A}, "y.safetensors")
    os.link("y.safetensors", "other")
    shim = replacing("int ftruncate64(int file, off_t size) { errno = EIO; return -1; }"
                     "int ftruncate(int file, off_t size) { errno = EIO; return -1; }")  # fmt: skip
    message = relu("y.safetensors", status=1, **shim).stderr
    assert "Input/output error" in message
    assert_holds(message.split()[-1], {"b": A, "out": RELU_OF_A})


def test_a_read_only_file_is_refused(relu, replacing):
    np.save("y.npy", A)
    os.chmod("y.npy", 0o444)
    # Root may write to any file, so the shim answers for it as for the file's owner.
    shim = replacing("""
        #include <sys/stat.h>
        int faccessat(int folder, const char* path, int mode, int flags) {
          struct stat status;
          if (stat(path, &status) != 0) return -1;
          errno = EACCES;
          return mode & W_OK && !(status.st_mode & S_IWUSR) ? -1 : 0;
        }""")
    assert "y.npy: Permission denied" in relu("y.npy", status=1, **shim).stderr
    np.testing.assert_array_equal(np.load("y.npy"), A)


def test_a_file_that_changes_meanwhile_is_left_as_the_other_writer_made_it(relu, replacing):
    save_file({"b": A}, "y.safetensors")
    save_file({"b": A, "c": A}, "newer")
    shim = replacing("""
        #include <stdio.h>
        int fsync(int file) { rename("newer", "y.safetensors"); return 0; }""")
    assert "changed" in relu("y.safetensors", status=1, **shim).stderr
    assert_holds("y.safetensors", {"b": A, "c": A})
