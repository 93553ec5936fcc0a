"""PyTorch's streams and tensors beside pdplug's own, where a missing wait gives stale values."""

import gc

import dlpack_tools
import pytest
import torch

import pdplug
from pdplug import ops

SIM = "sim:0"
SLOW = 30_000  # microseconds


def bad_embedding(device):
    index, weight = torch.tensor([7], device=device), torch.ones(2, 3, device=device)
    return torch.nn.functional.embedding(index, weight)


def test_a_failure_on_a_side_stream_reaches_whoever_reads_its_value(late):
    side = torch.Stream(late)
    with side:
        y = bad_embedding(late)
    torch.accelerator.current_stream(late).wait_stream(side)
    with pytest.raises(RuntimeError, match="'indices' holds 7"):
        y.sum().item()


def test_an_event_does_not_pass_a_failed_download_as_ready(late):
    host = bad_embedding(late).to("cpu", non_blocking=True)
    with pytest.raises(RuntimeError, match="'indices' holds 7"):
        torch.accelerator.current_stream(late).record_event().synchronize()
    assert host.is_pinned()


def test_a_backward_pass_outlives_the_stream_of_its_forward_pass(late):
    for _ in range(3):
        w = torch.tensor([1.0, 2.0], device=late, requires_grad=True)
        with pdplug.Stream(SIM):
            loss = (w * w).sum()
        gc.collect()
        loss.backward()
        assert w.grad.tolist() == [2, 4]


def test_leaving_a_pdplug_stream_goes_back_to_pytorch_s(sim):
    with torch.Stream(sim) as theirs:
        with pdplug.Stream(SIM) as ours:
            with theirs:
                assert pdplug.current_stream(SIM).handle == theirs.native_handle
            assert pdplug.current_stream(SIM) is ours
        assert torch.accelerator.current_stream(sim) == theirs


SHARES = {
    "as it is": lambda x: x,
    "imported": pdplug.from_dlpack,
    "by capsule": lambda x: pdplug.from_dlpack(torch.to_dlpack(x)),
}


@pytest.mark.parametrize("share", SHARES)
def test_pytorch_s_memory_is_not_reused_under_an_op(sim, share):
    x, side = torch.ones(50, device=sim), torch.Stream(sim)
    with side:
        ops.sim_stall(SLOW, device=SIM)
        y = ops.add(SHARES[share](x), SHARES[share](x))
    del x
    others = [torch.full([50], 50.0, device=sim) for _ in range(4)]
    assert y.numpy().tolist() == [2] * 50 and others[0][0] == 50


@pytest.mark.parametrize("share", SHARES)
def test_an_op_and_pytorch_wait_for_each_other_on_any_streams(sim, share):
    x = torch.zeros(3, device=sim)[1:]
    shared = SHARES[share](x)
    ops.sim_stall(SLOW, device=SIM)
    x.fill_(1)
    with pdplug.Stream(SIM) as ours:
        ops.add(shared, shared, out=shared)
    assert x.tolist() == [2, 2]
    with ours:
        ops.sim_stall(SLOW, device=SIM)
        ops.add(shared, shared, out=shared)
    assert x.tolist() == [4, 4]


@pytest.mark.parametrize("by_a_third_library", [False, True])
def test_imported_memory_is_kept_until_pytorch_s_work_is_done(sim, by_a_third_library):
    source = ops.full([2], 1, device=SIM)
    if by_a_third_library:
        source = pdplug.from_dlpack(dlpack_tools.Producer.over(source))
    t = torch.from_dlpack(source)
    with torch.Stream(sim):
        ops.sim_configure(delay_us=SLOW, device=SIM)
        result = t + 1
        ops.sim_configure(delay_us=0, device=SIM)
    del t, source
    gc.collect()
    others = [ops.full([2], 9, device=SIM) for _ in range(4)]
    assert result.tolist() == [2, 2] and others[0].numpy()[0] == 9


WRITES = {
    "out": lambda w: ops.add(w, w, out=w),
    "out with attributes": lambda w: ops.scale(w, scale=2, out=w),
    "subclass": lambda w: ops.relu(w, out=w.as_subclass(type("Own", (torch.Tensor,), {}))),
    "imported": lambda w: ops.relu(w, out=pdplug.from_dlpack(w)),
    "copy to a view": lambda w: pdplug.from_dlpack(w).as_strided([2], [1]).copy_(w + 1),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("on_device", [False, True])
def test_autograd_notices_a_write_to_a_tensor_that_it_saved(sim, write, on_device):
    w = torch.ones(2, device=sim if on_device else "cpu")
    x = torch.ones_like(w, requires_grad=True)
    loss = (x * w).sum()
    ops.add(w, w)
    loss.backward(retain_graph=True)  # reading is no write
    WRITES[write](w)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tensor_from_inference_mode_can_be_written():
    with torch.inference_mode():
        x = torch.ones(2)
    assert ops.add(x, x, out=x).tolist() == [2, 2]


@pytest.mark.parametrize("pinned", [False, True])
def test_tensors_of_growing_sizes_do_not_pile_up_in_the_cache(run_script, pinned):
    code = f"""
        import torch, pdplug.torch
        sim = pdplug.torch.device("sim:0")
        def mapped():
            return int(open("/proc/self/statm").read().split()[0]) * 4096
        torch.empty(1, device=sim).cpu()
        before = mapped()
        for rows in range(1, 1025, 8):
            torch.empty(rows, 50257, {"pin_memory=True" if pinned else "device=sim"})
        print(mapped() - before if {pinned} else torch.accelerator.max_memory_reserved(sim))
    """
    held = int(run_script(code, PDPLUG_SIM_DELAY_US=200, MALLOC_ARENA_MAX=1))
    assert held <= 2 * 1024 * 50257 * 4 + (64 << 20)


def test_ctrl_c_ends_pytorch_s_waits(run_script):
    code = """
        import signal, pytest, torch, pdplug.torch
        sim = pdplug.torch.device("sim:0")
        x = torch.ones(1, device=sim)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        stream = torch.accelerator.current_stream()
        for wait in [
            x.item, x.cpu, x.mode, x.__repr__, torch.accelerator.synchronize, stream.synchronize,
            lambda: stream.record_event().synchronize(),
        ]:
            pdplug.ops.sim_stall(device="sim:0")
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.1)
                wait()
            pdplug.ops.sim_resume(device="sim:0")
        print(x.item())
    """
    assert run_script(code, PDPLUG_FALLBACK="allow") == "1.0\n"


def test_random_programs_agree_with_the_cpu(missed):
    from stream_programs import run_program

    for seed in range(60):
        run_program(seed)
    assert missed() == {"aten::gcd"}
