"""Outputs that a caller may leave out, or that only some arguments give."""

import numpy as np
import processes
import pytest
from safetensors.numpy import load_file

from pdplug import ops

PARAM = np.array([1, 2], np.float32)
RATE = np.array([0.5], np.float32)


def test_an_output_that_is_not_made_is_none():
    updated, master = ops.sgd(PARAM, RATE, PARAM)
    assert (updated.numpy().tolist(), master) == ([0.5, 1], None)
    _, master = ops.sgd(PARAM, RATE, PARAM, 2 * PARAM, multi_precision=True)
    assert master.numpy().tolist() == [1.5, 3]


def test_storage_for_an_output_that_is_not_made_is_refused():
    param = PARAM.copy()
    with pytest.raises(ValueError, match="'master_param_out': these arguments do not give it"):
        ops.sgd(param, RATE, PARAM, out=(param, np.empty(2, np.float32)))
    assert param.tolist() == [1, 2]


def test_arange_takes_the_dtype_of_its_output_or_else_its_attributes():
    assert (ops.arange(0, 2).dtype, ops.arange(0, 2, 0.5).dtype) == ("int64", "float32")
    assert ops.arange(1, 4, out=np.empty(3, np.float16)).tolist() == [1, 2, 3]


def test_the_command_leaves_out_inputs_and_outputs(build, tmp_path):
    def run(*words):
        command = build / "wrapper/tools/cli/pdplug"
        return processes.run(command, "run", *words, cwd=tmp_path, status=None).stderr

    np.save(tmp_path / "x.npy", np.array([[1, 3]], np.float32))
    np.save(tmp_path / "p.npy", PARAM)
    np.save(tmp_path / "r.npy", RATE)
    assert run("layer_norm", "x.npy", "none", "p.npy", "--attr", "epsilon=0", "-o", "y.npy") == ""
    assert np.load(tmp_path / "y.npy").tolist() == [[0, 3]]
    assert run("sgd", "p.npy", "r.npy", "p.npy", "-o", "y.safetensors") == ""
    assert list(load_file(tmp_path / "y.safetensors")) == ["param_out"]
    assert "write 'none' for each" in run("layer_norm", "x.npy", "p.npy", "-o", "y.npy")
    assert "give all 3 inputs" in run("layer_norm", "x.npy", "none", "-o", "y.npy")
    assert "'x' of op 'layer_norm' cannot" in run("layer_norm", *["none"] * 3, "-o", "y.npy")
