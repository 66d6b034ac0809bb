"""The public functions. The package's docstring describes the options that they share."""

from math import isfinite
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np

from . import _compute, _core, _indexed, _products
from ._calls import public
from ._libraries import is_dask
from ._options import Axes, Method, options_of


def _lazy(out: Any) -> ModuleType:
    if out is not None:
        raise TypeError("reprosum: a Dask array's result is lazy, and cannot go to out")
    from . import _dask

    return _dask


def sum(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The sum over all elements, or along some axes.

    >>> sum([[1.0, 2.0], [3.0, 4.0]], axis=0)
    array([4., 6.])
    >>> float(sum([1e40, 1.0, -1e40], method="exact"))
    1.0
    """
    if (
        type(x) is np.ndarray
        and axis is None
        and dtype is None
        and out is None
        and not keepdims
        and method == "binned"
        and bins == "float64"
        and folds == 3
        and threads is None
    ):
        total = _core.quick_sum(x)
        if total is not None and isfinite(total):
            return x.dtype.type(total)
    return _sum(x, axis, dtype, out, keepdims, method, bins, folds, threads)


@public
def _sum(
    x: Any,
    axis: Axes,
    dtype: Any,
    out: Any,
    keepdims: bool,
    method: Method,
    bins: Any,
    folds: int,
    threads: int | None,
) -> Any:
    options = options_of(method, bins, folds, threads)
    if is_dask(x):
        return _lazy(out).reduce("sum", x, axis, dtype, keepdims, options)
    return _compute.reduce("sum", x, axis, dtype, out, keepdims, 0, options)


@public
def nansum(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The sum of the elements that are not NaN.

    >>> float(nansum([1.0, float("nan"), 2.0]))
    3.0
    """
    options = options_of(method, bins, folds, threads)
    return _compute.reduce("nansum", x, axis, dtype, out, keepdims, 0, options)


@public
def asum(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The sum of the magnitudes. A complex number counts as abs(real) + abs(imag), as in BLAS.

    >>> float(asum([1.0, -2.0]))
    3.0
    """
    options = options_of(method, bins, folds, threads)
    return _compute.reduce("asum", x, axis, dtype, out, keepdims, 0, options)


@public
def mean(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The mean, which is finite even where the sum overflows.

    >>> float(mean([1.5e308, 1.5e308]))
    1.5e+308
    """
    options = options_of(method, bins, folds, threads)
    if is_dask(x):
        return _lazy(out).reduce("mean", x, axis, dtype, keepdims, options)
    return _compute.reduce("mean", x, axis, dtype, out, keepdims, 0, options)


@public
def var(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The squared deviations from the mean, divided by n - ddof. It needs 3 float64 folds or more.

    >>> float(var([1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16], ddof=1))
    30.0
    """
    options = options_of(method, bins, folds, threads)
    return _compute.reduce("var", x, axis, dtype, out, keepdims, ddof, options)


@public
def std(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The root of the variance.

    >>> float(std([0.1, 0.1, 0.1]))
    0.0
    """
    options = options_of(method, bins, folds, threads)
    return _compute.reduce("std", x, axis, dtype, out, keepdims, ddof, options)


@public
def norm(
    x: Any,
    axis: Axes = None,
    *,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The root of the sum of the squares, with no overflow on the way. It needs float64 bins.

    >>> norm([[3.0, 4.0], [5.0, 12.0]], axis=1)
    array([ 5., 13.])
    """
    options = options_of(method, bins, folds, threads)
    return _compute.reduce("norm", x, axis, dtype, out, keepdims, 0, options)


@public
def cumsum(
    x: Any,
    axis: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    out: Any = None,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """Each prefix's sum along an axis, or of the flattened array. `out` may be `x`.

    >>> cumsum([1e17, 3.0, -1e17, 5.0])[2:]
    array([3., 8.])
    """
    options = options_of(method, bins, folds, threads)
    if is_dask(x):
        return _lazy(out).cumsum(x, axis, dtype, options)
    return _compute.cumsum(x, axis, dtype, out, options)


@public
def dot(
    x: Any,
    y: Any,
    *,
    dtype: Any = None,
    out: Any = None,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The sum of the products along the axes that numpy.dot pairs.

    >>> float(dot([2.0**27, 1, 2.0**27, 1], [2.0**27, 1, -(2.0**27), 1]))
    2.0
    """
    return _compute.dot("dot", x, y, dtype, out, options_of(method, bins, folds, threads))


@public
def vdot(
    x: Any,
    y: Any,
    *,
    dtype: Any = None,
    out: Any = None,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The dot product of the flattened arrays, with x conjugated.

    >>> complex(vdot([1 + 2j], [1 + 2j]))
    (5+0j)
    """
    return _compute.dot("vdot", x, y, dtype, out, options_of(method, bins, folds, threads))


@public
def matmul(x: Any, y: Any, *, out: Any = None, threads: int | None = None) -> Any:
    """The matrix product of float32 or float64 arrays, with numpy.matmul's broadcasting.

    An element's bits depend on its own row and column alone. Unlike dot's, they depend on the
    order along them.

    >>> matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 0.5])
    array([2., 5.])
    """
    return _products.matmul(x, y, out, options_of("binned", "float64", 3, threads))


@public
def segment_sum(
    x: Any,
    offsets: Any,
    *,
    dtype: Any = None,
    check: bool = True,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The sum of each x[offsets[i]:offsets[i + 1]].

    A bad offset raises ValueError. On a GPU that needs a wait, which `check=False` skips; then a
    bad offset makes all results NaN.

    >>> segment_sum([1.0, 2.0, 3.0], [0, 2, 2, 3])
    array([3., 0., 3.])
    """
    return _indexed.segment_sum(x, offsets, dtype, check, options_of(method, bins, folds, threads))


@public
def group_sum(
    x: Any,
    keys: Any,
    num_groups: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    check: bool = True,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """The sum of the elements of each key from 0 to num_groups - 1, or to the largest key.

    A bad key raises ValueError. On a GPU that needs a wait, which `check=False` skips if there is
    `num_groups`; then a bad key makes all results NaN.

    >>> group_sum([0.1, 5.0, 0.2, 0.3], [0, 2, 0, 0])
    array([0.6, 0. , 5. ])
    """
    options = options_of(method, bins, folds, threads)
    if is_dask(x) or is_dask(keys):
        return _lazy(None).group_sum(x, keys, num_groups, dtype, options)
    return _indexed.group_sum(x, keys, num_groups, dtype, check, options)


# The names in C++ and C, where NumPy's differ.
variance, stddev, dotc = var, std, vdot
