"""torch.accelerator.Graph, which must act as it does on CUDA."""

import copy
import gc

import pytest
import random_programs
import torch
from torch import nn
from torch.accelerator import Graph
from torch.nn import functional
from torch.testing import assert_close


def capture(function, *arguments, **options):
    graph = Graph(**options)
    with torch.Stream(), graph:
        result = function(*arguments)
    return graph, result


def test_a_capture_runs_nothing_and_each_replay_reads_and_writes_the_same_tensors(late):
    x, total = torch.ones(3, device=late), torch.zeros(3, device=late)
    graph, y = capture(lambda: total.add_(x * 2) + 1)
    assert total.tolist() == [0, 0, 0]
    for value, expected in ((1, 3), (5, 13), (2, 17)):
        x.fill_(value)
        with torch.Stream() if value == 5 else torch.accelerator.current_stream():
            graph.replay()
        assert y.tolist() == [expected] * 3


@pytest.mark.parametrize("seed", range(25))
def test_random_functions_give_the_cpu_s_results(late, seed):
    function, text = random_programs.make_function(seed, templates=random_programs.NEW)
    sharing = ("apart", "overlap", "transposed")[seed % 3]
    on_cpu, on_device = (random_programs.make_arguments(seed, 4, sharing, d) for d in ("cpu", late))
    graph, results = capture(function, *on_device)
    for _ in range(3):
        graph.replay()
        expected = [*on_cpu, *function(*on_cpu)]
        options = {"check_device": False, "rtol": 1e-4, "atol": 1e-4, "msg": text.__add__}
        assert_close([*on_device, *results], expected, **options)


@pytest.mark.parametrize("options", [{"fused": True}, {"foreach": True}, {"foreach": False}])
def test_a_whole_training_step(sim, options):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Linear(8, 1))
    model[0].bias = None  # its gradient would be all rounding, which Adam magnifies
    batches = torch.randn(6, 16, 4)

    def make_step(model, **options):
        optimizer = torch.optim.Adam(model.parameters(), 0.01, **options)

        def step(x):
            optimizer.zero_grad()
            loss = (model(x) - x.sum(1, keepdim=True)).square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        return step

    expected = list(map(make_step(copy.deepcopy(model)), batches))
    step, x = make_step(model.to(sim), capturable=True, **options), batches[0].to(sim)
    with torch.Stream():
        losses = [step(x).cpu()]
    graph, loss = capture(step, x)
    for batch in batches[1:]:
        x.copy_(batch)
        graph.replay()
        losses.append(loss.cpu())
    assert_close(losses, expected, rtol=1e-4, atol=1e-5)


def test_an_optimizer_that_is_not_capturable_says_so(sim):
    weight = torch.ones(2, device=sim, requires_grad=True)
    weight.grad = torch.ones_like(weight)
    with pytest.raises(RuntimeError, match="capturable"):
        capture(torch.optim.Adam([weight]).step)


def test_an_optimizer_that_has_taken_no_step_says_so(sim):
    weight = torch.ones(2, device=sim, requires_grad=True)
    weight.grad = torch.ones_like(weight)
    with pytest.raises(RuntimeError, match="one step before the capture"):
        capture(torch.optim.Adam([weight], capturable=True).step)
    graph, _ = capture(torch.optim.SGD([weight], lr=0.25).step)
    graph.replay()
    assert weight.tolist() == [0.75, 0.75]


def test_replays_draw_what_eager_draws(sim):
    own = torch.Generator(sim)

    def draw():
        return torch.rand(4, device=sim) + torch.randn(4, device=sim, generator=own)

    def run(step):
        torch.manual_seed(1)
        own.manual_seed(2)
        return [step().clone() for _ in range(3)]

    expected = run(draw)
    graph, drawn = capture(draw)
    assert_close(run(lambda: graph.replay() or drawn), expected)
    assert not torch.equal(expected[0], expected[1])
    with pytest.raises(RuntimeError, match="during a graph's capture"):
        capture(own.manual_seed, 3)


