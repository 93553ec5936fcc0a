"""Norms, convolution, pooling and resizing, in the ways that OpInfo's samples do not reach."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close


def weight_normed(dim):
    return nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 6, 3), dim=dim)


def pooled_and_unpooled(x):
    return functional.max_unpool2d(*functional.max_pool2d(x, 2, return_indices=True), 2)


def warped(x):
    return functional.grid_sample(x, x[:, :2].movedim(1, -1), align_corners=False)


IMAGES, VOLUMES = (2, 4, 6, 6), (2, 4, 4, 6, 5)
# A function that makes the layer, and the shape of its input.
LAYERS = {
    "conv3d": (lambda: nn.Conv3d(4, 6, 3, 2, 1, groups=2), VOLUMES),
    "transposed conv3d": (lambda: nn.ConvTranspose3d(4, 2, 3, 2, 1, 1), VOLUMES),
    "weight norm, first dim": (lambda: weight_normed(0), (2, 4, 7)),
    "weight norm, last dim": (lambda: weight_normed(2), (2, 4, 7)),
    "group norm": (lambda: nn.GroupNorm(2, 4), IMAGES),
    "batch norm": (lambda: nn.BatchNorm3d(4, momentum=0.3), VOLUMES),
    "instance norm": (lambda: nn.InstanceNorm2d(4, affine=True, track_running_stats=True), IMAGES),
    "dilated max pool": (lambda: nn.MaxPool3d(2, 1, dilation=2), VOLUMES),
    "unpool": (lambda: pooled_and_unpooled, IMAGES),
    "fold": (lambda: nn.Sequential(nn.Unfold(3, padding=1), nn.Fold(6, 3, padding=1)), IMAGES),
    "nearest": (lambda: nn.Upsample(scale_factor=2), IMAGES),
    "linear, keeping the size": (lambda: nn.Upsample(scale_factor=1.1, mode="bilinear"), IMAGES),
    "nearest, doubling the size": (lambda: nn.Upsample(scale_factor=2.1), IMAGES),
    "grid sample": (lambda: warped, IMAGES),
}
# Composites copy the windows of these in several blocks.
LARGE_LAYERS = {
    "blocks of images": (lambda: nn.Conv2d(8, 2, 5, padding=2), (7, 8, 40, 40)),
    "blocks of rows": (lambda: nn.Conv2d(8, 8, 7, padding=3, groups=8), (1, 8, 70, 90)),
    "blocks of columns": (lambda: nn.Conv1d(4, 2, 31, 2), (1, 4, 36000)),
    "max pool": (lambda: nn.MaxPool2d((2, 25), 1, (0, 12)), (2, 5, 96, 96)),
    "average pool": (lambda: nn.AvgPool2d((2, 25), 1, (0, 12), divisor_override=7), (2, 5, 96, 96)),
}


def results(layer, x, device):
    """The layer's result, its gradients, and its running statistics."""
    x = x.detach().to(device).requires_grad_()
    parameters, buffers = [], []
    if isinstance(layer, nn.Module):
        layer = copy.deepcopy(layer).to(device)
        parameters, buffers = list(layer.parameters()), list(layer.buffers())
    result = layer(x)
    weights = torch.randn(result.shape, generator=torch.Generator().manual_seed(1))
    grads = torch.autograd.grad(result, [x, *parameters], weights.to(device))
    return [each.detach().cpu() for each in (result, *grads, *buffers)]


def compare(make, x, device):
    torch.manual_seed(0)
    layer = make()
    for ours, theirs in zip(results(layer, x, device), results(layer, x, "cpu"), strict=True):
        assert_close(ours, theirs, rtol=0, atol=2e-5 * theirs.abs().max().item())


def normal(shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_matches_the_cpu_with_the_channels_first_or_last(sim, name):
    make, shape = LAYERS[name]
    compare(make, normal(shape), sim)
    compare(make, normal(shape).movedim(1, -1).contiguous().movedim(-1, 1), sim)


@pytest.mark.parametrize("name", LARGE_LAYERS)
def test_a_large_layer_matches_the_cpu(sim, name):
    make, shape = LARGE_LAYERS[name]
    compare(make, normal(shape), sim)


def test_a_convolution_does_not_copy_all_of_its_windows_at_once(sim):
    x, weight = torch.ones(1, 4, 256, 256, device=sim), torch.ones(1, 4, 9, 9, device=sim)
    torch.accelerator.reset_peak_memory_stats(sim)
    before = torch.accelerator.memory_allocated(sim)
    assert functional.conv2d(x, weight, padding=4)[0, 0, 100, 100].item() == 4 * 81
    assert torch.accelerator.max_memory_allocated(sim) - before < 81 * x.nbytes / 4


def test_layer_norm_is_the_same_whether_or_not_it_needs_a_gradient(sim):
    x, weight = normal((2, 3, 4)), normal((3, 4))
    expected = functional.layer_norm(x, (3, 4), weight)
    for needs_gradient in (False, True):
        scale = weight.to(sim).requires_grad_(needs_gradient)
        result = functional.layer_norm(x.to(sim), (3, 4), scale)
        assert result.requires_grad == needs_gradient
        assert_close(result.cpu(), expected)
    with torch.inference_mode():
        assert_close(functional.layer_norm(x.to(sim), (3, 4), weight.to(sim)).cpu(), expected)


def test_unpooling_names_an_index_that_is_out_of_range(sim):
    x, indices = torch.ones(1, 1, 1, 2, device=sim), torch.tensor([[[[0, 8]]]], device=sim)
    with pytest.raises((IndexError, RuntimeError), match=r"'indices'.* 8"):
        functional.max_unpool2d(x, indices, 2).cpu()
