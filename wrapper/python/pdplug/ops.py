"""Every loaded op, as an attribute. An op's `__doc__` is its signature."""

from pdplug import _core

# Ops are kept among this module's globals, where one could hide a builtin.
_namespace = globals()


def __getattr__(name: str) -> _core.Op:
    op = _namespace[name] = _core.find_op(name)
    return op


def __dir__() -> list[str]:
    return _core.op_names()
