"""Times PyTorch on a device and on its own CPU kernels, in alternate rounds, for pytorch.py.

Prints a case, a device and microseconds on each line. Each time includes the wait for the device.
"""

import copy
import os
import sys
import time
from collections.abc import Callable

os.environ["PDPLUG_FALLBACK"] = "error"

import torch
from torch.nn import functional

import pdplug.torch

CPU, SIM = torch.device("cpu"), pdplug.torch.device("sim:0")
Work = Callable[[], torch.Tensor]


def compare(case: str, make: Callable[[torch.device], Work], calls: int, rounds: int) -> None:
    works = {SIM: make(SIM), CPU: make(CPU)}
    torch.testing.assert_close(works[SIM]().cpu(), works[CPU](), rtol=1e-3, atol=1e-3)
    time_rounds(case, "sim", works, calls, rounds)


def time_rounds(
    case: str, name: str, works: dict[torch.device, Work], calls: int, rounds: int
) -> None:
    for _ in range(rounds):
        for device, work in works.items():
            time.sleep(0.02)  # the other side's threads stop spinning
            start = time.perf_counter()
            for _ in range(calls):
                work()
            if device != CPU:
                torch.accelerator.synchronize(device)
            microseconds = (time.perf_counter() - start) / calls * 1e6
            print(case, "cpu" if device == CPU else name, microseconds)


def host_ops(device: torch.device) -> dict[str, Work]:
    x, weight, bias = (torch.randn(shape).to(device) for shape in ((4, 8), (8, 8), (8,)))
    heads = torch.randn(1, 2, 4, 8).to(device)
    return {
        "add": lambda: x + x,
        "mm": lambda: x.mm(weight),
        "linear": lambda: functional.linear(x, weight, bias),
        "softmax": lambda: x.softmax(-1),
        "sum": lambda: x.sum(0),
        "layer_norm": lambda: torch.layer_norm(x, (8,), bias, bias),
        "attention": lambda: functional.scaled_dot_product_attention(heads, heads, heads),
    }


def host_costs() -> None:
    """The null device's kernels compute nothing, so all of the time is the host's."""
    pdplug.torch.load_plugin(sys.argv[2])
    null = pdplug.torch.device("null:0")
    ours, theirs = host_ops(null), host_ops(CPU)
    for case in ours:
        time_rounds(case, "null", {null: ours[case], CPU: theirs[case]}, 3000, 15)


def small_ops() -> None:
    values = torch.randn(2, 4)
    cases = {
        "add": lambda x: lambda: x + x,
        "scalar": lambda x: lambda: x * 2.5,
        "in_place": lambda x: x.relu_,
        "view": lambda x: lambda: x.view(8),
        "sum": lambda x: lambda: x.sum(0),
    }
    for case, on in cases.items():
        compare(case, lambda device, on=on: on(values.to(device, copy=True)), 5000, 15)


def generation(name: str) -> Callable[[torch.device], Work]:
    import transformers

    original = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompt = tokenizer("The hardware vendor wrote one plugin, and then", return_tensors="pt")
    options = {"min_new_tokens": 32, "max_new_tokens": 32, "pad_token_id": tokenizer.eos_token_id}

    def generate(device: torch.device) -> Work:
        model = copy.deepcopy(original).to(device)
        inputs = {name: value.to(device) for name, value in prompt.items()}
        return lambda: model.generate(**inputs, **options)

    return generate


def models() -> None:
    import transformers

    resnet = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    image = torch.randn(1, 3, 224, 224)

    def classify(device: torch.device) -> Work:
        model, pixels = copy.deepcopy(resnet).to(device), image.to(device)
        return lambda: model(pixels).logits

    compare("distilgpt2", generation("distilbert/distilgpt2"), 1, 7)
    compare("smollm2", generation("HuggingFaceTB/SmolLM2-135M-Instruct"), 1, 7)
    compare("resnet50", classify, 3, 9)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        {"host": host_costs, "small": small_ops, "models": models}[sys.argv[1]]()
