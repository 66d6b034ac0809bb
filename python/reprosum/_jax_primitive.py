"""The package's operations as one primitive of JAX, for jit, grad and vmap."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _batching, _gradients
from ._calls import public
from ._operators import Operator, Step, operator_of

# Its operands are the arrays that are there. `present` says which of the operator's those are.
primitive = Primitive("reprosum")


def record(step: Step) -> Any:
    if jax.sharding.get_abstract_mesh().manual_axes:
        raise TypeError(
            "reprosum: these functions do not run inside shard_map; call them on the whole array "
            "under jit"
        )
    operator, arrays = operator_of(step)
    present = tuple(it is not None for it in arrays)
    operands = [it for it in arrays if it is not None]
    return primitive.bind(*operands, operator=operator, present=present)


def _placed(values: Sequence[Any], present: Sequence[bool]) -> list[Any]:
    remaining = iter(values)
    return [next(remaining) if it else None for it in present]


@public
def _result(*operands: Any, operator: Operator, present: Sequence[bool]) -> Any:
    # The types were settled when the call was traced, and a gradient's may be float64.
    with jax.enable_x64(True):
        return operator.result(_placed(operands, present))


def _outline(*operands: Any, operator: Operator, present: Sequence[bool]) -> Any:
    shape, dtype = operator.outline(_placed(operands, present))
    return jax.core.ShapedArray(shape, jax.numpy.dtype(dtype))


def _batched(
    operands: Sequence[Any], axes: Sequence[int | None], operator: Operator, present: Sequence[bool]
) -> tuple[Any, int]:
    with jax.enable_x64(True):
        return _batching.batched(operator, _placed(operands, present), _placed(axes, present)), 0


def _with_gradients(run: Callable[..., Any], backward: Callable[..., Sequence[Any]]) -> Any:
    """backward(gradient, result, operands) has PyTorch's convention, the conjugate of JAX's."""

    def forward(*operands: Any) -> tuple[Any, Any]:
        result = run(*operands)
        return result, (result, operands)

    def transposed(kept: Any, cotangent: Any) -> tuple[Any, ...]:
        # A variance's gradient needs a mean in float64.
        with jax.enable_x64(True):
            gradients = backward(jax.numpy.conj(cotangent), *kept)
            return tuple(it if it is None else it.conj() for it in gradients)

    function = jax.custom_vjp(run)
    function.defvjp(forward, transposed)
    return function


def _differentiated(
    operands: Sequence[Any], tangents: Sequence[Any], operator: Operator, present: Sequence[bool]
) -> tuple[Any, Any]:
    """It comes after vmap's rule, so that a gradient's sum over a batch is the library's too."""
    run = partial(primitive.bind, operator=operator, present=present)
    arrays, tangents = _placed(operands, present), _placed(tangents, present)
    wanted = [
        can and not isinstance(it, ad.Zero)
        for can, it in zip(operator.differentiable(arrays), tangents)
    ]
    if not any(wanted):
        result = run(*operands)
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    operator.check_has_gradients(wanted, arrays)

    def backward(gradient: Any, result: Any, operands: Sequence[Any]) -> list[Any]:
        gradients = operator.gradients(wanted, gradient, result, _placed(operands, present))
        return [it for it, is_there in zip(gradients, present) if is_there]

    def of_wanted(*moving: Any) -> Any:
        merged = [old if new is None else new for old, new in zip(arrays, _placed(moving, wanted))]
        return _with_gradients(run, backward)(*(it for it in merged if it is not None))

    picked = ([it for it, want in zip(all_, wanted) if want] for all_ in (arrays, tangents))
    result, tangent = jax.jvp(of_wanted, *picked)
    return result, tangent


def linear(run: _gradients.Run, transposed: _gradients.Run, x: Any, indices: Any) -> Any:
    """As _gradients.linear."""

    def backward(gradient: Any, _: Any, operands: Sequence[Any]) -> list[Any]:
        return [_gradients.fitted(transposed(gradient, operands[1]), operands[0]), None]

    return _with_gradients(run, backward)(x, indices)


primitive.def_impl(_result)
primitive.def_abstract_eval(_outline)
mlir.register_lowering(primitive, mlir.lower_fun(_result, multiple_results=False))
batching.primitive_batchers[primitive] = _batched
ad.primitive_jvps[primitive] = _differentiated
