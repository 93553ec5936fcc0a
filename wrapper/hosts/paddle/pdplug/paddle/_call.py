"""Runs an op on Paddle's tensors, on Paddle's current stream. Autograd has no part in this."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import paddle
from pdplug import _core
from pdplug.paddle._tensors import current_stream, device_of, new_tensor, shared, tensors_in

if TYPE_CHECKING:
    from pdplug._core import _DeclaredArgument, _OpDeclaration


class Call:
    """An op with its inputs and attributes by name. `values` may name more than the op takes."""

    def __init__(self, op: _OpDeclaration, place: Any, values: dict[str, Any]) -> None:
        self.op = op
        self.name = op["name"].partition("::")[2]
        self.place = place
        self.inputs = {each["name"]: values.get(each["name"]) for each in op["inputs"]}
        self.attributes = {
            each["name"]: _attribute(values.get(each["name"]), each) for each in op["attributes"]
        }

    def written_tensors(self, outputs: list[Any]) -> list[Any]:
        inputs = [self.inputs[each["name"]] for each in self.op["inputs"] if each["is_written"]]
        return tensors_in([*inputs, *outputs])

    def run(self, given_outputs: list[Any]) -> list[Any]:
        """Gives the outputs. It makes each that is None in `given_outputs`, if the op gives it."""
        op, device = self.op, device_of(self.place)
        with current_stream(self.place):
            inputs = [self._share(self.inputs[each["name"]], each) for each in op["inputs"]]
            arguments = (*inputs, *self.attributes.values())
            outputs = self._with_new_outputs(given_outputs, arguments)
            out = [self._share(*pair) for pair in zip(outputs, op["outputs"], strict=True)]
            function = _core.find_op(op["name"])
            if len(out) == 1:
                results = [function(*arguments, out=out[0], device=device)]
            else:
                results = function(*arguments, out=out or None, device=device) or []
            for tensor in self.written_tensors(given_outputs):
                tensor._bump_inplace_version()
            pairs = zip(outputs, results, strict=True)
            return [self._copy(result) if output is None else output for output, result in pairs]

    def _share(self, value: Any, declared: _DeclaredArgument) -> Any:
        if value is None:
            return None
        items = value if isinstance(value, list | tuple) else [value]
        for item in items:
            if not isinstance(item, paddle.Tensor) or not item.is_dense():
                raise TypeError(
                    f"op '{self.name}': '{declared['name']}' takes dense tensors of Paddle's, got"
                    f" {type(item).__module__}.{type(item).__name__}"
                )
        return [shared(item) for item in items] if items is value else shared(value)

    def _with_new_outputs(self, given: list[Any], arguments: tuple[Any, ...]) -> list[Any]:
        """Leaves None where inference cannot describe an output. The runtime then makes it."""
        takes_lists = any(each["is_list"] for each in self.op["inputs"] + self.op["outputs"])
        if takes_lists or all(output is not None for output in given):
            return given
        try:
            descriptions = _core.infer_outputs(self.op["name"], arguments)
        except NotImplementedError:  # the call itself says what an op without inference needs
            return given
        return [
            new_tensor(*description, self.place) if output is None and description else output
            for output, description in zip(given, descriptions, strict=True)
        ]

    def _copy(self, result: _core.Tensor | None) -> Any:
        """Paddle cannot take over memory on a plugin's device."""
        if result is None:
            return None
        tensor = new_tensor(result.dtype, list(result.shape), self.place)
        shared(tensor).copy_(result)
        return tensor


def _attribute(value: Any, declared: _DeclaredArgument) -> Any:
    if value is None:
        return declared["default"]
    return str(value).removeprefix("paddle.") if isinstance(value, paddle.dtype) else value
