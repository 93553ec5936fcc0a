"""Bad shapes, axes and dtypes get an error that names the argument, whatever the op."""

import os
import random
import re

import numpy as np
import pytest
from op_rows import ROWS

import pdplug
from pdplug import ops


def f(*shape, dtype="float32"):
    return np.zeros(shape, dtype)


def i(*shape):
    return f(*shape, dtype="int64")


def q(*shape):
    return f(*shape, dtype="int8")


def b(*shape):
    return f(*shape, dtype="bool")


REFUSALS = (ValueError, TypeError, IndexError, NotImplementedError)
IMAGE, CHANNELS, ONE = f(1, 2, 4, 4), f(2), f(1)
CONV = {"input": IMAGE, "filter": f(4, 2, 3, 3)}
POOL = {"x": IMAGE, "kernel_size": [2, 2]}
POOLED = f(1, 2, 3, 3)
NLL = {"input": f(2, 3), "label": i(2)}
BAD_CONV = {
    "input": [f(2, 4, 4), f(1, 2, 2, 2), i(1, 2, 4, 4)],
    "filter": [f(4, 3, 3, 3), f(4, 2, 0, 3), f(4, 2, 3), f(4, 2, 3, 3, dtype="float16")],
    "strides": [[0, 1], [1]],
    "paddings": [[-1, 0], [1, 1, 1]],
    "dilations": [[1, 0]],
    "groups": [0, 2, 3],
    "padding_algorithm": ["same"],
    "data_format": ["CHWN"],
}
BAD_POOL = {
    "x": [f(2, 4, 4), f(1, 2, 0, 4), f(1, 2, 1, 4), i(1, 2, 4, 4)],
    "kernel_size": [[0, 1], [2]],
    "strides": [[1, -1]],
    "paddings": [[-1, 0], [0]],
}
BAD_CONVOLUTION = {
    "input": [f(2, 4), f(1, 2, 2, 2), f(1, 2, 0, 4), i(1, 2, 4, 4)],
    "filter": [f(4, 3, 3, 3), f(4, 2, 0, 3), f(4, 2, 3), f(4, 2, 3, 3, dtype="float16")],
    "strides": [[0], [1, 1, 1]],
    "paddings": [[-1], []],
    "dilations": [[1, 0]],
    "groups": [0, 2, 3],
    "output_paddings": [[-1]],
}
BAD_WINDOWS = {
    "x": [f(2, 4), f(1, 2, 0, 4), f(1, 2, 1, 4), b(1, 2, 4, 4)],
    "kernel_size": [[0], [2, 2, 2]],
    "strides": [[1, -1]],
    "paddings": [[-1], [2]],
}
BAD_COLUMNS = {
    "kernel_sizes": [[2], [0, 2], [5, 2]],
    "strides": [[0, 1]],
    "paddings": [[0, 0], [0, 0, -1, 0]],
    "dilations": [[1]],
}
BAD_GROUPS = {
    "x": [f(2), f(1, 2, 0), i(1, 2, 4, 4)],
    "scale": [ONE, i(2)],
    "bias": [f(1, 2)],
    "epsilon": [-1.0],
    "groups": [0, 3],
    "data_format": ["NC"],
}
BAD_RESIZE = {
    "size": [[], [0, 3], [3] * 5],
    "mode": ["area"],
    "align_corners": [True],
    "antialias": [True],
    "scales": [[2.0], [2.0, 0.1], [2.0, -2.0], [np.inf, 2.0], [np.nan, 2.0]],
}
GRID = {"x": IMAGE, "grid": f(1, 3, 3, 2)}
BAD_GRID = {
    "x": [f(2, 4, 4), f(1, 2, 0, 4), i(1, 2, 4, 4)],
    "grid": [f(2, 3, 3, 2), f(1, 3, 3, 3), f(1, 3, 2), i(1, 3, 3, 2)],
    "mode": ["bicubic"],
    "padding_mode": ["wrap"],
}
BAD_NLL = {
    "input": [f(3), i(2, 3)],
    "label": [i(3), f(2)],
    "weight": [f(2), i(3)],
    "reduction": ["avg"],
}
BAD_NORM = {"scale": [f(2), i(3)], "bias": [f(1, 3)], "epsilon": [-1.0], "begin_norm_axis": [2]}
BAD_AXES = {"axis": [2, -3, [0, 0], [1, -1]]}
BAD_ALONG_AXIS = {"indices": [f(2, 4), i(4), i(3, 4), i(2, 4) + 3, i(2, 4) - 4], "axis": [2]}
BAD_SLICES = {"x": [f(), f(0, 3)], "index": [f(4), i(4, 1), i(4) + 2, i(4) - 3], "axis": [2]}
BAD_BAGS = {"x": [f(4), i(4) + 3], "weight": [i(3, 2)], "scales": [f(3)], "mode": ["min"]}
PAD = {"x": f(2), "paddings": [1, 1], "mode": "reflect"}
BAD_PAD = {"paddings": [[1], [2, 0], [-2, -1], [0, -(2**63)]], "mode": ["edge"]}
ATTENTION = {"query": f(1, 4, 2, 3), "key": f(1, 2, 4, 3), "value": f(1, 2, 4, 2)}
BAD_ATTENTION = {
    "query": [f(4, 2, 3), i(1, 4, 2, 3), f(1, 4, 2, 0), f(1, 3, 2, 3)],
    "key": [f(1, 3, 4, 3), f(1, 0, 4, 3), f(2, 2, 4, 3), f(1, 2, 4, 2), i(1, 2, 4, 3)],
    "value": [f(1, 4, 4, 2), f(1, 2, 3, 2), i(1, 2, 4, 2)],
    "mask": [b(4, 2), b(2, 2, 4), f(1, 1, 1, 2, 4), i(2, 4), f(2, 4, dtype="float64")],
    "scale": [np.nan, np.inf],
    "causal": ["true"],
    "dropout": [-0.5, 1.0, np.nan],
}
ATTENDED = f(1, 4, 2, 2)
BAD_RMS = {"scale": [f(2), i(3)], "normalized_shape": [[2], [1, 2, 3]], "epsilon": [-1.0]}
COMPLEX = f(2, dtype="complex64")