def test_attention_s_dropout_reaches_a_backward_pass_in_another_graph(sim):
    x, stream = torch.randn(1, 2, 5, 4).to(sim).requires_grad_(), torch.Stream()

    def attend():
        return functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5).square().sum()

    torch.manual_seed(0)
    with stream:
        expected = [torch.autograd.grad(attend(), x) for _ in range(3)]
    forward, backward = Graph(), Graph()
    with stream, forward:
        loss = attend()
    with stream, backward:
        gradient = torch.autograd.grad(loss, x)
    torch.manual_seed(0)
    for each in expected:
        forward.replay()
        backward.replay()
        assert_close(gradient, each)


def test_a_compiled_function_becomes_part_of_the_graph(sim, programs):
    compiled, x = torch.compile(lambda x: x * 2 + 1), torch.ones(2, device=sim)
    assert compiled(x).tolist() == [3, 3]
    graph, y = capture(compiled, x)
    x.fill_(4)
    graph.replay()
    assert y.tolist() == [9, 9] and programs()[0].replay_count == 1


def test_another_stream_joins_by_waiting_and_pinned_memory_is_read_anew(late):
    pinned, side = torch.zeros(2).pin_memory(), torch.Stream()

    def fork_and_join():
        main = torch.accelerator.current_stream()
        x = pinned.to(late, non_blocking=True)
        assert main.is_capturing() and not side.is_capturing()
        side.wait_stream(main)
        with side:
            doubled = x * 2
        main.wait_stream(side)
        return doubled + x

    graph, y = capture(fork_and_join)
    for value in (1, 2):
        pinned.fill_(value)
        graph.replay()
        assert y.tolist() == [3 * value] * 2


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x: x.sum().item(),
        lambda x: x.cpu(),
        lambda x: x.nonzero(),
        lambda x: torch.special.i0e(x),
        lambda x: torch.accelerator.current_stream().synchronize(),
    ],
)
def test_what_needs_values_raises_and_the_stream_works_afterwards(sim, missed, wrong):
    x, stream = torch.ones(2, device=sim), torch.Stream()
    with pytest.raises(RuntimeError, match="being recorded"), stream, Graph():
        wrong(x)
    with stream:
        assert not stream.is_capturing() and (x + 1).tolist() == [2, 2]


def test_the_order_of_its_methods(sim, tmp_path):
    x, graph = torch.zeros(1, device=sim), Graph()
    for method in (graph.replay, graph.pool, graph.instantiate, graph.capture_end):
        with pytest.raises(RuntimeError, match="without a preceding"):
            method()
    with pytest.raises(RuntimeError, match="non-default stream"):
        graph.capture_begin()
    with torch.Stream():
        graph.capture_begin()
        x += 1
        with torch.Stream(), pytest.raises(RuntimeError, match="same stream"):
            graph.capture_end()
        graph.capture_end()
        with pytest.raises(RuntimeError, match="already owns"):
            graph.capture_begin()
    with pytest.raises(RuntimeError, match="keep_graph"):
        graph.instantiate()
    graph.replay()

    kept, _ = capture(x.exp_, keep_graph=True, pool=graph.pool())
    kept.instantiate()
    assert kept.pool() == graph.pool() != capture(x.exp_)[0].pool()
    kept.enable_debug_mode()
    kept.debug_dump(str(tmp_path / "dump"))
    assert "exp(" in (tmp_path / "dump").read_text()
    with pytest.raises(RuntimeError, match="cannot write"):
        kept.debug_dump(str(tmp_path / "no/dump"))

    graph.reset()
    with torch.Stream(), graph:
        x *= 7
    graph.replay()
    assert x.item() == 7


def test_a_graph_keeps_its_tensors_until_it_is_reset(sim):
    gc.collect()
    before = torch.accelerator.memory_allocated()
    graph, total = capture(torch.sum, torch.ones(1 << 16, device=sim))
    torch.zeros(1 << 16, device=sim)
    graph.replay()
    assert total.item() == 1 << 16
    graph.reset()
    del total
    assert torch.accelerator.memory_allocated() == before
