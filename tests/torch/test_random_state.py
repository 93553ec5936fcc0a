"""The CPU's random state carries the devices' through a checkpoint, and in no other way."""

import copy
import io
import pickletools
import zipfile

import pytest
import torch


@pytest.fixture(autouse=True)
def seed(sim):
    torch.manual_seed(2**64 - 1)


def saved(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return file


def draw(*devices):
    return [torch.rand(4, device=device).tolist() for device in devices]


def test_a_checkpoint_restores_each_generator_that_had_drawn(sim, bridge):
    devices = "cpu", sim, bridge.device("sim:1")
    draw(*devices, sim)
    file = saved(torch.get_rng_state())
    expected = draw(*devices)
    torch.manual_seed(1)
    torch.set_rng_state(torch.load(saved(torch.load(file)), weights_only=True))
    assert draw(*devices) == expected


def test_a_generator_that_had_not_drawn_is_not_rewound(sim, bridge):
    other = bridge.device("sim:1")
    draw(sim)
    file = saved(torch.get_rng_state())
    first = draw(other)
    torch.set_rng_state(torch.load(file))
    assert draw(other) != first


@pytest.mark.parametrize("keep", [lambda state: state, copy.deepcopy, torch.clone])
def test_a_state_in_memory_rewinds_the_cpu_alone(sim, keep):
    draw(sim)
    state = keep(torch.get_rng_state())
    on_cpu, on_device = draw("cpu", sim)
    torch.set_rng_state(state)
    assert draw("cpu") == [on_cpu] and draw(sim) != [on_device]


def test_the_file_is_pytorch_s_own_until_a_device_draws_and_never_needs_pdplug(sim):
    def pickled(state):
        return zipfile.ZipFile(saved(state)).read("archive/data.pkl")

    assert pickled(torch.get_rng_state()) == pickled(torch.default_generator.get_state())
    draw(sim)
    operations = pickletools.genops(pickled(torch.get_rng_state()))
    imports = [argument for code, argument, _ in operations if code.name == "GLOBAL"]
    assert imports and all(name.startswith(("torch", "collections")) for name in imports)


def test_what_cannot_be_restored_is_named(sim, bridge):
    draw(sim)
    state = torch.load(saved(torch.get_rng_state()))
    with (
        torch.accelerator.device_index(bridge.device("sim:1").index),
        pytest.warns(RuntimeWarning, match="saved on sim:0, but the current device is sim:1"),
    ):
        torch.set_rng_state(state)
    state.pdplug_generators["states"]["gone:0"] = (1, 2)
    with pytest.warns(RuntimeWarning, match="gone:0 is not among the devices here"):
        torch.set_rng_state(state)


def test_a_forked_worker_can_ask_for_the_state(sim):
    draw(sim)
    loader = torch.utils.data.DataLoader(
        [0],
        num_workers=1,
        multiprocessing_context="fork",
        collate_fn=lambda _: torch.get_rng_state().numel(),
    )
    assert list(loader) == [torch.default_generator.get_state().numel()]


def test_a_compiled_function_can_ask_about_the_device_and_the_state(sim):
    module = torch.get_device_module(sim)

    @torch.compile(backend="eager", fullgraph=True)
    def ask(x):
        return x + module.is_available()

    @torch.compile(backend="eager")
    def twice():
        state = torch.get_rng_state()
        first = torch.rand(2)
        torch.set_rng_state(state)
        return first, torch.rand(2)

    draw(sim)
    assert ask(torch.zeros(1)).item() == 1 and torch.equal(*twice())
