"""Models with and without torch.compile, for programs.py. Prints a case and a figure on each line.

programs_cases.py time NULL_PLUGIN
programs_cases.py memory decoding|prompt|training
"""

import copy
import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ["PDPLUG_FALLBACK"] = "error"

import torch
import transformers
from torch import nn

import pdplug.torch

CACHE_TOKENS, PROMPT_TOKENS = 512, 300
ROUNDS, STEPS = 25, 5

Work = Callable[[], torch.Tensor]
# Makes a piece of work, given what to do to the model's forward pass: compile it, or nothing.
Case = Callable[[Callable[[Any], Any]], Work]
WAYS: dict[str, Callable[[Any], Any]] = {
    "eager": lambda forward: forward,
    "compiled": torch.compile,
}


def smollm2(device: torch.device) -> Any:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return model.to(device)


def generation(model: Any, tokens: int) -> Case:
    """A forward pass on that many new tokens with a static cache, as `generate` makes it."""
    ids = torch.randint(model.config.vocab_size, (1, tokens)).to(model.device)

    def prepare(way: Callable[[Any], Any]) -> Work:
        cache = transformers.StaticCache(model.config, max_cache_len=CACHE_TOKENS)

        @torch.no_grad()
        def call(forward: Any, ids: torch.Tensor) -> Any:
            return forward(input_ids=ids, cache=cache, logits_to_keep=1).logits

        call(model.forward, ids[:, :1])  # the cache takes its memory at its first use
        forward = way(model.forward)

        def work() -> Any:
            if tokens > 1:
                cache.reset()
            return call(forward, ids)

        return work

    return prepare


def training(device: torch.device) -> Case:
    layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
    original = nn.Sequential(nn.Embedding(1000, 256), encoder, nn.Linear(256, 1000))
    ids, targets = torch.randint(1000, (2, 8, 128)).to(device)

    def prepare(way: Callable[[Any], Any]) -> Work:
        model = copy.deepcopy(original).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        find_loss = way(
            lambda: nn.functional.cross_entropy(model(ids).flatten(0, 1), targets.flatten())
        )

        def work() -> Any:
            loss = find_loss()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss.detach()

        return work

    return prepare


def replay_count() -> int:
    return sum(program.replay_count for program in pdplug.torch.compiled_programs())


def time_steps(name: str, work: Callable[[], object]) -> None:
    work()  # leaves the processor's caches as a loop of these steps does
    start = time.thread_time()
    for _ in range(STEPS):
        work()
    print(name, (time.thread_time() - start) / STEPS * 1e6)


def host_time() -> None:
    """In microseconds. The null device's kernels compute nothing, so all of it is the host's."""
    os.environ["NULL_DEVICE_LIKE"] = "sim"
    pdplug.torch.load_plugin(sys.argv[2])
    null = pdplug.torch.device("null:0")
    case = generation(smollm2(null), 1)
    eager, compiled = (case(way) for way in WAYS.values())
    for _ in range(STEPS):
        compiled()
    (program,) = pdplug.torch.compiled_programs()
    print("launches", program.plain_launches)
    graph = torch.accelerator.Graph()
    with torch.Stream(null), graph:
        eager()

    for _ in range(ROUNDS):
        time_steps("eager", eager)
        time_steps("compiled", compiled)
        with torch.compiler.set_stance(skip_guard_eval_unsafe=True):
            time_steps("unguarded", compiled)
        time_steps("graph", graph.replay)
    if replay_count() - program.replay_count != 2 * ROUNDS * (STEPS + 1):
        sys.exit("a compiled step is not one replay")


def compare_memory(name: str, case: Case, device: torch.device, steps: int) -> None:
    """In bytes: what is allocated before the first step, and then each step's peak. So the
    recording counts too, and so does whatever a program keeps between its replays."""
    results: dict[str, list[torch.Tensor]] = {way: [] for way in WAYS}
    for way_name, way in WAYS.items():
        work = case(way)
        print(way_name, "before", torch.accelerator.memory_allocated(device))
        for _ in range(steps):
            torch.accelerator.reset_peak_memory_stats(device)
            results[way_name].append(work().cpu())
            print(way_name, torch.accelerator.max_memory_allocated(device))
        del work
    if replay_count() < steps - 1:
        sys.exit(f"{name} was not replayed")
    torch.testing.assert_close(results["compiled"], results["eager"], rtol=1e-3, atol=1e-3)


def memory() -> None:
    sim = pdplug.torch.device("sim:0")
    name = sys.argv[2]
    if name == "training":
        compare_memory(name, training(sim), sim, steps=8)
    else:
        tokens, steps = {"decoding": (1, 12), "prompt": (PROMPT_TOKENS, 4)}[name]
        compare_memory(name, generation(smollm2(sim), tokens), sim, steps)


if __name__ == "__main__":
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    {"time": host_time, "memory": memory}[sys.argv[1]]()