# For each op, sound arguments, and the bad values to try in place of each. An elementwise function
# with no attributes needs no entry: its case is made from its row, below.
CASES = {
    "gelu": ({"x": f(2)}, {"x": [i(2), COMPLEX]}),
    "scale": ({"x": f(2)}, {"x": [b(2), COMPLEX]}),
    **dict.fromkeys(["assign", "contiguous", "fill"], ({"x": f(2)}, {"x": [None], "out": [f(3)]})),
    "pow": ({"x": i(2)}, {"x": [b(2)], "y": [-1, 0.5]}),
    "where": (
        {"condition": b(2), "x": f(2), "y": f(2)},
        {"condition": [i(2), b(3)], "x": [f(3)], "y": [f(3), i(2)]},
    ),
    "relu_grad": ({"out_": f(2), "out_grad": f(2)}, {"out_": [i(2)], "out_grad": [f(1), i(2)]}),
    "gelu_grad": ({"x": f(2), "out_grad": f(2)}, {"x": [i(2)], "out_grad": [f(1), i(2)]}),
    "add_grad": (
        {"x": f(2, 3), "y": f(3), "out_grad": f(2, 3)},
        {"y": [f(2), i(3)], "out_grad": [f(3), i(2, 3)], "axis": [2, -2]},
    ),
    "cast": ({"x": f(2), "dtype": "int8"}, {"dtype": ["undefined", "int7"]}),
    "strided_copy": (
        {"input": f(2), "dims": [2], "out_stride": [1]},
        {"dims": [[3], [-2]], "out_stride": [[1, 1]]},
    ),
    "transpose": ({"x": f(2, 3), "perm": [1, 0]}, {"perm": [[0], [0, 0], [0, 2]]}),
    "concat": (
        {"x": [f(2, 3), f(1, 3)]},
        {"x": [[f(2, 3), f(2, 2)], [f(2), i(2)], [f(2), f(2, 1)], [f()], []], "axis": [2, 0.5]},
    ),
    "reshape": (
        {"x": f(2, 3), "shape": [0, -1]},
        {"shape": [[4], [-1, -1], [-2, 3], [4, -1], [1, 6, 0], [2**62, 2**62], [1] * 65]},
    ),
    "slice": (
        {"input": f(2, 3), "axes": [1], "starts": [0], "ends": [2]},
        {"axes": [[2]], "starts": [[0, 0]], "ends": [[]], "decrease_axis": [[1], [5]]},
    ),
    "full": ({"shape": [2], "value": 1}, {"shape": [[-1], [2**62, 4]], "value": ["one"]}),
    "full_like": ({"x": f(2), "value": 1}, {"dtype": ["int7"]}),
    "arange": ({"start": 0, "end": 3}, {"step": [0, np.nan, 1e-300], "end": [np.inf, 2**63]}),
    "uniform": ({"shape": [2]}, {"shape": [[-1]], "dtype": ["int32"], "max": [-1, np.inf]}),
    "gaussian": ({"shape": [2]}, {"shape": [[-1]], "dtype": ["int32"], "std": [-1, np.nan]}),
    "random_mask": ({"shape": [2]}, {"shape": [[-1]], "chance": [-0.5, 1.5, np.nan]}),
    "random_exponential": ({"shape": [2]}, {"dtype": ["int32"], "rate": [0, np.nan]}),
    "random_integers": (
        {"shape": [2], "dtype": "int32"},
        {"dtype": ["float32"], "min": [2, -(2**40)], "max": [-1, 2**31]},
    ),
    "masked_scale": ({"x": f(2), "mask": b(2)}, {"x": [i(2)], "mask": [f(2), b(3)]}),
    "embedding": (
        {"x": i(2), "weight": f(3, 4)},
        {"x": [f(2), i(2) + 3, i(2) - 1], "weight": [f(3)], "padding_idx": [3, -2]},
    ),
    "embedding_grad": (
        {"x": i(2), "weight": f(3, 4), "out_grad": f(2, 4)},
        {"x": [f(2), i(2) + 3], "weight": [i(3, 4)], "out_grad": [f(2, 3)]},
    ),
    "gather_nd": (
        {"x": f(2, 3), "index": i(4, 2)},
        {"index": [f(4, 2), i(4, 3), i(), i(4, 2) + 2, i(4, 2) - 3]},
    ),
    **dict.fromkeys(["tril", "triu"], ({"x": f(2, 3)}, {"x": [f(3)], "diagonal": [2**40]})),
    "take_along_axis": ({"arr": f(2, 3), "indices": i(2, 4), "axis": 1}, BAD_ALONG_AXIS),
    "put_along_axis": (
        {"arr": f(2, 3), "indices": i(2, 4), "values": f(2, 4), "axis": 1},
        {"values": [f(2, 3), f(4), i(2, 4)], "reduce": ["sum"], **BAD_ALONG_AXIS},
    ),
    "check_range": ({"x": i(2), "min": 0, "max": 1}, {"x": [f(2), i(2) + 2, i(2) - 1]}),
    "index_select": ({"x": f(2, 3), "index": i(4)}, BAD_SLICES),
    "index_add": (
        {"x": f(2, 3), "index": i(4), "add_value": f(4, 3)},
        {"add_value": [f(2, 3), i(4, 3)], **BAD_SLICES},
    ),
    "index_put": (
        {"x": f(2, 3), "indices": [i(4)], "value": f(3)},
        {"indices": [[], [f(4)], [i(4), i(3)], [i(4)] * 3, [i(4) + 2]], "value": [f(2), i(3)]},
    ),
    "nonzero": ({"condition": b(2)}, {"condition": [COMPLEX]}),
    "histc": ({"x": f(2)}, {"x": [b(2)], "bins": [0], "min": [np.nan], "max": [-1, np.inf]}),
    "embedding_bag": (
        {"x": i(4), "weight": f(3, 2), "offsets": i(2)},
        {"offsets": [f(2), i(2, 1), i(2) + 5], **BAD_BAGS},
    ),
    "embedding_bag_grad": (
        {"x": i(4), "weight": f(3, 2), "bags": i(4), "sizes": i(2), "out_grad": f(2, 2)},
        {"bags": [i(3), i(4) + 2], "sizes": [f(2)], "out_grad": [f(3, 2)], **BAD_BAGS},
    ),
    "argsort": ({"x": f(2, 3)}, {"x": [COMPLEX], "axis": [2]}),
    "topk": ({"x": f(2, 3)}, {"x": [COMPLEX], "k": [4, -1, 0.5], "axis": [2]}),
    "searchsorted": (
        {"sorted_sequence": f(2, 3), "values": f(2, 4)},
        {"sorted_sequence": [f(), COMPLEX], "values": [f(3, 4), f(4), i(2, 4)]},
    ),
    "sample_multinomial": (
        {"x": f(2, 3) + 1, "draws": f(2, 3)},
        {"x": [i(2, 3), f(2, 0), f()], "draws": [f(2, 1), i(2, 3)], "num_samples": [4, -1]},
    ),
    "flip": ({"x": f(2, 3), "axis": [0]}, {"axis": [[2], [0, 0]]}),
    "roll": ({"x": f(2, 3), "shifts": [1]}, {"shifts": [[], [1, 1]], "axis": [[2], [0, 1]]}),
    "pad_nd": (PAD, BAD_PAD),
    "pad_nd_grad": ({**PAD, "out_grad": f(4)}, {"x": [i(2)], "out_grad": [f(3)], **BAD_PAD}),
    "sum": ({"x": f(2, 3)}, {"x": [COMPLEX], "dtype": ["complex64"], **BAD_AXES}),
    "mean": ({"x": f(2, 3)}, {"x": [i(2)], **BAD_AXES}),
    **dict.fromkeys(["max", "min"], ({"x": f(2, 3)}, {"x": [f(0), COMPLEX], **BAD_AXES})),
    "mean_all": ({"x": f(2, 3)}, {"x": [i(2)]}),
    "mean_all_grad": ({"x": f(2, 3), "out_grad": f()}, {"out_grad": [f(2), i()]}),
    "mean_grad": ({"x": f(2, 3), "out_grad": f()}, {"out_grad": [f(2), i()], **BAD_AXES}),
    **dict.fromkeys(
        ["argmax", "argmin"],
        ({"x": f(2, 3)}, {"x": [f(2, 0)], "axis": [2, 0.5], "dtype": ["float32"]}),
    ),
    "cdist": (
        {"x": f(1, 2, 3), "y": f(1, 4, 3)},
        {"x": [f(2, 3), i(1, 2, 3)], "y": [f(2, 4, 3), f(1, 4, 2)], "order": [-1, np.nan]},
    ),
    "cdist_grad": (
        {"x": f(1, 2, 3), "y": f(1, 4, 3), "out_grad": f(1, 2, 4)},
        {"y": [f(1, 4, 2)], "out_grad": [f(1, 4, 2), i(1, 2, 4)]},
    ),
    "prod": ({"x": f(2, 3)}, {"x": [COMPLEX], **BAD_AXES}),
    "var_mean": ({"x": f(2, 3)}, {"x": [i(2)], "correction": [np.nan], **BAD_AXES}),
    "vector_norm": (
        {"x": f(2, 3), "order": np.inf},
        {"x": [i(2), f(0)], "order": [np.nan], **BAD_AXES},
    ),
    "scan": (
        {"x": f(2, 3), "combine": "logsumexp"},
        {"x": [i(2)], "axis": [2], "combine": ["sum"]},
    ),
    "cumsum": ({"x": f(2, 3)}, {"x": [b(2)], "axis": [-3]}),
    "matmul": ({"x": f(2, 3), "y": f(3, 4)}, {"x": [f(), f(2, 2)], "y": [f(), i(3, 4)]}),
    "matmul_grad": (
        {"x": f(2, 3), "y": f(3, 4), "out_grad": f(2, 4)},
        {"y": [f(2, 4)], "out_grad": [f(4, 2), i(2, 4)]},
    ),
    "linear": (
        {"x": i(2, 3), "weight": i(3, 4), "bias": i(4)},
        {"x": [f(), b(2, 3)], "weight": [i(4, 3), f(3, 4)], "bias": [i(3), i(1, 2, 4), f(4)]}
        | {"alpha": [0.5], "beta": [0.5], "dtype": ["float32"]},
    ),
    "solve_triangular": (
        {"matrix": f(2, 3, 3), "y": f(2, 3, 4)},
        {"matrix": [f(3, 3), f(2, 3, 4), i(2, 3, 3)], "y": [f(2, 3), f(2, 4, 3), i(2, 3, 4)]},
    ),
    "quantized_linear": (
        {"x": f(2, 4), "weight": f(3, 2, dtype="uint8"), "scales": f(3, 2), "group_size": 2},
        {"x": [f(), f(2, 3), i(2, 4)], "scales": [f(3), f(3, 1), i(3, 2)], "bias": [f(2)]}
        | {"weight": [f(3, 2), f(3, 2, dtype="int8"), f(3, 4, dtype="uint8")]}
        | {"offsets": [f(2, 3)], "group_size": [-2, 1, 6]},
    ),
    "quantize_affine": (
        {"x": f(2, 3), "scale": f(3), "zero_point": q(3)},
        {"x": [i(2, 3)], "scale": [f(2), f(4, 2, 3), i(3)], "zero_point": [q(2), i(3)]}
        | {"dtype": ["int32", "float32"]},
    ),
    "dequantize_affine": (
        {"x": q(2, 3), "scale": f(3), "zero_point": q(3)},
        {"x": [f(2, 3), i(2, 3)], "scale": [f(2), i(3)], "zero_point": [q(2), i(3)]},
    ),
    "dynamic_quantize": ({"x": f(2, 3)}, {"x": [i(2, 3)]}),
    "integer_matmul": (
        {"x": q(2, 3), "y": q(3, 4), "x_zero_point": q(2, 1), "y_zero_point": q(4)},
        {"x": [q(3), q(2, 4), i(2, 3)], "y": [q(3), q(2, 4), f(3, 4)]}
        | {"x_zero_point": [q(3), q(4, 2, 1), i()], "y_zero_point": [q(3, 1), f(4, dtype="uint8")]},
    ),
    "attention": ({**ATTENTION, "mask": b(2, 4)}, BAD_ATTENTION),
    "attention_grad": (
        {
            **ATTENTION,
            "mask": f(4),
            "logsumexp": f(1, 4, 2),
            "out_": ATTENDED,
            "out_grad": ATTENDED,
        },
        {"out_": [IMAGE], "logsumexp": [ATTENDED], "out_grad": [IMAGE], **BAD_ATTENTION},
    ),
    "rms_norm": ({"x": f(2, 3)}, {"x": [f(), f(2, 0), i(2, 3)], **BAD_RMS}),
    "rms_norm_grad": (
        {"x": f(2, 3), "scale": f(3), "invvar": f(2), "out_grad": f(2, 3)},
        {"invvar": [f(3), i(2)], "out_grad": [f(3, 2)], **BAD_RMS},
    ),
    "rotary_embedding": (
        {"x": f(3, 4), "cos": f(3, 2), "sin": f(3, 2)},
        {"x": [f(), i(3, 4), f(3, 3)], "cos": [f(), f(2, 2), f(1, 3, 2)], "sin": [f(2), i(3, 2)]},
    ),
    "glu": ({"x": f(3, 4)}, {"x": [f(4, 3), i(3, 4)], "axis": [2]}),
    "glu_grad": ({"x": f(3, 4), "out_grad": f(3, 2)}, {"out_grad": [f(3, 4), i(3, 2)]}),
    "swiglu": ({"x": f(3, 4)}, {"x": [f(), f(4, 3), i(3, 4)], "y": [f(4), i(3, 4)]}),
    "swiglu_grad": ({"x": f(3, 4), "out_grad": f(3, 2)}, {"y": [f(4)], "out_grad": [f(3, 4)]}),
    **dict.fromkeys(["softmax", "log_softmax"], ({"x": f(2)}, {"x": [i(2)], "axis": [1]})),
    **dict.fromkeys(
        ["softmax_grad", "log_softmax_grad"],
        ({"out_": f(2), "out_grad": f(2)}, {"out_grad": [f(3), i(2)], "axis": [1]}),
    ),
    "layer_norm": ({"x": f(2, 3)}, {"x": [f(2, 0), i(2, 3)], **BAD_NORM}),
    "layer_norm_grad": (
        {"x": f(2, 3), "mean": f(2), "variance": f(2), "out_grad": f(2, 3)},
        {"mean": [f(3)], "variance": [i(2)], "out_grad": [f(3, 2)], **BAD_NORM},
    ),
    "batch_norm": (
        {"x": IMAGE, "mean": CHANNELS, "variance": CHANNELS},
        {"x": [f(2), f(0, 2)], "mean": [f(3)], "variance": [i(2)], "scale": [ONE], "bias": [ONE]}
        | {"data_format": ["NC"], "epsilon": [-1.0]},
    ),
    "batch_norm_grad": (
        {"x": IMAGE, "saved_mean": CHANNELS, "saved_variance": CHANNELS, "out_grad": IMAGE},
        {"saved_mean": [ONE], "saved_variance": [ONE], "out_grad": [POOLED], "is_test": [True]},
    ),
    "conv2d": (CONV, BAD_CONV),
    "conv2d_grad": ({**CONV, "out_grad": f(1, 4, 2, 2)}, {"out_grad": [IMAGE], **BAD_CONV}),
    "pool2d": (POOL, {"pooling_type": ["sum"], "data_format": [""], **BAD_POOL}),
    "pool2d_grad": (
        {**POOL, "out_": POOLED, "out_grad": POOLED},
        {"out_": [IMAGE], "out_grad": [IMAGE], **BAD_POOL},
    ),
    "max_pool2d_with_index": (POOL, BAD_POOL),
    "max_pool2d_with_index_grad": (
        {**POOL, "mask": POOLED.astype("int32"), "out_grad": POOLED},
        {"mask": [POOLED, POOLED.astype("int32") + 16], "out_grad": [IMAGE], **BAD_POOL},
    ),
    "batch_norm_training": (
        {"x": IMAGE, "mean": CHANNELS, "variance": CHANNELS},
        {"x": [f(2), f(0, 2), f(1, 2)], "mean": [f(3)], "variance": [i(2)], "scale": [ONE]}
        | {"data_format": ["NC"], "epsilon": [-1.0]},
    ),
    "group_norm": ({"x": IMAGE}, BAD_GROUPS),
    "group_norm_backward": (
        {"x": IMAGE, "mean": f(1, 1), "variance": f(1, 1), "y_grad": IMAGE},
        {"mean": [ONE], "variance": [i(1, 1)], "y_grad": [POOLED], **BAD_GROUPS},
    ),
    "weight_norm": (
        {"x": f(2, 3), "scale": f(2)},
        {"x": [i(2, 3)], "scale": [f(3), i(2)], "axis": [2]},
    ),
    "weight_norm_grad": (
        {"x": f(2, 3), "scale": f(2), "norm": f(2), "out_grad": f(2, 3)},
        {"scale": [f(3)], "norm": [f(2, 1), i(2)], "out_grad": [f(3, 2)], "axis": [-3]},
    ),
    "convolution": (CONV, {"bias": [f(2), i(4)], **BAD_CONVOLUTION}),
    "convolution_grad": (
        {**CONV, "out_grad": f(1, 4, 2, 2)},
        {"out_grad": [IMAGE], **BAD_CONVOLUTION},
    ),
    "max_pool": (POOL, {"dilations": [[0]], **BAD_WINDOWS}),
    "max_pool_grad": (
        {**POOL, "indices": i(1, 2, 3, 3), "out_grad": POOLED},
        {"indices": [POOLED, i(1, 2, 3, 3) + 16, i(1, 2, 3, 3) - 1], "out_grad": [IMAGE]}
        | BAD_WINDOWS,
    ),
    "avg_pool": (POOL, BAD_WINDOWS),
    "avg_pool_grad": ({**POOL, "out_grad": POOLED}, {"out_grad": [IMAGE], **BAD_WINDOWS}),
    "unfold": (
        {"x": IMAGE, "kernel_sizes": [2, 2]},
        {"x": [f(2, 4, 4), i(1, 2, 4, 4)], **BAD_COLUMNS},
    ),
    "fold": (
        {"x": f(1, 4, 4), "output_sizes": [3, 3], "kernel_sizes": [2, 2]},
        {"x": [f(1, 3, 4), f(1, 4, 3), IMAGE], "output_sizes": [[3], [0, 3]], **BAD_COLUMNS},
    ),
    "resize": ({"x": IMAGE, "size": [3, 5]}, {"x": [f(1, 2, 0, 4), i(4, 4)], **BAD_RESIZE}),
    "resize_grad": ({"out_grad": IMAGE, "size": [3, 5]}, {"out_grad": [i(4, 4)], **BAD_RESIZE}),
    "grid_sample": (GRID, BAD_GRID),
    "grid_sample_grad": ({**GRID, "out_grad": POOLED}, {"out_grad": [IMAGE], **BAD_GRID}),
    "nll_loss": (NLL, {**BAD_NLL, "label": [i(3), f(2), i(2) + 3, i(2) - 1]}),
    "nll_loss_grad": (
        {**NLL, "total_weight": f(), "out_grad": f()},
        {"total_weight": [f(2)], "out_grad": [f(2)], **BAD_NLL},
    ),
    "cross_entropy_with_softmax": (
        {"input": f(2, 3), "label": i(2, 1)},
        {"input": [f(2, 0), f()], "label": [i(2), f(2, 1), i(2, 1) + 3], "axis": [2]},
    ),
    "cross_entropy_with_softmax_grad": (
        {"label": i(2, 1), "softmax": f(2, 3), "loss_grad": f(2, 1)},
        {"label": [i(2), i(2, 1) + 3], "softmax": [i(2, 3)], "loss_grad": [f(2)]},
    ),
    "elementwise_loss": (
        {"input": f(2), "target": f(2), "kind": "binary_cross_entropy"},
        {"input": [i(2), f(2) + 1.5], "target": [f(3), f(2) - 0.5], "weight": [ONE]}
        | {"kind": ["l1"], "delta": [-1], "reduction": ["avg"]},
    ),
    "elementwise_loss_grad": (
        {"input": f(2), "target": f(2), "out_grad": f()},
        {"target": [i(2)], "out_grad": [f(3), i()]},
    ),
    "adam_step": (
        dict.fromkeys(["param", "grad", "moment1", "moment2"], f(2)) | {"step": ONE + 1},
        {"grad": [f(3)], "moment1": [i(2)], "moment2": [f(2, dtype="float16")], "beta2": [1, -0.5]}
        | {"moment2_max": [ONE], "step": [i(1), f(2)], "grad_scale": [f(2)], "found_inf": [b(1)]},
    ),
    "unscale_and_check": (
        {"x": f(2), "inverse_scale": ONE, "found_inf": ONE},
        {"x": [i(2)], "inverse_scale": [f(2)], "found_inf": [b(1)]},
    ),
    "update_loss_scale": (
        {"scale": ONE, "good_steps": f(1, dtype="int32"), "found_inf": ONE},
        {"scale": [f(2)], "good_steps": [i(1)], "found_inf": [f(2)], "interval": [0]},
    ),
    "sgd": (
        {"param": f(2), "learning_rate": ONE, "grad": f(2)},
        {"learning_rate": [f(2), i(1)], "grad": [f(3)], "multi_precision": [True]},
    ),
    "adam": (
        dict.fromkeys(["param", "grad", "moment1", "moment2"], f(2))
        | dict.fromkeys(["learning_rate", "beta1_pow", "beta2_pow"], ONE),
        {"grad": [f(3)], "moment1": [f(3)], "moment2": [i(2)], "beta2_pow": [f(2)]}
        | {"skip_update": [ONE, b(2)], "amsgrad": [True], "multi_precision": [True]},
    ),
}


