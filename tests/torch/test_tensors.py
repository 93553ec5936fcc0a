"""Storage, views, copies, and the habits that people bring from other devices."""

import copy
import gc
import io
import pickle

import pytest
import torch
from torch.testing import assert_close

import pdplug


def test_devices_have_names_and_indices(bridge, sim):
    assert bridge.devices()[sim.index] == "sim:0" and bridge.device("sim") == sim
    assert bridge.device("cpu") == torch.device("cpu")
    assert torch.accelerator.device_count() == len(bridge.devices())
    second = bridge.device("sim:1")
    with torch.pdplug.device(second):
        assert torch.ones(1, device="pdplug").device == second
    with pytest.raises(ValueError, match="sim:7"):
        bridge.device("sim:7")
    with pytest.raises(RuntimeError, match="no device pdplug:99"):
        torch.ones(1, device="pdplug:99")


def test_printing_needs_no_kernel(sim):
    x = torch.tensor([[1.5, float("nan")], [3, 1e-3]])
    assert str(x.to(sim)) == f"{str(x)[:-1]}, device='{sim}')"
    assert f"{x.to(sim)[0, 0]:.2f}" == "1.50"
    assert "grad_fn" in str(x.to(sim).requires_grad_() * 2)


def test_writes_go_through_views(late):
    def change(x):
        x.t()[1::2].mul_(10)
        x.diagonal().fill_(-1)
        x[0] = x[2]
        x[x > 60] = 0
        x.view(torch.int32)[1, 0] = 0
        x.unfold(1, 2, 2)[2].add_(1)
        x[:1, :1].expand(3, 3).fill_(7)
        return x

    x = torch.arange(12.0).view(3, 4)
    assert change(x.to(late)).tolist() == change(x).tolist()


def test_a_growing_resize_keeps_values_and_views(late):
    x = torch.arange(4.0, device=late)
    view = x[1:3]
    x.resize_(100_000)[2] = -1
    assert x[:4].tolist() == [0, 1, -1, 3] and view.tolist() == [1, -1]
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="outside its storage"):
        view + 1
    assert x.set_().shape == (0,) and x.device == late


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint16, torch.complex64, torch.float8_e5m2, torch.float8_e4m3fnuz]
)
def test_any_dtype_moves_and_converts(sim, dtype):
    x = torch.tensor([[0.0, 1, 2], [3, 4, 6]]).to(dtype)
    assert x.to(sim).t().contiguous().cpu().tolist() == x.t().tolist()
    assert x.to(sim).to(torch.complex128).tolist() == x.to(torch.complex128).tolist()
    assert torch.ones(2, dtype=dtype, device=sim).tolist() == [1, 1]


def test_lazy_conjugation_and_negation_are_resolved(sim):
    x = torch.tensor([1 + 2j, 3 - 4j], device=sim)
    assert x.conj().cpu().tolist() == [1 - 2j, 3 + 4j]
    assert (x.conj().imag + 1).tolist() == [-1, 5] and x.conj()[0].item() == 1 - 2j


def test_deepcopy_pickle_and_storages(late):
    x = torch.arange(6.0, device=late)
    for first, second in (copy.deepcopy((x, x[2:])), pickle.loads(pickle.dumps((x, x[2:])))):
        assert first.device == late and second.tolist() == [2, 3, 4, 5]
        first.zero_()
    storage = torch.UntypedStorage(24, device=late).copy_(x.untyped_storage())
    assert torch.empty(0, device=late).set_(storage).tolist() == [0, 1, 2, 3, 4, 5]
    assert storage[4:8].tolist() == x.cpu().untyped_storage()[4:8].tolist()


@pytest.mark.parametrize("as_zip", [True, False])
def test_save_and_load_keep_devices_and_sharing(bridge, late, as_zip):
    x = torch.arange(6.0, device=bridge.device("sim:1"))
    file = io.BytesIO()
    torch.save({"x": x, "tail": x[4:]}, file, _use_new_zipfile_serialization=as_zip)
    cases = {None: x.device, "cpu": torch.device("cpu"), late: late, "sim:0": late}
    names = [str(x.device), "sim:1", "pdplug/sim:1"]
    by_dict = [({name: str(late)}, late) for name in names] + [({str(late): "cpu"}, x.device)]
    is_safe = as_zip or torch.__version__ < (2, 16)  # which trusts only the zip format
    for where, device in [*cases.items(), *by_dict]:
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=where, weights_only=is_safe)
        loaded["tail"].neg_()
        assert loaded["x"].device == device and loaded["x"].tolist() == [0, 1, 2, 3, -4, -5]


def test_moving_a_model_keeps_its_parameters(sim):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    weight = model[1].weight = model[0].weight
    model(torch.ones(2)).sum().backward()
    for device in (sim, torch.device("cpu")):
        model.to(device)
        assert model[0].weight is model[1].weight is weight
        assert weight.device == weight.grad.device == device
        model(torch.ones(2, device=device)).sum().backward()


