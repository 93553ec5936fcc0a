"""Gives Paddle's autograd the gradient op that a plugin has registered for its op."""

from __future__ import annotations

from typing import Any

import paddle
from pdplug import _core
from pdplug.paddle._call import Call
from pdplug.paddle._tensors import device_of, tensors_in


def run_with_gradient(call: Call) -> list[Any]:
    outputs: list[Any] = []
    _OwnOp.apply(call, outputs, *tensors_in(call.inputs.values()))
    return outputs


class _OwnOp(paddle.autograd.PyLayer):  # type: ignore[misc]
    """Paddle sees the op's tensors in flat lists, without those that are left out."""

    @staticmethod
    def forward(context: Any, call: Call, outputs: list[Any], *_: Any) -> list[Any]:
        outputs += call.run([None] * len(call.op["outputs"]))
        context.gradient = _Gradient(context, call, outputs)
        tensors = tensors_in(outputs)
        context.mark_non_differentiable(
            *(each for each in tensors if not (each.is_floating_point() or each.is_complex()))
        )
        return tensors

    @staticmethod
    def backward(context: Any, *output_gradients: Any) -> tuple[Any, ...]:
        return tuple(context.gradient.compute(context.saved_tensor(), output_gradients))


class _Gradient:
    """What the backward pass needs of a call. It holds no tensor: those that the gradient op names
    are saved with Paddle, which frees them after that pass."""

    def __init__(self, context: Any, call: Call, outputs: list[Any]) -> None:
        self.name, self.place, self.attributes = call.name, call.place, call.attributes
        gradient = call.op["gradient"]
        self.op = _core.op_declaration(gradient, device_of(call.place)) if gradient else None
        # An output that is saved as it is would keep its own graph alive.
        made = {
            declared["name"]: output.detach()
            for declared, output in zip(call.op["outputs"], outputs, strict=True)
            if output is not None
        }
        self.output_names = list(made)
        self.inputs = {
            name: [(each.shape, each.dtype, each.stop_gradient) for each in tensors_in([value])]
            for name, value in call.inputs.items()
        }
        values = call.inputs | made
        needed = [each["name"] for each in self.op["inputs"]] if self.op else []
        saved = [(name, tensor) for name in needed for tensor in tensors_in([values.get(name)])]
        self.versions = [(name, tensor.inplace_version) for name, tensor in saved]
        context.save_for_backward(*(tensor for _, tensor in saved))

    def compute(self, saved: tuple[Any, ...], output_gradients: tuple[Any, ...]) -> list[Any]:
        """Gives a gradient or None for each tensor among the inputs."""
        if self.op is None:
            raise NotImplementedError(
                f"op '{self.name}' has no gradient, as its plugin registers none for it"
            )
        if paddle.is_grad_enabled():
            raise NotImplementedError(f"op '{self.name}' has no second derivative")
        tensors = self._saved_by_name(saved)
        for name, gradient in zip(self.output_names, output_gradients, strict=True):
            tensors[f"{name}_grad"] = [gradient]
        # An input's gradient has its shape and dtype, so no inference is needed.
        gradients = {
            each["name"]: self._new_like(each["name"].removesuffix("_grad"))
            for each in self.op["outputs"]
        }
        inputs = {each["name"]: _argument(tensors, each) for each in self.op["inputs"]}
        call = Call(self.op, self.place, inputs | self.attributes)
        call.run([_argument(gradients, each) for each in self.op["outputs"]])
        results = []
        for name, descriptions in self.inputs.items():
            for index, (_, _, stop_gradient) in enumerate(descriptions):
                if not stop_gradient and f"{name}_grad" not in gradients:
                    raise NotImplementedError(
                        f"the gradient op of '{self.name}' has no output '{name}_grad'"
                    )
                results.append(None if stop_gradient else gradients[f"{name}_grad"][index])
        return results

    def _saved_by_name(self, saved: tuple[Any, ...]) -> dict[str, list[Any]]:
        """Paddle checks the versions of what its own ops save, but not of what a PyLayer saves."""
        tensors: dict[str, list[Any]] = {}
        for (name, version), tensor in zip(self.versions, saved, strict=True):
            if tensor.inplace_version > version:
                raise RuntimeError(
                    f"the gradient of op '{self.name}' needs '{name}', which has been modified by"
                    " an inplace operation since that op ran"
                )
            tensors.setdefault(name, []).append(tensor)
        return tensors

    def _new_like(self, name: str) -> list[Any]:
        return [
            paddle.empty(shape, dtype, device=self.place) for shape, dtype, _ in self.inputs[name]
        ]


def _argument(tensors: dict[str, list[Any]], declared: _core._DeclaredArgument) -> Any:
    """The list or the one tensor that an op takes for an argument, or None if it is left out."""
    found = tensors.get(declared["name"], [])
    if declared["is_list"] and (found or not declared["is_optional"]):
        return found
    return found[0] if found else None
