"""Fusion of the formulas that real Hugging Face modules spell out, against PyTorch's CPU."""

import collections
import copy
import ctypes
import math
import re

import pytest
import torch
from processes import run_python

FUSED_STAGE = 1
SIZES = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
LAYERS = 2
DECODER = SIZES | {"num_hidden_layers": LAYERS, "num_key_value_heads": 2, "head_dim": 8}
DECODER_OPS = {
    "rms_norm": 2 * LAYERS + 1,
    "rotary_embedding": 2 * LAYERS,
    "attention": LAYERS,
    "swiglu": LAYERS,
}
# The configuration of each model, and how many calls of each fused op it comes to.
MODELS = {
    "llama": (DECODER, DECODER_OPS),
    "qwen3": (DECODER, DECODER_OPS | {"rms_norm": 4 * LAYERS + 1}),
    "phi3": (DECODER | {"pad_token_id": 0, "eos_token_id": 0}, DECODER_OPS),
    "gemma": (DECODER, DECODER_OPS | {"swiglu": 0}),
    "gpt2": (
        {"vocab_size": 50, "n_embd": 32, "n_layer": LAYERS, "n_head": 4},
        {"attention": LAYERS, "gelu": LAYERS},
    ),
    "bert": (
        SIZES | {"num_hidden_layers": LAYERS, "hidden_act": "gelu_python"},
        {"attention": LAYERS, "gelu": LAYERS},
    ),
    "t5": (
        {"vocab_size": 50, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": LAYERS}
        | {"num_heads": 4, "feed_forward_proj": "gated-gelu"},
        {"rms_norm": 2 * LAYERS + 1, "attention": LAYERS, "gelu": LAYERS},
    ),
}


def fuse(function, *inputs):
    """The result of a replay of `function` on sim:0, on the CPU, and the ops of its program.

    It records the eager calls through the C API, which is far quicker than torch.compile.
    """
    library = ctypes.CDLL("libpdplug.so.1")  # the one that is loaded

    def call(name, *arguments, gives=ctypes.c_void_p):
        words = [ctypes.c_void_p] * len(arguments)
        return ctypes.CFUNCTYPE(gives, *words)((name, library))(*arguments)

    recording = call("PD_NewRecording", call("PD_GetPlace", b"sim:0", None), None)
    try:
        result = eagerly(function, *inputs)
        program = call("PD_RecordingFinish", recording, None, 0, None, 0, 0, None)
    finally:
        call("PD_DeleteRecording", recording, gives=None)
    text = call("PD_ProgramGetText", program, FUSED_STAGE, None, gives=ctypes.c_char_p).decode()
    call("PD_ProgramReplay", program, None, 0, None, 0, None, gives=None)
    call("PD_DeleteProgram", program, gives=None)
    return result.cpu(), collections.Counter(re.findall(r" = (\w+)\(", text))


def error(result, exact):
    return (result.cpu().double() - exact).square().mean().sqrt().item()


def make_model(name, attention):
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **MODELS[name][0])
    kind = transformers.AutoModelForTextEncoding if name == "t5" else transformers.AutoModel
    model = kind.from_config(config, attn_implementation=attention).eval()
    # A new model's norms have weights of 1, and its scores are all near 0.
    for parameter in model.parameters():
        parameter.data.normal_(0.5 if parameter.dim() == 1 else 0, 0.2)
    return model


def run_model(model, run, device, dtype):
    model = copy.deepcopy(model).to(device, dtype)
    ids = torch.arange(24).reshape(2, 12) * 7 % 50
    mask = torch.full((2, 1, 12, 12), torch.finfo(dtype).min, dtype=dtype).triu(1)
    return run(
        lambda ids, mask: model(ids, attention_mask=mask, use_cache=False)[0],
        ids.to(device),
        mask.to(device),
    )


@torch.no_grad()
def eagerly(function, *inputs):
    return function(*inputs)


@pytest.mark.parametrize(
    ("name", "attention"), [*((name, "eager") for name in MODELS), ("llama", "sdpa")]
)
def test_a_models_formulas_are_fused(late, name, attention):
    model = make_model(name, attention)
    result, ops = run_model(model, fuse, late, torch.float32)
    assert {op: ops[op] for op in MODELS[name][1]} == MODELS[name][1]
    assert ops["softmax"] == ops["mean"] == 0
    expected = run_model(model, eagerly, "cpu", torch.float32)
    torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["llama", "gpt2", "t5"])
def test_a_16_bit_model_is_no_less_exact_for_being_fused(sim, name, dtype):
    model = make_model(name, "eager").to(dtype)
    exact = run_model(model, eagerly, "cpu", torch.float64)
    result, ops = run_model(model, fuse, sim, dtype)
    assert {op: ops[op] for op in MODELS[name][1]} == MODELS[name][1]
    assert error(result, exact) <= error(run_model(model, eagerly, sim, dtype), exact)


