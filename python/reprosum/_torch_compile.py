"""What torch.compile reads in place of a public function.

It cannot follow Python into the core, so it puts the whole call in its graph. The later stages run
that on fake tensors, and find the operators of torch_operators.py.
"""

from typing import Any

import numpy as np
import torch

import reprosum

from . import _torch_state, torch_operators  # noqa: F401

_NUMBERS = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_graph(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(reprosum, name)(*arguments, **keywords)


def _constant(value: Any) -> Any:
    """The graph is made again when such a number changes."""
    return _NUMBERS[type(value)](value) if type(value) in _NUMBERS else value


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _in_graph(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    keywords = {key: _constant(it) for key, it in keywords.items()}
    try:
        return _outside_graph(name, *map(_constant, arguments), **keywords)
    except (TypeError, ValueError, IndexError) as error:
        if not _torch_state.is_recording():
            raise
        # The graph breaks, and on real tensors the call works or raises its usual error.
        raise torch._dynamo.exc.Unsupported(str(error)) from error


def call(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A graph would turn NumPy's arrays into tensors on the CPU, so they stay out of it."""
    given = [*arguments, *keywords.values()]
    has_tensor = any([isinstance(it, torch.Tensor) for it in given])
    if has_tensor and not any([isinstance(it, np.ndarray) for it in given]):
        return _in_graph(name, *arguments, **keywords)
    return _outside_graph(name, *arguments, **keywords)
