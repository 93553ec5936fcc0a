"""Indexing, sorting and joining: what they cost, and how they name a bad index."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from processes import run_python
from torch.testing import assert_close

import pdplug

MIB = 1 << 20


@contextlib.contextmanager
def planned_failure(point):
    pdplug.ops.sim_configure(fail=point, device="sim:0")
    try:
        yield
    finally:
        pdplug.ops.sim_configure(fail="", device="sim:0")


def check_cost(run, launches, memory):
    """`run` stays within those limits, and copies no bytes to or from the host."""
    torch.accelerator.reset_peak_memory_stats()
    before = torch.accelerator.memory_allocated()
    with planned_failure(f"launch:{launches}"):
        run()
    with planned_failure("copy"):
        run()
    assert torch.accelerator.max_memory_allocated() - before <= memory


FEW_INDICES = {
    "gather": lambda x, i, v: x.gather(0, i),
    "index_select": lambda x, i, v: x.index_select(0, i),
    "x[i]": lambda x, i, v: x[i],
    "x[:, i, i]": lambda x, i, v: x.view(2, -1, 1).expand(-1, -1, 3)[:, i[2:], i[2:]],
    "scatter_": lambda x, i, v: x.scatter_(0, i, v),
    "scatter_add_": lambda x, i, v: x.scatter_add_(0, i, v),
    "scatter_reduce_": lambda x, i, v: x.scatter_reduce_(0, i, v, "amax"),
    "index_add_": lambda x, i, v: x.index_add_(0, i, v),
    "index_copy_": lambda x, i, v: x.index_copy_(0, i, v),
    "index_fill_": lambda x, i, v: x.index_fill_(0, i, 2),
    "index_put_": lambda x, i, v: x.index_put_((i,), v, accumulate=True),
    "x[i] = v": lambda x, i, v: x.__setitem__(i, v),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", FEW_INDICES)
def test_three_indices_cost_three_indices(sim, name, dtype):
    def prepared(device):
        x = torch.zeros(2 * MIB, dtype=dtype, device=device)
        operands = x[::2], torch.tensor([5, MIB - 1, 0]).to(device), x.new_tensor([1, 2, 3])
        return x, lambda: FEW_INDICES[name](*operands)

    (x, run), (expected, run_on_cpu) = prepared(sim), prepared("cpu")
    check_cost(run, launches=6, memory=4096)
    run_on_cpu(), run_on_cpu()
    result, expected_result = run(), run_on_cpu()
    assert result is None or torch.equal(result.cpu(), expected_result)
    assert torch.equal(x.cpu(), expected)


CACHE_UPDATES = {
    "index_copy_": lambda cache, at, new: cache.index_copy_(2, at, new),
    "one index": lambda cache, at, new: cache.__setitem__((..., at, slice(None)), new),
    "two indices": lambda cache, at, new: cache.__setitem__(
        (at - 76, slice(None), at), new[0, :, 0]
    ),
}


@pytest.mark.parametrize("name", CACHE_UPDATES)
def test_a_token_goes_into_a_static_cache_in_place(sim, name):
    expected, new = torch.zeros(2, 8, 4096, 64), torch.randn(2, 8, 1, 64)
    cache, at = torch.zeros_like(expected, device=sim), torch.tensor([77])
    operands = cache, at.to(sim), new.to(sim)
    check_cost(lambda: CACHE_UPDATES[name](*operands), launches=40, memory=32 * 1024)
    CACHE_UPDATES[name](expected, at, new)
    assert torch.equal(cache.cpu(), expected)


def test_cat_of_many_tensors_takes_few_launches(sim):
    whole = torch.arange(40_000.0)
    parts = whole.to(sim).split(4)
    check_cost(lambda: torch.cat(parts), launches=40, memory=whole.nbytes + MIB // 16)
    assert torch.equal(torch.cat(parts).cpu(), whole)


def test_a_number_under_a_mask_does_not_wait_for_the_device(sim):
    x = torch.arange(6.0, device=sim).view(2, 3)
    pdplug.ops.sim_stall(device="sim:0")
    x[x > 4] = -1
    x[:, x[0] < 1] = 7
    pdplug.ops.sim_resume(device="sim:0")
    assert x.tolist() == [[7, 1, 2], [7, 4, -1]]


BAD_INDICES = {
    "gather": (lambda x, i: x.gather(0, i), "'index'", False),
    "index_select": (lambda x, i: x.index_select(0, i), "'index'", False),
    "scatter": (lambda x, i: x.scatter(0, i, 1), "'index'", False),
    "index_add": (lambda x, i: x.index_add(0, i, x[:1]), "'index'", False),
    "index_copy": (lambda x, i: x.index_copy(0, i, x[:1]), "'index'", False),
    "embedding": (lambda x, i: F.embedding(i, x[:, None]), "'indices'", False),
    "embedding_bag": (lambda x, i: F.embedding_bag(i[None], x[:, None]), "'indices'", False),
    "index_fill": (lambda x, i: x.index_fill(0, i, 1), "'index'", True),
    "take": (torch.take, "'index'", True),
    "put": (lambda x, i: x.put(i, x[:1]), "'index'", True),
    "x[i]": (lambda x, i: x[i], "'indices'", True),
    "index_put": (lambda x, i: x.index_put((i,), x[:1]), "'indices'", True),
}


@pytest.mark.parametrize("name", BAD_INDICES)
def test_a_bad_index_is_named_as_the_caller_knows_it(sim, name):
    op, argument, counts_from_end = BAD_INDICES[name]
    x = torch.arange(4.0)
    for bad in (4, -5 if counts_from_end else -1):
        with pytest.raises(RuntimeError, match=f"{argument} holds {bad} "):
            op(x.to(sim), torch.tensor([bad], device=sim)).cpu()
    good = torch.tensor([-4 if counts_from_end else 3])
    assert_close(op(x.to(sim), good.to(sim)).cpu(), op(x, good))


@pytest.mark.parametrize("op", [torch.topk, torch.kthvalue])
def test_k_past_the_dim_is_named(sim, op):
    with pytest.raises(RuntimeError, match="'k' is 4, but dim 1 of the input has the size 3"):
        op(torch.ones(5, 3, device=sim), 4)


@pytest.mark.parametrize(("samples", "replacement"), [(1, False), (2, False), (2, True)])
def test_multinomial_follows_its_weights_and_its_seed(sim, samples, replacement):
    weights = torch.tensor([1.0, 0, 3, 4])
    rows = weights.to(sim).expand(8000, 4)
    draws = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        draws.append(rows.multinomial(samples, replacement).cpu())
    assert torch.equal(draws[0], draws[1]) and not torch.equal(draws[0], draws[2])
    assert_close(draws[0][:, 0].bincount() / 8000, weights / 8, atol=0.03, rtol=0)
    assert 1 not in draws[0]
    assert samples == 1 or (draws[0][:, 0] == draws[0][:, 1]).any() == replacement


def test_multinomial_refuses_weights_that_are_not_probabilities(sim):
    for bad, why in ((-1, "negative"), (torch.nan, "NaN"), (0, "above 0")):
        with pytest.raises(RuntimeError, match=why):
            torch.tensor([0.0, bad], device=sim).multinomial(1).cpu()


def test_histc_counts_integers_as_on_cuda(sim):
    experts = torch.tensor([0, 7, 7, 3, 0, 7], dtype=torch.int32)
    counts = torch.histc(experts.to(sim), bins=8, min=0, max=7)
    assert_close(counts.cpu(), experts.bincount().int())


def test_isin_sorts_many_candidates(sim):
    x, candidates = torch.arange(3000.0), torch.arange(-9.0, 4000, 2)
    x[:2] = candidates[-2:] = torch.tensor([torch.nan, torch.inf])
    assert_close(torch.isin(x.to(sim), candidates.to(sim)).cpu(), torch.isin(x, candidates))


# What a device with only 1.0's kernels ran by itself then, and what only the core ones must serve.
OLD_OPS = """x.gather(1, i), x.index_select(1, i[0]), x[i[0] % 3], x[i % 3, i], x.flip(0, 1),
    x.triu(1), x.scatter_add(1, i, x), x.index_add(1, i[0], x, alpha=2), torch.isin(i, i[0, :2]),
    x.index_put((i % 3, i), x, True), x.index_put((x > 0,), x.new_ones(())), F.embedding(i, x.T)"""
NEW_OPS = """x.sort(), x.topk(2), x.nonzero(), x[x > 0], x.scatter(1, i[:, :1], 5), x.roll(1, 1),
    F.pad(x, (1, 2), "reflect"), F.embedding_bag(i, x.T), x.histc(4), x.median(1)"""


@pytest.mark.parametrize("kernels", ["1.0", "core"])
def test_a_device_with_few_kernels_indexes_by_itself(kernels):
    ops = OLD_OPS if kernels == "1.0" else f"{OLD_OPS}, {NEW_OPS}"
    code = f"""if True:
    import torch, torch.nn.functional as F, pdplug.torch
    def run(x, i):
        return ({ops})
    sim = pdplug.torch.device("sim:0")
    torch.manual_seed(0)
    x, i = torch.randn(3, 4), torch.randint(4, (3, 4))
    torch.testing.assert_close(run(x.to(sim), i.to(sim)), run(x, i), check_device=False)
    """
    run_python("-c", code, PDPLUG_SIM_KERNELS=kernels, PDPLUG_FALLBACK="error")
