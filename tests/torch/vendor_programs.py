"""The programs of test_vendor_name.py, which run as `python vendor_programs.py NAME`.

Each chooses what to import, and in which order. `acme` has two devices and `zeta` has one.
"""

import copy
import io
import os
import sys

import pytest


def reloaded(value, **options):
    import torch

    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


def sum_on_the_device(items):
    import torch

    x = torch.tensor(items, dtype=torch.float32, device="acme:1")
    return (x + x).tolist()


def load_in_a_worker(start_method):
    import torch

    options = {"num_workers": 1, "multiprocessing_context": start_method}
    loader = torch.utils.data.DataLoader([1, 2], 2, collate_fn=sum_on_the_device, **options)
    assert list(loader) == [[2, 4]]


def spawned_worker():
    load_in_a_worker("spawn")


def compiled():
    import torch

    x = torch.tensor([-1.0, 2.0], device="acme:1")
    assert torch.compile(lambda x: (x + x).relu(), fullgraph=True)(x).tolist() == [0, 4]
    assert len(sys.modules["pdplug.torch"].compiled_programs()) == 1


def torch_alone():
    import torch
    from torch import nn
    from torch.testing import assert_close

    assert torch.accelerator.current_accelerator() == torch.device("acme")
    assert torch.acme.device_count() == torch.accelerator.device_count() == 2
    load_in_a_worker("fork")  # which would fail if the import had started the device
    assert torch.ones(1).acme().device == torch.device("acme:0") and torch.ones(1).acme(1).is_acme
    with pytest.raises(RuntimeError, match="there is no device acme:2"):
        torch.ones(1, device="acme:2")  # and not zeta's

    torch.manual_seed(0)
    start = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
    x, labels = torch.randn(16, 4), torch.randint(3, (16,))

    def train(device, in_16_bits):
        model, losses = copy.deepcopy(start).to(device), []
        weights = list(model.parameters())
        for _ in range(5):
            with torch.autocast(device.split(":")[0], torch.bfloat16, enabled=in_16_bits):
                logits = model(x.to(device))
            assert logits.dtype == (torch.bfloat16 if in_16_bits else torch.float32)
            loss = nn.functional.cross_entropy(logits.float(), labels.to(device))
            for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
                weight.data.sub_(gradient, alpha=0.5)
            losses.append(loss.item())
        return model, losses

    assert_close(train("acme", True)[1], train("cpu", True)[1], rtol=1e-2, atol=0)
    model, losses = train("acme:1", False)
    assert_close(losses, train("cpu", False)[1], rtol=1e-5, atol=0)
    assert_close(reloaded(model.state_dict()), model.state_dict())
    torch.save([torch.tensor([7.0], device="acme:1"), torch.device("acme:1")], "new.pt")
    torch.ones(1, device="pdplug")


def beside_other_plugins():
    import pdplug

    early = pdplug.ops.full([1], 3, device="sim:1")  # so the runtime has acme third and fourth
    import torch

    import pdplug.torch  # before torch

    assert torch.pdplug.device_count() == 5 and torch.acme.device_count() == 2
    names = pdplug.torch.devices()
    assert names == ["acme:0", "acme:1", "sim:0", "sim:1", "zeta:0"]
    assert torch.from_dlpack(early).device == pdplug.torch.device("sim:1")
    for index, name in enumerate(names):
        device = pdplug.torch.device(name)
        x = torch.tensor([1.0, 2.0]).to(device)
        assert device == torch.device("acme", index) and (x + x).tolist() == [2, 4]
        assert pdplug.empty([1], device=device).device == name
        total = pdplug.ops.add(x, x)
        assert total.__dlpack_device__() == (12, index)
        for shared in (x, torch.to_dlpack(x), total, total.__dlpack__(max_version=(1, 0))):
            assert pdplug.from_dlpack(shared).device == name
        back = torch.from_dlpack(total)
        assert back.device == device and back.tolist() == [2, 4]
        assert pdplug.ops.add(back, back).to("cpu").numpy().tolist() == [4, 8]

    sim = pdplug.torch.device("sim:0")
    with torch.random.fork_rng():
        drawn = torch.rand(2, device=sim).tolist()
    assert torch.rand(2, device=sim).tolist() == drawn

    x = torch.ones(2, 2).pdplug(sim.index)
    assert x.device == sim and x.is_pdplug and torch.nn.Linear(1, 1).pdplug().weight.is_acme
    with torch.autocast("pdplug"), torch.pdplug.device("pdplug:4"):
        assert (x @ x).dtype == torch.float16 and torch.pdplug.current_device() == 4
    assert torch.amp.GradScaler("pdplug", 4.0).scale(x).tolist() == [[4, 4]] * 2

    def places(**options):
        *tensors, device = torch.load("old.pt", **options)
        assert [each.item() for each in tensors] == [1, 2] and device == torch.device("acme:1")
        return [names[each.device.index] for each in tensors]

    assert places() == ["sim:0", "acme:0"]
    for target in ("zeta", "zeta:0", "pdplug/zeta:0", "pdplug:4", "acme:4"):
        assert places(map_location=target) == ["zeta:0"] * 2
    assert places(map_location=pdplug.torch.device("sim:1")) == ["sim:1"] * 2
    assert places(map_location=lambda storage, _: storage.acme(1)) == ["acme:1"] * 2
    assert places(map_location="acme") == places(map_location="pdplug") == ["acme:0"] * 2
    for key in ("pdplug/sim:0", "sim:0", "pdplug:2", "acme:2", sim):
        assert places(map_location={key: "acme:1"}) == ["acme:1", "acme:0"]
    torch.ones(1, device="zeta")


def first_imports():
    """Runs each further argument in a child, whose `autoload()` finishes its `import torch`."""
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    import torch

    assert "pdplug" not in sys.modules and not hasattr(torch, "acme")
    for number, code in enumerate(sys.argv[2:]):
        if not (child := os.fork()):
            with open(f"{number}.txt", "w") as output:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
            names = {"os": os, "sys": sys, "torch": torch}
            try:
                exec(code, names | {"autoload": torch._import_device_backends})
            except Exception:
                sys.excepthook(*sys.exc_info())
            os._exit(0)  # PyTorch's own exit takes longer than any of these
        os.waitpid(child, 0)
    os._exit(0)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
