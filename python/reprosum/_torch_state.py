"""What traces, transforms or watches PyTorch's work in this thread.

The core reads and writes memory behind PyTorch's back. So where any of these is at work, a call has
to go through the operators of torch_operators.py.
"""

import functools
import sys
from typing import Any


def usual_state(torch: Any) -> list[tuple[Any, object]]:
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


def is_recording() -> bool:
    """Whether a graph is being made, in which a number read from a tensor would be a constant."""
    torch = sys.modules["torch"]
    keys = torch._C._TorchDispatchModeKey
    return bool(
        torch._C._is_tracing()
        or torch._ops._len_torch_dispatch_stack_pre_dispatch()
        or (
            torch._C._len_torch_dispatch_stack()
            and any(
                torch._C._get_dispatch_mode(key) is not None
                for key in (keys.PROXY, keys.FAKE, keys.FUNCTIONAL)
            )
        )
    )


def is_transforming() -> bool:
    """Whether torch.func has a transform at work that takes an autograd.Function."""
    torch = sys.modules["torch"]
    if not torch._C._are_functorch_transforms_active():
        return False
    functorch = torch._C._functorch
    return bool(functorch.peek_interpreter_stack().key() != functorch.TransformType.Functionalize)


def is_batched(x: Any) -> bool:
    functorch = sys.modules["torch"]._C._functorch
    while functorch.is_functorch_wrapped_tensor(x):
        if functorch.is_batchedtensor(x):
            return True
        x = functorch.get_unwrapped(x)
    return False


def has_tangent(x: Any) -> bool:
    torch = sys.modules["torch"]
    # Inside an operator's kernel autograd is over, and PyTorch fails if it is asked.
    if torch._C._dispatch_tls_is_dispatch_key_excluded(torch._C.DispatchKey.AutogradFunctionality):
        return False
    return torch.autograd.forward_ad.unpack_dual(x).tangent is not None


def is_plain(x: Any) -> bool:
    """Whether the tensor is just its memory, so that a result on the host loses nothing."""
    torch = sys.modules["torch"]
    functorch = torch._C._functorch
    return not (
        type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        or torch._C._are_functorch_transforms_active()
        or functorch.is_functorch_wrapped_tensor(x)
        or functorch.is_legacy_batchedtensor(x)
        or torch._is_functional_tensor(x)
        or is_recording()
        or has_tangent(x)
    )
