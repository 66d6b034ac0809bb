"""The rules that all statistics share."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _calls, _compute, _core, _float_errors, _gradients, _missing, _skipping
from ._compute import Call
from ._libraries import NumPy, library_of
from ._options import Options
from ._requests import Grouping


class Rows(NamedTuple):
    """What the gradient of a statistic is made from. A row is the terms of one result."""

    terms: Any
    result: Any
    axes: Sequence[int]
    ddof: int
    options: Options

    @property
    def library(self) -> NumPy:
        return library_of(self.terms)

    @property
    def length(self) -> int:
        return math.prod(self.terms.shape[i] for i in self.axes)

    def reduce(self, name: str, terms: Any) -> Any:
        return _reduced(name, terms, self.axes, self.options)

    def for_each_term(self, values: Any) -> Any:
        """From one value for each row."""
        shape = self.terms.shape
        kept = [1 if i in self.axes else n for i, n in enumerate(shape)]
        return broadcast(values.reshape(kept), shape, self.options)


class Statistic(NamedTuple):
    """What the core's table does not say of it."""

    # From the gradient of the results to that of the terms.
    backward: Callable[[Rows, Any], Any]
    needs_result: bool = False
    # If it divides by the count less ddof: NumPy's warning where that is not positive.
    too_few: str = ""
    skips_nan: bool = False


# By the core's names. _statistics.py fills it.
STATISTICS: dict[str, Statistic] = {}


def _reduced(name: str, terms: Any, axes: Sequence[int], options: Options) -> Any:
    operation = _core.Reduction(name, axes, True, 0)
    return _compute.apply(Call(operation, [terms], options.taking(terms.dtype)))


def broadcast(x: Any, shape: Sequence[int], options: Options) -> Any:
    """Of an array that has as many axes already. Its gradient is a reproducible sum."""
    axes = [i for i, n in enumerate(shape) if n != x.shape[i]]
    if not axes:
        return x
    return _gradients.linear(
        lambda x, _: library_of(x).repeated(x, shape),
        lambda total, _: _reduced("sum", total, axes, options),
        x,
    )


def _has_too_few_terms(operation: _core.Reduction, x: Any) -> bool:
    length = math.prod(x.shape[i] for i in operation.axes(x.ndim))
    return bool(STATISTICS[operation.name].too_few) and length <= operation.ddof


def redirect(call: Call) -> tuple[Call, Any]:
    operation, x = call.operation, _skipping.read(call.inputs[0])
    if operation.name not in _skipping.REDUCTIONS:
        # A zero adds nothing to the others.
        x = _missing.filled(x) if _skipping.has_missing(x) else x
    elif _skipping.is_wanted(x, call.options):
        return call, _skipping.of_reduction(
            operation.name, operation, x, call.dtype, call.out, call.options
        )
    return call._replace(inputs=[x]), None


def prepare(call: Call) -> Call:
    operation, (x,) = call.operation, call.inputs
    statistic = STATISTICS[operation.name]
    takes_integers = call.dtype is not None or operation.is_real_valued or bool(statistic.too_few)
    x = _compute.terms_of(library_of(x), x, takes_integers)
    if _has_too_few_terms(operation, x):
        _calls.warn(statistic.too_few)
    return call._replace(inputs=[x])


def backward(call: Call, result: Any, gradient: Any) -> list[Any]:
    operation, (x,) = call.operation, call.inputs
    rows = Rows(x, result, operation.axes(x.ndim), operation.ddof, call.options)
    return [STATISTICS[operation.name].backward(rows, gradient)]


def report(call: Call, result: Any) -> None:
    operation, (x,) = call.operation, call.inputs
    statistic, axes = STATISTICS[operation.name], operation.axes(x.ndim)
    has_too_few = _has_too_few_terms(operation, x)
    is_undefined: Any = False
    if statistic.skips_nan and statistic.too_few and np.isnan(result).any():
        is_undefined = np.sum(~np.isnan(x), axes, keepdims=True) <= operation.ddof
        if is_undefined.any() and not has_too_few:
            _calls.warn(statistic.too_few)

    def peaks() -> list[Any]:
        where = ~np.isnan(x) if statistic.skips_nan else True
        found = _float_errors.of_reduction(x, axes, operation.is_real_valued, where)
        # Too few terms give 0 / 0, which is invalid with no overflow, as inf - inf is. But NumPy's
        # functions that skip NaNs only warn of it.
        least = np.where(is_undefined, np.nan, np.inf if has_too_few else 0)
        return [np.asarray(np.maximum(peak, least)) for peak in found]

    _float_errors.report("sum", result, peaks, call.options)


def symbolic_shape(operation: _core.Reduction, x: tuple[int, ...]) -> tuple[int, ...]:
    return Grouping("axes", operation.axes(len(x)), operation.keepdims).shape(x)


_compute.RULES[_core.Reduction] = _compute.Rules(
    prepare,
    backward,
    report,
    symbolic_shape,
    lambda operation: STATISTICS[operation.name].needs_result,
    redirect,
)
