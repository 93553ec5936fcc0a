"""When pdplug becomes PyTorch's accelerator, and what that does to programs that do not use it."""

import shutil

import pytest
import torch


def test_the_import_changes_nothing_for_a_program_on_the_cpu(run_script, tmp_path):
    code = f"""
        import os, pytest, torch, pdplug.torch
        import peft, transformers
        assert "sim:0" in pdplug.devices()  # which lists it without naming it
        pdplug.synchronize()
        assert pdplug.torch.devices() == [] and not torch.pdplug.is_available()
        assert torch.accelerator.current_accelerator(check_available=True) is None
        with pytest.raises(RuntimeError):
            torch.ones(1, device="pdplug")

        x = torch.ones(2, 2, requires_grad=True)
        torch.nn.DataParallel(torch.nn.Linear(2, 2))(x).sum().backward()
        if not (child := os.fork()):
            x.sum().backward()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0

        os.chdir({str(tmp_path)!r})
        config = transformers.GPT2Config(vocab_size=8, n_embd=4, n_layer=1, n_head=1)
        lora = peft.LoraConfig(fan_in_fan_out=True)
        model = peft.get_peft_model(transformers.GPT2LMHeadModel(config), lora)
        settings = transformers.TrainingArguments(".", max_steps=1, dataloader_pin_memory=False)
        data = [dict(input_ids=[1, 2], labels=[1, 2])]
        transformers.Trainer(model, settings, train_dataset=data).train()
        model.save_pretrained("adapter")
        model = peft.PeftModel.from_pretrained(transformers.GPT2LMHeadModel(config), "adapter")
        assert model.device == torch.device("cpu")

        store = torch.distributed.HashStore()
        torch.distributed.init_process_group(store=store, rank=0, world_size=1)
        torch.distributed.all_reduce(torch.ones(1))
        torch.distributed.destroy_process_group()

        sim = pdplug.torch.device("sim:0")  # it works however late it is named
        x.grad = None
        (x.to(sim) * 3).sum().backward()
        assert x.grad.tolist() == [[3, 3]] * 2
    """
    quiet = {"TRANSFORMERS_VERBOSITY": "error", "TQDM_DISABLE": 1}
    run_script(code, GLOO_SOCKET_IFNAME="lo", **quiet)


@pytest.fixture(scope="module")
def hardware(build, tmp_path_factory):
    """A folder with a plugin, of the device type `demo`, that is found after the simulator."""
    folder = tmp_path_factory.mktemp("plugins")
    shutil.copy(build / "examples/libpdplug_demo.so", folder / "libpdplug_zeta.so")
    return folder


@pytest.mark.parametrize("before", ["pass", "pdplug.devices()", "pdplug.empty(1, device='sim')"])
def test_the_simulator_is_never_the_default_beside_hardware(run_script, hardware, before):
    code = f"""
        import torch, pdplug
        {before}
        import pdplug.torch
        def default():
            return pdplug.torch.devices()[torch.empty(1, device="pdplug").device.index]
        print(default(), *pdplug.torch.devices())
        torch.ones(1, device=pdplug.torch.device("sim:0"))
        print(default())
    """
    listed = "sim:0 sim:1 demo:0" if "sim" in before else "demo:0"
    assert run_script(code, PDPLUG_PLUGIN_PATH=hardware) == f"demo:0 {listed}\ndemo:0\n"


def test_a_checkpoint_names_the_simulator_and_an_early_seed_holds(run_script, sim, tmp_path):
    torch.save(torch.tensor([5.0], device=sim), tmp_path / "sim.pt")
    assert b"pdplug/sim:0" in (tmp_path / "sim.pt").read_bytes()
    code = f"""
        import torch, pdplug.torch
        torch.pdplug.manual_seed_all(7)
        torch.load("{tmp_path}/sim.pt", map_location="cpu")
        assert not torch.pdplug.is_available()
        x = torch.load("{tmp_path}/sim.pt")
        print(x.item(), pdplug.torch.devices()[x.device.index], torch.pdplug.initial_seed())
    """
    assert run_script(code) == "5.0 sim:0 7\n"


def test_a_plugin_with_its_own_dlpack_type_shares_tensors(run_script, mock_plugin_file):
    code = f"""
        import torch, pdplug.torch
        pdplug.torch.load_plugin("{mock_plugin_file}")
        x = torch.tensor([1.0, 2.0]).to(pdplug.torch.device("mockcuda:0"))
        pdplug.ops.add(x, x, out=x)
        for shared in (pdplug.from_dlpack(x), pdplug.from_dlpack(torch.to_dlpack(x))):
            pdplug.ops.add(shared, shared, out=shared)
        back = torch.from_dlpack(shared.__dlpack__(dl_device=(12, x.device.index)))
        print(shared.device, x.tolist(), back.device == x.device, back.data_ptr() == x.data_ptr())
    """
    assert run_script(code) == "mockcuda:0 [8.0, 16.0] True True\n"


def test_pytorch_s_own_gpu_keeps_its_place_until_asked_and_then_keeps_working(
    run_script, mock_plugin_file, hardware
):
    """There is no GPU, so the parts of torch.cuda that matter are played by stand-ins."""
    code = f"""
        import ctypes, types, pytest, numpy, torch, dlpack_tools as dl
        accelerator, count = torch.accelerator.current_accelerator, torch.accelerator.device_count
        torch.accelerator.current_accelerator = lambda: accelerator() or torch.device("cuda")
        torch.accelerator.device_count = torch.cuda.device_count = lambda: 1
        states = ["first"]
        torch.cuda.get_rng_state = lambda device: states[-1]
        torch.cuda.set_rng_state = lambda state, device: states.append(state)
        torch.cuda.current_stream = lambda index: types.SimpleNamespace(cuda_stream=500)

        built_with = accelerator()
        import pdplug.torch
        pdplug.load_plugin("{mock_plugin_file}")
        assert pdplug.torch.devices() == ["demo:0", "mockcuda:0"] and accelerator() == built_with
        sim = pdplug.torch.device("sim:0")
        assert accelerator().type == "pdplug"

        with torch.random.fork_rng():
            states.append("second")
            drawn = torch.rand(2, device=sim).tolist()
        assert states[-1] == "first" and torch.rand(2, device=sim).tolist() == drawn

        with pytest.raises(RuntimeError, match="CUDA|NVIDIA"):  # so CUDA was asked to pin
            torch.ones(2).pin_memory()

        kind = dl.exchange_type(None)  # as PyTorch's, it has no stream to give
        class OnCuda(torch.Tensor):
            __dlpack_c_exchange_api__ = kind.__dlpack_c_exchange_api__
            describe = kind(numpy.float32([1]), (1,), device=(dl.CUDA, 0)).describe
        x = torch.ones(1).as_subclass(OnCuda)
        pdplug.ops.add(x, x, out=x)
        calls = ctypes.CDLL("{mock_plugin_file}").mock_take_calls
        calls.restype = ctypes.c_char_p
        assert b"launch 500" in calls()

        def asserts(gradient):
            raise RuntimeError("opt_ready_stream && opt_parent_stream INTERNAL ASSERT FAILED")
        leaf = torch.ones(1, requires_grad=True)
        leaf.register_hook(asserts)
        with pytest.raises(RuntimeError, match="train on cuda in another process"):
            leaf.backward()
    """
    run_script(code, PDPLUG_PLUGIN_PATH=hardware)
