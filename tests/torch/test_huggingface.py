"""docs/huggingface.md: its code, and each row of its table."""

import os
import sys

import pytest
import torch
from processes import LONG_TIMEOUT, python_path, run, run_python
from torch.testing import assert_close

VARIABLE = "ACCELERATE_TORCH_DEVICE"


@pytest.fixture(scope="module")
def page(code_blocks):
    names = ["start", "trainer", "ranks", "lightning"]
    return dict(zip(names, code_blocks("docs/huggingface.md", "python"), strict=True))


@pytest.fixture
def started(sim, page, tmp_path, monkeypatch):
    """The variables of the page's first block. Leaves Accelerate and the environment as found."""
    from accelerate.state import AcceleratorState

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    variables = {}
    exec(page["start"], variables)
    yield variables
    AcceleratorState._reset_state(reset_partial_state=True)


def load(**options):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained("llama", **options)


def test_lora_in_bfloat16_resumes_to_the_weights_of_an_unbroken_run(started, page, sim):
    exec(page["trainer"], started)
    model = started["resumed"]
    assert all(value.any() for name, value in model.named_parameters() if "lora_B" in name)
    dtypes = []
    model.lm_head.register_forward_hook(lambda _, __, output: dtypes.append(output.dtype))
    model(torch.tensor([[1, 2]], device=sim))
    assert dtypes == [torch.bfloat16]

    # Without the device's state the run differs, so it was that which made it right.
    path = "unbroken/checkpoint-2/rng_state.pth"
    states = torch.load(path, weights_only=False)
    torch.save(states | {"cpu": states["cpu"].clone()}, path)
    other = started["train"]("other", "unbroken/checkpoint-2")
    assert not all(map(torch.equal, other.parameters(), model.parameters()))

    peft = started["peft"]
    with pytest.raises(Exception, match=f"device {sim.type} is invalid"):
        peft.PeftModel.from_pretrained(load(), "unbroken/checkpoint-4")
    loaded = peft.PeftModel.from_pretrained(
        load(device_map=sim), "unbroken/checkpoint-4", torch_device="cpu"
    )
    assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_trainer_s_defaults_use_the_device_and_leave_the_cpu_to_be_asked_for(started, sim):
    from transformers import Trainer, TrainingArguments

    def train(**options):
        data = [{"input_ids": row, "labels": row} for row in torch.arange(64).view(8, 8)]
        trainer = Trainer(load(), TrainingArguments("out", **options), train_dataset=data)
        loss = trainer.train().training_loss
        assert VARIABLE not in os.environ
        return trainer.model.device, loss, trainer.evaluate(data)["eval_loss"]

    (device, *losses), (cpu, *expected) = train(), train(use_cpu=True)
    assert (device, cpu) == (sim, torch.device("cpu"))
    assert losses == pytest.approx(expected, rel=1e-5)


def test_the_user_s_own_choice_of_device_stays(started):
    from transformers import TrainingArguments

    os.environ[VARIABLE] = "cpu"
    assert TrainingArguments("out").device == torch.device("cpu")
    assert torch.accelerator.is_available() and os.environ[VARIABLE] == "cpu"


@pytest.mark.parametrize("precision", ["no", "bf16", "fp16"])
def test_accelerate_resumes_with_dropout(started, sim, precision):
    from accelerate import Accelerator

    accelerator = Accelerator(mixed_precision=precision)
    model = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(16, 2))
    model, optimizer = accelerator.prepare(model, torch.optim.Adam(model.parameters()))

    def step():
        optimizer.zero_grad()
        accelerator.backward(model(torch.ones(4, 16, device=sim)).square().mean() / 64)
        optimizer.step()
        return model[1].weight.detach().cpu()

    first = step()
    accelerator.save_state("state")
    second = step()
    accelerator.load_state("state")
    assert torch.equal(step(), second) and not torch.equal(first, second)


def test_ranks_that_would_train_alone_are_refused(started):
    from transformers import TrainingArguments

    os.environ.update(LOCAL_RANK="0", WORLD_SIZE="2")
    with pytest.raises(RuntimeError, match=r"each rank would train alone.*use_cpu=True"):
        TrainingArguments("out")


def test_ways_to_load(started, sim):
    from safetensors.torch import load_file

    tokens = torch.tensor([[1, 5, 9]])
    expected = load()(tokens).logits
    for device_map in (sim, str(sim), sim.index, "auto"):
        model = load(device_map=device_map).train()
        assert {value.device.type for value in model.parameters()} == {sim.type}
        assert_close(model(tokens.to(model.device)).logits.cpu(), expected)

    weights = load_file("llama/model.safetensors", device=sim.index)
    assert {value.device for value in weights.values()} == {sim}
    assert_close(weights, load_file("llama/model.safetensors"), check_device=False)


