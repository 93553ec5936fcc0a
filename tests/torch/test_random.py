"""Random ops on a plugin's device, with no fallback. OpInfo compares only their shapes."""

import pytest
import torch
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def seed(sim):
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", [torch.int64, torch.int8, torch.bfloat16])
def test_randint_reaches_both_ends_evenly(sim, dtype):
    values, counts = (
        torch.randint(-2, 3, (5000,), dtype=dtype, device=sim).cpu().unique(return_counts=True)
    )
    assert values.tolist() == [-2, -1, 0, 1, 2] and counts.min() > 880


@pytest.mark.parametrize(
    ("dtype", "greatest"),
    [(torch.bool, 1), (torch.uint8, 255), (torch.int8, 127), (torch.bfloat16, 256)],
)
def test_random_fills_the_whole_numbers_of_a_dtype(sim, dtype, greatest):
    values = torch.empty(5000, dtype=dtype, device=sim).random_().cpu()
    assert (values.min(), values.max()) == (0, greatest)


def test_randperm_shuffles_and_follows_its_generator(sim):
    def shuffled():
        return torch.randperm(
            100, generator=torch.Generator(sim).manual_seed(3), device=sim
        ).tolist()

    assert shuffled() == shuffled() != sorted(shuffled()) == list(range(100))


def test_exponential_fills_a_view_with_its_rate(sim):
    x = torch.zeros(20000, 2, device=sim)
    x[:, 1].exponential_(4)
    assert_close(x.cpu().mean(0), torch.tensor([0, 0.25]), atol=0.01, rtol=0)
    assert_close(x[:, 1].cpu().std(), torch.tensor(0.25), atol=0.015, rtol=0)


def test_dropout_scales_what_it_keeps_and_its_gradient(sim):
    x = torch.ones(10000, device=sim, requires_grad=True)
    y = torch.nn.functional.dropout(x, 0.75)
    y.sum().backward()
    assert y.cpu().unique().tolist() == [0, 4] and abs(y.mean().item() - 1) < 0.08
    assert torch.equal(x.grad, y)
