"""`pdplug run` on a published model's weights gives the same bits as PyTorch."""

import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

NAME = "embeddings.word_embeddings.weight"


@pytest.fixture(scope="module")
def model():
    return hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")


@pytest.mark.parametrize("device", ["cpu", "sim:0"])
def test_cast_and_transpose_the_word_embeddings(pdplug, model, tmp_path, device):
    out = tmp_path / "out.safetensors"

    def check(op, source, attr, expected):
        words = ["run", op, source, "--attr", attr, "--device", device, "-o", out]
        pdplug(*words, PDPLUG_FALLBACK="error")
        actual = load_file(out)["out"]
        assert actual.dtype == expected.dtype
        assert torch.equal(actual.view(torch.uint8), expected.contiguous().view(torch.uint8))

    weights = load_file(model)[NAME]
    check("cast", f"{model}:{NAME}", "dtype=bfloat16", weights.bfloat16())
    check("transpose", out, "perm=1,0", weights.bfloat16().T)
    check("transpose", f"{model}:{NAME}", "perm=1,0", weights.T)
