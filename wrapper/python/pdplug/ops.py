"""Every loaded op, as an attribute. An op's `__doc__` is its signature and summary."""

from pdplug import _core


def __getattr__(name: str) -> _core.Op:
    # Kept as a global, so that the next lookup does not come here.
    op = globals()[name] = _core.find_op(name)
    return op


def __dir__() -> list[str]:
    return _core.op_names()
