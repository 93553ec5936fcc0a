"""Every loaded op, as an attribute. An op's `__doc__` is its signature and summary."""

from pdplug import _core


def __getattr__(name: str) -> _core.Op:
    try:
        op = _core.find_op(name)
    except ValueError as error:
        raise AttributeError(str(error)) from None
    globals()[name] = op  # so that the next lookup does not come here
    return op


def __dir__() -> list[str]:
    return _core.op_names()
