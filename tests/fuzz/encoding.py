"""The bytes that make the targets choose a given value: the inverse of choices.cpp."""

import struct
from collections.abc import Sequence

Value = bool | int | float | str | list[int] | list[float] | list[str]

DTYPES = [
    *["undefined", "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32"],
    *["int64", "float16", "float32", "float64", "bfloat16", "complex64", "complex128"],
    *["float8_e4m3fn", "float8_e5m2"],
]
NO = b"\0"
YES = b"\1"
RARE = b"\xff"


class Text(str):
    """A value as a person would type it."""


def byte(*values: int) -> bytes:
    return bytes(values)


def integer(value: int) -> bytes:
    if -4 <= value < 8:
        return byte(value if value >= 0 else 159 - value)
    return byte(176, value) if 0 <= value < 256 else RARE + struct.pack("<q", value)


def real(value: float) -> bytes:
    eighths = value * 8
    return byte(int(eighths) + 96) if eighths in range(-96, 96) else RARE + struct.pack("<d", value)


def text(value: str) -> bytes:
    return value.encode() + b"\0"


def dtype(name: str) -> bytes:
    return byte(DTYPES.index(name))


def length(count: int) -> bytes:
    return byte(count if count < 6 else count + 226)


def dims(values: Sequence[int]) -> bytes:
    return length(len(values)) + b"".join(map(integer, values))


def geometry(shape: Sequence[int], strides: Sequence[int] | None = None) -> bytes:
    return dims(shape) + (NO if strides is None else YES + b"".join(map(integer, strides)))


def contents(below: int = 4, first: int = 1) -> bytes:
    return byte(below - 1) + integer(first)


def value(given: Value) -> bytes:
    """The position of a PD_ValueKind, and what it takes."""
    match given:
        case bool():
            return byte(0) + integer(given)
        case int():
            return byte(1) + integer(given)
        case float():
            return byte(3) + real(given)
        case str():
            return byte(9 if isinstance(given, Text) else 4) + text(given)
    kind = {int: 6, float: 7, str: 8}[type(given[0]) if given else int]
    return byte(kind) + length(len(given)) + b"".join(value(item)[1:] for item in given) + NO


def attributes(by_position: dict[int, Value]) -> bytes:
    return byte(len(by_position)) + b"".join(byte(i) + value(v) for i, v in by_position.items())


# The steps of the calls target, and some of their operands.
MAKE, LEND, VIEW, CHANGE, TO, COPY, DLPACK, CLEAR = range(8)
CALL, BIND, CALL_BOUND, INFER, STREAMS, RECORD, USE_PROGRAM, USE_COMMUNICATOR = range(8, 16)
UNCHECKED = 192  # added to a step, leaves its work queued
CPU, SIM, OTHER_SIM = 1, 2, 3
NULL = byte(224)


def make(
    slot: int, place: int, kind: str, shape: list[int], pinned: bool = False, first: int = 1
) -> bytes:
    start = byte(MAKE, place, 3 * pinned) + dtype(kind)
    return start + geometry(shape) + contents(3, first) + byte(slot)


def record(
    place: int, operands: int, inputs: int, body: bytes, outputs: Sequence[int], flags: int = 0
) -> bytes:
    """Records `body` on copies of the first slots, of which the first `inputs` are inputs."""
    chosen = struct.pack("<H", sum(1 << slot for slot in outputs))
    start = byte(RECORD, 0, place - 1, operands, *range(operands), inputs, len(body))
    return start + body + chosen + NO + byte(flags) + NO


def replay(
    inputs: Sequence[int | None], slot: int, gives_memory: bool = False, checked: bool = True
) -> bytes:
    """Each input is a slot, or None for the recorded tensor. The last result goes to `slot`."""
    given = b"".join(NO if each is None else YES + byte(each) for each in inputs)
    step = USE_PROGRAM + (0 if checked else UNCHECKED)
    return byte(step, 0, 3) + given + byte(gives_memory) + NO + byte(slot)
