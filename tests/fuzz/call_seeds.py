"""Seeds for the calls target: short sequences of calls, and those of op_seeds.py."""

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
    USE_COMMUNICATOR,
    USE_PROGRAM,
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
    record,
    replay,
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


def call(op: str, *slots: int, step: int = CALL) -> bytes:
    return byte(step) + text(op) + byte(0, 0, 0, *slots)


def add(x: int, y: int, out: int, step: int = CALL) -> bytes:
    return call("add", x, y, out, step=step)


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


def recorded_programs(place: int) -> Iterator[bytes]:
    start = make(0, place, "float32", [4, 4]) + make(1, place, "float32", [4, 4], first=2)
    turned = view(2, [4, 4], [1, 4], 0, 3)
    bodies = [
        add(0, 1, 2) + add(2, 0, 2) * 4 + call("multiply", 2, 1, 4),
        add(0, 1, 2) + turned + copy(1, 3) + to(3, 0, "float16", 1, 2, 4) + add(0, 0, 0),
        make(2, place, "float32", [4]) + add(2, 2, 3) + call("atan2", 0, 3, 4),
        call("matmul", 0, 1, 2) + add(2, 0, 4),
        call("sigmoid", 0, 2) + call("multiply", 0, 2, 4),
        to(0, 0, "undefined", 0, 2, 2) + turned + copy(2, 3) + copy(0, 2) + add(3, 1, 4),
    ]
    delete_recording, delete_program, finish_again = (byte(USE_PROGRAM, 0, i) for i in range(3))
    for flags, body in enumerate(bodies):
        recorded = start + record(place, 2, 1, body, [0, 4], flags % 2)
        yield recorded + replay([None], 5) * 4 + finish_again + delete_recording + replay([1], 6)
        moving = b"".join(replay([i % 2], 5 + i, gives_memory=i == 7) for i in range(8))
        yield start + record(place, 2, 1, body, [4]) + moving + delete_program + finish_again
        queued = b"".join(on_sim(i % 3, 0) + replay([0], 5, checked=False) for i in range(6))
        yield recorded + on_sim(0, 3) + queued + replay([5], 6) + on_sim(1, 10) + delete_program


def collective(out: int, source: int, kind: int, op: int = 1, step: int = 0) -> bytes:
    return byte(USE_COMMUNICATOR + step, 1, 2, out, source, op) + NO + byte(kind)


def collective_programs() -> Iterator[bytes]:
    delete, abort = (byte(USE_COMMUNICATOR, 1, action) for action in range(2))
    for op, kind in enumerate(["float32", "bool", "uint16", "bfloat16", "int8", "complex64"]):
        start = make(0, SIM, kind, M) + make(1, SIM, kind, [24]) + view(1, [12], [2], 0, 2)
        yield start + b"".join(collective(2, 0, i, op % 5 + 1) for i in range(6))
        yield start + view(1, [12], [1], 0, 3) + collective(3, 2, op) + collective(0, 0, 0, 5)
        queued = on_sim(1, 0, 3) + collective(2, 0, op, step=UNCHECKED) + on_sim(2, 0)
        yield start + queued + (abort if op % 2 else delete) + collective(0, 2, 0)


def programs() -> Iterator[bytes]:
    yield from op_seeds.programs()
    for place in CPU, SIM:
        yield from tensor_programs(place)
        yield from recorded_programs(place)
    yield from collective_programs()
    yield from stream_programs()
