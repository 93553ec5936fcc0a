"""Seeds for the calls target: short programs, with a call that is right for each op."""

from collections.abc import Iterator, Sequence
from itertools import cycle

from encoding import (
    NO,
    YES,
    Value,
    attributes,
    byte,
    contents,
    dims,
    dtype,
    geometry,
    integer,
    text,
)

MAKE, LEND, VIEW, CHANGE, TO, COPY, DLPACK, CLEAR, CALL, BIND, CALL_BOUND, INFER, STREAMS = range(
    13
)
UNCHECKED = 195  # added to a step, leaves its work queued
CPU, SIM, OTHER_SIM = 1, 2, 3
NULL = byte(224)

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


def make(slot: int, place: int, kind: str, shape: list[int], pinned: bool = False) -> bytes:
    start = byte(MAKE, place, 3 * pinned) + dtype(kind)
    return start + geometry(shape) + contents(3) + byte(slot)


def op_programs(
    op: str, inputs: Sequence[Input], attrs: dict[int, Value], outputs: int, floats: str
) -> Iterator[bytes]:
    typed = [(floats, given) if isinstance(given, list) else given for given in inputs]
    # The outputs take the last slots, but for one that adam does not give.
    slots = b"".join(byte(i) if given else NULL for i, given in enumerate(typed))
    slots += b"".join(byte(15 - i) if i < 6 else NULL for i in range(outputs))

    def tensors(place: int) -> bytes:
        return b"".join(make(i, place, *given) for i, given in enumerate(typed) if given)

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


def to(source: int, place: int, kind: str, form: int, flags: int, slot: int) -> bytes:
    return byte(TO, source, place) + dtype(kind) + byte(form, flags, slot)


def view(base: int, shape: list[int], strides: list[int], offset: int, slot: int) -> bytes:
    return byte(VIEW, base) + geometry(shape, strides) + integer(offset) + byte(slot)


def copy(target: int, source: int, step: int = COPY) -> bytes:
    return byte(step, target, source) + NO + YES


def on_sim(stream: int, *actions: int) -> bytes:
    return b"".join(byte(STREAMS, 1, stream, 0, action) for action in actions)


def add(x: int, y: int, out: int, step: int = CALL) -> bytes:
    return byte(step) + text("add") + byte(0, 0, 0, x, y, out)


def tensor_programs(place: int) -> Iterator[bytes]:
    image = make(0, place, "float32", IMAGE)
    yield image + to(0, SIM, "bfloat16", 2, 1, 1) + to(1, OTHER_SIM, "int8", 0, 2, 2) + copy(0, 2)
    yield (
        make(0, place, "uint16", [40, 70])
        + view(0, [70, 40], [1, 70], 0, 1)
        + to(1, 0, "undefined", 1, 0, 2)
    )
    shifted = view(0, [99], [1], 0, 1) + view(0, [99], [1], 4, 2)
    yield make(0, place, "int32", [100]) + shifted + add(1, 1, 2) + copy(2, 1)
    overlapping = view(0, M, [-1, 3], 40, 1) + view(0, M, [5, 1], 4, 2)
    yield image + overlapping + copy(2, 1) + add(1, 2, 2) + byte(DLPACK, 1, 3, CLEAR, 0)
    yield image + byte(CALL) + text("concat") + NO + attributes({0: 1}) + NO + byte(243, 0, 0, 0, 1)
    bind = byte(BIND) + text("add") + byte(place, 0) + dtype("float32")
    yield image + bind + byte(CALL_BOUND, 0, 0, 0, 1, CALL_BOUND, 0, 0, 1, 1)
    setters = [dims(M), dims([1, 3]), integer(8), dtype("int16"), byte(1), byte(0), byte(0)]
    setters.append(dims([1, 2, 3]) + dims([0, 1, 3]))
    yield image + b"".join(byte(CHANGE, 0, i) + s for i, s in enumerate(setters)) + add(0, 0, 1)
    loan = byte(LEND, 0, place == CPU, 0) + dtype("float64") + geometry(M, [1, -3]) + contents()
    yield (
        loan
        + byte(0, 0)
        + (loan + byte(1, 1)) * 2
        + to(0, place, "undefined", 0, 1, 2)
        + copy(1, 2)
    )


def stream_programs() -> Iterator[bytes]:
    start = make(0, SIM, "int32", M) + make(1, SIM, "int32", M, pinned=True)
    queued = on_sim(1, 0, 3) + add(0, 0, 2, CALL + UNCHECKED)
    yield start + queued + on_sim(2, 0) + add(2, 0, 0) + to(0, CPU, "undefined", 0, 5, 3)
    yield start + queued + copy(1, 2, COPY + UNCHECKED) + byte(CLEAR, 2) + add(1, 1, 3)
    yield (
        start
        + queued
        + on_sim(1, 1, 6, 7)
        + on_sim(2, 0, 2, 8)
        + byte(0)
        + on_sim(1, 4, 5, 9, 10, 11)
    )


def programs() -> Iterator[bytes]:
    for ops, inputs, attrs, outputs in CALLS:
        # Ops that share a row take turns with the dtypes.
        for op, floats in zip(ops.split(), cycle(["float32", "bfloat16", "float64", "float16"])):
            yield from op_programs(op, inputs, attrs, outputs, floats)
    for place in CPU, SIM:
        yield from tensor_programs(place)
    yield from stream_programs()
