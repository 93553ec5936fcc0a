"""MatMulNBits and GatherBlockQuantized, against ONNX Runtime's CPU."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_sessions import Constant, assert_declined, assert_matches_cpu, device_session, one_node

GATHER = "com.microsoft.GatherBlockQuantized"


def random_bytes(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def mat_mul_n_bits(shape, bits=4, zero_points=None, bias=False, dtype="float32", **changed):
    rng = np.random.default_rng(0)
    outputs, blocks = 5, -(-shape[-1] // 16)
    arguments = {
        "x": rng.standard_normal(shape).astype(dtype),
        "weights": Constant(random_bytes(rng, outputs, blocks, 2 * bits)),
        "scales": Constant(rng.uniform(-1, 1, (outputs, blocks)).astype(dtype)),
        "zero_points": {
            None: None,
            "packed": Constant(random_bytes(rng, outputs, -(-blocks * bits // 8))),
            "float": Constant(rng.uniform(0, 15, (outputs, blocks)).astype(dtype)),
        }[zero_points],
        "g_idx": None,
        "bias": Constant(rng.standard_normal(outputs).astype(dtype)) if bias else None,
    }
    attributes = {"K": shape[-1], "N": outputs, "bits": bits, "block_size": 16}
    return one_node("com.microsoft.MatMulNBits", *(arguments | changed).values(), **attributes)


@pytest.mark.parametrize(
    ("shape", "bits", "zero_points", "bias"),
    [
        ((1, 64), 4, None, False),
        ((2, 3, 48), 4, "packed", True),
        ((2, 37), 4, "float", False),
        ((5,), 4, "packed", True),
        ((0, 20), 4, None, True),
        ((3, 32), 8, None, True),
        ((3, 41), 8, "packed", False),
    ],
)
def test_mat_mul_n_bits(shape, bits, zero_points, bias):
    assert_matches_cpu(*mat_mul_n_bits(shape, bits, zero_points, bias))


def test_mat_mul_n_bits_in_float16():
    assert_matches_cpu(*mat_mul_n_bits((2, 48), 4, "packed", True, "float16"), tolerance=2e-3)


def test_mat_mul_n_bits_declines_what_it_cannot_convert():
    assert_declined(mat_mul_n_bits((1, 32), bits=2)[0])
    assert_declined(mat_mul_n_bits((1, 32), g_idx=Constant(np.zeros(32, np.int32)))[0])
    assert_declined(mat_mul_n_bits((1, 32), scales=np.ones((5, 2), np.float32))[0])


def test_mat_mul_n_bits_refuses_another_depth():
    session = device_session(mat_mul_n_bits((1, 20))[0])
    with pytest.raises(Exception, match=r"shape \[1, 32\], but 'K' is 20"):
        session.run(None, {"x0": np.ones((1, 32), np.float32)})


INDICES = np.int64([[0, 6, -1], [3, -7, 3]])


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(("bits", "row"), [(2, (48,)), (4, (2, 40)), (8, (32,))])
def test_gather_from_bytes(bits, row, has_zero_points):
    rng = np.random.default_rng(0)
    blocks = -(-row[-1] // 16)
    table = random_bytes(rng, 7, *row[:-1], row[-1] * bits // 8)
    scales = rng.uniform(-1, 1, (7, *row[:-1], blocks)).astype(np.float32)
    zero_points = Constant(random_bytes(rng, 7, *row[:-1], -(-blocks * bits // 8)))
    arguments = Constant(table), INDICES, Constant(scales), zero_points if has_zero_points else None
    model = one_node(GATHER, *arguments, bits=bits, block_size=16, quantize_axis=len(row))
    assert_matches_cpu(*model, tolerance=0)


def gather_4_bits(kind, indices, has_zero_points=False, scales=(7, 3), **attributes):
    rng = np.random.default_rng(0)

    def levels(*shape):
        packed = random_bytes(rng, (np.prod(shape) + 1) // 2).tobytes()
        return Constant(helper.make_tensor("", kind, shape, packed, raw=True))

    factors = rng.uniform(-1, 1, scales).astype(np.float16)
    arguments = levels(7, 48), indices, Constant(factors) if has_zero_points else factors
    zero_points = levels(*scales) if has_zero_points else None
    return one_node(GATHER, *arguments, zero_points, block_size=16, **attributes)


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.UINT4])
def test_gather_from_4_bit_types(kind, has_zero_points):
    assert_matches_cpu(*gather_4_bits(kind, INDICES, has_zero_points), tolerance=0)


@pytest.mark.parametrize("indices", [np.int32(2), np.zeros((2, 0), np.int64)])
def test_gather_of_one_row_or_none(indices):
    assert_matches_cpu(*gather_4_bits(TensorProto.INT4, indices), tolerance=0)


def test_gather_gives_zeros_for_an_index_out_of_range():
    model, inputs = gather_4_bits(TensorProto.UINT4, np.int64([7, 6, -8, 2**40]))
    (rows,) = device_session(model).run(None, inputs)
    assert rows.any(axis=1).tolist() == [False, True, False, False]


def test_gather_declines_other_axes_and_refuses_other_scales():
    assert_declined(gather_4_bits(TensorProto.INT4, INDICES, gather_axis=1)[0])
    model, inputs = gather_4_bits(TensorProto.INT4, INDICES, scales=(6, 3))
    with pytest.raises(Exception, match=r"scales have the shape \[6, 3\]"):
        device_session(model).run(None, inputs)
