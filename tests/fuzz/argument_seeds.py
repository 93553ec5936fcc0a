"""Seeds for the dlpack and attributes targets."""

from collections.abc import Iterator

from encoding import NO, YES, Text, Value, attributes, byte, contents, geometry, integer, text

GEOMETRIES = [
    geometry([]),
    geometry([2, 3]),
    geometry([2, 3], [-1, 2]),
    geometry([4, 0, 2], [1, 7, -3]),
    geometry([3, 2, 2], [0, 5, 1]),
    geometry([1, 2, 1, 1, 3, 1, 1, 1, 2, 1]),
    geometry([1 << 31, 1 << 28], [-(1 << 28), 1]),
]


def dlpack() -> Iterator[bytes]:
    for i in range(34):
        version = YES if i % 2 else NO + NO + integer(3) + integer(i // 2 % 2)
        described = NO + byte(i // 2, i % 5) + NO + GEOMETRIES[i % 7] + NO + NO + integer(i % 3 * 8)
        edit = YES + geometry([2]) + NO + byte(i // 2) if i % 3 == 0 else NO
        yield version + described + NO + NO + contents() + NO + byte(i // 4) + edit


# Each kind, with a default and a typed value.
KINDS: dict[str, tuple[str, Value]] = {
    "bool": ("True", False),
    "int": ("-2147483648", 7),
    "int64": ("+9223372036854775807", -3),
    "float": ("3.4028235e38", 0.5),
    "double": ("-inf", 2),
    "str": ('"a, [b]"', "NCHW"),
    "Scalar": ("18446744073709551615", 1.5),
    "IntArray": ("[1, -1]", [2, 3]),
    "DataType": ("bfloat16", "float8_e5m2"),
    "DataLayout": ("NHWC", "STRIDED"),
    "Place": ("cpu", "sim:1"),
    "bool[]": ("[true, 0]", [1, 0]),
    "int[]": ("(4)", [1 << 30]),
    "int64[]": ("[]", 5),
    "float[]": ("[1e-5, nan]", [0.25, -1.0]),
    "double[]": ("[1, .5,]", [1, 2]),
    "str[]": ('["a,b", c]', ["x", ""]),
    "Scalar[]": ("[false, 2, 2.5]", [1.5]),
}


def signatures() -> Iterator[bytes]:
    for kind, (default, typed) in KINDS.items():
        yield text(f"f({kind} a) -> ()") + attributes({0: typed})
        yield text(f"f({kind} a) -> ()") + attributes({0: Text(default)})
        yield text(f"f(Tensor x, {kind} a = {default}, int b = 1) -> (Tensor y)") + attributes(
            {1: 2}
        )
    yield text("g(Tensor[] a, Tensor? b, Tensor[]? c) -> (Tensor? d, Tensor[] e)")