def test_a_pipeline(started, sim):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, pipeline

    words = Tokenizer(models.WordLevel({str(number): number for number in range(64)}, "0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words)
    on_device, default = (
        pipeline("text-generation", "llama", tokenizer=tokenizer, **options)
        for options in ({"device": sim}, {})
    )
    assert (on_device.model.device, default.model.device.type) == (sim, "cpu")
    moved = pipeline("text-generation", load(device_map=sim), tokenizer=tokenizer, device=0)
    assert moved.model.device.type == "cpu"
    options = {"max_new_tokens": 4, "do_sample": False}
    assert on_device("1 5 9", **options) == default("1 5 9", **options)


def test_the_page_s_lines_are_still_needed(started, sim):
    """When a library learns PyTorch's accelerator, its row can leave the table."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file
    from transformers import TrainingArguments

    with pytest.raises(SafetensorError, match=f"device {sim} is invalid"):
        load_file("llama/model.safetensors", device=str(sim))
    with pytest.raises(ValueError, match="Your setup doesn't support bf16/gpu"):
        TrainingArguments("out", bf16=True)
    del os.environ["USE_HUB_KERNELS"]
    with pytest.raises(ValueError, match="Unsupported device type"):
        load(device_map=sim)


# With PDPLUG_TORCH_NAME=sim, the simulator stands for a vendor.
NAMES = ["pdplug", "sim"]
SETTINGS = {"PDPLUG_FALLBACK": "error", "GLOO_SOCKET_IFNAME": "lo", "timeout": LONG_TIMEOUT}

RANKS_AGREE = """
assert device.type == os.environ["PDPLUG_TORCH_NAME"]
weights = torch.cat([value.detach().flatten() for value in resumed.parameters()])
both = [torch.empty_like(weights) for _ in range(2)]
with torch.profiler.profile() as profile:
    torch.distributed.all_gather(both, weights)
assert not any("gloo" in event.name for event in profile.events())
assert torch.equal(*both)
assert transformers.TrainerState.load_from_json(
    "unbroken/checkpoint-4/trainer_state.json"
).epoch > 1  # alone, four steps would be two thirds of the data

import accelerate

accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
accelerator = accelerate.Accelerator(cpu=True, mixed_precision="bf16")
line = accelerator.prepare(torch.nn.Linear(1, 1))
accelerator.backward(line(torch.full([1], 1.0 + accelerator.process_index, device=device)).sum())
assert accelerator.gather(line.module.weight.grad).tolist() == [[1.5], [1.5]]
torch.distributed.destroy_process_group()
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_two_ranks_resume(page, tmp_path, name):
    trainer = page["trainer"].replace("max_steps=", "use_cpu=True, max_steps=")
    code = page["start"] + page["ranks"] + trainer + RANKS_AGREE
    own_folder = """'llama' + os.environ["RANK"]"""  # or each would write over the other's model
    (tmp_path / "train.py").write_text(code.replace('"llama"', own_folder))
    options = "--nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    command = ["-m", "torch.distributed.run", *options.split(), "--local-addr=127.0.0.1"]
    run_python(*command, "train.py", cwd=tmp_path, PDPLUG_TORCH_NAME=name, **SETTINGS)


@pytest.fixture(scope="module")
def lightning_site(root, tmp_path_factory):
    site = tmp_path_factory.mktemp("lightning")
    pins = root / "tests/requirements-lightning.txt"
    command = ["-m", "pip", "install", "--no-deps", f"--target={site}", "-r", pins]
    run(sys.executable, *command, timeout=LONG_TIMEOUT)
    return site


LIGHTNING_MATCHES_THE_CPU = """
import pytest

assert device.type == os.environ["PDPLUG_TORCH_NAME"]


class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.line = torch.nn.Linear(4, 1)

    def training_step(self, batch):
        self.used = batch.device
        return self.line(batch).square().mean() / 16

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1, momentum=0.5)


def fit(epochs, checkpoint=None, **options):
    model, trainer = Line(), lightning.Trainer(max_epochs=epochs, **options)
    trainer.fit(model, torch.utils.data.DataLoader(torch.eye(4), 2), ckpt_path=checkpoint)
    return model, trainer.checkpoint_callback.best_model_path


second = pdplug.torch.device("sim:1")
expected, _ = fit(2)
_, checkpoint = fit(1, strategy=DeviceStrategy(second))
resumed, _ = fit(2, checkpoint, strategy=DeviceStrategy(second))
strategy = DeviceStrategy(device)
scaled, _ = fit(2, strategy=strategy, precision="16-mixed")
assert strategy.precision_plugin.scaler.get_scale() > 1
assert (expected.used.type, resumed.used, scaled.used) == ("cpu", second, device)
torch.testing.assert_close(resumed.state_dict(), expected.state_dict())
torch.testing.assert_close(scaled.state_dict(), expected.state_dict(), atol=1e-3, rtol=0)

with pytest.raises(ValueError, match="one device that it was given, not on devices=2"):
    lightning.Trainer(strategy=DeviceStrategy(device), devices=2)
with pytest.raises(ValueError, match="expected a plugin's device, got cpu"):
    DeviceStrategy("cpu")
with pytest.raises(ValueError, match="there is no device"):
    DeviceStrategy(f"{device.type}:9")
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_one_process_and_lightning(page, lightning_site, tmp_path, name):
    code = page["start"] + page["trainer"] + page["lightning"] + LIGHTNING_MATCHES_THE_CPU
    settings = SETTINGS | {"PYTHONPATH": python_path(lightning_site), "PDPLUG_TORCH_NAME": name}
    run_python("-c", code, cwd=tmp_path, **settings)
