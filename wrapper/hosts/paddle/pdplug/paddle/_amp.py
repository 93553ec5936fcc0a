"""Lets `paddle.amp` use bfloat16 on a plugin's device."""

from __future__ import annotations

import importlib

import paddle

_CHECK = "_is_custom_device_bfloat16_supported"


def allow_bfloat16() -> None:
    """Paddle allows it only for four device types that it knows by name, and otherwise stays in
    float32. This makes it also ask the device."""
    module = importlib.import_module("paddle.amp.auto_cast")  # a function hides it in its package
    if is_known := getattr(module, _CHECK, None):
        setattr(module, _CHECK, lambda: is_known() or paddle.amp.is_bfloat16_supported())
