"""Checks of a plugin's own ops, which test_vendor_ops.py runs in a process of their own, since a
plugin's device stays in the process for good."""

import os
import sys

import pytest
import torch
from torch.testing import assert_close

import pdplug.torch

pdplug.torch.load_plugin(sys.argv[1])
ACME, SIM = map(pdplug.torch.device, ("acme:0", "sim:0"))
ops = torch.ops.pdplug


def on_acme(*tensors):
    return [x.detach().to(ACME).requires_grad_(x.requires_grad) for x in tensors]


def same(ours, expected):
    assert_close(ours, expected, check_device=False)


def missed():
    return {each["op"] for each in pdplug.missed_kernels(clear=True)}


def an_op_writes_its_input():
    cache, x = on_acme(torch.zeros(5), torch.tensor([1.0, 2.0]))
    version = cache._version
    assert ops.store(cache, x, 1) is None
    ops.store.acme(cache[3:], x)
    assert cache.tolist() == [0, 1, 2, 1, 2]
    assert (cache._version, x._version) == (version + 2, 0)
    with pytest.raises(IndexError, match="does not fit"):
        ops.store(cache, x, 4)
    # Autograd notices that a tensor which it has saved has changed.
    result = ops.gate(x, x.clone().requires_grad_())
    ops.store(x, cache[:1])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.backward(x)


def check_gate(gate, length, *scale):
    inputs = torch.randn(length, requires_grad=True), torch.randn(length, requires_grad=True)
    grad = torch.randn(length)
    expected = (inputs[0] * (*scale, 2)[0]).exp() * inputs[1]
    moved = on_acme(*inputs)
    result = gate(*moved, *scale)
    same(result, expected)
    same(
        torch.autograd.grad(result, moved, grad.to(ACME)),
        torch.autograd.grad(expected, inputs, grad),
    )


def autograd_calls_the_gradient_op():
    check_gate(ops.gate, 3)
    check_gate(ops.gate.acme, 3, 0.5)
    x, weight = on_acme(torch.zeros(2), torch.ones(2, requires_grad=True))
    ops.gate(x, weight).backward(torch.tensor([3.0, 4.0]).to(ACME))
    assert weight.grad.tolist() == [3, 4] and x.grad is None


def meta_tensors_get_the_inferred_shapes():
    results = ops.pairs(torch.empty(3, device="meta"), torch.empty(5, device="meta"))
    assert [(each.device.type, *each.shape) for each in results] == [("meta", 8), ("meta", 15)]
    assert ops.sum(torch.empty(3, 5, device="meta"), [0]).shape == (5,)
    with pytest.raises(RuntimeError, match="sizes must be equal"):
        ops.gate(*results)


def ops_serve_aten_on_their_device_alone():
    x = torch.tensor([0.5, 1.0, 2.0])
    (ours,) = on_acme(x)
    bessel, out = torch.special.bessel_j0, ours.new_empty(0)
    same(bessel(ours), bessel(x))
    assert bessel(ours, out=out) is out
    same(out, bessel(x))
    same(torch.kron(ours, ours[:2]), torch.kron(x, x[:2]))
    same(ours.clone().add_(ours), x + x)
    with pytest.raises(RuntimeError, match=r"misnamed.*cannot serve.*j1.*no argument 'x'"):
        torch.special.bessel_j1(ours)

    os.environ["PDPLUG_FALLBACK"] = "allow"
    for other in (ours.cpu().double().to(ACME), x.to(SIM)):
        same(bessel(other), bessel(other.cpu()))
        assert missed() == {"aten::special_bessel_j0"}
    same(torch.special.bessel_j1(x.to(SIM)), torch.special.bessel_j1(x))
    same(ours.add(ours, alpha=3), 4 * x)  # the plugin's op has no alpha
    # Nor has its Kronecker product a gradient, so autograd gets PyTorch's own.
    for device in (ACME, SIM):
        leaf = x.to(device).requires_grad_()
        torch.kron(leaf, x.to(device)).sum().backward()
        assert leaf.grad.tolist() == [3.5] * 3


def the_fallback_downloads_each_input_once():
    x, y, out = on_acme(*torch.rand(3, 1000))
    for call, inputs in (
        (lambda: torch.special.airy_ai(x), 1),
        (lambda: torch.special.airy_ai(x, out=out), 1),
        (lambda: torch.special.zeta(x, y), 2),
        (lambda: torch.special.zeta(x, x, out=x), 1),
    ):
        ops.downloaded(on=ACME)
        call()
        assert ops.downloaded(on=ACME).item() == inputs * x.nbytes


def compiled_code_keeps_sizes_symbolic():
    compile_whole = torch.compile(fullgraph=True, dynamic=True)

    @compile_whole
    def step(cache, x, y, position):
        joined, products = ops.pairs(x, y)
        ops.store(cache, joined, position)
        return products.view(len(x), len(y))

    gate = compile_whole(lambda x, weight: ops.gate(x, weight))
    for stance, rows, columns, position in (("default", 3, 4, 2), ("fail_on_recompile", 5, 2, 6)):
        x, y, cache = torch.randn(rows), torch.randn(columns), torch.zeros(20).to(ACME)
        with torch.compiler.set_stance(stance):
            same(step(cache, *on_acme(x, y), position), x.outer(y))
            check_gate(gate, rows)
        rest = 20 - position - rows - columns
        same(cache, torch.cat([torch.zeros(position), x, y, torch.zeros(rest)]))

    # This length is no sum or product of sizes, so each input gets its own code.
    length = compile_whole(lambda x: len(ops.window(x)))
    assert [length(torch.zeros(size).to(ACME)) for size in (10, 100)] == [10, 64]


def exported_code_takes_other_sizes():
    class Model(torch.nn.Module):
        def forward(self, x, weight):
            return ops.pairs(ops.gate(x, weight), x)[0]

    length = torch.export.Dim("length")
    samples = tuple(on_acme(torch.ones(3), torch.ones(3)))
    program = torch.export.export(Model(), samples, dynamic_shapes=({0: length}, {0: length}))
    x, weight = torch.randn(2, 7)
    same(program.module()(*on_acme(x, weight)), torch.cat([(2 * x).exp() * weight, x]))


for check in (
    an_op_writes_its_input,
    autograd_calls_the_gradient_op,
    meta_tensors_get_the_inferred_shapes,
    ops_serve_aten_on_their_device_alone,
    the_fallback_downloads_each_input_once,
    compiled_code_keeps_sizes_symbolic,
    exported_code_takes_other_sizes,
):
    check()
    print(check.__name__)
