"""A bad value in a loss is reported by the name that PyTorch gives its argument."""

import pytest
import torch
import torch.nn.functional as F


@pytest.mark.parametrize("shape", [(2,), (2, 1, 1)])
def test_a_label_out_of_range_names_the_target(sim, shape):
    scores = torch.zeros(2, 3, *shape[1:], device=sim)
    with pytest.raises(RuntimeError, match=r"'target' holds 7 at position 1, .* \[0, 2\]"):
        F.cross_entropy(scores, torch.tensor([-100, 7], device=sim).view(shape)).item()
    loss = F.cross_entropy(scores, torch.tensor([-100, 2], device=sim).view(shape))
    assert loss.item() == pytest.approx(torch.tensor(3.0).log().item())


def test_a_chance_out_of_range_is_refused(sim):
    good, bad = torch.tensor([[0.5, 1], [0.5, 1.25]], device=sim)
    for name, pair in {"input": (bad, good), "target": (good, bad)}.items():
        with pytest.raises(RuntimeError, match=rf"'{name}, .* holds 2 at position 1, .* \[0, 1\]"):
            F.binary_cross_entropy(*pair).item()
