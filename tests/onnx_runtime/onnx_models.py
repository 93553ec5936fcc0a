"""Real ONNX models, and inputs for them."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

HERE = Path(__file__).resolve().parent
EXPORTS = HERE.parents[1] / ".dev" / "onnx-models"
SMOLLM_KEY_HEADS, SMOLLM_HEAD_SIZE = 3, 64
PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def model_path(name):
    """Downloads a published model, or has onnx_exports.py export one. That takes minutes, once.

    "smollm" is SmolLM2 from PyTorch's exporter, which spells out each norm, rotation and attention.
    "smollm_genai" is from onnxruntime-genai's builder, which uses ONNX Runtime's fused ops.
    """
    if name in PUBLISHED:
        return Path(hf_hub_download(*PUBLISHED[name]))
    if not (EXPORTS / name).exists():
        EXPORTS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=EXPORTS) as unfinished:
            folder = Path(unfinished) / name
            folder.mkdir()
            subprocess.run([sys.executable, HERE / "onnx_exports.py", name, folder], check=True)
            folder.rename(EXPORTS / name)
    return EXPORTS / name / "model.onnx"


def text_inputs(session, batch, length, past=0, padded=True):
    """Random tokens, which follow `past` others. If `padded`, each row is one shorter.

    A model that has a cache gets one of zeros.
    """
    random = np.random.default_rng([batch, length, past])
    mask = np.arange(past + length) < past + length - padded * np.arange(batch)[:, None]
    inputs = {
        "input_ids": random.integers(1000, 30000, (batch, length)),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }
    for entry in session.get_inputs():
        if entry.name.startswith("past_key_values"):
            inputs[entry.name] = np.zeros((batch, SMOLLM_KEY_HEADS, past, SMOLLM_HEAD_SIZE), "f")
    return {entry.name: inputs[entry.name] for entry in session.get_inputs()}


def image_inputs(batch):
    random = np.random.default_rng(batch)
    return {"pixel_values": random.standard_normal((batch, 3, 224, 224), np.float32)}


def next_step(session, inputs, outputs):
    """The inputs with which a model that has a cache goes on from its likeliest tokens."""
    tokens = outputs[0][:, -1:].argmax(-1)
    mask = np.hstack([inputs["attention_mask"], np.ones_like(tokens)])
    names = [entry.name.replace("present", "past_key_values") for entry in session.get_outputs()]
    cache = dict(zip(names[1:], outputs[1:], strict=True))
    return {"input_ids": tokens, "attention_mask": mask, **cache}
