"""NumPy's warnings about overflow and invalid values, for results that are NumPy arrays.

Only a result that is not finite is looked into. Whether it is an error depends on the peak of its
terms: their largest magnitude, or NaN if one of them is NaN.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._host import operand_of
from ._many_axes import AXES_THAT_ALWAYS_FIT
from ._options import DEFAULT_METHOD, OPERATIONS, Options

Array = NDArray[Any]
# Gives one array for each part of a complex result, or one for the whole result.
Peaks = Callable[[], list[Array]]

# For fewer elements, NumPy's own test is quicker than a call to the core.
LONG_ARRAY = 2**16
LARGEST = float(np.finfo(float).max)


def are_ignored() -> bool:
    settings = np.geterr()
    return settings["over"] == settings["invalid"] == "ignore"


def signal(operation: str, overflows: bool, is_invalid: bool) -> None:
    """Has NumPy meet the same errors, so that it does what numpy.errstate says."""
    for terms, happened in [([LARGEST, LARGEST], overflows), ([np.inf, -np.inf], is_invalid)]:
        if not happened:
            continue
        if operation == "matmul":
            np.matmul(terms, [1.0, 1.0])
        elif operation == "cumsum":
            np.add.accumulate(terms)
        else:
            np.add.reduce(terms)


def _total(operation: str, x: Array, dtype: type, options: Options) -> Array:
    """The core reads an array on all threads, and needs no temporary."""
    total: Array = np.empty((), dtype)
    what, axes = OPERATIONS.index(operation), list(range(x.ndim))
    _core.reduce(
        options.cpu(), what, operand_of(x), None, axes, operand_of(total), DEFAULT_METHOD, 0
    )
    return total


def is_surely_finite(x: Array, options: Options) -> bool:
    if x.size < LONG_ARRAY or x.ndim > AXES_THAT_ALWAYS_FIT:
        return bool(np.isfinite(x).all())
    return bool(np.isfinite(_total("sum", x, complex if x.dtype.kind == "c" else float, options)))


def may_meet_errors(terms: Array, options: Options) -> bool:
    """In any sum of some of the terms that has their own type."""
    if are_ignored():
        return False
    if terms.itemsize < 4 or terms.ndim > AXES_THAT_ALWAYS_FIT:
        return True
    # Half leaves room for what the bins round.
    return not _total("asum", terms, float, options) < np.finfo(terms.dtype).max / 2


def report(operation: str, result: Array, peaks: Peaks, options: Options) -> None:
    if (result.size >= LONG_ARRAY and are_ignored()) or is_surely_finite(result, options):
        return
    if are_ignored():
        return
    overflows = is_invalid = False
    with np.errstate(all="ignore"):
        found = peaks()
        for part, peak in zip(_parts(result), found * 2):
            peak = peak.reshape(result.shape) if peak.size == result.size else peak
            overflows |= bool((~np.isfinite(part) & np.isfinite(peak)).any())
            is_invalid |= bool((np.isnan(part) & ~np.isnan(peak)).any())
    signal(operation, overflows, is_invalid)


def _parts(x: Array) -> list[Array]:
    return [x.real, x.imag] if x.dtype.kind == "c" else [x]


def _peak(x: Array, axes: Sequence[int], where: Any = True) -> Array:
    """Of real numbers, with the axes kept."""
    highest, lowest = (
        extreme.reduce(x, tuple(axes), keepdims=True, initial=0, where=where)
        for extreme in (np.maximum, np.minimum)
    )
    return np.asarray(np.maximum(highest, -lowest), float)


def _peak_of_both_parts(x: Array, axes: Sequence[int]) -> Array:
    return np.asarray(functools.reduce(np.maximum, (_peak(part, axes) for part in _parts(x))))


def of_reduction(operation: str, x: Array, axes: Sequence[int], is_undefined: bool) -> list[Array]:
    if operation in ("sum", "nansum", "mean"):
        where = ~np.isnan(x) if operation == "nansum" else True
        peaks = [_peak(part, axes, where) for part in _parts(x)]
    else:
        peaks = [_peak_of_both_parts(x, axes)]
    # Too few terms give 0 / 0, which is invalid with no overflow, as inf - inf is.
    return [np.asarray(np.maximum(peak, np.inf)) for peak in peaks] if is_undefined else peaks


def of_prefixes(x: Array, axis: int, options: Options) -> list[Array]:
    if is_surely_finite(x, options):
        return [np.zeros(())]
    with np.errstate(all="ignore"):
        magnitudes = [np.abs(part) for part in _parts(x)]
        return [np.maximum.accumulate(it, axis, out=it) for it in magnitudes]


def of_products(operation: str, x: Array, y: Array) -> list[Array]:
    if operation == "vdot":
        x_axes, y_axes = list(range(x.ndim)), list(range(y.ndim))
    else:
        x_axes, y_axes = ([x.ndim - 1], [max(y.ndim - 2, 0)]) if x.ndim and y.ndim else ([], [])
    left, right = _peak_of_both_parts(x, x_axes), _peak_of_both_parts(y, y_axes)
    if operation == "matmul":
        return [np.maximum(left, right)]
    return [np.maximum.outer(left.ravel(), right.ravel())]


def of_parts(x: Array, indices: Array, results: int, by_key: bool) -> list[Array]:
    places = np.flatnonzero(~np.isfinite(x))
    owners = indices[places] if by_key else np.searchsorted(indices, places, "right") - 1
    is_summed = (owners >= 0) & (owners < results)
    peaks = []
    for part in _parts(x[places[is_summed]]):
        peaks.append(np.zeros(results))
        np.maximum.at(peaks[-1], owners[is_summed].astype(np.intp), np.abs(part).astype(float))
    return peaks
