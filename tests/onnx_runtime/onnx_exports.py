"""Exports a model to ONNX, for onnx_models.py. The arguments are its name and a folder."""

import runpy
import sys
import tempfile
from pathlib import Path

import torch
import transformers

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_genai_builder(path, precision):
    # Run as a command, the builder would load the system's libstdc++, which may be too old for
    # PyTorch. Here PyTorch has loaded its own.
    with tempfile.TemporaryDirectory() as cache:
        sys.argv[1:] = ["-m", SMOLLM, "-o", str(path.parent), "-c", cache, "-p", precision]
        sys.argv += ["-e", "cpu", "--extra_options", "hf_token=false"]
        runpy.run_module("onnxruntime_genai.models.builder", run_name="__main__")


def export_resnet(path):
    model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    torch.onnx.export(
        model.eval(),
        (torch.zeros(2, 3, 224, 224),),
        path,
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_shapes=[{0: "batch"}],
    )


class Decoder(torch.nn.Module):
    """A language model whose cache, if it has one, is a list of each layer's keys and values."""

    def __init__(self, name):
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def forward(self, ids, mask, past):
        if not past:
            return self.model(ids, attention_mask=mask, use_cache=False).logits
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(half for layer in cache.layers for half in (layer.keys, layer.values))


def export_decoder(path, name, with_cache):
    """The inputs and outputs get the names that the builder gives them."""
    decoder = Decoder(name).eval()
    config = decoder.model.config
    layers = range(config.num_hidden_layers if with_cache else 0)
    halves = [f"{layer}.{half}" for layer in layers for half in ("key", "value")]
    past = [torch.zeros(2, config.num_key_value_heads, 3, config.head_dim) for _ in halves]
    ids = torch.ones(2, 5, dtype=torch.int64)
    mask = torch.ones(2, 8 if with_cache else 5, dtype=torch.int64)
    any_size = torch.export.Dim.DYNAMIC
    torch.onnx.export(
        decoder,
        (ids, mask, past),
        path,
        input_names=["input_ids", "attention_mask", *(f"past_key_values.{h}" for h in halves)],
        output_names=["logits", *(f"present.{h}" for h in halves)],
        dynamic_shapes=[
            {0: any_size, 1: any_size},
            {0: any_size, 1: any_size},
            [{0: any_size, 2: any_size} for _ in halves],
        ],
    )


EXPORTERS = {
    "resnet": export_resnet,
    "distilgpt2": lambda path: export_decoder(path, "distilbert/distilgpt2", with_cache=False),
    "smollm": lambda path: export_decoder(path, SMOLLM, with_cache=True),
    "smollm_genai": lambda path: run_genai_builder(path, "fp32"),
    "smollm_genai_int4": lambda path: run_genai_builder(path, "int4"),
}

if __name__ == "__main__":
    EXPORTERS[sys.argv[1]](Path(sys.argv[2]) / "model.onnx")
