"""torch.compile with no options: what is recorded, what is not, and that both act as eager does."""

import logging
import threading

import pytest
import random_programs
import torch
from torch.nn import functional
from torch.testing import assert_close

import pdplug


def replay_counts(programs):
    return [program.replay_count for program in programs()]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"backend": "inductor"},
        {"mode": "reduce-overhead"},
        {"mode": "max-autotune", "fullgraph": True, "dynamic": True},
    ],
)
def test_a_model_is_one_program(sim, programs, options):
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.RMSNorm(8, 1e-3))
    inputs = torch.randn(3, 2, 5, 4)
    with torch.no_grad():
        expected = model(inputs)
        compiled = torch.compile(model.to(sim), **options)
        assert_close(torch.stack([compiled(x.to(sim)) for x in inputs]).cpu(), expected)
    (program,) = programs()
    assert program.replay_count == 3
    assert "linear(" in program.fused and "rms_norm(" in program.fused


def test_rms_norm_over_a_size_that_changes(sim):
    def norm(x, weight):
        return functional.rms_norm(x, x.shape[-1:], weight)

    compiled = torch.compile(norm, fullgraph=True, dynamic=True)
    for size in (3, 5):
        inputs, outcomes = (torch.randn(2, size), torch.randn(size)), []
        for run, device in ((norm, "cpu"), (compiled, sim)):
            leaves = [each.to(device, copy=True).requires_grad_() for each in inputs]
            result = run(*leaves)
            outcomes.append([result, *torch.autograd.grad(result, leaves, result)])
        assert_close(*outcomes, check_device=False)


def test_a_graph_with_no_tensor_of_ours_goes_to_inductor(sim, programs, monkeypatch):
    given = []
    monkeypatch.setattr(
        "torch._inductor.compile_fx.compile_fx",
        lambda module, inputs, **options: given.append(options["config_patches"]) or module.forward,
    )
    double = torch.compile(lambda x: x * 2, options={"max_autotune": True})
    assert double(torch.ones(1, device=sim)).item() == 2 and not given
    assert double(torch.ones(1)).item() == 2 and given == [{"max_autotune": True}]
    assert len(programs()) == 1


def test_the_other_backends_and_export_record_nothing(sim, programs):
    model, x = torch.nn.Linear(3, 2).to(sim), torch.randn(4, 3).to(sim)
    others = [torch.compile(model, backend=name) for name in ("eager", "aot_eager")]
    for other in [*others, torch.export.export(model, (x,)).module()]:
        assert_close(other(x), model(x))
    assert programs() == []


def test_the_import_loads_no_compiler(run_script):
    run_script(
        """
        import sys, pdplug.torch
        pdplug.torch.device("sim:0")
        assert not {"torch._dynamo", "torch._inductor", "sympy"} & set(sys.modules)
        """
    )


def check_random_function(seed, device):
    function, text = random_programs.make_function(seed)
    compiled = torch.compile(function, fullgraph=True, dynamic=seed % 2 == 1)
    sizes = [3] * 7 + [4, 5, 4, 4, 3] * (seed % 2)
    for call, size in enumerate(sizes):
        sharing = "overlap" if call in (2, 3, 4) else "transposed" if call == 6 else "apart"
        outcomes = []
        for run, where in ((function, "cpu"), (compiled, device)):
            arguments = random_programs.make_arguments(call, size, sharing, where)
            tensors = [*arguments[:3], *run(*arguments)]
            versions = [tensor._version > 0 for tensor in arguments[:3]]
            outcomes.append((tensors, random_programs.sharing_of(tensors), versions))
        message = f"call {call} of\n{text}\n"
        assert_close(*outcomes, check_device=False, rtol=1e-4, atol=1e-4, msg=message.__add__)


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 4)) for seed in range(150)]
)
def test_random_functions_give_the_cpus_results(late, missed, programs, seed):
    check_random_function(seed, late)
    assert sum(replay_counts(programs)) > 0


def test_results_alias_as_they_do_eagerly(sim, programs):
    def function(x):
        fresh = x * 2
        return x[1:], fresh[0], fresh[1], x.view(torch.int32), x.add_(1)

    compiled = torch.compile(function)
    for start in range(3):
        memory = torch.arange(10.0).view(5, 2).to(sim)
        x = memory[start : start + 3]
        tail, first, second, bits, same = compiled(x)
        assert same is x and tail._base is x._base and first._base is second._base
        assert tail.tolist() == x[1:].tolist() and bits.data_ptr() == x.data_ptr()
        assert second.tolist() == [4 * start + 4, 4 * start + 6] and bits._version == 1
    assert replay_counts(programs) == [3]


