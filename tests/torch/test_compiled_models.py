"""Whole models under torch.compile, in inference and in training, with no fallback.

test_fewer_kernels.py runs the training again on the core kernels.
"""

import copy

import pytest
import random_programs
import test_architectures
import test_llm
import test_training
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def small_llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"vocab_size": 128, "hidden_size": 48, "intermediate_size": 64}
    heads = {"num_attention_heads": 6, "num_key_value_heads": 2}
    return LlamaForCausalLM(LlamaConfig(num_hidden_layers=2, **sizes, **heads)).eval()


def check_decoding(model, programs, most_launches, count):
    from transformers import CompileConfig

    prompt = torch.tensor([[1, 50, 71, 9]], device=model.device)
    options = {"min_new_tokens": count, "max_new_tokens": count, "cache_implementation": "static"}
    expected = model.generate(prompt, **options)
    config = CompileConfig(fullgraph=True)
    config._compile_all_devices = True
    assert model.generate(prompt, compile_config=config, **options).tolist() == expected.tolist()
    (step,) = programs()
    assert step.replay_count == count - 1 and step.launch_count <= most_launches
    # The step's three new inputs and its logits may each take a copy.
    assert step.graph_launches == 1 and step.plain_launches <= 4


def test_a_small_llama_decodes_in_one_graph_launch(sim, programs):
    check_decoding(small_llama().to(sim), programs, 50, count=12)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_smollm2_decodes_in_one_graph_launch(sim, programs, dtype):
    check_decoding(test_llm.load(dtype).to(sim), programs, 600, count=12)


@pytest.mark.slow
def test_a_small_llama_decodes_with_a_growing_cache(sim, programs):
    model, prompt = small_llama(), torch.tensor([[1, 50, 71, 9]])
    options = {"min_new_tokens": 6, "max_new_tokens": 6}
    expected = model.generate(prompt, **options)
    model.to(sim).forward = torch.compile(model.forward, dynamic=True)
    assert model.generate(prompt.to(sim), **options).tolist() == expected.tolist()
    assert [program.replay_count for program in programs()] == [1, 1]


@pytest.mark.parametrize("make", [test_training.cnn, test_training.transformer])
def test_twenty_compiled_steps_give_the_cpu_s_losses(sim, programs, make):
    torch.manual_seed(0)
    model, x, y = make()
    model.is_causal = True  # or Dynamo leaves all of TransformerEncoder to run eagerly
    adam = test_training.OPTIMIZERS["adam"]
    expected, evaluated = test_training.train(copy.deepcopy(model), x, y, adam, "cpu")
    losses, result = test_training.train(torch.compile(model, fullgraph=True), x, y, adam, sim)
    assert_close(losses, expected, rtol=1e-4, atol=1e-5)
    assert_close(result, evaluated, rtol=1e-3, atol=1e-3)
    # PyTorch watches the calls of the first forward pass, so that one runs eagerly.
    replayed = "".join(each.recorded for each in programs() if each.replay_count >= 19)
    norm = "batch_norm" if make is test_training.cnn else "layer_norm"
    assert replayed.count(f" {norm}") == 2 * replayed.count(f" {norm}_grad(") > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", test_architectures.NAMES.split())
def test_each_architecture_trains_and_infers_as_on_the_cpu(sim, programs, name):
    import architectures

    torch.manual_seed(1)
    model, inputs = getattr(architectures, name)()
    test_architectures.check_against_the_cpu(model, inputs, sim, torch.compile, steps=2)
    assert name == "lstm" or programs()  # Dynamo leaves recurrent layers alone


def gradients(function, inputs, steps=3):
    """Of a few steps, each with two backward passes, and with other draws in between."""
    torch.manual_seed(0)
    found = []
    for _ in range(steps):
        loss = function(*inputs).square().sum()
        torch.rand(1, device=loss.device)
        found += [torch.autograd.grad(loss, inputs, retain_graph=True) for _ in range(2)]
    return found


