"""The CUDA plugin with PyTorch's, CuPy's and JAX's tensors and streams, and its device table."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import pdplug
from pdplug import ops

pytestmark = pytest.mark.usefixtures("gpu")
COUNT = 1 << 20


@pytest.fixture
def torch():
    import torch

    return torch


def hold_up(torch):
    """Keeps PyTorch's current stream busy for about a quarter of a second."""
    torch.cuda._sleep(500_000_000)


def test_pytorch_tensors_are_used_in_place(torch, gpu):
    x = torch.randn(64, 48, device="cuda")
    out = torch.empty(48, 64, device="cuda").t()
    assert ops.add(x, x[0], out=out) is out
    assert torch.equal(out, x + x[0])
    ours = pdplug.from_dlpack(x)
    assert (ours.device, ours.__dlpack_device__()) == (gpu, (2, 0))
    assert torch.from_dlpack(ours).data_ptr() == x.data_ptr()


def test_a_call_follows_pytorchs_stream_and_waits_for_no_other(torch):
    x, out = torch.zeros(COUNT, device="cuda"), torch.zeros(COUNT, device="cuda")
    ops.add(x, x.fill_(0), out=out)  # loading a kernel may wait for the device
    torch.cuda.synchronize()
    side, bystander = torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(bystander):
        for _ in range(8):
            hold_up(torch)
    with torch.cuda.stream(side):
        hold_up(torch)
        x.fill_(3)
        ops.add(x, x, out=out)
        fresh = ops.add(out, x)
        assert not side.query()
        assert (out.cpu() == 6).all()
        assert (fresh.numpy() == 9).all()
    assert not bystander.query()
    torch.cuda.synchronize()


def test_an_export_makes_the_consumers_stream_wait(torch, gpu):
    ours = pdplug.Stream(gpu)
    with ours, torch.cuda.stream(torch.cuda.ExternalStream(ours.handle)):
        hold_up(torch)
        sevens = ops.full([COUNT], 7, device=gpu)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert (torch.from_dlpack(sevens).cpu() == 7).all()


def test_an_import_waits_for_the_producer_and_outlives_it(torch, gpu):
    with torch.cuda.stream(torch.cuda.Stream()), pdplug.Stream(gpu):
        x = torch.zeros(COUNT, device="cuda")
        hold_up(torch)
        doubled = ops.multiply(pdplug.from_dlpack(x.fill_(5)), ops.full([], 2, device=gpu))
        del x
        torch.full((COUNT,), -1.0, device="cuda")
        assert (doubled.numpy() == 10).all()


def test_calls_are_captured_in_a_cuda_graph(torch):
    x, weight = torch.randn(64, 128, device="cuda"), torch.randn(128, 96, device="cuda")
    product, probabilities = torch.empty(64, 96, device="cuda"), torch.empty(64, 96, device="cuda")
    turned = torch.empty(96, 64, device="cuda", dtype=torch.float16)
    totals = torch.empty(96, device="cuda", dtype=torch.float16)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        ops.matmul(x, weight, out=product)
        ops.softmax(product, out=probabilities)
        ops.cast(probabilities.t(), "float16", out=turned)
        ops.sum(turned, 1, out=totals)
        with pytest.raises(NotImplementedError, match="captured into a graph"):
            ops.add(x, x)
    for _ in range(2):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(
            totals, (x @ weight).softmax(-1).half().sum(0), atol=5e-3, rtol=5e-3
        )


def test_cupy_arrays_are_used_in_place_on_their_stream(gpu):
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream, pdplug.Stream(gpu, stream):
        x = cupy.arange(COUNT, dtype="float32")
        ops.add(x, x[::-1].copy(), out=x)
        assert (x == COUNT - 1).all()
        assert cupy.from_dlpack(pdplug.from_dlpack(x)).data.ptr == x.data.ptr


def test_jax_arrays_come_and_go_without_a_copy(torch):
    import jax.numpy as jnp

    x = jnp.arange(12, dtype="bfloat16").reshape(3, 4)
    assert torch.from_dlpack(pdplug.from_dlpack(x)).data_ptr() == x.unsafe_buffer_pointer()
    turned = ops.transpose(x, [1, 0])
    result = jnp.from_dlpack(turned)
    assert result.unsafe_buffer_pointer() == torch.from_dlpack(turned).data_ptr()
    assert (result == x.T).all()


def test_background_copies_keep_their_values(torch, gpu):
    values = np.arange(COUNT, dtype=np.float32)
    source = values.copy()
    hold_up(torch)
    device = pdplug.from_dlpack(source).to(gpu, non_blocking=True)
    source[:] = -1
    back = device.to("cpu", "float64", non_blocking=True)
    assert back.is_pinned
    assert np.array_equal(back.numpy(), values)
    assert np.array_equal(device.to("sim:0").to(gpu).numpy(), values)


def test_a_freed_block_is_not_reused_under_another_stream(torch, gpu):
    source, side = ops.full([COUNT], 1, device=gpu), pdplug.Stream(gpu)
    with side, torch.cuda.stream(torch.cuda.ExternalStream(side.handle)):
        hold_up(torch)
        copied = source.to(copy=True)
        done = pdplug.Event(gpu).record()
    del source
    ops.full([COUNT], 2, device=gpu)
    assert not done.is_done()
    assert (copied.numpy() == 1).all()
    assert done.is_done()


def test_running_out_of_memory_has_cudas_words_and_is_survived(gpu):
    total = pdplug.memory_stats(gpu)["device_total"]
    with pytest.raises(
        MemoryError, match=f"{2 * total} bytes were asked for.*cudaErrorMemoryAllocation"
    ):
        pdplug.empty(2 * total, "uint8", gpu)
    held = pdplug.empty(1 << 30, "uint8", gpu)
    assert pdplug.memory_stats(gpu)["allocated"] >= held.size
    del held
    pdplug.empty_cache(gpu)
    assert pdplug.memory_stats(gpu)["reserved"] < 1 << 30
    assert ops.full([2], 4, device=gpu).numpy().tolist() == [4, 4]


def test_threads_each_use_their_own_stream(gpu):
    results = {}

    def work(n):
        with pdplug.Stream(gpu):
            total = step = ops.full([COUNT], n, device=gpu)
            for _ in range(99):
                total = ops.add(total, step)
            results[n] = set(total.numpy().tolist())

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: {100 * n} for n in range(4)}


def test_a_fault_on_the_gpu_reaches_the_caller_in_cudas_words():
    script = """
import cupy, pdplug
memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(4096, 64, None, device_id=0), 0)
wild = cupy.ndarray(16, "float32", memory)
try:
    pdplug.ops.add(wild, wild).numpy()
except RuntimeError as error:
    print(error)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60
    )
    assert "cudaErrorIllegalAddress" in result.stdout
