"""Gradients, for PyTorch and JAX. Any sum in them is a reproducible one too.

That holds for every order only if no rule lets the library broadcast or index, since it would
differentiate those with its own sums. They use _reductions.broadcast and _slice_gradients.gathered.
The rules follow PyTorch's convention for complex numbers.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _torch_state
from ._libraries import library_name, library_of
from ._libraries.torch_tensors import with_storage
from ._options import PART_TYPES, type_name

# Takes the inputs.
Run = Callable[..., Any]
# Takes which inputs want a gradient, the result's gradient, the result and the inputs. Gives a
# gradient or None for each input.
Backward = Callable[..., list[Any]]


def are_wanted(*inputs: Any) -> bool:
    needs = any(getattr(x, "requires_grad", False) for x in inputs)
    return needs and bool(sys.modules["torch"].is_grad_enabled())


def is_complex(x: Any) -> bool:
    return type_name(x.dtype) in PART_TYPES


def fitted(gradient: Any, x: Any) -> Any:
    """In the type of its input."""
    if gradient is None or gradient.dtype == x.dtype:
        return gradient
    return library_of(x).cast(gradient if is_complex(x) else gradient.real, type_name(x.dtype))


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
            wanted: Sequence[bool] = context.needs_input_grad[3:]
            result, *inputs = context.saved_tensors
            gradients = context.rule(wanted, with_storage(gradient), result, *inputs)
            return None, None, None, *map(fitted, gradients, inputs)

    return ReproSum


def attach(run: Run, backward: Backward, *inputs: Any, keeps_result: bool) -> Any:
    """For plain tensors. It takes less time than the operators do."""
    return _function().apply(run, backward, keeps_result, *inputs)


@functools.cache
def _linear_function() -> Any:
    torch = sys.modules["torch"]

    class Linear(torch.autograd.Function):  # type: ignore[name-defined,misc]
        generate_vmap_rule = True

        @staticmethod
        def forward(run: Run, _: Run, x: Any, indices: Any) -> Any:
            return run(x, indices)

        @staticmethod
        def setup_context(context: Any, inputs: tuple[Any, ...], _: Any) -> None:
            context.run, context.transposed, _, indices = inputs
            context.save_for_backward(indices)
            context.save_for_forward(indices)

        @staticmethod
        def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
            own = context.transposed(with_storage(gradient), *context.saved_tensors)
            return None, None, own, None

        @staticmethod
        def jvp(context: Any, *tangents: Any) -> Any:
            return context.run(tangents[2], *context.saved_tensors)

    return Linear


def linear(run: Run, transposed: Run, x: Any, indices: Any = None) -> Any:
    """run(x, indices), which is linear in x and has the gradient transposed(gradient, indices).

    The two must reach no other array, since a transform could not follow it.
    """
    name = library_name(x)
    if name == "jax" and library_of(x).is_traced(x):
        from . import _jax_primitive

        return _jax_primitive.linear(run, transposed, x, indices)
    if name == "torch" and (are_wanted(x) or _torch_state.is_transforming()):
        return _linear_function().apply(run, transposed, x, indices)
    return run(x, indices)
