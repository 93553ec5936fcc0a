"""Seeds for the calls target: the sample calls in each op's row, and variations on those."""

import math
from collections.abc import Iterator
from dataclasses import replace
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
    record,
    replay,
    text,
)
from op_rows import FLOATS, ROWS, Row, Sample

SAMPLES = [(row, sample) for row in ROWS.values() for sample in row.samples]
LIST = 240  # added to a list's length, and followed by the slots of its tensors


def op_programs(row: Row, sample: Sample, key: str, first: int = 1) -> Iterator[bytes]:
    """The sample as a call by name, in place, bound on sim, recorded there, and as inference alone.
    `first` is the first element of each input."""
    given = [sample.inputs.get(name, []) for name in row.inputs]
    tensors = [tensor for items in given for tensor in items]
    # The inputs take the first slots, and the outputs the last ones. adam's seventh is left out.
    free_slots = iter(range(len(tensors)))
    inputs = b""
    for kind, items in zip(row.inputs.values(), given, strict=True):
        slots = bytes(next(free_slots) for _ in items)
        inputs += byte(LIST + len(items)) + slots if kind == "Tensor[]" else slots or NULL
    outputs = b"".join(byte(15 - i) if i < 6 else NULL for i in range(row.output_count))
    attrs = {list(row.attrs).index(name): value for name, value in sample.attrs_for(key).items()}

    def made_on(place: int) -> bytes:
        return b"".join(
            make(slot, place, tensor.dtype_for(key), tensor.shape, first=first)
            for slot, tensor in enumerate(tensors)
        )

    def request(place: int) -> bytes:
        return text(row.name) + byte(place) + attributes(attrs)

    call = byte(CALL) + request(CPU) + NO + inputs
    yield made_on(CPU) + (call + outputs) * 2
    if tensors:
        yield made_on(CPU) + call + byte(0) + outputs[1:]
    bind = byte(BIND) + request(SIM) + dtype(key)
    yield made_on(SIM) + bind + byte(CALL_BOUND) + NO + inputs + outputs
    body = byte(CALL) + request(SIM) + NO + inputs + outputs
    if len(body) < 256:
        recording = record(SIM, len(tensors), len(tensors), body, range(10, 16))
        yield made_on(SIM) + recording + replay([None] * len(tensors), 15) * 2
    metas = b"".join(
        dtype(items[0].dtype_for(key)) + dims(items[0].shape) if items else NO for items in given
    )
    yield byte(INFER) + request(CPU) + metas


EDGES = [0, -1, 2, 3, 7, 64, 2**31 - 1, -(2**31), 2**31, 2**62, 2**63 - 1, -(2**63)]
WORDS = [["NCHW", "NHWC"], ["EXPLICIT", "SAME", "VALID"], ["mean", "sum", "none"], DTYPES]


# The ops that have the same sample are a group, as most elementwise ops are. A variation picks a
# group first, so that those ops do not crowd out the rest.
SAMPLE_GROUPS = [
    [pair for pair in SAMPLES if repr(pair[1]) == description]
    for description in dict.fromkeys(repr(sample) for _, sample in SAMPLES)
]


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
    row, sample = random.choice(random.choice(SAMPLE_GROUPS))
    sizes = random.choice([[1, 2, 9, 17, 65], [0, 1], [0, 0, 2**20, 2**31, 2**40, 2**58]])
    new = {dim: random.choice(sizes) for dim in random.sample([2, 3, 4, 5], 2)}
    key = random.choice([*DTYPES[1:], *["float16", "float32", "float64"] * 8])
    inputs = {
        name: [replace(item, shape=[new.get(dim, dim) for dim in item.shape]) for item in items]
        for name, items in sample.inputs.items()
    }
    for shape in (item.shape for items in inputs.values() for item in items):
        if math.prod(shape) > 2**14 or math.prod(filter(None, shape)) >= 2**59:
            return
    attrs = sample.attrs_for(key)
    if random.random() < 0.6:
        attrs = {
            name: varied(random, value) if random.random() < 0.6 else value
            for name, value in (row.attrs | attrs).items()
        }
    first = random.choice([1, 1, 1, random.choice(EDGES)])
    yield random.choice(list(op_programs(row, Sample(inputs, attrs), key, first)))


def programs(variations: int = 700) -> Iterator[bytes]:
    # The samples take turns with the floats, and with the other dtypes.
    floats = cycle(FLOATS)
    for turn, (row, sample) in enumerate(SAMPLES):
        if "float32" in row.dtypes:
            yield from op_programs(row, sample, next(floats))
        if others := [name for name in row.dtypes if name not in FLOATS]:
            yield from op_programs(row, sample, others[turn % len(others)])
    random = Random(1)
    for _ in range(variations):
        yield from variation(random)
