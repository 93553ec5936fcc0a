"""Each common architecture matches the CPU, forward and backward, with no fallback.

test_fewer_kernels.py runs these again on the core kernels.
"""

import copy

import pytest
import torch
from torch.testing import assert_close

NAMES = "llama qwen3 mixtral t5 bert whisper vit resnet mobilenet_v3 unet lstm"


def train_and_infer(model, inputs, device, steps, wrap=None):
    """Gives the results of both, and the gradients and running statistics between them."""
    model = copy.deepcopy(model).to(device)
    inputs = {name: value.to(device) for name, value in inputs.items()}
    run = wrap(model) if wrap else model
    for _ in range(steps):
        trained = run.train()(**inputs)
        (trained.square().mean() if torch.is_tensor(trained) else trained.loss).backward()
    with torch.no_grad():
        inferred = run.eval()(**inputs)
    results = [getattr(each, "logits", each) for each in (trained, inferred)]
    grads = {name: each.grad for name, each in model.named_parameters() if each.requires_grad}
    return results, grads, dict(model.named_buffers())


def check_against_the_cpu(model, inputs, device, wrap=None, steps=1):
    results, grads, buffers = train_and_infer(model, inputs, device, steps, wrap)
    cpu_results, cpu_grads, cpu_buffers = train_and_infer(model, inputs, "cpu", steps)
    assert results[0].device == device
    expected = cpu_results, cpu_buffers
    assert_close((results, buffers), expected, rtol=1e-4, atol=1e-5, check_device=False)
    largest = max(grad.abs().max().item() for grad in cpu_grads.values())
    assert largest > 0
    assert_close(grads, cpu_grads, rtol=1e-4, atol=1e-5 * largest, check_device=False)


@pytest.mark.parametrize("name", NAMES.split())
def test_it_matches_the_cpu(sim, name):
    import architectures  # transformers is slow to import

    torch.manual_seed(1)  # with 0, rounding decides whether one of ResNet's ReLUs is on
    check_against_the_cpu(*getattr(architectures, name)(), sim)
