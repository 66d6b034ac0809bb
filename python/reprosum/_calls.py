"""What the Python side of every call does round its work."""

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from . import _core

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_uncompiled_call: Any = None


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keeps the caller's state away from the function.

    NumPy's casts follow the thread's floating-point mode, which may flush subnormals to zero. And
    torch.compile would rewrite the code that holds the arrays whose addresses the core works on.
    """

    @functools.wraps(function)
    def wrapper(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        global _uncompiled_call
        call = _core.call_in_default_float_mode
        if "torch._dynamo" in sys.modules:
            if _uncompiled_call is None:
                _uncompiled_call = sys.modules["torch"].compiler.disable(call)
            call = _uncompiled_call
        return call(function, arguments, keywords)

    return wrapper


class _OwnAttributes(dict[str, Any]):
    """functools.wraps copies none of them, or torch.compile would skip a user's wrapper too."""

    def __iter__(self) -> Any:
        return iter(())

    def keys(self) -> Any:
        return ()


def make_compilable(function: Any) -> None:
    """Has torch.compile read _torch_compile.call in place of a public function.

    Its usual ways to be told so would need it imported first, or would slow every plain call.
    """
    name = function.__name__

    def stand_in(*arguments: Any, **keywords: Any) -> Any:
        from reprosum._torch_compile import call

        return call(name, arguments, keywords)

    # It keeps a few graphs for each piece of code.
    stand_in.__code__ = stand_in.__code__.replace(co_name=name)
    function.__dict__ = _OwnAttributes(
        function.__dict__,
        # For a call from compiled code, and for the function that is itself compiled.
        _torchdynamo_inline=stand_in,
        _torchdynamo_orig_callable=stand_in,
        _torchdynamo_wrapper_id=id(function),
    )


def warn(cause: str) -> None:
    """A RuntimeWarning that names the caller's line."""
    frame, level = sys._getframe(), 1
    own_modules = ("reprosum.", "torch._dynamo.")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(own_modules):
        frame, level = frame.f_back, level + 1
    warnings.warn(cause, RuntimeWarning, stacklevel=level)
