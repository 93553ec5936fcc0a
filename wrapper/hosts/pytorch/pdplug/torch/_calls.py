"""A compiled graph's nodes as calls, with which of them a recording may hold.

A node that is recorded runs once, so it may do nothing on the host but describe tensors. That is
decided here, from what it calls. If it turns out to need a value from the device, or the CPU's
kernel, the recording refuses it, and _segments.py takes it out.
"""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from pdplug.torch._device_module import _is_ours
from torch.fx import GraphModule, Node, map_arg
from torch.utils._pytree import tree_leaves

Values = dict[Node, Any]

_NAMESPACES = ("aten", "prims", "pdplug", "_pdplug_backward")
_ARITHMETIC = ("_operator", "math")
_MODULES = (
    *("torch", "torch.functional", "torch.nn.functional", "torch._tensor"),
    *(f"torch._C._{name}" for name in ("nn", "linalg", "special", "fft")),
    *_ARITHMETIC,
)
# The attributes of a tensor that do not depend on autograd.
_ATTRIBUTES = ("T", "mT", "H", "mH", "real", "imag", "data", "shape")
# These give no tensor, and depend only on descriptions and on numbers.
_QUERIES = """dim item numel shape size stride sym_float sym_int sym_ite sym_max sym_min sym_not
    sym_numel sym_size sym_stride sym_sum sym_constrain_range sym_constrain_range_for_size
    _assert_scalar _assert_tensor_metadata _local_scalar_dense"""
# These depend on where a tensor is in its storage, or change more than its values.
_HOST_EFFECTS = """as_strided as_strided_copy as_strided_scatter requires_grad_ share_memory_
    _resize_output_"""


class Kind(enum.Enum):
    """What a node's value is. Only the last kind cannot enter or leave a program."""

    TENSOR = enum.auto()  # on a plugin's device
    CPU_SCALAR = enum.auto()  # a CPU tensor with no dims
    FLOAT = enum.auto()
    INTEGER = enum.auto()  # or a bool
    OTHER = enum.auto()


@dataclass(eq=False)
class Call:
    node: Node
    function: Callable[..., Any]
    device: torch.device | None  # of its tensors, if it has any and can be recorded
    is_recordable: bool
    last_uses: list[Node] = field(default_factory=list)  # the values that nothing later needs

    def run(self, values: Values) -> None:
        node, look_up = self.node, values.__getitem__
        values[node] = self.function(*map_arg(node.args, look_up), **map_arg(node.kwargs, look_up))
        for unneeded in self.last_uses:
            del values[unneeded]


class Calls:
    """`is_functional` says that the graph is AOTAutograd's, which writes its inputs only at its
    end. `frees_arguments` says that the caller hands them over."""

    def __init__(
        self, module: GraphModule, is_functional: bool = False, frees_arguments: bool = False
    ) -> None:
        self.module = module  # it owns the nodes
        self.frees_arguments = frees_arguments
        nodes = list(module.graph.nodes)
        self.arguments = [node for node in nodes if node.op == "placeholder"]
        self.result = nodes[-1].args[0]
        self.kinds = {node: _kind_of(node) for node in nodes}
        # What only prepares constants and numbers goes first, so that it divides no program.
        ready = set(self.arguments)
        first: list[Call] = []
        rest: list[Call] = []
        for node in nodes[:-1]:
            if node.op == "placeholder":
                continue
            call = Call(node, _function_of(module, node), *_device_if_recordable(node))
            if ready.issuperset(node.all_input_nodes) and _may_go_first(node, is_functional):
                call.is_recordable = False
                ready.add(node)
            (first if node in ready else rest).append(call)
        self.in_order = first + rest
        needed = {*nodes[-1].all_input_nodes, *(() if frees_arguments else self.arguments)}
        for call in reversed(self.in_order):
            used = (call.node, *call.node.all_input_nodes)
            call.last_uses = [node for node in used if node not in needed]
            needed.update(used)


def tensors_of(*nodes: Node) -> list[torch.Tensor]:
    """The fake tensors that the nodes gave as they were traced."""
    leaves = tree_leaves([_example(node) for node in nodes])
    return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]


def is_seed(node: Node) -> bool:
    """Whether the node is only the seed that attention with dropout gave its gradient."""
    gradient = torch.ops.aten._scaled_dot_product_fused_attention_overrideable_backward.default
    return all(user.target is gradient and user.args[14] is node for user in node.users)


