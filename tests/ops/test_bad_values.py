"""A bad index, label or divisor, which only the kernel can find, gets an error that names it."""

import numpy as np
import pytest

import pdplug
from pdplug import ops

TABLE, SCORES, IMAGE, ONE = (np.ones(shape, "float32") for shape in [(5, 2), (2, 3), (1,) * 4, ()])
LABELS = np.array([0, 3])
FAULTS = {
    "divide": ([np.arange(90_000), np.arange(90_000) - 80_000], "input 'y' holds 0"),
    "embedding": ([np.array([0, 5]), TABLE], "'x' holds the index 5 at position 1, .* 5 rows"),
    "embedding_grad": ([np.array([-1], "int32"), TABLE, TABLE[:1]], "'x' holds the index -1"),
    "gather_nd": ([TABLE, np.array([[4, -3]])], "'index' holds -3 at position 1, but dim 1 of 'x'"),
    "nll_loss": ([SCORES, LABELS, None], "'label' holds 3 at position 1, .* 3 classes"),
    "nll_loss_grad": ([SCORES, -LABELS, None, ONE, ONE], "'label' holds -3"),
    "cross_entropy_with_softmax": ([SCORES, LABELS[:, None]], "'label' holds 3"),
    "cross_entropy_with_softmax_grad": (
        [LABELS[:, None].astype("int32"), SCORES, SCORES[:, :1]],
        "'label' holds 3",
    ),
    "max_pool2d_with_index_grad": (
        [IMAGE, np.ones(IMAGE.shape, "int32"), IMAGE, [1, 1]],
        r"'mask' holds 1, which is outside \[-1, 1\)",
    ),
}


@pytest.mark.parametrize("op", FAULTS)
def test_a_bad_value_is_named_at_once_on_cpu(op):
    arguments, message = FAULTS[op]
    with pytest.raises(ValueError if op == "divide" else IndexError, match=message):
        getattr(ops, op)(*arguments)


@pytest.mark.parametrize("op", FAULTS)
def test_a_bad_value_is_named_at_the_next_wait_on_sim_which_then_goes_on(op):
    arguments, message = FAULTS[op]
    moved = [
        pdplug.from_dlpack(x).to("sim:0") if isinstance(x, np.ndarray) else x for x in arguments
    ]
    getattr(ops, op)(*moved)
    with pytest.raises(RuntimeError, match=message):
        pdplug.synchronize()
    assert ops.abs(moved[1]).numpy().tolist() == np.abs(arguments[1]).tolist()
