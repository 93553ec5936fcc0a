"""`torch.distributed` on plugin tensors: the group's CPU backend works on copies of them."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from pdplug.torch._library import lasting_library, untraced
from torch.utils._pytree import tree_leaves, tree_map_only

# Each writes its first argument.
COLLECTIVES = """_allgather_base_ _reduce_scatter_base_ allgather_ allgather_coalesced_
allgather_into_tensor_coalesced_ allreduce_ allreduce_coalesced_ alltoall_ alltoall_base_ broadcast_
gather_ reduce_ reduce_scatter_ reduce_scatter_tensor_coalesced_ scatter_"""

_library = lasting_library("c10d", "IMPL", "PrivateUse1")


def install() -> None:
    if not dist.is_available():
        return
    kernels: dict[str, Callable[..., Any]] = dict.fromkeys(COLLECTIVES.split(), _collective)
    kernels |= dict.fromkeys(("send", "barrier", "monitored_barrier_"), _on_copies)
    kernels |= {"recv_": _receive, "recv_any_source_": _receive_from_any}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that these replace PyTorch's own kernels
        for name, kernel in kernels.items():
            _library.impl(name, _bound(kernel, getattr(torch.ops.c10d, name).default))


def _bound(kernel: Callable[..., Any], op: Any) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        with torch.no_grad():
            copies = tree_map_only(torch.Tensor, lambda t: t.cpu().contiguous(), arguments)
        return kernel(op, arguments[0], copies)

    return untraced(call)


def _on_copies(op: Any, written: Any, copies: Any) -> Any:
    return op(*copies)


def _finish(work: Any, written: Any, copies: Any) -> None:
    dist.Work.unbox(work).wait()
    for tensor, copy in zip(tree_leaves(written), tree_leaves(copies[0]), strict=True):
        tensor.data.copy_(copy)


def _as_work(future: torch.futures.Future[Any]) -> Any:
    return torch._C._distributed_c10d._create_work_from_future(future).boxed()


def _collective(op: Any, written: Any, copies: Any) -> Any:
    result = op(*copies)
    paired = isinstance(result, tuple)
    _finish(result[1] if paired else result, written, copies)
    # DistributedDataParallel reads the result from the future, so that must be on the device too.
    future: torch.futures.Future[Any] = torch.futures.Future()
    future.set_result(tree_leaves(written))
    return (written, _as_work(future)) if paired else _as_work(future)


def _receive(op: Any, written: Any, copies: Any) -> Any:
    """Does not block, since two ranks may each post a receive before they send."""
    work = op(*copies)
    future: torch.futures.Future[Any] = torch.futures.Future()

    def finish() -> None:
        try:
            _finish(work, written, copies)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(written)

    threading.Thread(target=finish, daemon=True).start()
    # Only a callback's exception reaches a waiter in C++.
    return _as_work(future.then(lambda done: done.value()))


def _receive_from_any(op: Any, written: Any, copies: Any) -> Any:
    """Blocks, since only the backend's own work knows the sender."""
    work = op(*copies)
    _finish(work, written, copies)
    return work