def leave_contexts(values: Values) -> None:
    """After an error, ends the `with` blocks that the calls were in."""
    grad_mode = torch.autograd.grad_mode
    exits = {
        torch.amp._enter_autocast: torch.amp._exit_autocast,
        grad_mode._enter_inference_mode: grad_mode._exit_inference_mode,
    }
    for node, value in reversed(values.items()):
        if node.target in exits:
            exits[node.target](value)


def _example(node: Node) -> Any:
    return node.meta.get("val", node.meta.get("example_value"))


def _is_cpu_scalar(tensor: torch.Tensor) -> bool:
    return bool(tensor.device.type == "cpu" and tensor.dim() == 0)


def _kind_of(node: Node) -> Kind:
    value = _example(node)
    if isinstance(value, torch.Tensor):
        if _is_ours(value.device):
            return Kind.TENSOR
        return Kind.CPU_SCALAR if _is_cpu_scalar(value) else Kind.OTHER
    if isinstance(value, float | torch.SymFloat):
        return Kind.FLOAT
    return Kind.INTEGER if isinstance(value, int | torch.SymInt | torch.SymBool) else Kind.OTHER


def _function_of(module: GraphModule, node: Node) -> Any:
    target = node.target
    if node.op == "call_function":
        return target
    if node.op == "call_method":
        return lambda self, /, *arguments, **named: getattr(self, target)(*arguments, **named)
    attribute = functools.partial(operator.attrgetter(target), module)
    return attribute() if node.op == "call_module" else attribute


def _may_go_first(node: Node, is_functional: bool) -> bool:
    if node.op == "get_attr":
        return True
    if not is_functional:  # Dynamo passes a float that may change as a tensor
        source = node.args[0].meta.get("grapharg") if node.target == "item" else None
        return source is not None and bool(source.pass_arg_as_tensor)
    tensors = tensors_of(node, *node.all_input_nodes)
    return (
        getattr(node.target, "namespace", None) in ("aten", "prims")
        and not node.is_impure()
        and bool(tensors)
        and all(map(_is_cpu_scalar, tensors))
    )


def _origin_of(node: Node) -> tuple[str, str]:
    """The module or namespace of what the node calls, and its name there."""
    target = getattr(node.target, "overloadpacket", node.target)
    if node.op == "call_method":
        return "torch._tensor", target
    if target is getattr and node.args[1] in _ATTRIBUTES:
        return "torch._tensor", node.args[1]
    if isinstance(target, torch._ops.OpOverloadPacket):
        namespace, _, name = target._qualified_op_name.partition("::")
        return namespace, name
    return getattr(target, "__module__", ""), getattr(target, "__name__", "")


@functools.cache
def _has_host_effect(name: str) -> bool:
    op = getattr(torch.ops.aten, name, None) if name.endswith("_") and name[:2] != "__" else None
    return name in _HOST_EFFECTS.split() or (
        op is not None
        and any(torch.Tag.inplace_view in getattr(op, each).tags for each in op.overloads())
    )


def _device_if_recordable(node: Node) -> tuple[torch.device | None, bool]:
    # A segment repeats its last change of the grad mode, and holds both ends of any autocast.
    modes = (torch._C._set_grad_enabled, torch.amp._enter_autocast, torch.amp._exit_autocast)
    if node.target in modes or node.target is torch._C._log_api_usage_once:
        return None, True
    origin, name = _origin_of(node)
    if origin not in _NAMESPACES + _MODULES or _has_host_effect(name):
        return None, False
    results = tensors_of(node)
    operands = tensors_of(*node.all_input_nodes)
    devices = {tensor.device for tensor in operands if not _is_cpu_scalar(tensor)}
    devices.update(tensor.device for tensor in results)
    if len(devices) > 1 or not all(map(_is_ours, devices)):
        return None, False
    writes = bool(devices) and (name.endswith("_") or name == "setitem" or origin == "pdplug")
    is_arithmetic = origin in _ARITHMETIC and (not operands or name == "getitem")
    is_known = bool(results) or writes or is_arithmetic or name in _QUERIES.split()
    return next(iter(devices), None), is_known and not node.kwargs.get("requires_grad")
