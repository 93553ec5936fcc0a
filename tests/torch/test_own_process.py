"""What needs a process of its own: set-up, several vendors, fork and exit."""

import pytest
import torch
from processes import run_python


def test_importing_pdplug_does_not_import_torch(run_script):
    run_script("import sys, pdplug; assert 'torch' not in sys.modules")


def test_a_taken_slot_is_a_clear_error(run_script):
    code = """
        import pytest, torch
        torch._C._acc.register_python_privateuseone_hook(torch._C._acc.PrivateUse1Hooks())
        with pytest.raises(ImportError, match="another package has taken"):
            import pdplug.torch
        torch.utils.rename_privateuse1_backend("npu")
        with pytest.raises(ImportError, match="'npu' has taken it"):
            import pdplug.torch
    """
    run_script(code)


def test_a_late_import_fork_and_exit(run_script):
    code = """
        import atexit
        atexit.register(lambda: print(x.sum().item()))  # runs after PyTorch's own handlers
        import pytest, torch
        torch.ones(1, requires_grad=True).sum().backward()
        import pdplug.torch
        sim = pdplug.torch.device("sim:0")
        x = torch.ones(2, device=sim, requires_grad=True)
        (x * x).sum().backward()
        assert x.grad.tolist() == [2, 2]

        def collate(items):
            with pytest.raises(RuntimeError, match="after fork"):
                x + 1
            x.grad = None
            return torch.tensor(items)

        options = {"num_workers": 1, "multiprocessing_context": "fork", "pin_memory": True}
        for batch in torch.utils.data.DataLoader(range(4), 2, collate_fn=collate, **options):
            assert batch.is_pinned()
            x = x + batch.to(sim, non_blocking=True)
        print(x.tolist())
        pdplug.ops.sim_configure(delay_us=20000, device="sim:0")
        with torch.Stream(sim):
            still_queued = (x * 2).to("cpu", non_blocking=True), torch.Event().record()
    """
    assert run_script(code) == "[3.0, 5.0]\n8.0\n"


def test_a_backward_pass_that_fails_as_the_program_ends_leaves_a_clean_exit():
    """Autograd's thread is still running Python code, for a second, when the pass returns."""
    code = """if True:
        import time, torch, pdplug.torch
        sim = pdplug.torch.device("sim:0")

        class Lingers:
            def __del__(self, sleep=time.sleep):
                for _ in range(1000):
                    sleep(0.001)

        def fail(gradient):
            while not started:
                time.sleep(0.001)
            raise ValueError("no gradient today")

        def linger(gradient):
            started.append(True)
            Lingers()

        started = []
        on_device = torch.ones(1, device=sim, requires_grad=True) * 2
        on_cpu = torch.ones(1, requires_grad=True) * 2
        on_device.register_hook(linger)
        on_cpu.register_hook(fail)
        torch.autograd.backward([on_device, on_cpu])
    """
    result = run_python("-c", code, status=1)
    assert result.stderr.endswith("ValueError: no gradient today\n")


def test_two_vendors_share_a_process(run_script, opencl_plugin, opencl_environment, sim, tmp_path):
    torch.save(torch.tensor([5.0], device=sim), tmp_path / "sim.pt")
    code = f"""
        import pdplug
        pdplug.load_plugin("opencl")  # first, so that sim's indices move
        import copy, torch, pdplug.torch
        from torch import nn
        from torch.testing import assert_close
        sim, opencl = map(pdplug.torch.device, ("sim:0", "opencl:0"))
        assert torch.load("{tmp_path}/sim.pt").device == sim

        torch.manual_seed(0)
        first, second, x = nn.Linear(4, 8), nn.Linear(8, 3), torch.randn(5, 4)
        def run(a, b):
            layers = copy.deepcopy(first).to(a), copy.deepcopy(second).to(b)
            y = layers[1](layers[0](x.to(a)).relu().to(b)).softmax(1)
            y[:, 0].sum().backward()
            return y, layers[0].weight.grad, layers[1].weight.grad
        for pair in ((sim, opencl), (opencl, sim)):
            assert_close(run(*pair), run("cpu", "cpu"), check_device=False)
        missed = {{each["op"] for each in pdplug.missed_kernels()}}
        assert missed == set()  # the example has the core kernels

        own = torch.ops.pdplug.gated_silu(x.to(opencl).t(), x.to(opencl).t(), beta=0.5)
        assert_close(own.cpu(), (x * x * (0.5 * x).sigmoid()).t())
        torch.save(own, "{tmp_path}/opencl.pt")
    """
    folder = str(opencl_plugin.parent)
    run_script(code, **opencl_environment, PDPLUG_PLUGIN_PATH=folder, PDPLUG_FALLBACK="allow")
    with pytest.raises(RuntimeError, match="saved on 'opencl:0'"):
        torch.load(tmp_path / "opencl.pt")
    assert torch.load(tmp_path / "opencl.pt", map_location=sim).device == sim


def test_a_late_plugin_with_four_callbacks_works_and_brings_its_op(run_script, build):
    code = f"""
        import pytest, torch, pdplug.torch
        from concurrent.futures import ThreadPoolExecutor
        x = torch.arange(6.0).view(2, 3).requires_grad_()
        x.to(pdplug.torch.device("sim:0")).sum().backward()
        pdplug.torch.load_plugin("{build}/examples/libpdplug_demo.so")
        moved = x.to(pdplug.torch.device("demo:0")).t()
        assert torch.ops.pdplug.axpy(moved, moved, a=2).tolist() == (3 * x.t()).tolist()
        ThreadPoolExecutor().submit((moved * 2).sum().backward).result()
        assert x.grad.tolist() == [[3, 3, 3]] * 2
        assert {{"scale", "sum"}} <= {{each["op"] for each in pdplug.missed_kernels()}}
        assert pdplug.from_dlpack(moved.detach()).device == "demo:0"
        with pytest.raises(NotImplementedError, match="demo:0 does not say how much memory"):
            torch.accelerator.get_memory_info(moved.device)
    """
    run_script(code, PDPLUG_FALLBACK="allow")


def test_the_manual_s_examples(run_script, code_blocks):
    run_script("\n".join(code_blocks("docs/pytorch.md", "python")), PDPLUG_FALLBACK="allow")