def elementwise_case(row):
    """The first input has each dtype that the row lacks, and each other input a shape or a dtype
    that does not go with the first."""
    dtypes = ["float32", "int64", "bool", "complex64"]
    usual = next(dtype for dtype in dtypes if dtype in row.dtypes)
    first, *others = row.inputs
    faults = {first: [f(2, dtype=dtype) for dtype in dtypes if dtype not in row.dtypes]}
    for name in others:
        faults[name] = [f(3, dtype=usual), *(f(2, dtype=d) for d in dtypes if d != usual)]
    sound = dict.fromkeys(row.inputs, f(2, dtype=usual)) | row.samples[0].attrs_for(usual)
    # In Python, an input named `out` is `out_`.
    return tuple({f"{k}_" if k == "out" else k: v for k, v in d.items()} for d in (sound, faults))


CASES |= {
    name: elementwise_case(row)
    for name, row in ROWS.items()
    if row.is_elementwise and name not in CASES
}


def test_every_op_has_cases():
    assert CASES.keys() == ROWS.keys(), "list bad arguments for each op in CASES, in this file"


@pytest.mark.parametrize("name", CASES)
def test_a_bad_argument_is_named(name):
    sound, faults = CASES[name]
    op = getattr(ops, name)
    op(**sound)
    for keyword, values in faults.items():
        for value in values:
            with pytest.raises(REFUSALS) as caught:
                op(**{**sound, keyword: value})
            assert re.search(f"'{keyword.rstrip('_')}[',]", str(caught.value)), (keyword, value)


