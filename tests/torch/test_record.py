"""pdplug.record on PyTorch's tensors of a plugin's device."""

import pytest
import torch

import pdplug
from pdplug import ops


def test_inputs_and_kept_tensors_are_ordered_with_pytorch_s_work_on_any_stream(late):
    weight, total = torch.tensor([1.0, 2.0], device=late), torch.zeros(2, device=late)

    def step(x):
        return ops.exp(ops.add(total, ops.multiply(x, weight), out=total))

    program = pdplug.record(step, weight)
    expected = torch.zeros(2)
    for i in range(8):
        with torch.Stream(late):
            weight.neg_()
            x = torch.full([2], i / 8, device=late)
        result = program(x)
        expected += torch.tensor([1.0, 2.0]) * (-1) ** (i + 1) * i / 8
        with torch.Stream(late):
            torch.testing.assert_close(torch.from_dlpack(result).cpu(), expected.exp())
            torch.testing.assert_close(total.cpu(), expected)


def test_autograd_notices_a_replay_s_write(sim):
    saved, x = torch.ones(2, device=sim), torch.ones(2, device=sim, requires_grad=True)
    program = pdplug.record(lambda: ops.add(saved, saved, out=saved), device=sim)
    loss = (x * saved).sum()
    program()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