def test_an_alias_follows_its_own_input_in_inference_mode(sim, programs):
    compiled = torch.compile(lambda x, y: (x + 1, y[1:]))
    with torch.inference_mode():
        memory, other = torch.arange(6.0).to(sim), torch.tensor([7.0, 8, 9]).to(sim)
        assert compiled(memory[:3], memory[3:])[1].tolist() == [4, 5]
        for _ in range(3):
            assert compiled(memory[:3], other)[1].tolist() == [8, 9]
        numbers = torch.tensor([1 + 2j]).to(sim)
        torch.compile(lambda x: x.fill_(3j))(numbers.conj())
        assert numbers.item() == -3j


def test_autograd_notices_a_replayed_write(sim, programs):
    bump = torch.compile(lambda x: x.add_(1))
    weight, x = torch.ones(2, device=sim, requires_grad=True), torch.ones(2, device=sim)
    for _ in range(2):
        loss = (weight * x).sum()
        bump(x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_cache_is_updated_in_place(sim, programs):
    @torch.compile
    def store(cache, position, row):
        cache.index_copy_(0, position, row * 2)
        cache[position + 1] = row

    cache = torch.zeros(1 << 16, 4, device=sim)
    torch.accelerator.reset_peak_memory_stats()
    for position in (0, 2, 4):
        store(cache, torch.tensor([position]).to(sim), torch.full((1, 4), position + 1.0).to(sim))
    assert cache[:7, 0].tolist() == [2, 1, 6, 3, 10, 5, 0]
    spare = torch.accelerator.max_memory_allocated() - torch.accelerator.memory_allocated()
    assert spare < cache.nbytes / 10 and replay_counts(programs) == [3]


def test_what_cannot_be_recorded_runs_between_programs(sim, missed, programs, bridge, caplog):
    seen, other = [], bridge.device("sim:1")

    @torch.library.custom_op("test_compile::note", mutates_args=())
    def note(x: torch.Tensor) -> torch.Tensor:
        seen.append(len(seen))
        return x + len(seen)

    note.register_fake(torch.empty_like)

    def function(x, count):
        count += 1
        x = note(x * 2) - count
        x = torch.special.i0e(x.neg()) + x.sum().item()
        kept = x[x > x.mean()]
        return (x + kept.sum()).to(other if x.device == sim else "cpu").cos()

    def run(function, device):
        seen.clear()
        count = torch.zeros((), dtype=torch.int64)
        return [function(torch.arange(4.0, device=device) / n, count).cpu() for n in range(1, 9)]

    with caplog.at_level(logging.INFO, "pdplug.torch"):
        results = run(torch.compile(function, fullgraph=True), sim)
    assert_close(results, run(function, "cpu"), rtol=1e-4, atol=1e-4)
    assert missed() == {"aten::special_i0e"} and pdplug.missed_kernels()[0]["calls"] == 8
    assert "i0e" in caplog.text and "note" in caplog.text
    assert replay_counts(programs).count(8) >= 3


def test_a_number_that_keeps_changing_leaves_the_rest_recorded(sim, programs):
    compiled = torch.compile(lambda x, rate, scalar: (x.exp() * rate + scalar).neg(), dynamic=True)
    x = torch.zeros(2, device=sim)
    for step in range(20):
        assert compiled(x, step + 0.5, torch.tensor(float(step))).tolist() == [-2 * step - 0.5] * 2
    assert [count > 10 for count in replay_counts(programs)] == [True, True]


def test_only_shapes_that_come_again_are_recorded(sim, programs):
    compiled = torch.compile(lambda x: (x + 1).sum() * x.shape[0], dynamic=True)

    def run(sizes):
        assert [compiled(torch.ones(n, device=sim)).item() for n in sizes] == [
            2 * n * n for n in sizes
        ]

    run([*range(2, 60)] * 2)
    assert replay_counts(programs) == [2]
    run([100, 101] * 5)
    assert replay_counts(programs) == [4, 4, 2]
    run([n for n in range(200, 260) for _ in range(2)])
    assert len(programs()) == 16


def test_errors_are_those_of_eager(sim, programs):
    @torch.compile
    def function(x, index):
        x.add_(1)
        with torch.no_grad(), torch.autocast("pdplug", torch.bfloat16):
            return torch.special.i0e(x @ x)[index]

    x, index = torch.zeros(2, 2, device=sim), torch.tensor([1]).to(sim)
    for count in (1, 2):
        with pytest.raises(NotImplementedError, match="special_i0e"):
            function(x, index)
        assert x[0, 0].item() == count
        assert torch.is_grad_enabled() and not torch.is_autocast_enabled("pdplug")
        # Autocast drops its cached weights only when its depth returns to 0.
        assert (torch.autocast_increment_nesting(), torch.autocast_decrement_nesting()) == (1, 0)

    take = torch.compile(lambda x, index: x.index_select(0, index) + 1)
    assert take(x, index).tolist() == [[3, 3]]
    with pytest.raises(RuntimeError, match="'index' holds 6"):
        take(x, index + 5).tolist()
    assert take(x, index).tolist() == [[3, 3]]


def test_modes_inside_a_graph_stay_in_one_program(sim, programs):
    weight = torch.ones(2, 2, device=sim, requires_grad=True)

    @torch.compile
    def function(x):
        with torch.no_grad(), torch.autocast("pdplug", torch.bfloat16):
            product, row = x @ weight, weight[0]
        torch.set_grad_enabled(False)
        return product, row, x @ weight

    for value in (1, 2, 3):
        with torch.no_grad():
            weight.fill_(value)
        with torch.enable_grad(), torch.autocast("pdplug", enabled=False):
            narrow, row, wide = function(torch.ones(2, device=sim))
            assert not torch.is_grad_enabled() and row.grad_fn is None
        assert (narrow.dtype, wide.dtype) == (torch.bfloat16, torch.float32)
        assert narrow.tolist() == wide.tolist() == [2 * value] * 2
    assert replay_counts(programs) == [3]


@pytest.mark.parametrize("trains", [False, True])
def test_modes_around_a_call_are_followed(sim, programs, trains):
    weight = torch.full((2, 2), 1 + 2**-10, device=sim, requires_grad=trains)
    compiled = torch.compile(lambda: torch.ones(2) @ weight)
    for narrows in (False, True) * 3:
        with torch.device(sim), torch.autocast("pdplug", torch.bfloat16, enabled=narrows):
            assert compiled().tolist() == [2 if narrows else 2 + 2**-9] * 2
    assert sorted(replay_counts(programs))[-2] >= 2


def test_control_flow_transforms_and_changes_of_shape(sim, programs):
    def function(x):
        y = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)) + 1
        y = torch.vmap(lambda row: row * row.sum())(y) - x[1:].as_strided((2,), (1,), 1)
        return y.t_().unsqueeze_(0) * 3

    compiled = torch.compile(function, fullgraph=True)
    for start in (-5, 1, 2):
        x = torch.arange(start, start + 6.0).view(3, 2)
        assert_close(compiled(x.to(sim)).cpu(), function(x))
    assert set(replay_counts(programs)) == {3}


