"""Sums with the same bits on any number of ranks of torch.distributed.

The first argument is a process group, or None for the default one. Every rank of it makes the same
call, which waits. If one rank's arguments are bad, it raises its own error, the others raise
RankError, and nothing changes. The options are those of the package's own functions.
"""

from collections.abc import Iterable
from typing import Any

import torch

from . import _shares, _statistics
from ._accumulator import Accumulator
from ._calls import public
from ._core import RankError
from ._gradient_sums import GradientSums
from ._options import Method, options_of
from ._shares import Fields
from ._torch_ranks import BLOCKS, Exchange, check_is_dense, ranks_of, real_line

__all__ = [
    "RankError",
    "allreduce",
    "allreduce_array",
    "dot",
    "dotc",
    "sum",
    "sum_gradients",
    "vdot",
]


@public
def allreduce(group: Any, fields: Fields, /) -> None:
    """An accumulator, or each of several, becomes the merge of those of all ranks."""
    ranks_of(group).merge_accumulators(lambda: (_shares.states_of(fields), None))


_totals = _shares.Totals(ranks_of)
sum, dot, vdot = _totals.sum, _totals.dot, _totals.vdot
dotc = vdot


@public
def allreduce_array(
    group: Any,
    x: Any,
    /,
    *,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
) -> Any:
    """The element-wise sum of all ranks' tensors, rounded once, as a new tensor."""

    def summed(rows: Any) -> Any:
        return _statistics.sum(rows, 0, method=method, bins=bins, folds=folds)

    def prepare() -> tuple[Any, Any]:
        check_is_dense(x, "the input of allreduce_array")
        _shares.check_no_gradients(x)
        line = real_line(x)
        # A type that the method cannot take is refused now, while all ranks can still be told.
        summed(line.new_zeros(1, 1))
        return line, x.new_empty(x.shape)

    exchange = Exchange(group, [x])
    line, result = exchange.together(prepare)
    exchange.agree(
        {
            "the shape": tuple(x.shape),
            "the type": x.dtype,
            "the kind of device": x.device.type,
            "the method": options_of(method, bins, folds).method,
        }
    )
    most = BLOCKS[x.device.type]
    for start in range(0, len(line), most):
        block = slice(start, start + most)
        real_line(result)[block] = exchange.sum_of_rows(line[None, block], summed)
    return result


def sum_gradients(group: Any, losses: Iterable[Any], parameters: Iterable[Any], /) -> float:
    """Sets each parameter's `grad` to the true sum of the gradients of all ranks' losses.

    `losses` has one for each of this rank's micro-batches, which may be none. A generator keeps
    only one's activations at a time. A parameter that no loss has used gets None. Returns the sum
    of all losses.
    """
    given = [parameters] if isinstance(parameters, torch.Tensor) else list(parameters)
    total = Accumulator()

    def add_own() -> GradientSums:
        for it in given:
            if not isinstance(it, torch.Tensor) or it.requires_grad:
                check_is_dense(it, "a parameter")
        trained = list(dict.fromkeys(it for it in given if it.requires_grad))
        if not trained:
            raise ValueError(
                "reprosum: no parameter requires a gradient; an iterator of them serves one call"
            )
        sums = GradientSums(trained)
        for loss in losses:
            check_is_dense(loss, "a loss")
            sums.add(torch.autograd.grad(loss, trained, allow_unused=True))
            total.add(loss.detach())
        return sums

    exchange = Exchange(group, given)
    sums = exchange.together(add_own)
    exchange.agree({"the parameters' shapes, types or kinds of device": sums.layout()})
    for parameter, gradient in zip(sums.parameters, sums.take_totals(exchange)):
        # Fused optimisers want a gradient that is laid out as its parameter is.
        is_laid_out = gradient is None or parameter.is_contiguous()
        parameter.grad = gradient if is_laid_out else torch.empty_like(parameter).copy_(gradient)
    if exchange.ranks is not None:
        exchange.ranks.merge_accumulators(lambda: (_shares.states_of(total), None))
    return float(total.value())
