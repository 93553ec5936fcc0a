"""Real models, most with their real weights, against PyTorch on the CPU."""

import pytest
import torch

TEXTS = ["A plugin is one shared object.", "It runs in every host, and is never rebuilt for one."]


@pytest.fixture(scope="module")
def transformers():
    import transformers

    return transformers


def on_both(model, inputs, device, run):
    with torch.no_grad():
        expected = run(model, inputs)
        got = run(model.to(device), {name: value.to(device) for name, value in inputs.items()})
    assert got.device == device
    return got.cpu(), expected


def relative_error(got, expected):
    return ((got - expected).abs().max() / expected.abs().max()).item()


def image():
    pixels = torch.randn(1, 3, 28, 28, generator=torch.Generator().manual_seed(0))
    return {"pixel_values": torch.nn.functional.interpolate(pixels, size=224, mode="bilinear")}


def test_distilgpt2_generates_the_same_tokens(transformers, sim):
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    inputs = transformers.AutoTokenizer.from_pretrained(name)(
        "The hardware vendor wrote one plugin, and then", return_tensors="pt"
    )
    options = {"min_new_tokens": 32, "max_new_tokens": 32, "do_sample": False}
    got, expected = on_both(model, inputs, sim, lambda model, x: model.generate(**x, **options))
    assert got.tolist() == expected.tolist()
    assert got.shape[1] == inputs["input_ids"].shape[1] + 32 and len(got.unique()) > 16
    assert model.lm_head.weight is model.transformer.wte.weight


def test_minilm_gives_the_same_embeddings(transformers, sim):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = transformers.AutoModel.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(TEXTS, padding=True, return_tensors="pt")
    results = on_both(model, inputs, sim, lambda model, x: model(**x).last_hidden_state)
    assert relative_error(*results) < 1e-4


def test_resnet50_gives_the_same_logits(transformers, sim):
    model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    assert relative_error(*on_both(model, image(), sim, lambda model, x: model(**x).logits)) < 1e-4


def test_flan_t5_generates_the_same_tokens(transformers, sim):
    name = "google/flan-t5-small"
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompts = [f"Translate to German: {text}" for text in TEXTS]
    inputs = tokenizer(prompts, padding=True, return_tensors="pt")
    got, expected = on_both(model, inputs, sim, lambda m, x: m.generate(**x, max_new_tokens=12))
    assert got.tolist() == expected.tolist()
    assert len(got.unique()) > 10


def test_vit_gives_the_same_logits(transformers, sim):
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    assert relative_error(*on_both(model, image(), sim, lambda model, x: model(**x).logits)) < 1e-4


@pytest.mark.parametrize(
    ("family", "experts"),
    [("Mixtral", {"num_local_experts": 4}), ("Qwen3Moe", {"num_experts": 4})],
)
def test_a_mixture_of_experts_gives_the_same_logits_and_gradients(
    transformers, sim, family, experts
):
    sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "num_experts_per_tok": 2}
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**sizes, **heads, **experts)
    model, tokens = transformers.AutoModelForCausalLM.from_config(config), torch.randint(64, (2, 9))

    def run(device):
        output = model.to(device)(tokens.to(device), labels=tokens.to(device))
        return output.logits, *torch.autograd.grad(output.loss, list(model.parameters()))

    for expected, got in zip(run("cpu"), run(sim), strict=True):
        assert relative_error(got.cpu(), expected) < 1e-4
