"""The CUDA plugin against the device's own copy rate and against PyTorch, in one run.

Each case runs on the same PyTorch tensors, with outputs made beforehand where PyTorch allows it.
Rounds of ours, PyTorch's and a plain copy of as many bytes alternate, timed by CUDA events, and the
medians are compared. Every result is checked against PyTorch's first.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch.nn import functional

import pdplug
from pdplug import ops

Work = Callable[[], object]
F32, F16, BF16, U8 = torch.float32, torch.float16, torch.bfloat16, torch.uint8


@dataclass
class Case:
    name: str
    ours: Callable[[torch.Tensor], object]
    peer: Callable[[torch.Tensor], torch.Tensor]
    inputs: list[torch.Tensor]
    out: torch.Tensor
    copy_share: float = 0  # the targets: a share of the copy rate, and a ratio to PyTorch
    peer_ratio: float = 0
    memory_bound: bool = True


def short(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def sample(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    if dtype.is_floating_point:
        return torch.randn(shape, device="cuda").to(dtype)
    return torch.randint(0, 100, shape, device="cuda", dtype=dtype)


def cast(name: str, x: torch.Tensor, dtype: torch.dtype, share: float, ratio: float = 0) -> Case:
    out, target = torch.empty(x.shape, dtype=dtype, device="cuda"), short(dtype)
    types = short(x.dtype) + ("" if dtype == x.dtype else f" to {target}")
    return Case(
        f"{name} {types}",
        lambda o: ops.cast(x, target, out=o),
        lambda o: o.copy_(x),
        [x],
        out,
        share,
        ratio,
    )


def add(name: str, x: torch.Tensor, y: torch.Tensor) -> Case:
    return Case(
        f"{name} {short(x.dtype)}",
        lambda o: ops.add(x, y, out=o),
        lambda o: torch.add(x, y, out=o),
        [x, y],
        torch.empty_like(x),
        0.9,
    )


def movement() -> Iterator[Case]:
    count, fp8 = 1 << 28, torch.float8_e4m3fn
    pairs = [
        (F32, F32),
        (U8, U8),
        (F32, BF16),
        (F32, F16),
        (F16, F32),
        (BF16, F16),
        (F32, fp8),
        (BF16, fp8),
        (fp8, BF16),
        (U8, F32),
        (F32, torch.int32),
        (torch.float64, F32),
        (torch.int64, torch.int32),
    ]
    for source, target in pairs:
        yield cast("copy" if source == target else "cast", sample(source, count), target, 0.9)
    for dtype in (F32, BF16, F16):
        yield add("add", sample(dtype, count), sample(dtype, count))
    yield add("add a row", sample(BF16, 65536, 4096), sample(BF16, 4096))
    for source, target in [
        (F32, F32),
        (F16, F16),
        (U8, U8),
        (torch.float64, torch.float64),
        (F32, BF16),
    ]:
        yield cast("transpose 16384^2", sample(source, 16384, 16384).t(), target, 0.8, 1)
    yield cast("transpose 16383x16385", sample(F32, 16383, 16385).t(), F32, 0.8, 1)
    for n, c, side in [(1024, 64, 56), (1024, 3, 224), (2048, 2048, 7)]:
        for dtype in (F32, F16):
            size = f"{n}x{c}x{side}x{side}"
            yield cast(
                f"NCHW to NHWC {size}",
                sample(dtype, n, c, side, side).permute(0, 2, 3, 1),
                dtype,
                0.8,
                1,
            )
            yield cast(
                f"NHWC to NCHW {size}",
                sample(dtype, n, side, side, c).permute(0, 3, 1, 2),
                dtype,
                0.8,
                1,
            )
    yield cast(
        "NHWC to NCHW 1024x3x224x224",
        sample(U8, 1024, 224, 224, 3).permute(0, 3, 1, 2),
        F32,
        0.8,
        1,
    )


def softmax(dtype: torch.dtype, length: int) -> Case:
    x = sample(dtype, (1 << 27) // length, length)
    return Case(
        f"softmax over {length} {short(dtype)}",
        lambda o: ops.softmax(x, out=o),
        lambda _: torch.softmax(x, -1),
        [x],
        torch.empty_like(x),
        peer_ratio=1,
    )


def layer_norm(dtype: torch.dtype, length: int) -> Case:
    x, scale, bias = (
        sample(dtype, (1 << 27) // length, length),
        sample(dtype, length),
        sample(dtype, length),
    )
    mean, variance = sample(F32, len(x)), sample(F32, len(x))
    return Case(
        f"layer_norm over {length} {short(dtype)}",
        lambda o: ops.layer_norm(x, scale, bias, out=(o, mean, variance)),
        lambda _: functional.layer_norm(x, [length], scale, bias),
        [x],
        torch.empty_like(x),
        peer_ratio=1,
    )


def matmul(dtype: torch.dtype, left: tuple[int, ...], right: tuple[int, ...]) -> Case:
    x, y = sample(dtype, *left), sample(dtype, *right) / right[-2] ** 0.5
    name = f"matmul {'x'.join(map(str, left))} by {'x'.join(map(str, right))} {short(dtype)}"
    return Case(
        name,
        lambda o: ops.matmul(x, y, out=o),
        lambda o: torch.matmul(x, y, out=o),
        [x, y],
        x @ y,
        peer_ratio=0.95,
        memory_bound=False,
    )


def total(axis: int) -> Case:
    x = sample(F32, 16384, 16384) / 128
    return Case(
        f"sum over axis {axis} float32",
        lambda o: ops.sum(x, axis, out=o),
        lambda o: torch.sum(x, axis, out=o),
        [x],
        x.sum(axis),
    )


def layers() -> Iterator[Case]:
    for dtype in (F32, BF16):
        yield from (softmax(dtype, length) for length in (128, 197, 1024, 8192, 50257))
        yield from (layer_norm(dtype, length) for length in (768, 4096, 8192))
    yield matmul(BF16, (8192, 8192), (8192, 8192))
    yield matmul(F16, (8, 1024, 768), (768, 3072))
    yield matmul(BF16, (256, 1024, 64), (256, 64, 1024))
    yield matmul(F32, (4096, 4096), (4096, 4096))
    yield from (total(axis) for axis in (0, 1))


def device_seconds(work: Work, repeats: int = 10) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    work()  # so that the stream is busy when the clock starts
    start.record()
    for _ in range(repeats):
        work()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) / 1e3 / repeats


def host_seconds(work: Work, repeats: int = 500) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


def medians(timer: Callable[[Work], float], works: list[Work], rounds: int) -> list[float]:
    times = [[timer(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def report(case: Case) -> bool:
    out = case.out
    out.view(U8).fill_(0x7F)
    case.ours(out)
    expected = case.peer(torch.empty_like(out))
    tolerance = 0 if case.copy_share else (1e-4 if out.dtype == F32 else 2e-2)
    assert torch.allclose(out.double(), expected.double(), rtol=tolerance, atol=tolerance / 10), (
        case.name
    )
    del expected
    moved = sum(tensor.nbytes for tensor in [*case.inputs, out])
    source, target = sample(U8, moved // 2), sample(U8, moved // 2)
    ours, peer, copy = medians(
        device_seconds,
        [lambda: case.ours(out), lambda: case.peer(out), lambda: target.copy_(source)],
        7,
    )
    met = copy / ours >= case.copy_share and peer / ours >= case.peer_ratio
    rate = (
        f"{moved / ours / 1e9:5.0f} | {copy / ours:4.0%}" if case.memory_bound else "      |     "
    )
    verdict = "" if met else " missed"
    print(f"| {case.name:50} | {ours * 1e6:6.0f} | {rate} | {peer / ours:5.2f}x |{verdict}")
    return met


def report_launches() -> Iterator[bool]:
    x, y, out = (sample(F32, 256) for _ in range(3))
    a, b, c = (pdplug.from_dlpack(tensor) for tensor in (x, y, out))
    pairs: dict[str, list[Work]] = {
        "pdplug's tensors, out=": [lambda: ops.add(a, b, out=c), lambda: torch.add(x, y, out=out)],
        "pdplug's tensors, new output": [lambda: ops.add(a, b), lambda: torch.add(x, y)],
        "PyTorch's tensors, out=": [
            lambda: ops.add(x, y, out=out),
            lambda: torch.add(x, y, out=out),
        ],
    }
    print(f"\n| {'Host time of a small add':30} |    us | torch | ratio |")
    for name, works in pairs.items():
        ours, peer = medians(host_seconds, works, 41)
        met = ours <= peer / 2
        times = f"{ours * 1e6:5.2f} | {peer * 1e6:5.2f} | {ours / peer:5.2f}"
        print(f"| {name:30} | {times} |{'' if met else ' missed'}")
        yield met


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print(f"| {'Case':50} |     us |  GB/s | copy | torch  |")
    with torch.inference_mode():
        results = [report(case) for group in (movement(), layers()) for case in group]
        results += report_launches()
    print(f"{results.count(False)} of {len(results)} rows missed their targets")


if __name__ == "__main__":
    main()
