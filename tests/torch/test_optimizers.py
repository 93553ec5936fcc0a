"""Fused Adam, GradScaler and clipping on a plugin's device, against the CPU, with no fallback."""

import copy

import pytest
import torch
from torch.testing import assert_close

SHAPES = [(), (5,), (2, 3, 4, 4), (0, 3), (1100,)]


def parameters(device, dtype=torch.float32):
    generator = torch.Generator().manual_seed(0)
    made = [torch.randn(shape, generator=generator).to(device, dtype) for shape in SHAPES]
    made[2] = made[2].contiguous(memory_format=torch.channels_last)
    return [x.requires_grad_() for x in made]


def loss_of(params):
    return sum((x.float() * x.float()).sum() for x in params)


def on_cpu(params, optimizer):
    states = [{name: x.cpu() for name, x in optimizer.state[p].items()} for p in params]
    return [p.cpu() for p in params], states


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (torch.optim.AdamW, {}),
        (torch.optim.AdamW, {"amsgrad": True, "maximize": True, "lr": torch.tensor(0.25)}),
        (torch.optim.Adam, {"weight_decay": 0.5}),
    ],
)
def test_fused_adam_gives_the_cpu_s_steps(sim, kind, options, dtype):
    def train(device):
        params = parameters(device, dtype)
        optimizer = kind(params, **{"lr": 0.1, "fused": True, **options})
        for step in range(4):
            optimizer.zero_grad()
            # The second step leaves a parameter out, so its counter falls behind its neighbours'.
            loss_of(params[:1] + params[2:] if step == 1 else params).backward()
            optimizer.step()
            if step == 2:
                optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
        return on_cpu(params, optimizer)

    assert_close(train(sim), train("cpu"))


def test_a_step_counter_keeps_its_views(sim):
    params = parameters(sim)
    optimizer = torch.optim.AdamW(params, fused=True)
    loss_of(params).backward()
    optimizer.step()
    state = optimizer.state[params[1]]
    state["step"] = state["step"].clone()
    optimizer.state[params[2]]["step"] = optimizer.state[params[2]]["step"].clone()
    view = state["step"].view(1)
    optimizer.step()
    optimizer.step()
    assert view.tolist() == [3]
    assert [optimizer.state[p]["step"].item() for p in params] == [3] * len(params)


@pytest.mark.parametrize("clips", [False, True])
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_grad_scaler_skips_a_step_that_overflows(sim, dtype, fused, clips):
    def train(device):
        params = parameters(device, dtype)
        optimizer = torch.optim.AdamW(params, 0.1, fused=fused)
        scaler = torch.amp.GradScaler(torch.device(device).type, growth_interval=2)
        scales = []
        for step in range(4):
            optimizer.zero_grad()
            scaler.scale(loss_of(params) * (torch.inf if step == 1 else 1)).backward()
            if clips:
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_(params, 1.0)
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales == [65536, 32768, 32768, 65536]
        return on_cpu(params, optimizer)

    tolerance = {"rtol": 0.03, "atol": 0.01} if dtype == torch.bfloat16 else {}
    assert_close(train(sim), train("cpu"), **tolerance)


def test_fused_adamw_takes_narrow_moments_and_a_rate_on_the_device(sim):
    def step(device, moments):
        param, grad = torch.linspace(-2, 2, 18, device=device).view(2, 9).clone()
        mean, square = torch.full((2, 9), 0.25, dtype=moments, device=device)
        count, rate = torch.tensor([3, 0.125], device=device)
        options = {"beta1": 0.9, "beta2": 0.99, "weight_decay": 0.1, "eps": 1e-8}
        lists = [param], [grad], [mean], [square], [], [count]
        torch._fused_adamw_(*lists, lr=rate, amsgrad=False, maximize=False, **options)
        return param.cpu(), mean.cpu().bfloat16(), square.cpu().bfloat16()

    assert_close(step(sim, torch.bfloat16), step("cpu", torch.float32))
