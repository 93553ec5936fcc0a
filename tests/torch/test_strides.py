"""A result has the strides that PyTorch's meta function promises, so a later `view` works."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

ELEMENTWISE = {
    "gelu": functional.gelu,
    "pow": lambda x: x**3,
    "where": lambda x: torch.where(x > 0, x, 0),
    "floor_divide": lambda x: x.long() // 2,
    "flip": lambda x: x.flip(1),
    "mse_loss": lambda x: functional.mse_loss(x, x * 2, reduction="none"),
    "broadcast": lambda x: x[:1] + x[:, :1, :1],
    "out": lambda x: torch.sigmoid(x, out=x.new_empty(0)),
    "gaps on the CPU": lambda x: functional.hardswish(x[:, ::2]),
}
LAYERS = {
    "max_pool2d": lambda x: functional.max_pool2d(x, 2),
    "avg_pool2d": lambda x: functional.avg_pool2d(x, 2),
    "adaptive_avg_pool2d": lambda x: functional.adaptive_avg_pool2d(x, 3),
    "batch_norm": lambda x: functional.batch_norm(x, None, None, training=True),
    "group_norm": lambda x: functional.group_norm(x, 2),
    "cat": lambda x: torch.cat([x, x], 1),
    "index": lambda x: x[torch.tensor([1, 0], device=x.device)],
    "pixel_unshuffle": lambda x: functional.pixel_unshuffle(x, 2),
}


def test_a_transposed_gelu_can_be_viewed(sim):
    x = torch.randn(2, 3, 4)
    result = functional.gelu(x.to(sim).transpose(1, 2)).transpose(1, 2).view(2, 12)
    assert_close(result.cpu(), functional.gelu(x).view(2, 12))


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_an_elementwise_result_keeps_the_order_of_the_dims(sim, missed, name):
    op, x = ELEMENTWISE[name], torch.randn(3, 4, 8).transpose(1, 2)
    assert_close(op(x.to(sim)).cpu(), op(x), check_stride=True)


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_keeps_channels_last(sim, name):
    op, x = LAYERS[name], torch.randn(2, 4, 6, 6).to(memory_format=torch.channels_last)
    assert_close(op(x.to(sim)).cpu(), op(x), check_stride=True)


def test_dropout_keeps_the_order_of_the_dims(sim):
    x = torch.ones(3, 4, 8).transpose(1, 2)
    assert functional.dropout(x.to(sim)).stride() == functional.dropout(x).stride()
