"""The functions in pdplug.paddle.ops: they read the arguments, and choose how to run the op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from pdplug import _core
from pdplug.paddle._autograd import run_with_gradient
from pdplug.paddle._call import Call
from pdplug.paddle._tensors import device_of, tensors_in


def make_function(name: str, doc: str | None) -> Callable[..., Any]:
    def function(*arguments: Any, **keywords: Any) -> Any:
        # Under to_static(full_graph=False), this hook rewrites each function that is called.
        hook = paddle.framework.core.set_eval_frame(None)
        try:
            return _call(name, arguments, keywords)
        finally:
            paddle.framework.core.set_eval_frame(hook)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    # This makes to_static(full_graph=False) end its graph here. Older releases of Paddle lack it.
    if force_dynamic := getattr(getattr(paddle.jit, "marker", None), "force_dynamic", None):
        force_dynamic(function)
    return function


def _call(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if not paddle.in_dynamic_mode():
        raise RuntimeError(
            f"op '{name}' cannot be part of a static graph, as Paddle does not know it; call it"
            " outside the graph, or use to_static(full_graph=False), which runs it between two"
            " graphs"
        )
    out, device = keywords.pop("out", None), keywords.pop("device", None)
    tensors = tensors_in([*arguments, *keywords.values(), out])
    call = _read_call(name, _place_for(device, tensors), arguments, keywords)
    outputs = _run(call, _read_outputs(call, out))
    return tuple(outputs) if len(outputs) > 1 else next(iter(outputs), None)


def _place_for(device: Any, tensors: list[Any]) -> Any:
    if device is None and tensors:
        return tensors[0].place
    return paddle.empty([0], device=device).place


def _read_call(name: str, place: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
    op = _core.op_declaration(name, device_of(place))
    names = [argument["name"] for argument in op["inputs"] + op["attributes"]]
    if len(arguments) > len(names):
        raise TypeError(f"got {len(arguments)} positional arguments for {op['signature']}")
    values = dict(zip(names, arguments, strict=False))
    names_by_keyword = {f"{each}_" if each in ("out", "device") else each: each for each in names}
    for keyword, value in keywords.items():
        if keyword not in names_by_keyword:
            raise TypeError(f"there is no argument '{keyword}' in {op['signature']}")
        if names_by_keyword[keyword] in values:
            raise TypeError(f"'{keyword}' is given twice in {name}")
        values[names_by_keyword[keyword]] = value
    return Call(op, place, values)


def _read_outputs(call: Call, out: Any) -> list[Any]:
    count = len(call.op["outputs"])
    if out is None or count == 1:
        return [out] * count
    if not isinstance(out, list | tuple) or len(out) != count:
        raise TypeError(f"out must be a tuple of {count} tensors for {call.op['signature']}")
    return list(out)


def _run(call: Call, outputs: list[Any]) -> list[Any]:
    tensors = tensors_in([*call.inputs.values(), *outputs])
    if not paddle.is_grad_enabled() or all(tensor.stop_gradient for tensor in tensors):
        return call.run(outputs)
    if call.written_tensors(outputs):
        raise RuntimeError(
            f"op '{call.name}' has no gradient when it writes into a given tensor, but an argument"
            " needs one; detach that argument, or use paddle.no_grad()"
        )
    return run_with_gradient(call)
