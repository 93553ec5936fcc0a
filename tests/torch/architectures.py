"""Tiny models of the common architectures, with random weights. Each function gives a model and its
inputs. The model's result is a tensor, or has the loss and the logits."""

import torch
import transformers
from torch import nn
from torch.nn import functional

VOCABULARY = 50
ENCODER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
DECODER = {**ENCODER, "vocab_size": VOCABULARY, "num_key_value_heads": 2, "head_dim": 8}


def tokens(length=7):
    return torch.randint(3, VOCABULARY, (2, length))


def padded_text():
    ids = tokens()
    mask = (torch.arange(7) < torch.tensor([[7], [5]])).long()
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(mask == 0, -100)}


def labelled_images(size):
    return {"pixel_values": torch.randn(4, 3, size, size), "labels": torch.tensor([0, 1, 1, 0])}


def llama():
    ids = tokens()  # with no mask, so that attention is causal by itself
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER))
    return model, {"input_ids": ids, "labels": ids}


def qwen3():
    return transformers.Qwen3ForCausalLM(transformers.Qwen3Config(**DECODER)), padded_text()


def mixtral():
    config = transformers.MixtralConfig(**DECODER, num_local_experts=4, output_router_logits=True)
    return transformers.MixtralForCausalLM(config), padded_text()


def t5():
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
    config = transformers.T5Config(
        vocab_size=VOCABULARY, **sizes, dropout_rate=0.0, decoder_start_token_id=0
    )
    return transformers.T5ForConditionalGeneration(config), padded_text()


def bert():
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = transformers.BertConfig(vocab_size=VOCABULARY, **ENCODER, **no_dropout)
    return transformers.BertForMaskedLM(config), padded_text()


def whisper():
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 48}
    config = transformers.WhisperConfig(
        vocab_size=VOCABULARY,
        d_model=32,
        num_mel_bins=8,
        max_source_positions=10,
        **{f"{part}_{key}": sizes[key] for part in ("encoder", "decoder") for key in sizes},
        **{f"{name}_token_id": 1 for name in ("pad", "bos", "eos", "decoder_start")},
    )
    inputs = {"input_features": torch.randn(2, 8, 20), "labels": tokens(5)}
    return transformers.WhisperForConditionalGeneration(config), inputs


def vit():
    config = transformers.ViTConfig(**ENCODER, image_size=16, patch_size=4)
    return transformers.ViTForImageClassification(config), labelled_images(16)


def resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2])
    return transformers.ResNetForImageClassification(config), labelled_images(32)


def normed_convolution(inputs, outputs, kernel=1, stride=1, groups=1):
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class InvertedResidual(nn.Module):
    def __init__(self, width, kernel, stride, activation):
        super().__init__()
        inner = 3 * width
        self.expand = nn.Sequential(
            normed_convolution(width, inner),
            activation(inplace=True),
            normed_convolution(inner, inner, kernel, stride, groups=inner),
            activation(inplace=True),
        )
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(inner, width, 1),
            nn.ReLU(),
            nn.Conv2d(width, inner, 1),
            nn.Hardsigmoid(),
        )
        self.project = normed_convolution(inner, width)

    def forward(self, x):
        y = self.expand(x)
        y = self.project(y * self.excite(y))
        return x + y if y.shape == x.shape else y


def mobilenet_v3():
    model = nn.Sequential(
        normed_convolution(3, 8, 3, 2),
        nn.Hardswish(inplace=True),
        InvertedResidual(8, 3, 2, nn.ReLU),
        InvertedResidual(8, 5, 1, nn.Hardswish),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 16),
        nn.Hardswish(),
        nn.Linear(16, 5),
    )
    return model, {"input": torch.randn(4, 3, 24, 24)}


class TimedBlock(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.GroupNorm(4, width), nn.SiLU(), nn.Conv2d(width, outputs, 3, 1, 1))
            for width in (inputs, outputs)
        )
        self.time, self.skip = nn.Linear(16, outputs), nn.Conv2d(inputs, outputs, 1)

    def forward(self, x, time):
        return self.skip(x) + self.second(self.first(x) + self.time(time)[:, :, None, None])


class UNet(nn.Module):
    """As a diffusion model's: it is told the step, and attends to a prompt."""

    def __init__(self):
        super().__init__()
        self.enter, self.leave = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 3, 3, padding=1)
        self.down, self.middle, self.up = TimedBlock(8, 8), TimedBlock(8, 16), TimedBlock(24, 8)
        self.shrink = nn.Conv2d(8, 8, 3, stride=2)
        self.attend = nn.MultiheadAttention(16, 2, kdim=12, vdim=12, batch_first=True)

    def forward(self, image, step, prompt):
        angles = step[:, None] * torch.exp(-torch.arange(8, device=image.device) / 2)
        time = functional.silu(torch.cat([angles.sin(), angles.cos()], -1))
        skipped = self.down(self.enter(image), time)
        x = self.middle(self.shrink(functional.pad(skipped, (0, 1, 0, 1))), time)
        attended, _ = self.attend(x.flatten(2).mT, prompt, prompt, need_weights=False)
        x = functional.interpolate(x + attended.mT.reshape(x.shape), scale_factor=2)
        return self.leave(self.up(torch.cat([x, skipped], 1), time))


def unet():
    image, prompt = torch.randn(2, 3, 8, 8), torch.randn(2, 5, 12)
    return UNet(), {"image": image, "step": torch.tensor([3, 40]), "prompt": prompt}


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.tag = nn.Embedding(VOCABULARY, 8, padding_idx=0), nn.Linear(24, 5)
        self.lstm = nn.LSTM(8, 12, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, ids):
        packed = nn.utils.rnn.pack_padded_sequence(self.embed(ids), [4, 7], True, False)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.tag(states).log_softmax(-1)


def lstm():
    return Tagger(), {"ids": tokens()}
