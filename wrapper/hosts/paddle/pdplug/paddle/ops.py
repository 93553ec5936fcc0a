"""Every loaded op, as a function of Paddle's tensors. Each takes what it takes in `pdplug.ops`."""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from pdplug import _core
from pdplug import ops as _plain_ops
from pdplug.paddle import _functions


def __getattr__(name: str) -> _Callable[..., _Any]:
    function = _functions.make_function(name, getattr(_plain_ops, name).__doc__)
    globals()[name] = function  # so that the next lookup does not come here
    return function


def __dir__() -> list[str]:
    return _core.op_names()
