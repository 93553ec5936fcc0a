"""Times PyTorch on `sim` and on its own CPU kernels, in alternate rounds, for pytorch.py.

Prints a case, a device and microseconds on each line. Each time includes the wait for the device.
"""

import copy
import os
import sys
import time
from collections.abc import Callable

os.environ["PDPLUG_FALLBACK"] = "error"

import torch

import pdplug.torch

SIM = pdplug.torch.device("sim:0")
Work = Callable[[], torch.Tensor]


def compare(case: str, make: Callable[[torch.device], Work], calls: int, rounds: int) -> None:
    works = {"sim": make(SIM), "cpu": make(torch.device("cpu"))}
    torch.testing.assert_close(works["sim"]().cpu(), works["cpu"](), rtol=1e-3, atol=1e-3)
    for _ in range(rounds):
        for name, work in works.items():
            time.sleep(0.02)  # the other side's threads stop spinning
            start = time.perf_counter()
            for _ in range(calls):
                work()
            if name == "sim":
                torch.accelerator.synchronize(SIM)
            print(case, name, (time.perf_counter() - start) / calls * 1e6)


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


def models() -> None:
    import transformers

    gpt2 = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    prompt = tokenizer("The hardware vendor wrote one plugin, and then", return_tensors="pt")
    options = {"min_new_tokens": 32, "max_new_tokens": 32, "pad_token_id": tokenizer.eos_token_id}

    def generate(device: torch.device) -> Work:
        model = copy.deepcopy(gpt2).to(device)
        inputs = {name: value.to(device) for name, value in prompt.items()}
        return lambda: model.generate(**inputs, **options)

    resnet = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    image = torch.randn(1, 3, 224, 224)

    def classify(device: torch.device) -> Work:
        model, pixels = copy.deepcopy(resnet).to(device), image.to(device)
        return lambda: model(pixels).logits

    compare("distilgpt2", generate, 1, 7)
    compare("resnet50", classify, 3, 9)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        {"small": small_ops, "models": models}[sys.argv[1]]()
