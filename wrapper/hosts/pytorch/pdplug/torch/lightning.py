"""Lightning on a plugin's device: `lightning.Trainer(strategy=DeviceStrategy(device))`.

Importing this module imports Lightning, which pdplug does not otherwise need.
"""

from __future__ import annotations

from typing import Any

from lightning.pytorch.accelerators import Accelerator
from lightning.pytorch.plugins import MixedPrecision, Precision
from lightning.pytorch.strategies import SingleDeviceStrategy

import torch
from pdplug.torch import _device_module

__all__ = ["DeviceStrategy"]


class DeviceStrategy(SingleDeviceStrategy):  # type: ignore[misc]
    """Trains on one plugin's device, which it makes the current one. It serves one Trainer."""

    def __init__(self, device: torch.device | str) -> None:
        device = torch.device(device)
        if not _device_module._is_ours(device):
            raise ValueError(f"expected a plugin's device, got {device}")
        _device_module._name(device)  # raises if there is no such index
        indexed = torch.device(device.type, _device_module._index(device))
        super().__init__(indexed, accelerator=_Accelerator())

    @property
    def precision_plugin(self) -> Precision:
        return super().precision_plugin

    @precision_plugin.setter
    def precision_plugin(self, plugin: Precision) -> None:
        """For an accelerator that it does not know, Lightning sets up CUDA's autocast."""
        if isinstance(plugin, MixedPrecision) and plugin.device == "cuda":
            plugin.device = self.root_device.type
            if plugin.precision == "16-mixed":
                plugin.scaler = torch.amp.GradScaler(plugin.device)
        SingleDeviceStrategy.precision_plugin.fset(self, plugin)


class _Accelerator(Accelerator):  # type: ignore[misc]
    def setup_device(self, device: torch.device) -> None:
        _device_module.set_device(device)

    def teardown(self) -> None:
        _device_module.empty_cache()

    def get_device_stats(self, device: torch.device) -> dict[str, Any]:
        return dict(_device_module.memory_stats(device))

    @staticmethod
    def parse_devices(devices: object) -> int:
        if devices not in (1, "1"):
            raise ValueError(
                f"DeviceStrategy trains on the one device that it was given, not on {devices=}"
            )
        return 1

    @staticmethod
    def get_parallel_devices(devices: int) -> list[torch.device]:
        return []  # the strategy has the device

    @staticmethod
    def auto_device_count() -> int:
        return 1

    @staticmethod
    def is_available() -> bool:
        return _device_module.is_available()

    @staticmethod
    def name() -> str:
        return _device_module._type()
