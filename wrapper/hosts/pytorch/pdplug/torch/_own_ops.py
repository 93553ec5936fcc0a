"""What autograd and torch.compile need to know of a plugin's own op. bridge/ops.cpp defines it."""

from __future__ import annotations

from typing import Any

import torch
from pdplug.torch._library import lasting_library
from pdplug.torch._symbolic import fake_kernel
from torch.utils import _pytree as pytree

_libraries = {name: lasting_library(name, "FRAGMENT") for name in ("pdplug", "_pdplug_backward")}


def register(name: str, outputs: str = "", gradients: str = "") -> None:
    """`name` is NAME or NAME.PLUGIN. If the op has a gradient op, the other two are the names of
    the outputs of each."""
    op = _with_fake_kernel(torch.ops.pdplug, name)
    if gradients:
        gradient_op = _with_fake_kernel(torch.ops._pdplug_backward, name)
        _register_gradient(op, outputs.split(), gradient_op, gradients.split())


def _with_fake_kernel(namespace: Any, name: str) -> Any:
    packet, _, overload = name.partition(".")
    op = getattr(getattr(namespace, packet), overload or "default")
    torch.library.register_fake(op, fake_kernel(op), lib=_libraries[op.namespace])
    return op


def _argument_names(op: Any) -> list[str]:
    return [argument.name for argument in op._schema.arguments if not argument.kwarg_only]


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _register_gradient(op: Any, outputs: list[str], gradient_op: Any, gradients: list[str]) -> None:
    arguments, needed = _argument_names(op), _argument_names(gradient_op)

    def save(ctx: Any, inputs: tuple[Any, ...], keyword_only_inputs: Any, output: Any) -> None:
        values = dict(zip(arguments + outputs, (*inputs, *_as_tuple(output)), strict=True))
        leaves, ctx.tree = pytree.tree_flatten({key: values.get(key) for key in needed})
        ctx.others = [None if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        ctx.save_for_backward(
            *(leaf if isinstance(leaf, torch.Tensor) else None for leaf in leaves)
        )

    def backward(ctx: Any, *grads: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
        leaves = [other if tensor is None else tensor for tensor, other in pairs]
        values = pytree.tree_unflatten(leaves, ctx.tree)
        values |= {f"{name}_grad": grad for name, grad in zip(outputs, grads, strict=True)}
        # PyTorch leaves out the last arguments if they have their defaults.
        flags = zip(arguments, ctx.needs_input_grad, strict=False)
        wanted = {f"{name}_grad": any(pytree.tree_leaves(flag)) for name, flag in flags}
        for name, is_wanted in wanted.items():
            if is_wanted and name not in gradients:
                raise NotImplementedError(f"the gradient op of {op} has no output {name!r}")
        mask = [wanted.get(name, False) for name in gradients]
        results = _as_tuple(gradient_op(*(values[name] for name in needed), output_mask=mask))
        by_name = dict(zip(gradients, results, strict=True))
        return tuple(by_name.get(name) for name in wanted)

    torch.library.register_autograd(op, backward, setup_context=save, lib=_libraries[op.namespace])
