"""Promotion, the forms of an op, and the fallback."""

import itertools
import operator

import pytest
import torch
from torch.testing import assert_close

import pdplug

DTYPES = [torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float64]


@pytest.mark.parametrize("op", [operator.add, operator.mul, operator.truediv, operator.lt])
def test_promotion_is_the_cpu_s(sim, op):
    vectors = [torch.tensor([0, 1, 100]).to(dtype) for dtype in DTYPES]
    points = [torch.tensor(3).to(dtype) for dtype in DTYPES]
    for x, y in itertools.product(vectors + points, [*vectors, *points, True, 300, -2.5, 1e5]):
        others = [y.to(sim)] if torch.is_tensor(y) else []
        if getattr(y, "ndim", 0) == 0:  # a number or a point may stay on the CPU
            others.append(y)
        for other in others:
            assert_close(op(x.to(sim), other).cpu(), op(x, y), equal_nan=True)
            assert_close(op(other, x.to(sim)).cpu(), op(y, x), equal_nan=True)


def test_signed_zeros_and_nans_survive_the_shortcuts(sim):
    x = torch.tensor([0.0, -0.0, float("nan"), float("inf"), -float("inf")])
    for op in (torch.neg, lambda x: x + 0, lambda x: 0 - x, lambda x: x * 0, lambda x: x**0.5):
        assert str(op(x.to(sim)).tolist()) == str(op(x).tolist())


def test_elementwise_results_keep_their_input_s_order(sim):
    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    for op in (torch.relu, torch.sigmoid, lambda x: x[:, :, ::2] * 2, lambda x: x[0, 0, 0] + x):
        assert_close(op(x.to(sim)).cpu(), op(x), check_stride=True)


def test_out_is_resized_converted_or_refused(sim):
    x, out = torch.arange(3, device=sim), torch.empty(0, dtype=torch.float64, device=sim)
    assert torch.add(x, x, alpha=2, out=out) is out and out.tolist() == [0, 3, 6]
    with pytest.raises(RuntimeError, match="can't be cast"):
        x.div_(2)
    with pytest.raises(RuntimeError, match="broadcast shape"):
        x.add_(x[:, None].clone())
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])
    with pytest.raises(RuntimeError, match="single memory location"):
        x[:1].expand(3).neg_()
    assert x.tolist() == [0, 1, 2]


def test_tensors_on_two_devices_are_refused(bridge, sim, missed):
    x = torch.ones(2, device=sim)
    for op in (torch.add, torch.dot, torch.nextafter):
        for other in (x.cpu(), x.to(bridge.device("sim:1"))):
            with pytest.raises(RuntimeError, match="same device"):
                op(x, other)


def test_the_fallback_writes_in_place_and_into_out(late, missed):
    def run(x):
        x[:, ::2].add_(1).digamma_()
        values, indices = x.new_empty(0), x.new_empty(0, dtype=torch.int64)
        torch.mode(x.t(), out=(values, indices))
        x[x > 5] = torch.tensor([-1.0, -2, -3], device=x.device)
        running = torch.zeros(1, device=x.device), torch.ones(1, device=x.device)
        torch.batch_norm(x.view(2, 1, 1, 1, 2, 3), None, None, *running, True, 0.5, 1e-5, False)
        return x, values, indices, x.int() % 2.5, *running

    x = torch.arange(12.0).view(3, 4)
    assert_close(run(x.to(late)), run(x), check_device=False)
    assert {"aten::digamma", "aten::mode", "aten::native_batch_norm"} <= missed()
    (digamma,) = (each for each in pdplug.missed_kernels() if each["op"] == "aten::digamma")
    assert (digamma["device_type"], digamma["dtype"], digamma["calls"]) == ("sim", "float32", 1)
    assert digamma["seconds"] > 0


def test_a_forbidden_fallback_raises_and_changes_nothing(sim):
    x = torch.ones(2, device=sim)
    with pytest.raises(NotImplementedError, match=r"aten::digamma.*PDPLUG_FALLBACK=error"):
        x.digamma_()
    assert x.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="must be a matrix"):
        torch.mm(x, x)


def test_pytorch_s_decompositions_run_rare_ops_on_the_device(sim):
    x, y, labels = torch.randn(4, 3), torch.randn(4, 3), torch.tensor([0, 2, 1, 1])
    for op, arguments in [
        (torch.linalg.cross, (x, y)),
        (lambda x: x.clone().renorm_(2, 0, 0.5), (x,)),
        (torch.nn.functional.multi_margin_loss, (x, labels)),
    ]:
        assert_close(op(*(each.to(sim) for each in arguments)).cpu(), op(*arguments))
    with pytest.raises(RuntimeError, match="must have length 3"):
        torch.linalg.cross(x.to(sim), y.to(sim), dim=0)


def test_sparse_tensors_are_refused(sim, missed):
    with pytest.raises(NotImplementedError, match="sparse"):
        torch.ones(2, device=sim).to_sparse()


def test_the_op_set_is_under_torch_ops(sim):
    ops, x = torch.ops.pdplug, torch.tensor([[1.0, 3.0]])
    for device in (sim, torch.device("cpu")):
        out, mean, variance = ops.layer_norm(x.to(device), None, None, output_mask=[1, 1, 0])
        assert out.device == device and mean.tolist() == [2] and variance is None
        assert ops.full([2], 7, torch.int8, on=device).tolist() == [7, 7]
    with pytest.raises(IndexError, match="axis"):
        ops.softmax(x.to(sim), axis=2)
    with pytest.raises(RuntimeError, match="not implemented"):
        ops.relu(x.to(sim).requires_grad_()).sum().backward()


def test_cdist_of_more_rows_than_one_block_holds(sim):
    def run(x, y):
        distances = torch.cdist(x.requires_grad_(), y, 1)
        return distances.cpu(), torch.autograd.grad(distances.sum(), x)[0].cpu()

    x, y = torch.randn(35, 64), torch.randn(1024, 64)
    assert_close(run(x.to(sim), y.to(sim)), run(x, y))
