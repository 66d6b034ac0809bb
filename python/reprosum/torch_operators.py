"""Registers the package's operations with PyTorch, as torch.ops.reprosum.

The functions import this when they are first traced. Import it yourself before torch.export.load.
"""

from collections.abc import Sequence
from typing import Any

import torch

from . import _batching, _core, _gradients, _torch_state
from ._calls import public
from ._compute import Call
from ._libraries import library_of
from ._libraries.torch_tensors import with_storage
from ._operators import SIGNATURES, Operator, Step, operator_of

__all__: list[str] = []

_library = torch.library.Library("reprosum", "FRAGMENT")


def _dispatched(operator: Operator, arrays: Sequence[Any]) -> Any:
    return getattr(torch.ops.reprosum, operator.name).default(*arrays, *operator.settings)


def _wanted(operator: Operator, arrays: Sequence[Any], flags: Sequence[bool]) -> list[bool]:
    wanted = [can and does for can, does in zip(operator.differentiable(arrays), flags)]
    if any(wanted):
        operator.check_has_gradients(wanted, arrays)
    return wanted


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    """torch.func takes no derivatives from the dispatcher, so they all stand here."""

    @staticmethod
    def forward(operator: Operator, *arrays: Any) -> Any:
        return _dispatched(operator, arrays)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], result: Any) -> None:
        operator, *arrays = inputs
        context.operator = operator
        context.wanted = _wanted(operator, arrays, context.needs_input_grad[1:])
        context.set_materialize_grads(False)
        if not any(operator.differentiable(arrays)):
            context.mark_non_differentiable(result)
        context.save_for_backward(result if operator.needs_result(arrays) else None, *arrays)
        context.save_for_forward(result, *arrays)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        result, *arrays = context.saved_tensors
        if gradient is None or not any(context.wanted):
            return (None,) * (1 + len(arrays))
        gradient = with_storage(gradient)
        return None, *context.operator.gradients(context.wanted, gradient, result, arrays)

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Any) -> Any:
        """The gradients are linear in the result's, and the transpose of that is forward mode."""
        operator, (result, *arrays) = context.operator, context.saved_tensors
        wanted = _wanted(operator, arrays, [it is not None for it in tangents])
        if not any(wanted):
            return torch.zeros_like(result) if any(operator.differentiable(arrays)) else None
        forward_ad = torch.autograd.forward_ad
        # PyTorch has turned forward mode off here, which would lose an outer transform's tangents.
        with forward_ad._set_fwd_grad_enabled(True):
            result, *arrays = (
                it if it is None else forward_ad.unpack_dual(it).primal for it in (result, *arrays)
            )

            def gradients(gradient: Any) -> list[Any]:
                found = operator.gradients(wanted, gradient, result, arrays)
                return [it for it in found if it is not None]

            _, transposed = torch.func.vjp(gradients, torch.zeros_like(result))
            return transposed([with_storage(it) for it, want in zip(tangents, wanted) if want])[0]

    @staticmethod
    def vmap(_: Any, axes: tuple[Any, ...], operator: Operator, *arrays: Any) -> tuple[Any, int]:
        return _batching.batched(operator, arrays, axes[1:]), 0


@public
def _result(operator: Operator, arrays: Sequence[Any]) -> Any:
    library, step = library_of(*arrays), operator.step(arrays)
    if isinstance(step, Call):
        result = _core.usual_result(step.operation, list(step.inputs), step.dtype, *step.options)
        if result is not None:
            return result
    return operator.result([it if it is None else library.adopt(it) for it in arrays]).contiguous()


def _has_derivative(arrays: Sequence[Any]) -> bool:
    tensors = [it for it in arrays if it is not None]
    return _gradients.are_wanted(*tensors) or any(map(_torch_state.has_tangent, tensors))


def _register(name: str, of_arrays: str, of_settings: str) -> None:
    count = of_arrays.count("Tensor")

    def parted(arguments: Sequence[Any]) -> tuple[Operator, Sequence[Any]]:
        return Operator(name, tuple(arguments[count:])), arguments[:count]

    def compute(*arguments: Any) -> Any:
        with torch.no_grad():
            return _result(*parted(arguments))

    def outline(*arguments: Any) -> Any:
        operator, arrays = parted(arguments)
        shape, dtype = operator.outline(arrays)
        return arrays[0].new_empty(shape, dtype=getattr(torch, dtype))

    def differentiate(keys: Any, *arguments: Any) -> Any:
        operator, arrays = parted(arguments)
        if not _has_derivative(arrays):
            with torch._C._AutoDispatchBelowAutograd():
                return overload.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        if torch._C._are_functorch_transforms_active():
            raise TypeError(
                "reprosum: torch.func cannot differentiate a recorded graph of these operators; "
                "transform the function first, and record that"
            )
        return _Derivatives.apply(operator, *arrays)

    schema = f"{name}({of_arrays}, {of_settings}) -> Tensor"
    _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    overload = getattr(torch.ops.reprosum, name).default
    _library.impl(name, compute, "CompositeExplicitAutograd")
    _library.impl(name, differentiate, "Autograd", with_keyset=True)
    torch.library.register_fake(overload, outline, lib=_library)


for _name, _signature in SIGNATURES.items():
    _register(_name, *_signature)


def _record(step: Step) -> Any:
    operator, arrays = operator_of(step)
    if _torch_state.is_transforming():
        return _Derivatives.apply(operator, *arrays)
    return _dispatched(operator, arrays)
