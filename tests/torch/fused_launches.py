"""Prints the kernels that some calls launch on sim, as JSON. It needs PDPLUG_TRACE."""

import json

import torch
from torch.nn import functional
from traces import host_slices_so_far

import pdplug.torch

SIM = pdplug.torch.device("sim:0")
launched = {}


def ones(*shape, dtype=torch.bfloat16):
    return torch.ones(shape, dtype=dtype).to(SIM)


def host_slices():
    torch.accelerator.synchronize(SIM)
    return [e["name"] for e in host_slices_so_far()]


def record(name, function, *arguments, **keywords):
    before = len(host_slices())
    result = function(*arguments, **keywords)
    launched[name] = host_slices()[before:]
    return result


x, weight, bias = ones(2, 5, 4, 32).transpose(1, 2), ones(8, 32), ones(8)
key, mask = ones(2, 2, 7, 32), ones(5, 7, dtype=torch.bool)
query, dense = x.detach().requires_grad_(), x.contiguous().requires_grad_()
attention = functional.scaled_dot_product_attention
out = record("attention", attention, query, key, key, mask, dropout_p=0.1, enable_gqa=True)
record("attention's gradient", torch.autograd.grad, out, query, x)
out = record("rms_norm", functional.rms_norm, dense, [32], weight[0])
record("rms_norm's gradient", torch.autograd.grad, out, dense, dense)
record("linear", functional.linear, x, weight, bias)
record("linear under autograd", functional.linear, dense, weight, bias)
record("linear without a bias", functional.linear, x, weight)
record("baddbmm", torch.baddbmm, bias[:5], x[0], x[0].mT, beta=2, alpha=0.5)
record("mm to float32", torch.mm, weight, weight.T, out_dtype=torch.float32)
record("8-bit weights", torch._weight_int8pack_mm, weight, ones(8, 32, dtype=torch.int8), bias)
packed = torch._convert_weight_to_int4pack(ones(8, 16, dtype=torch.uint8), 2)
record("4-bit weights", torch._weight_int4pack_mm, weight, packed, 32, ones(1, 8, 2))
print(json.dumps(launched))