def test_training_keeps_whole_kernels_and_the_seeds_of_dropout(sim, programs):
    def block(x, weight, bias):
        x = functional.linear(functional.rms_norm(x, (4,), bias), weight, bias)
        x = functional.scaled_dot_product_attention(x, x, x, dropout_p=0.3)
        return functional.dropout(x, 0.2)

    shapes = [(2, 2, 5, 4), (4, 4), (4,)]
    inputs = [torch.randn(shape).to(sim).requires_grad_() for shape in shapes]
    assert_close(gradients(torch.compile(block), inputs), gradients(block, inputs))
    forward, backward = programs()
    assert forward.replay_count >= 2 and backward.replay_count == 6
    assert all(f" {op}(" in forward.launches for op in ("rms_norm", "linear", "attention"))
    assert all(f" {op}_grad(" in backward.recorded for op in ("rms_norm", "attention"))


def test_checkpointing_and_autocast(sim, programs):
    def layer(x, weight):
        x = functional.scaled_dot_product_attention(x, x @ weight, x, dropout_p=0.3)
        return functional.dropout(x.sin(), 0.5) @ weight

    def model(x, weight):
        with torch.autocast("pdplug", torch.bfloat16):
            return checkpoint(layer, x, weight, use_reentrant=False).float()

    inputs = [torch.randn(shape).to(sim).requires_grad_() for shape in [(1, 2, 5, 4), (4, 4)]]
    expected = gradients(model, inputs)
    got = gradients(torch.compile(model, fullgraph=True), inputs)
    assert_close(got, expected, rtol=0.02, atol=0.05)


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 2)) for seed in range(60)]
)
def test_random_functions_have_the_cpu_s_gradients(late, missed, programs, seed):
    function, text = random_programs.make_function(seed, 10, differentiable=True)
    compiled = torch.compile(function, fullgraph=True, dynamic=seed % 3 == 2)
    for call, size in enumerate([3, 3, 3] + [4, 4, 4] * (seed % 3 == 2)):
        outcomes = []
        for run, device in ((function, "cpu"), (compiled, late)):
            x, y, z, *rest = random_programs.make_arguments(call, size, "apart", device)
            leaves = [each.clone().requires_grad_() for each in (x, y, z)]
            results = run(*leaves, *rest)
            sum(each.sin().sum().cpu() for each in [*results, *leaves]).backward()
            outcomes.append((results, [leaf.grad for leaf in leaves]))
        message = f"call {call} of\n{text}\n"
        assert_close(*outcomes, check_device=False, rtol=1e-4, atol=1e-4, msg=message.__add__)


def test_a_compiled_optimizer_step(sim, programs):
    def run(device, wrap):
        torch.manual_seed(0)
        model, x = nn.Linear(3, 2).to(device), torch.randn(4, 3).to(device)
        optimizer = torch.optim.AdamW(model.parameters(), 0.1)
        step = wrap(optimizer.step)
        for _ in range(8):
            optimizer.zero_grad()
            model(x).square().sum().backward()
            step()
        assert device == "cpu" or max(program.replay_count for program in programs()) > 2
        return [parameter.cpu() for parameter in model.parameters()]

    assert_close(run(sim, torch.compile), run("cpu", lambda step: step))


def test_training_takes_little_more_memory_than_eager(sim, programs):
    """The gradients are as large as the activations, which eager frees as it makes them."""
    layers = [layer for _ in range(8) for layer in (nn.Linear(256, 256), nn.Tanh(), nn.Dropout(0))]
    model, x = nn.Sequential(*layers).to(sim), torch.randn(256, 256).to(sim)

    def peak(model):
        model.zero_grad()
        before = torch.accelerator.memory_allocated()
        torch.accelerator.reset_peak_memory_stats()
        for _ in range(8):
            model.zero_grad()
            model(x).sum().backward()
        weights = sum(parameter.nbytes for parameter in model.parameters())
        return torch.accelerator.max_memory_allocated() - before + weights

    eager = peak(model)
    assert peak(torch.compile(model)) <= 1.2 * eager