def test_a_decoding_step_with_a_static_cache_repeats_no_keys(late):
    from transformers import StaticCache

    def decode(model, run, device):
        model = copy.deepcopy(model).to(device)
        cache = StaticCache(model.config, max_cache_len=8)
        eagerly(lambda ids: model(ids, past_key_values=cache), torch.tensor([[3, 1, 4]]).to(device))
        return run(
            lambda ids, mask: model(ids, attention_mask=mask, past_key_values=cache)[0],
            torch.tensor([[9]]).to(device),
            (torch.arange(8) < 4).reshape(1, 1, 1, 8).to(device),
        )

    model = make_model("llama", "sdpa")
    result, ops = decode(model, fuse, late)
    assert {op: ops[op] for op in DECODER_OPS} == DECODER_OPS
    assert ops["copy"] < LAYERS
    torch.testing.assert_close(result, decode(model, eagerly, "cpu"), rtol=1e-4, atol=1e-4)


def activation(name):
    from transformers.activations import ACT2FN

    return lambda x, w: ACT2FN[name](x)


def bloom_gelu(x, w):
    from transformers.models.bloom.modeling_bloom import bloom_gelu_forward

    return bloom_gelu_forward(x)


def constant(value, like):
    """An ONNX graph has each constant as a tensor."""
    return torch.tensor(value, dtype=like.dtype).to(like.device)


def exported_layer_norm(x, w):
    centred = x - x.mean(-1, keepdim=True)
    variance = centred.pow(constant(2, x)).mean(-1, keepdim=True)
    return centred / (variance + constant(1e-3, x)).sqrt() * w + w


def exported_rms_norm(x, w):
    power = x.pow(constant(2, x)).mean(-1, keepdim=True) + constant(1e-3, x)
    return w * (x * (constant(1, x) / power.sqrt()))


def exported_gelu(x, w):
    return x * ((x / constant(math.sqrt(2), x)).erf() + constant(1, x)) * constant(0.5, x)


def exported_attention(x, w):
    root = constant(32**-0.25, x)
    return ((x * root) @ (x.transpose(-1, -2) * root)).softmax(-1) @ x


def masked_attention(x, w):
    is_future = torch.ones(8, 8, dtype=torch.bool, device=x.device).triu(1)
    return (x @ x.mT / math.sqrt(32)).masked_fill(is_future, -math.inf).softmax(-1) @ x


FORMULAS = {
    "gelu_new": (activation("gelu_new"), "gelu"),
    "gelu_fast": (activation("gelu_fast"), "gelu"),
    "gelu_accurate": (activation("gelu_accurate"), "gelu"),
    "gelu_python": (activation("gelu_python"), "gelu"),
    "bloom_gelu": (bloom_gelu, "gelu"),
    "exported_gelu": (exported_gelu, "gelu"),
    "exported_layer_norm": (exported_layer_norm, "layer_norm"),
    "exported_rms_norm": (exported_rms_norm, "rms_norm"),
    "exported_swiglu": (lambda x, w: x * x.sigmoid() * x.cos(), "swiglu"),
    "exported_linear": (lambda x, w: x @ w.outer(w) + w, "linear"),
    "exported_attention": (exported_attention, "attention"),
    "masked_attention": (masked_attention, "attention"),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_is_fused_and_no_less_exact(sim, name, dtype):
    formula, op = FORMULAS[name]
    torch.manual_seed(0)
    inputs = [torch.randn(2, 4, 8, 32).to(dtype), torch.randn(32).to(dtype)]
    exact = formula(*(x.double() for x in inputs))
    on_sim = [x.to(sim) for x in inputs]
    result, ops = fuse(formula, *on_sim)
    assert ops[op] == 1
    if dtype == torch.float32:
        torch.testing.assert_close(result, exact.float(), rtol=1e-4, atol=1e-4)
    else:
        assert error(result, exact) <= error(formula(*on_sim), exact)


SPELLED_SWIGLU = """
import pdplug
x = pdplug.empty((4,), "float32", device="sim:0")
print(pdplug.record(lambda x: pdplug.ops.multiply(pdplug.ops.silu(x), x), x).text())
"""


@pytest.mark.parametrize(("kernels", "is_fused"), [("all", True), ("core", False)])
def test_a_composite_is_not_enough_for_fusion(kernels, is_fused):
    text = run_python("-c", SPELLED_SWIGLU, PDPLUG_SIM_KERNELS=kernels).stdout
    assert ("swiglu(" in text, "multiply(" in text) == (is_fused, not is_fused)


def test_a_compiled_llama_is_fused(sim, programs):
    model = make_model("llama", "eager")

    def compiled(function, *inputs):
        return eagerly(torch.compile(function), *inputs)

    result = run_model(model, compiled, sim, torch.float32)
    text = "".join(program.fused for program in programs())
    assert {op: text.count(f" = {op}(") for op in DECODER_OPS} == DECODER_OPS
    expected = run_model(model, eagerly, "cpu", torch.float32)
    torch.testing.assert_close(result.cpu(), expected, rtol=1e-4, atol=1e-4)
