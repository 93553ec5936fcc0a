"""Registering Python functions with PyTorch's dispatcher."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch


def lasting_library(namespace: str, kind: str, key: str = "") -> torch.library.Library:
    """PyTorch would remove its kernels at exit, while other exit handlers may still need them."""
    library = torch.library.Library(namespace, kind, key)
    for reference in weakref.getweakrefs(library):
        if isinstance(reference.__callback__, weakref.finalize):
            reference.__callback__.atexit = False
    return library


def untraced(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Under torch.compile, Dynamo would take a Python kernel for a part of the model. Unlike
    `torch.compiler.disable`, this imports Dynamo only at the first call."""
    disabled: Callable[..., Any] = torch._disable_dynamo(kernel)
    return disabled


_private = lasting_library("_pdplug", "FRAGMENT")


def define_private(schema: str, function: Callable[..., Any]) -> None:
    """Makes a function one that the bridge can call, as an op of `_pdplug`."""
    _private.impl(_private.define(schema), function, "CompositeExplicitAutograd")
