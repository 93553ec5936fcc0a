"""Takes PyTorch's slot for an outside device, once."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import torch

import pdplug
from pdplug.torch import _autocast, _build, _device_module, _distributed, _serialization

TESTED_VERSIONS = ("2.13",)


def install(device_named: Callable[[str], torch.device]) -> None:
    owner = torch._C._get_privateuse1_backend_name()
    if owner != "privateuseone":
        raise ImportError(
            f"PyTorch has one slot for an outside device (PrivateUse1), and {owner!r} has taken it"
        )
    if ".".join(torch.__version__.split(".")[:2]) not in TESTED_VERSIONS:
        warnings.warn(
            f"pdplug.torch has been tested with PyTorch {', '.join(TESTED_VERSIONS)}, "
            f"not with {torch.__version__}",
            RuntimeWarning,
            stacklevel=3,
        )
    torch.ops.load_library(_build.bridge_library())
    pdplug.devices()  # now, since autograd counts the devices only once
    try:
        torch.ops._pdplug.install()
    except RuntimeError as error:
        raise ImportError(str(error)) from None
    torch.utils.rename_privateuse1_backend("pdplug")
    torch._register_device_module("pdplug", _device_module)
    torch.utils.generate_methods_for_privateuse1_backend()

    from pdplug.torch import _ops  # noqa: F401  (it needs the bridge)

    _autocast.install()
    _distributed.install()
    _serialization.install(device_named)
    _print_from_the_cpu()


def _print_from_the_cpu() -> None:
    """Printing takes a dozen ops, some of which would count as missed kernels."""
    format_values = torch._tensor_str._tensor_str

    def format_a_copy(tensor: torch.Tensor, *arguments: Any) -> Any:
        ours = tensor.device.type == "pdplug"
        return format_values(tensor.detach().cpu() if ours else tensor, *arguments)

    torch._tensor_str._tensor_str = format_a_copy
