"""Training on a plugin's device, against the CPU, with no fallback."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def cnn():
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3, groups=2),
        nn.ReLU(),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(32, 5),
    )
    return model, torch.randn(16, 3, 12, 12), torch.randint(5, (16,))


class Transformer(nn.Module):
    is_causal = None  # PyTorch then reads the mask on the host, to find out

    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(20, 16), nn.Embedding(6, 16)
        layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(16, 20)
        self.head.weight = self.tokens.weight

    def forward(self, tokens):
        x = self.tokens(tokens) + self.places(torch.arange(6, device=tokens.device))
        mask = nn.Transformer.generate_square_subsequent_mask(6, device=tokens.device)
        return self.head(self.layers(x, mask, is_causal=self.is_causal)).transpose(1, 2)


def transformer():
    tokens = torch.randint(20, (8, 7))
    return Transformer(), tokens[:, :-1], tokens[:, 1:]


OPTIMIZERS = {
    "sgd": lambda parameters: torch.optim.SGD(parameters, 0.03, momentum=0.9, weight_decay=1e-3),
    "adam": lambda parameters: torch.optim.Adam(parameters, 0.01),
}


def train(model, x, y, make_optimizer, device):
    optimizer = make_optimizer(model.parameters())  # before the move, which must not orphan it
    model.to(device)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x.to(device)), y.to(device))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
        losses.append(loss.item())
    with torch.no_grad():
        return torch.tensor(losses), model.eval()(x.to(device)).cpu()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("make", [cnn, transformer])
def test_twenty_steps_give_the_cpu_s_losses(sim, make, optimizer):
    torch.manual_seed(0)
    model, x, y = make()
    expected, evaluated = train(copy.deepcopy(model), x, y, OPTIMIZERS[optimizer], "cpu")
    losses, result = train(model, x, y, OPTIMIZERS[optimizer], sim)
    assert expected[-1] < 0.7 * expected[0]
    assert_close(losses, expected, rtol=1e-4, atol=1e-5)
    assert_close(result, evaluated, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_layers_have_the_cpu_s_gradients(sim, kind):
    torch.manual_seed(0)
    model, x = kind(3, 4, num_layers=2, bidirectional=True), torch.randn(5, 2, 3)
    moved = copy.deepcopy(model).to(sim)
    model(x)[0].square().sum().backward()
    moved(x.to(sim))[0].square().sum().backward()
    for ours, theirs in zip(moved.parameters(), model.parameters(), strict=True):
        assert_close(ours.grad.cpu(), theirs.grad)


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.filterwarnings("ignore:.*nested", "ignore:enable_nested_tensor")
def test_the_inference_paths_of_attention_layers(sim, norm_first):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first)
    model, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 5, 8)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])

    def run(x, padding):
        attended = model.layers[0].self_attn(x, x, x, key_padding_mask=padding)
        return model(x, src_key_padding_mask=padding).cpu()[~padding.cpu()], *attended

    with torch.no_grad():
        expected = run(x, padding)
        model.to(sim)
        assert_close(run(x.to(sim), padding.to(sim)), expected, check_device=False)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_dropout(sim, reentrant):
    x = torch.ones(1000, device=sim, requires_grad=True)
    y = checkpoint(lambda x: nn.functional.dropout(x, 0.5) * x, x, use_reentrant=reentrant)
    torch.rand(3, device=sim)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y) and 400 < y.count_nonzero() < 600


def test_autocast_narrows_products_and_widens_losses(sim):
    torch.manual_seed(0)
    model, x, y = cnn()
    expected = nn.functional.cross_entropy(model(x), y)
    with torch.autocast("pdplug", torch.bfloat16):
        logits = model.to(sim)(x.to(sim))
        loss = nn.functional.cross_entropy(logits, y.to(sim))
    loss.backward()
    assert (logits.dtype, loss.dtype) == (torch.bfloat16, torch.float32)
    assert model[0].weight.grad.dtype == torch.float32
    assert_close(loss.cpu(), expected, rtol=0.02, atol=0)


def test_backward_on_the_second_device_and_across_devices(bridge, late):
    x = torch.tensor([1.0, 2.0], device=late, requires_grad=True)
    (x.to(bridge.device("sim:1")) ** 3).cpu().sum().backward()
    assert x.grad.device == late and x.grad.tolist() == [3, 12]


def test_backward_runs_on_the_forward_s_stream(late):
    x = torch.tensor([1.0, 2.0], device=late, requires_grad=True)
    seen = []
    with torch.Stream(late) as side:
        y = x * x
        y.register_hook(lambda _: seen.append(torch.accelerator.current_stream(late)))
    y.sum().backward()
    assert seen == [side] and x.grad.tolist() == [2, 4]


def test_an_exception_in_a_backward_hook_reaches_the_caller(sim):
    y = torch.ones(2, device=sim, requires_grad=True) * 2
    y.register_hook(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        y.sum().backward()
