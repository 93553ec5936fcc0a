"""Streams and events."""

from __future__ import annotations

from _thread import _local  # threading.local, without the time that importing threading takes

from pdplug import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pdplug._core import _Device


class _Entered(_local):
    """The streams whose `with` blocks this thread is in, by device, innermost last.

    Each comes with the handle that was current before it, which may be one that PyTorch had set.
    """

    def __init__(self) -> None:
        self.streams: dict[str, list[tuple[Stream, int]]] = {}


_entered = _Entered()


class Stream:
    """A queue of work on a device. In a `with` block it is the thread's current stream there.

    With no `handle` the stream is new, and waits for its work when it is collected. Otherwise it is
    another library's: an int, or an object with `__cuda_stream__`, `cuda_stream` or `ptr`.
    """

    __module__ = "pdplug"

    def __init__(self, device: _Device, handle: object = None) -> None:
        self._device = _core.device_name(device)
        self._owner = handle
        if handle is None:
            self._owner = owned = _core.OwnedStream(self._device)
            self._handle = owned.handle
        else:
            self._handle = _core.canonical_stream(self._device, _foreign_handle(handle))

    @property
    def device(self) -> str:
        """A name such as 'sim:0'."""
        return self._device

    @property
    def handle(self) -> int:
        """The driver's own handle, such as a cudaStream_t."""
        return self._handle

    def is_done(self) -> bool:
        """Whether all of the stream's work has finished. Does not wait."""
        return _core.stream_is_done(self._device, self._handle)

    def synchronize(self) -> None:
        """Waits for the stream's work. Raises if some of it failed."""
        _core.synchronize_stream(self._device, self._handle)

    def wait(self, other: Event | Stream) -> None:
        """Makes later work here wait for an event, or for all that is now on another stream."""
        if not isinstance(other, Event | Stream):
            raise TypeError(f"expected an Event or a Stream, got {type(other).__name__}")
        _check_same_device(self, other)
        event = other if isinstance(other, Event) else Event(self._device).record(other)
        _core.wait_event(self._device, self._handle, event.handle)

    def __enter__(self) -> Stream:
        before = _core.current_stream(self._device)
        _core.set_current_stream(self._device, self._handle, True)
        _entered.streams.setdefault(self._device, []).append((self, before))
        return self

    def __exit__(self, *exception: object) -> None:
        stack = _entered.streams[self._device]
        position = max(i for i, (stream, _) in enumerate(stack) if stream is self)
        _, before = stack.pop(position)
        if position < len(stack):  # a generator has left its block out of order
            stack[position] = stack[position][0], before
        else:
            _core.set_current_stream(self._device, before, bool(stack))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        return (self._device, self._handle) == (other._device, other._handle)

    def __hash__(self) -> int:
        return hash((self._device, self._handle))

    def __reduce__(self) -> str:
        raise TypeError("a Stream cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"Stream({self._device!r}, {self._handle:#x})"


class Event:
    """A point in a stream. One that was never recorded is done.

    With `timing` it also notes when the stream gets there. On a device without timers, recording it
    then waits for the stream.
    """

    __module__ = "pdplug"

    def __init__(self, device: _Device, *, timing: bool = False) -> None:
        self._device = _core.device_name(device)
        self._timing = timing
        self._timestamp: _core.Timestamp | None = None
        self._handle = _core.new_event(self._device)
        _delete_with(self)

    @property
    def device(self) -> str:
        """A name such as 'sim:0'."""
        return self._device

    @property
    def handle(self) -> int:
        """The driver's own handle, such as a cudaEvent_t."""
        return self._handle

    def record(self, stream: Stream | None = None) -> Event:
        """Marks the end of the work now on `stream`, or on the current one. Returns self."""
        if stream is None:
            stream = current_stream(self._device)
        elif not isinstance(stream, Stream):
            raise TypeError(f"expected a Stream, got {type(stream).__name__}")
        _check_same_device(self, stream)
        if self._timing:
            self._timestamp = _core.Timestamp(self._device, stream.handle)
        _core.record_event(self._device, self._handle, stream.handle)
        return self

    def is_done(self) -> bool:
        """Whether the stream has reached the mark. Does not wait."""
        return _core.event_is_done(self._device, self._handle)

    def synchronize(self) -> None:
        """Waits until the stream has reached the mark."""
        _core.synchronize_event(self._device, self._handle)

    def seconds_since(self, start: Event) -> float:
        """Waits for both events, and gives the time from `start` to this one. It may be below 0."""
        if not isinstance(start, Event):
            raise TypeError(f"expected an Event, got {type(start).__name__}")
        _check_same_device(self, start)
        if not (self._timing and start._timing):
            raise ValueError("both events must be made with timing=True")
        if self._timestamp is None or start._timestamp is None:
            raise ValueError("both events must have been recorded")
        return self._timestamp.seconds_since(start._timestamp)

    def __reduce__(self) -> str:
        raise TypeError("an Event cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"Event({self._device!r})"


def current_stream(device: _Device) -> Stream:
    """The stream that this thread has entered on `device`, or else the device's default."""
    handle = _core.current_stream(device)
    entered = (
        stream for stream, _ in reversed(_entered.streams.get(_core.device_name(device), []))
    )
    return next((each for each in entered if each.handle == handle), None) or Stream(device, handle)


def _foreign_handle(stream: object) -> int:
    handle: object = stream
    if protocol := getattr(stream, "__cuda_stream__", None):
        _, handle = protocol() if callable(protocol) else protocol
    elif isinstance(stream, Stream):
        handle = stream.handle
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise TypeError(f"expected a stream or its handle, got {type(stream).__name__}")
    if not 0 <= handle < 2**64:
        raise ValueError(f"{handle} is not a stream's handle")
    return handle


def _check_same_device(first: Event | Stream, second: Event | Stream) -> None:
    if first.device != second.device:
        raise ValueError(f"{first!r} and {second!r} are on different devices")


def _delete_with(event: Event) -> None:
    import weakref
    from contextlib import suppress

    def finalize(device: str, handle: int) -> None:
        with suppress(RuntimeError):  # as in a forked child, and there is no caller to tell
            _core.delete_event(device, handle)

    weakref.finalize(event, finalize, event.device, event.handle).atexit = False