def test_random_ops_draw_what_eager_draws(sim, missed, programs):
    def function(x):
        noise = torch.rand_like(x) + torch.poisson(x) + torch.randn(8, device=sim)
        return functional.dropout(noise, 0.5)

    def run(function):
        torch.manual_seed(1)
        return torch.stack([function(x) for _ in range(3)]), torch.pdplug.get_rng_state()

    x, compiled = torch.ones(8, device=sim), torch.compile(function)
    expected = run(function)
    assert not torch.equal(expected[0][0], expected[0][1])
    for _ in range(2):
        assert_close(run(compiled), expected)
    assert replay_counts(programs) == [6, 6]


def test_threads_share_a_program_on_their_own_streams(late, programs):
    compiled = torch.compile(lambda x: (x * 2 + 1).cumsum(0))
    shared, totals = torch.Stream(late), {}

    def work(value):
        with shared if value % 2 else torch.Stream(late):
            x = torch.full((3,), float(value), device=late)
            totals[value] = {compiled(x)[-1].item() for _ in range(10)}
            assert torch.accelerator.current_stream().stream_id != 0

    work(0)
    threads = [threading.Thread(target=work, args=(value,)) for value in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {value: {6 * value + 3} for value in range(4)}
    assert replay_counts(programs) == [40]
