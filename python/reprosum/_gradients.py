"""PyTorch's gradients. Any sum in them is a reproducible one too.

That holds for every order only if no rule lets PyTorch broadcast or index, since it would
differentiate those with its own sums. They use _reductions.broadcast and _indexed.gathered.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ._libraries.torch_tensors import with_storage

# Takes the inputs.
Run = Callable[..., Any]
# Takes the result's gradient, the result and the inputs. Gives a gradient or None for each input.
Backward = Callable[..., list[Any]]


def are_wanted(*inputs: Any) -> bool:
    needs = any(getattr(x, "requires_grad", False) for x in inputs)
    return needs and bool(sys.modules["torch"].is_grad_enabled())


@functools.cache
def _function() -> Any:
    torch = sys.modules["torch"]

    class ReproSum(torch.autograd.Function):  # type: ignore[name-defined,misc]
        @staticmethod
        def forward(
            context: Any, run: Run, backward: Backward, keeps_result: bool, *inputs: Any
        ) -> Any:
            result = run(*inputs)
            context.rule = backward
            context.save_for_backward(result if keeps_result else None, *inputs)
            return result

        @staticmethod
        def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
            result, *inputs = context.saved_tensors
            gradients = [
                own.real if own is not None and own.is_complex() and not x.is_complex() else own
                for own, x in zip(context.rule(with_storage(gradient), result, *inputs), inputs)
            ]
            return None, None, None, *gradients

    return ReproSum


def attach(run: Run, backward: Backward, *inputs: Any, keeps_result: bool = False) -> Any:
    if not are_wanted(*inputs):
        return run(*inputs)
    return _function().apply(run, backward, keeps_result, *inputs)
