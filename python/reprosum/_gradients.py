"""PyTorch's gradients. Any sum in them is a reproducible one too.

That holds for every order only if no rule here lets PyTorch broadcast or index, since it would
differentiate those with its own sums. The rules use `broadcast` and `gathered` instead.
"""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ._libraries.torch_tensors import with_storage
from ._options import reduced

Compute = Callable[[], Any]
# Takes the result's gradient, the result and the inputs. Gives a gradient or None for each input.
Backward = Callable[..., list[Any]]
# Takes the operation's name, the terms and the axes, which it keeps with an extent of 1.
Reduce = Callable[[str, Any, Sequence[int]], Any]


def are_wanted(*inputs: Any) -> bool:
    needs = any(getattr(x, "requires_grad", False) for x in inputs)
    return needs and bool(sys.modules["torch"].is_grad_enabled())


@functools.cache
def _function() -> Any:
    torch = sys.modules["torch"]

    class ReproSum(torch.autograd.Function):  # type: ignore[name-defined,misc]
        @staticmethod
        def forward(
            context: Any, compute: Compute, backward: Backward, keeps_result: bool, *inputs: Any
        ) -> Any:
            result = compute()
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


def attach(compute: Compute, backward: Backward, *inputs: Any, keeps_result: bool = False) -> Any:
    if not are_wanted(*inputs):
        return compute()
    return _function().apply(compute, backward, keeps_result, *inputs)


def broadcast(x: Any, shape: Sequence[int], reduce: Reduce) -> Any:
    """Of a tensor that has as many axes already."""
    axes = [i for i, n in enumerate(shape) if n != x.shape[i]]
    if not axes:
        return x
    return attach(lambda: x.expand(shape), lambda total, *_: [reduce("sum", total, axes)], x)


def gathered(
    values: Any, indices: Any, length: int, by_key: bool, add_up: Callable[[Any, Any], Any]
) -> Any:
    """For each of `length` terms, the value of its group or segment."""
    torch = sys.modules["torch"]

    def of_groups() -> Any:
        # A bad key that has not raised must not be used to index.
        padded = torch.cat([values, values.new_full([1], math.nan)])
        keys = indices.long()
        return padded[keys.masked_fill((keys < 0) | (keys > len(values)), len(values))]

    def of_segments() -> Any:
        places = torch.arange(length, device=values.device)
        # Elements before the first offset and after the last get the zeros at the ends.
        padded = torch.cat([values.new_zeros(1), values, values.new_zeros(1)])
        return padded[torch.searchsorted(indices.long().contiguous(), places, right=True)]

    def backward(gradient: Any, _: Any, __: Any, picks: Any) -> list[Any]:
        return [add_up(gradient, picks), None]

    return attach(of_groups if by_key else of_segments, backward, values, indices)


def _signs_of_parts(terms: Any) -> Any:
    return terms.real.sign() + 1j * terms.imag.sign() if terms.is_complex() else terms.sign()


def of_reduction(
    compute: Compute, operation: str, x: Any, axes: Sequence[int], ddof: int, reduce: Reduce
) -> Any:
    def backward(gradient: Any, result: Any, terms: Any) -> list[Any]:
        def for_each_term(values: Any) -> Any:
            return broadcast(values.reshape(reduced(terms.shape, axes, True)), terms.shape, reduce)

        count = math.prod(terms.shape[i] for i in axes)
        if operation in ("sum", "mean"):
            return [for_each_term(gradient / count if operation == "mean" else gradient)]
        if operation == "nansum":
            return [for_each_term(gradient).masked_fill(terms.isnan(), 0)]
        if operation == "asum":
            return [for_each_term(gradient.real) * _signs_of_parts(terms)]
        slope = terms
        if operation != "norm":
            # A mean in the terms' own type could be off by as much as they differ.
            slope = terms.cdouble() if terms.is_complex() else terms.double()
            centre = for_each_term(reduce("mean", slope, axes))
            slope = (slope - centre) / (count - ddof if count > ddof else math.nan)
        if operation == "var":
            return [for_each_term(2 * gradient.real) * slope]
        root = for_each_term(result.real.masked_fill(result.real == 0, 1))
        return [for_each_term(gradient.real) * (slope / root)]

    return attach(compute, backward, x, keeps_result=operation in ("norm", "std"))


def of_dot(compute: Compute, operation: str, x: Any, y: Any, reduce: Reduce) -> Any:
    def backward(gradient: Any, _: Any, left: Any, right: Any) -> list[Any]:
        gradient = broadcast(gradient.reshape([1] * left.ndim), left.shape, reduce)
        if operation == "vdot":
            return [gradient.conj() * right, gradient * left]
        return [gradient * right.conj(), gradient * left.conj()]

    if operation == "dot" and are_wanted(x, y) and (x.ndim, y.ndim) != (1, 1):
        raise TypeError("reprosum: gradients flow through dot only for two vectors")
    return attach(compute, backward, x, y)
