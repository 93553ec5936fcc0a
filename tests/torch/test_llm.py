"""An unmodified Llama, SmolLM2, with its real weights and no fallback.

test_fewer_kernels.py runs these again on the core kernels. CI keeps to a few tokens, and trains two
of the model's layers; `./dev slow models` sets WHOLE_MODELS, and runs all of it.
"""

import copy
import json
import os

import pytest
import torch
from processes import LONG_TIMEOUT, run_python

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHOLE = bool(os.environ.get("WHOLE_MODELS"))
NEW_TOKENS = 32 if WHOLE else 6


def load(dtype, **changes):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(NAME, dtype=dtype, **changes)


@pytest.fixture(scope="module")
def prompt():
    from transformers import AutoTokenizer

    chat = [{"role": "user", "content": "What is a kernel?"}]
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")


def generate(model, prompt, **options):
    inputs = {name: value.to(model.device) for name, value in prompt.items()}
    return model.generate(
        **inputs,
        **options,
        min_new_tokens=NEW_TOKENS,
        max_new_tokens=NEW_TOKENS,
        return_dict_in_generate=True,
        output_logits=True,
    )


def test_it_gives_the_cpus_greedy_tokens_in_float32(sim, prompt):
    model = load(torch.float32)
    expected = generate(model, prompt, do_sample=False)
    got = generate(model.to(sim), prompt, do_sample=False)
    assert got.sequences.tolist() == expected.sequences.tolist()
    torch.testing.assert_close(
        torch.cat(got.logits).cpu(), torch.cat(expected.logits), rtol=0, atol=1e-3
    )


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_it_samples_in_bfloat16(sim, prompt, cache):
    torch.manual_seed(0)
    options = {"do_sample": True, "top_k": 20, "top_p": 0.9, "cache_implementation": cache}
    got = generate(load(torch.bfloat16).to(sim), prompt, **options)
    tokens, logits = got.sequences.cpu(), torch.cat(got.logits).cpu()

    # Each token is one that the two filters allow.
    drawn = logits.gather(1, tokens[0, -NEW_TOKENS:, None])
    assert ((logits > drawn).sum(1) <= 20).all()
    # The CPU, given the same tokens in float32, has nearly the same distribution at each step.
    with torch.no_grad():
        exact = load(torch.float32)(tokens[:, :-1], logits_to_keep=NEW_TOKENS).logits[0]
    assert (logits.softmax(1) - exact.softmax(1)).abs().sum(1).max() < 0.3


def fine_tune(model, tokens, device):
    model, tokens = model.to(device).train(), tokens.to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3 if not WHOLE else 1e-4, fused=True)
    scaler = torch.amp.GradScaler(torch.device(device).type, init_scale=1024)
    history = []
    for _ in range(3):
        loss = model(tokens, labels=tokens).loss
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        history.append([loss.item(), norm.item()])
    return torch.tensor(history)


def test_it_fine_tunes_in_bfloat16_as_on_the_cpu(sim, prompt):
    model, tokens = load(torch.bfloat16, use_kernels=False), prompt["input_ids"]
    if not WHOLE:
        model.model.layers = model.model.layers[:2]
        model.resize_token_embeddings(2048)
        tokens = tokens % 2048
    expected = fine_tune(copy.deepcopy(model), tokens, "cpu")
    got = fine_tune(model, tokens, sim)
    assert got[-1, 0] < 0.9 * got[0, 0]
    torch.testing.assert_close(got, expected, rtol=0.1, atol=0.02)


def test_a_token_and_an_optimizer_step_take_few_launches(tmp_path):
    """Each part of the program follows a call of `sim_resume`, which marks it in the trace."""
    code = f"""import torch, transformers, pdplug, pdplug.torch
sim = pdplug.torch.device("sim:0")
mark = lambda: pdplug.ops.sim_resume(device="sim:0")
model = transformers.AutoModelForCausalLM.from_pretrained("{NAME}", dtype=torch.bfloat16).to(sim)
for count in (1, 2):
    mark()
    model.generate(torch.tensor([[1, 50]], device=sim), min_new_tokens=count, max_new_tokens=count)
mark()
tensors = list(model.model.layers[0].parameters())
optimizer = torch.optim.AdamW(tensors, fused=True)
for tensor in tensors:
    tensor.grad = torch.ones_like(tensor)
for _ in range(2):
    mark()
    optimizer.step()
print(len(tensors))"""
    trace = tmp_path / "trace.json"
    done = run_python("-c", code, timeout=LONG_TIMEOUT, PDPLUG_TRACE=trace, PDPLUG_FALLBACK="error")
    counts = [0]
    for event in json.loads(trace.read_text()):
        if event.get("cat") == "call" and event["tid"] == 1:
            counts[-1] += 1
            if event["name"] == "sim_resume":
                counts[-1] -= 1
                counts.append(0)
    _, one_token, two_tokens, _, _, later_step = counts
    assert 300 < two_tokens - one_token <= 1400
    assert later_step == int(done.stdout) + 1  # and one launch advances all the step counters
