"""Seeds for the calls target: a call that is right for each op, and variations on those."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from random import Random

from encoding import (
    BIND,
    CALL,
    CALL_BOUND,
    CPU,
    DTYPES,
    INFER,
    NO,
    NULL,
    SIM,
    Value,
    attributes,
    byte,
    dims,
    dtype,
    make,
    text,
)

# An input is its dims, or a dtype and its dims, or None to leave it out.
type Input = list[int] | tuple[str, list[int]] | None

M, ROW, ONE, IMAGE, POOLED = [3, 4], [4], [1], [2, 4, 5, 5], [2, 4, 4, 4]
FILTER, LABELS = [4, 2, 2, 2], ("int64", [3])
UNARY = "abs assign contiguous exp gelu log log_softmax mean_all relu softmax sqrt tanh"
BINARY = (
    "add divide equal greater_equal greater_than less_equal less_than maximum minimum multiply "
    "not_equal subtract"
)
WINDOW: dict[int, Value] = {0: [2, 2], 1: [1, 1], 2: [0, 0], 3: False, 4: False, 5: False}
POOL: dict[int, Value] = {0: [2, 2], 1: [1, 1], 2: [0, 0], 3: False, 5: "NCHW", 8: False}
CONV: dict[int, Value] = {0: [1, 1], 1: [0, 0], 2: "EXPLICIT", 3: [1, 1], 4: 2, 5: "NCHW"}
LOSS: dict[int, Value] = {0: False, 1: True, 3: 2, 4: -1}

# Ops, their inputs, their attributes by position, and how many outputs they have.
CALLS: list[tuple[str, list[Input], dict[int, Value], int]] = [
    (UNARY, [M], {}, 1),
    (BINARY, [[2, 3, 4], [3, 1]], {}, 1),
    ("bitwise_and bitwise_or", [("int32", M), ("int32", ROW)], {}, 1),
    ("bitwise_not", [("uint8", M)], {}, 1),
    ("fill full_like pow scale", [M], {0: 2.5}, 1),
    ("argmax cumsum log_softmax softmax tril", [[2, 3, 4]], {0: 1}, 1),
    ("argmax cumsum", [("int32", M)], {0: 0, 1: True, 2: True}, 1),
    ("max mean min sum", [IMAGE], {0: [0, 2]}, 1),
    ("gelu_grad relu_grad", [M, M], {}, 1),
    ("log_softmax_grad softmax_grad", [M, M], {0: 0}, 1),
    ("add_grad", [M, ROW, M], {0: -1}, 2),
    ("mean_all_grad", [M, []], {}, 1),
    ("mean_grad", [M, [3]], {0: [1], 1: False, 2: False}, 1),
    ("arange", [], {0: 1, 1: 20, 2: 3}, 1),
    ("full", [], {0: M, 1: 1.5, 2: "int8"}, 1),
    ("uniform", [], {0: M, 2: -1, 3: 1.0, 4: 1}, 1),
    ("gaussian", [], {0: M, 1: 0.0, 2: 1.0, 3: 1}, 1),
    ("cast", [M], {0: "float8_e4m3fn"}, 1),
    ("reshape", [M], {0: [2, -1]}, 1),
    ("transpose", [[2, 3, 4]], {0: [2, 0, 1]}, 1),
    ("slice", [M], {0: [0, 1], 1: [1, -3], 2: [2, 7], 4: [0]}, 1),
    ("strided_copy", [M], {0: M, 1: [1, 3], 2: 16}, 1),
    ("where", [("bool", ROW), M, [3, 1]], {}, 1),
    ("gather_nd", [M, ("int64", [5, 1])], {}, 1),
    ("embedding", [LABELS, M], {0: 1}, 1),
    ("embedding_grad", [LABELS, M, M], {0: 1}, 1),
    ("matmul", [[2, 3, 4], [5, 4]], {0: False, 1: True}, 1),
    ("matmul", [ROW, [4, 9]], {}, 1),
    ("matmul_grad", [[2, 3, 4], [4, 5], [2, 3, 5]], {0: False, 1: False}, 2),
    ("layer_norm", [M, ROW, ROW], {0: 0.125, 1: 1}, 3),
    ("layer_norm_grad", [M, ROW, ROW, [3], [3], M], {1: 1}, 3),
    ("batch_norm", [IMAGE, ROW, ROW, ROW, ROW], {0: False, 3: "NCHW", 4: False}, 6),
    ("batch_norm_grad", [IMAGE, *[ROW] * 6, None, IMAGE], {2: "NCHW", 3: False, 4: False}, 3),
    ("conv2d", [IMAGE, FILTER], CONV, 1),
    ("conv2d", [[1, 5, 5, 2], FILTER], {0: [2, 1], 2: "SAME", 5: "NHWC"}, 1),
    ("conv2d_grad", [IMAGE, FILTER, POOLED], CONV, 2),
    ("pool2d", [IMAGE], POOL | {6: "max"}, 1),
    ("pool2d", [IMAGE], POOL | {6: "avg", 4: False, 5: "NHWC", 9: "SAME"}, 1),
    ("pool2d_grad", [IMAGE, POOLED, POOLED], POOL | {6: "max"}, 1),
    ("pool2d_grad", [IMAGE, POOLED, POOLED], POOL | {6: "avg", 4: True}, 1),
    ("max_pool2d_with_index", [IMAGE], WINDOW, 2),
    ("max_pool2d_with_index_grad", [IMAGE, ("int32", POOLED), POOLED], WINDOW, 1),
    ("nll_loss", [M, LABELS, ROW], {0: 2, 1: "mean"}, 2),
    ("nll_loss_grad", [M, LABELS, ROW, [], []], {0: 2, 1: "sum"}, 1),
    ("cross_entropy_with_softmax", [M, ("int64", [3, 1])], LOSS, 2),
    ("cross_entropy_with_softmax", [M, M], LOSS | {0: True}, 2),
    ("cross_entropy_with_softmax_grad", [("int64", [3, 1]), M, [3, 1]], LOSS, 1),
    ("cross_entropy_with_softmax_grad", [M, M, [3, 1]], LOSS | {0: True}, 1),
    ("sgd", [M, ONE, M, None], {0: False}, 2),
    ("sgd", [("float16", M), ONE, ("float16", M), ("float32", M)], {0: True}, 2),
    ("adam", [M, M, ONE, M, M, M, ONE, ONE, None, ("bool", ONE)], {0: 0.5, 6: False, 7: True}, 7),
]


def op_programs(
    op: str,
    inputs: Sequence[Input],
    attrs: dict[int, Value],
    outputs: int,
    floats: str,
    first: int = 1,
) -> Iterator[bytes]:
    typed = [(floats, given) if isinstance(given, list) else given for given in inputs]
    # The outputs take the last slots, but for one that adam does not give.
    slots = b"".join(byte(i) if given else NULL for i, given in enumerate(typed))
    slots += b"".join(byte(15 - i) if i < 6 else NULL for i in range(outputs))

    def tensors(place: int) -> bytes:
        return b"".join(
            make(i, place, *given, first=first) for i, given in enumerate(typed) if given
        )

    def request(place: int) -> bytes:
        return text(op) + byte(place) + attributes(attrs)

    yield tensors(CPU) + (byte(CALL) + request(CPU) + NO + slots) * 2
    if inputs:
        in_place = slots[: len(inputs)] + byte(0) + slots[len(inputs) + 1 :]
        yield tensors(CPU) + byte(CALL) + request(CPU) + NO + in_place
    kinds = [given[0] for given in typed if given]
    key = floats if floats in kinds and op != "sgd" else kinds[0] if kinds else "undefined"
    bind = byte(BIND) + request(SIM) + dtype(key)
    yield tensors(SIM) + bind + byte(CALL_BOUND) + NO + slots
    metas = b"".join(dtype(given[0]) + dims(given[1]) if given else NO for given in typed)
    yield byte(INFER) + request(CPU) + metas


EDGES = [0, -1, 2, 3, 7, 64, 2**31 - 1, -(2**31), 2**31, 2**62, 2**63 - 1, -(2**63)]
WORDS = [["NCHW", "NHWC"], ["EXPLICIT", "SAME", "VALID"], ["mean", "sum", "none"], DTYPES]


def varied(random: Random, given: Value) -> Value:
    if isinstance(given, list):
        return [random.choice([int(item), random.choice(EDGES)]) for item in given]
    if random.random() < 0.5:
        return given
    if isinstance(given, str):
        return random.choice(next((words for words in WORDS if given in words), [given]))
    if isinstance(given, float):
        return random.choice([math.nan, math.inf, -1e300, 1e-300, 0.0])
    return not given if isinstance(given, bool) else random.choice(EDGES)


def variation(random: Random) -> Iterator[bytes]:
    """A dim changes in all of the inputs at once, which no mutation of the bytes would manage."""
    ops, inputs, attrs, outputs = random.choice(CALLS)
    sizes = random.choice([[1, 2, 9, 17, 65], [0, 1], [0, 0, 2**20, 2**31, 2**40, 2**58]])
    new = {dim: random.choice(sizes) for dim in random.sample([2, 3, 4, 5], 2)}
    floats = random.choice([*DTYPES[1:], *["float16", "float32", "float64"] * 8])
    typed = [(floats, given) if isinstance(given, list) else given for given in inputs]
    resized = [given and (given[0], [new.get(dim, dim) for dim in given[1]]) for given in typed]
    for _, shape in filter(None, resized):
        if math.prod(shape) > 2**14 or math.prod(filter(None, shape)) >= 2**59:
            return
    if random.random() < 0.6:
        attrs = {i: varied(random, v) if random.random() < 0.6 else v for i, v in attrs.items()}
    first = random.choice([1, 1, 1, random.choice(EDGES)])
    forms = op_programs(random.choice(ops.split()), resized, attrs, outputs, floats, first)
    yield random.choice(list(forms))


def programs(variations: int = 700) -> Iterator[bytes]:
    for ops, inputs, attrs, outputs in CALLS:
        # Ops that share a row take turns with the dtypes.
        for op, floats in zip(ops.split(), cycle(["float32", "bfloat16", "float64", "float16"])):
            yield from op_programs(op, inputs, attrs, outputs, floats)
    random = Random(1)
    for _ in range(variations):
        yield from variation(random)
