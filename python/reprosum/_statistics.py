"""The public reductions, and their gradients. The package's docstring describes their options.

For a new row of operations.def, add here its function, its name in __all__ and its row at the end.
"""

import math
from typing import Any

from . import _core, _skipping, _terms, _xarray
from ._gradients import is_complex
from ._options import Axes, Method
from ._reductions import STATISTICS, Rows, Statistic

__all__ = [
    "asum",
    "mean",
    "nanmean",
    "nanstd",
    "nansum",
    "nanvar",
    "norm",
    "std",
    "stddev",
    "sum",
    "var",
    "variance",
]


def sum(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = None,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The sum over all elements, or along some axes.

    >>> sum([[1.0, 2.0], [3.0, 4.0]], axis=0)
    array([4., 6.])
    >>> float(sum([1e40, 1.0, -1e40], method="exact"))
    1.0
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(sum, locals())
    if where is None and initial is None:
        return _core.reduce("sum", x, axis, keepdims, 0, dtype, out, method, bins, folds, threads)
    return _skipping.reduce(
        "sum", x, axis, keepdims, 0, where, initial, dtype, out, method, bins, folds, threads
    )


def nansum(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = None,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The sum of the elements that are not NaN.

    >>> float(nansum([1.0, float("nan"), 2.0]))
    3.0
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(nansum, locals())
    if where is None and initial is None:
        return _core.reduce(
            "nansum", x, axis, keepdims, 0, dtype, out, method, bins, folds, threads
        )
    return _skipping.reduce(
        "nansum", x, axis, keepdims, 0, where, initial, dtype, out, method, bins, folds, threads
    )


def asum(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The sum of the magnitudes. A complex number counts as abs(real) + abs(imag), as in BLAS.

    >>> float(asum([1.0, -2.0]))
    3.0
    """
    if _xarray.is_wanted(dim, x):
        return _xarray.reduce(asum, locals())
    return _core.reduce("asum", x, axis, keepdims, 0, dtype, out, method, bins, folds, threads)


def mean(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    where: Any = None,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The mean, which is finite even where the sum overflows.

    >>> float(mean([1.5e308, 1.5e308]))
    1.5e+308
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(mean, locals())
    if where is None:
        return _core.reduce("mean", x, axis, keepdims, 0, dtype, out, method, bins, folds, threads)
    return _skipping.reduce(
        "mean", x, axis, keepdims, 0, where, None, dtype, out, method, bins, folds, threads
    )


def nanmean(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    where: Any = None,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The mean of the elements that are not NaN. Where there are none, it is NaN.

    >>> float(nanmean([1.0, float("nan"), 2.0]))
    1.5
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(nanmean, locals())
    if where is None:
        return _core.reduce(
            "nanmean", x, axis, keepdims, 0, dtype, out, method, bins, folds, threads
        )
    return _skipping.reduce(
        "nanmean", x, axis, keepdims, 0, where, None, dtype, out, method, bins, folds, threads
    )


def var(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
    where: Any = None,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The squared deviations from the mean, divided by n - ddof. Bins must be 3 or more float64.

    >>> float(var([1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16], ddof=1))
    30.0
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(var, locals())
    if where is None:
        ddof = ddof if type(ddof) is int else _terms.integer_of(ddof, "ddof")
        return _core.reduce(
            "variance", x, axis, keepdims, ddof, dtype, out, method, bins, folds, threads
        )
    return _skipping.reduce(
        "variance", x, axis, keepdims, ddof, where, None, dtype, out, method, bins, folds, threads
    )


def std(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
    where: Any = None,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The root of the variance.

    >>> float(std([0.1, 0.1, 0.1]))
    0.0
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(std, locals())
    if where is None:
        ddof = ddof if type(ddof) is int else _terms.integer_of(ddof, "ddof")
        return _core.reduce(
            "stddev", x, axis, keepdims, ddof, dtype, out, method, bins, folds, threads
        )
    return _skipping.reduce(
        "stddev", x, axis, keepdims, ddof, where, None, dtype, out, method, bins, folds, threads
    )


def nanvar(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
    where: Any = None,
    threads: int | None = None,
) -> Any:
    """The variance of the elements that are not NaN.

    >>> float(nanvar([1.0, float("nan"), 3.0]))
    1.0
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(nanvar, locals())
    return _skipping.reduce(
        "nanvariance", x, axis, keepdims, ddof, where, None, dtype, out, None, None, None, threads
    )


def nanstd(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
    where: Any = None,
    threads: int | None = None,
) -> Any:
    """The standard deviation of the elements that are not NaN.

    >>> float(nanstd([1.0, float("nan"), 5.0]))
    2.0
    """
    if _xarray.is_wanted(dim, x, where):
        return _xarray.reduce(nanstd, locals())
    return _skipping.reduce(
        "nanstddev", x, axis, keepdims, ddof, where, None, dtype, out, None, None, None, threads
    )


def norm(
    x: Any,
    axis: Axes = None,
    *,
    dim: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Any:
    """The root of the sum of the squares, with no overflow on the way. It needs float64 bins.

    >>> norm([[3.0, 4.0], [5.0, 12.0]], axis=1)
    array([ 5., 13.])
    """
    if _xarray.is_wanted(dim, x):
        return _xarray.reduce(norm, locals())
    return _core.reduce("norm", x, axis, keepdims, 0, dtype, out, method, bins, folds, threads)


# Their names in C++ and C.
variance, stddev = var, std


def _sum_backward(rows: Rows, gradient: Any) -> Any:
    return rows.for_each_term(gradient)


def _nansum_backward(rows: Rows, gradient: Any) -> Any:
    return rows.library.masked(rows.for_each_term(gradient), rows.terms != rows.terms, 0)


def _asum_backward(rows: Rows, gradient: Any) -> Any:
    x, sign = rows.terms, rows.library.functions().sign
    signs = sign(x.real) + 1j * sign(x.imag) if is_complex(x) else sign(x)
    return rows.for_each_term(gradient.real) * signs


def _mean_backward(rows: Rows, gradient: Any) -> Any:
    return rows.for_each_term(gradient / rows.length)


def _nanmean_backward(rows: Rows, gradient: Any) -> Any:
    counts = rows.reduce("sum", rows.library.cast(rows.terms == rows.terms, "float64"))
    return _nansum_backward(rows, gradient / counts.reshape(gradient.shape).clip(min=1))


def _half_slope_of_variance(rows: Rows) -> Any:
    # A mean in the terms' own type could be off by as much as they differ.
    x = rows.library.cast(rows.terms, "complex128" if is_complex(rows.terms) else "float64")
    divisor = rows.length - rows.ddof if rows.length > rows.ddof else math.nan
    return (x - rows.for_each_term(rows.reduce("mean", x))) / divisor


def _variance_backward(rows: Rows, gradient: Any) -> Any:
    return rows.for_each_term(2 * gradient.real) * _half_slope_of_variance(rows)


def _root_backward(rows: Rows, gradient: Any, half_slope: Any) -> Any:
    root = rows.result.real
    divisor = rows.for_each_term(rows.library.masked(root, root == 0, 1))
    return rows.for_each_term(gradient.real) * (half_slope / divisor)


def _stddev_backward(rows: Rows, gradient: Any) -> Any:
    return _root_backward(rows, gradient, _half_slope_of_variance(rows))


def _norm_backward(rows: Rows, gradient: Any) -> Any:
    return _root_backward(rows, gradient, rows.terms)


_NO_TERMS, _NO_FREEDOM = "Mean of empty slice", "Degrees of freedom <= 0 for slice"

STATISTICS.update(
    sum=Statistic(_sum_backward),
    nansum=Statistic(_nansum_backward, skips_nan=True),
    asum=Statistic(_asum_backward),
    mean=Statistic(_mean_backward, too_few=_NO_TERMS),
    nanmean=Statistic(_nanmean_backward, too_few=_NO_TERMS, skips_nan=True),
    variance=Statistic(_variance_backward, too_few=_NO_FREEDOM),
    stddev=Statistic(_stddev_backward, too_few=_NO_FREEDOM, needs_result=True),
    norm=Statistic(_norm_backward, needs_result=True),
)
