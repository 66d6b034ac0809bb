"""The core writes to memory behind PyTorch's back, so a tracer would record an empty result."""

import functools
import sys
import threading
from typing import Any

CANNOT_TRACE = (
    "reprosum: PyTorch cannot trace these functions, nor use fake tensors, torch.func or forward "
    "mode with them; call them on real tensors, outside the traced code"
)

_this_thread = threading.local()


def check_is_not_traced(x: Any) -> None:
    torch = sys.modules["torch"]
    functorch = torch._C._functorch
    if (
        torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or functorch.is_functorch_wrapped_tensor(x)
        or functorch.is_legacy_batchedtensor(x)
        or torch._is_functional_tensor(x)
        or torch.autograd.forward_ad.unpack_dual(x).tangent is not None
        or torch._ops._len_torch_dispatch_stack_pre_dispatch()
        or (torch._C._len_torch_dispatch_stack() and _has_tracing_mode(torch))
    ):
        raise TypeError(CANNOT_TRACE)


def state_with_no_tracer(torch: Any) -> list[tuple[Any, object]]:
    """Quick functions, and what each returns where nothing traces or watches a plain tensor."""
    core = torch._C
    is_included = core._dispatch_tls_is_dispatch_key_included
    return [
        (core._is_tracing, False),
        (core._are_functorch_transforms_active, False),
        (core._len_torch_dispatch_stack, 0),
        (functools.partial(is_included, core.DispatchKey.PreDispatch), False),
        (functools.partial(getattr, torch.autograd.forward_ad, "_current_level"), -1),
    ]


def _has_tracing_mode(torch: Any) -> bool:
    keys = torch._C._TorchDispatchModeKey
    return any(
        torch._C._get_dispatch_mode(key) is not None
        for key in (keys.PROXY, keys.FAKE, keys.FUNCTIONAL)
    )


@functools.cache
def _marker() -> Any:
    def refuse_replay(_: Any) -> None:
        if not getattr(_this_thread, "is_marking", False):
            raise TypeError(CANNOT_TRACE)

    return sys.modules["torch"].library.custom_op(
        "reprosum::written", refuse_replay, mutates_args=["out"], schema="(Tensor(a!) out) -> ()"
    )


def mark_written(out: Any) -> None:
    """Any other dispatch mode may be a tracer or may only watch, as a counter of operations does.

    It is shown an operator that does nothing now, and raises if it is ever replayed.
    """
    if not sys.modules["torch"]._C._len_torch_dispatch_stack():
        return
    _this_thread.is_marking = True
    try:
        _marker()(out)
    finally:
        _this_thread.is_marking = False
