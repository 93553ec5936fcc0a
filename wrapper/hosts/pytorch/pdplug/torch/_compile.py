"""torch.compile's default backend, for the graphs that have a tensor on a plugin's device.

It generates no code. _segments.py records a graph's nodes as programs, and replays them.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from pdplug.torch import _calls, _peak_memory
from pdplug.torch._device_module import _is_ours
from pdplug.torch._segments import CompiledGraph
from torch.fx import GraphModule


def install() -> None:
    """PyTorch's hooks for an outside device all lead to code generation, and its way to choose a
    backend does not cover `backend="inductor"`. So this wraps the call of Inductor."""
    inductor = torch._TorchCompileInductorWrapper.__call__

    @functools.wraps(inductor)
    def choose(self: Any, module: GraphModule, inputs: Sequence[Any], **options: Any) -> Any:
        if any(_is_ours(tensor.device) for tensor in _calls.tensors_of(*module.graph.nodes)):
            return _compile(module, inputs)
        return inductor(self, module, inputs, **options)

    torch._TorchCompileInductorWrapper.__call__ = choose


def _compile(module: GraphModule, inputs: Sequence[Any]) -> Any:
    if _needs_aot_autograd(module):
        return _compile_with_aot_autograd(module, inputs)
    # Dynamo's own graph keeps its in-place updates, and such whole ops as `linear`.
    graph = CompiledGraph(_calls.Calls(module))
    return lambda *arguments: graph.run(list(arguments))


def _needs_aot_autograd(module: GraphModule) -> bool:
    """Whether the graph has a gradient, or a tensor subclass that must be taken apart."""
    from torch.utils._python_dispatch import is_traceable_wrapper_subclass

    is_grad_enabled = torch.is_grad_enabled()
    for node in module.graph.nodes:
        if node.target is torch._C._set_grad_enabled:
            is_grad_enabled = node.args[0]
        if any(map(is_traceable_wrapper_subclass, _calls.tensors_of(node))):
            return True
        if is_grad_enabled and node.op.startswith("call"):
            used = _calls.tensors_of(node, *node.all_input_nodes)
            if any(tensor.requires_grad for tensor in used):
                return True
    return False


def _compile_with_aot_autograd(module: GraphModule, inputs: Sequence[Any]) -> Any:
    from torch._dynamo.backends.common import aot_autograd

    _remove_idle_dropout(module)
    backend = aot_autograd(
        fw_compiler=functools.partial(_compile_aten_graph, is_backward=False),
        bw_compiler=functools.partial(_compile_aten_graph, is_backward=True),
        partition_fn=_partition,
        keep_inference_input_mutations=True,
    )
    # No program writes over a saved tensor, and promising to would forbid `retain_graph`.
    with torch._functorch.config.patch(donated_buffer=False):
        return backend(module, inputs)


def _remove_idle_dropout(module: GraphModule) -> None:
    """Eagerly it gives back its input. Tracing makes it a copy, and would save both tensors."""
    for node in module.graph.find_nodes(op="call_function", target=torch.nn.functional.dropout):
        given = dict(zip(("input", "p", "training"), node.args, strict=False)) | node.kwargs
        if given.get("p") == 0 or given.get("training") is False:
            node.replace_all_uses_with(given["input"])
            module.graph.erase_node(node)
    module.recompile()


def _partition(joint: GraphModule, *arguments: Any, **options: Any) -> Any:
    """Saves what eager autograd saves, and also the random results of a checkpointed region.
    PyTorch can draw those again only on its own devices."""
    from torch._functorch.partitioners import default_partition
    from torch.utils.checkpoint import CheckpointPolicy

    for node in joint.graph.nodes:
        is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        if is_random and "recompute" in node.meta:
            for each in (node, *(user for user in node.users if user.target is operator.getitem)):
                each.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return default_partition(joint, *arguments, **options)


def _compile_aten_graph(module: GraphModule, _: Any, *, is_backward: bool) -> Any:
    # The graph writes through no view, so a copy may stand for one. That is needed where an op's
    # real strides are not those that it was traced with.
    aten = torch.ops.aten
    for node in module.graph.nodes:
        if node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
    calls = _calls.Calls(module, is_functional=True, frees_arguments=is_backward)
    graph = CompiledGraph(calls, _peak_memory.find_cuts(calls))

    def run(arguments: list[Any]) -> Any:
        return graph.run(arguments)

    run._boxed_call = True  # type: ignore[attr-defined]  # it takes one list, and may empty it
    return run