def test_seeds_and_generators(sim, missed):
    def cauchy(count, device, **options):  # it runs on the CPU
        return torch.empty(count, device=device).cauchy_(**options)

    def draw(**options):
        kinds = (torch.rand, torch.randn, torch.randperm, cauchy)
        return [kind(50, device=sim, **options).tolist() for kind in kinds]

    torch.manual_seed(1)
    first, state, second = draw(), torch.pdplug.get_rng_state(sim), draw()
    assert all(a != b for a, b in zip(first, second, strict=True))
    torch.pdplug.set_rng_state(state, sim)
    assert draw(generator=torch.Generator(sim).manual_seed(1)) == first and draw() == second
    torch.manual_seed(1)
    assert draw() == first and missed() == {"aten::cauchy_"}
    with pytest.raises(RuntimeError, match="Expected a"):
        torch.rand(1, device=sim, generator=torch.Generator())
    with pytest.raises(RuntimeError, match="has 16 bytes"):
        torch.pdplug.set_rng_state(torch.get_rng_state(), sim)


def test_random_values_have_the_right_distributions(sim):
    torch.manual_seed(0)
    x = torch.empty(200, 200, device=sim).t()
    cases = [
        (x.uniform_(2, 5).cpu(), 3.5, 0.75),
        (x.normal_(-1, 2).cpu(), -1, 4),
        (x.bernoulli_(0.2).cpu(), 0.2, 0.16),
        (torch.dropout(x.fill_(1), 0.2, True).cpu(), 1, 0.25),
    ]
    for values, mean, variance in cases:
        assert values.mean() == pytest.approx(mean, rel=0.04)
        assert values.var() == pytest.approx(variance, rel=0.04)


def test_memory_statistics_follow_tensors(sim):
    memory = torch.accelerator
    torch.ones(1, device=sim)
    gc.collect()
    memory.empty_cache()
    before = memory.memory_allocated(sim)
    x = torch.empty(1 << 20, dtype=torch.uint8, device=sim)
    view = x[5:]
    del x
    assert memory.memory_allocated(sim) == before + (1 << 20)
    del view
    assert memory.memory_allocated(sim) == before
    assert memory.max_memory_allocated(sim) >= before + (1 << 20) <= memory.memory_reserved(sim)
    memory.empty_cache()
    memory.empty_host_cache()
    memory.reset_peak_memory_stats(sim)
    assert memory.max_memory_allocated(sim) == memory.memory_reserved(sim) == before
    assert memory.get_memory_info(sim) == ((16 << 30) - before, 16 << 30)
    with pytest.raises(torch.OutOfMemoryError, match="sim:0 is out of memory"):
        torch.empty(1 << 40, device=sim)


def test_pdplugs_own_functions_take_a_tensors_device(bridge, sim):
    second = torch.empty(1, device=bridge.device("sim:1")).device
    assert pdplug.empty(1, device=second).device == "sim:1"
    assert pdplug.Stream(torch.device("pdplug")).device == "sim:0"
    with torch.pdplug.device(device=second), torch.pdplug.stream(stream=None):
        assert pdplug.Stream(torch.device("pdplug")).device == "sim:1"
    with pytest.raises(ValueError, match="there is no device pdplug:99"):
        pdplug.synchronize(torch.device("pdplug", 99))


def test_non_blocking_copies_return_before_the_device_runs(sim):
    source = torch.arange(100_000.0).pin_memory()
    assert source.is_pinned() and not source.clone().is_pinned()
    pdplug.ops.sim_stall(device="sim:0")
    result = (source.to(sim, non_blocking=True) * 2).to("cpu", non_blocking=True)
    del source
    torch.zeros(100_000, pin_memory=True)  # must not get the memory that is still to be read
    stream = torch.accelerator.current_stream(sim)
    done = stream.record_event()
    assert result.is_pinned() and not done.query() and not stream.query()
    pdplug.ops.sim_resume(device="sim:0")
    torch.accelerator.synchronize(sim)
    assert done.query() and stream.query()
    assert_close(result, torch.arange(100_000.0) * 2)


def test_streams_are_pdplug_s_own_and_are_ordered_by_their_tensors(late):
    side, default = torch.Stream(late), pdplug.current_stream("sim:0")
    with side:
        assert pdplug.current_stream("sim:0").handle == side.native_handle != default.handle
        x = torch.ones(3, device=late) + 1
    x.record_stream(torch.accelerator.current_stream(late))
    assert (x * 3).tolist() == [6, 6, 6]
    with pytest.raises(RuntimeError, match="no stream 12345"):
        torch.Stream(12345, late.index, side.device_type).synchronize()


def test_a_failure_of_queued_work_is_raised_at_the_next_wait(sim):
    with pytest.raises(RuntimeError, match="'indices' holds 3"):
        torch.ones(3, device=sim)[torch.tensor([3])].tolist()
    with pytest.raises(RuntimeError, match="'index' holds -1"):
        torch.ones(3, device=sim).gather(0, torch.tensor([-1], device=sim)).tolist()
    assert torch.ones(1, device=sim).item() == 1


def test_dlpack_shares_memory_with_pdplug(bridge, late):
    x = torch.ones(3, device=bridge.device("sim:1"))
    shared = pdplug.from_dlpack(torch.to_dlpack(x))
    assert shared.device == "sim:1"
    pdplug.ops.add(shared, shared, out=shared)
    assert x.tolist() == [2, 2, 2]
    back = torch.from_dlpack(pdplug.ops.multiply(x, x).__dlpack__())
    assert back.device == x.device and back.tolist() == [4, 4, 4]
    with pytest.raises((BufferError, ValueError), match="pdplug"):
        x.__dlpack_device__()


def test_a_storage_swaps_its_bytes(sim):
    x = torch.tensor([1, 2], dtype=torch.int16, device=sim)
    x.untyped_storage().byteswap(torch.int16)
    assert x.tolist() == [256, 512]