EDGES = [0, 1, 2, 3, 5, -1, -2, -3, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]
# These can ask for gigabytes with no fault in them.
SIZES = ("bins", "shape", "start", "end", "paddings", "kernel_size", "out_stride", "offset")
MORE_SIZES = {
    "convolution": ("strides", "dilations", "output_paddings"),
    "fold": ("output_sizes",),
    "resize": ("size",),
    "resize_grad": ("size",),
}


def mutated(name, sound, rng):
    """The sound arguments, with random attributes, and each length changed wherever it occurs."""
    lengths = {n: rng.choice([n, n, n, 0, 1, 5]) for n in range(5)}

    def tensor(array):
        shape = [lengths[n] if rng.random() < 0.97 else rng.randrange(4) for n in array.shape]
        values = np.random.default_rng(rng.getrandbits(32)).integers(-1, 2, shape)
        return np.asarray(values if rng.random() < 0.2 else abs(values), array.dtype)

    given = dict(sound)
    for keyword, value in sound.items():
        if isinstance(value, np.ndarray):
            given[keyword] = tensor(value)
        elif name == "concat":
            given[keyword] = [tensor(item) for item in value]
    declared = getattr(ops, name).__doc__.split(") ->")[0]
    for kind, keyword in re.findall(r"(bool|Scalar|IntArray|int(?:64)?(?:\[\])?) (\w+)", declared):
        pool = EDGES[:8] if keyword in SIZES + MORE_SIZES.get(name, ()) else EDGES
        if kind == "bool":
            given[keyword] = rng.random() < 0.3
        elif rng.random() < 0.3 and keyword != "seed":
            items = rng.choices(pool, k=rng.choice([0, 1, 2, 2, 2, 4]))
            given[keyword] = items if kind.endswith(("]", "Array")) else rng.choice(pool)
    return given


def outcome(name, given, device):
    def moved(value):
        if isinstance(value, np.ndarray):
            return pdplug.from_dlpack(value).to(device)
        return [moved(item) for item in value] if isinstance(value, list) else value

    try:
        made = getattr(ops, name)(**{k: moved(v) for k, v in given.items()}, device=device)
        pdplug.synchronize(device)
    except REFUSALS:
        return "refused"
    except RuntimeError as error:
        assert re.search("queued work failed: .*'", str(error)), given  # a value, by its name
        return "refused"
    return [
        (t.dtype, t.shape) for t in (made if isinstance(made, tuple) else [made]) if t is not None
    ]


@pytest.mark.parametrize("name", CASES)
def test_odd_arguments_are_refused_or_stay_in_bounds(name):
    """sim checks each tensor that a kernel touches against its allocations."""
    rng = random.Random(f"{name} {os.environ.get('PDPLUG_TEST_SEED', 0)}")
    for _ in range(100):
        given = mutated(name, CASES[name][0], rng)
        assert outcome(name, given, "sim:0") == outcome(name, given, "cpu"), given
