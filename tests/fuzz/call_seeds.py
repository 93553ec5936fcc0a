"""Seeds for the calls target: short programs on tensors and streams, and those of op_seeds.py."""

from collections.abc import Iterator

import op_seeds
from encoding import (
    BIND,
    CALL,
    CALL_BOUND,
    CHANGE,
    CLEAR,
    COPY,
    CPU,
    DLPACK,
    LEND,
    NO,
    OTHER_SIM,
    SIM,
    STREAMS,
    TO,
    UNCHECKED,
    VIEW,
    YES,
    attributes,
    byte,
    contents,
    dims,
    dtype,
    geometry,
    integer,
    make,
    text,
)

M, IMAGE = [3, 4], [2, 4, 5, 5]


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
    yield from op_seeds.programs()
    for place in CPU, SIM:
        yield from tensor_programs(place)
    yield from stream_programs()
