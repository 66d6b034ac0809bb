"""The public statistics of pairs and of weights, with NumPy's conventions."""

import builtins
import math
from typing import Any

import numpy as np

from . import _aggregation, _all_pairs, _calls, _core, _host, _terms, _xarray
from ._libraries import NumPy, is_dask
from ._options import Axes, common_type_of, is_integer, options_of, type_name
from ._requests import Grouping, Request

__all__ = ["average", "corrcoef", "cov", "histogram"]


@_calls.public
def average(
    x: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: bool = False,
    *,
    dim: Any = None,
    keepdims: bool = False,
    skipna: bool = False,
    where: Any = None,
    dtype: Any = None,
    threads: int | None = None,
) -> Any:
    """sum(x * weights) / sum(weights). With `returned`, also that sum of the weights.

    The weights have the shape of x or of its summed axes, or have as many axes and broadcast. A
    term that is skipped takes its weight with it.

    >>> float(average([1.0, 4.0], weights=[2, 1]))
    2.0
    """
    if _xarray.is_wanted(dim, x, weights, where):
        return _xarray.reduce(average, locals())
    library = _terms.library_for(x, weights, where)
    if weights is not None:
        x, weights = _terms.paired("average", x, weights, axis)
    x, _, mask, hides = _terms.of(library, x, where)
    axes = _core.Reduction("sum", axis, keepdims, 0).axes(x.ndim)
    weights, hidden = (_along_axes(it, x, axes, axis) for it in _terms.opened(library, weights))
    x, y, mask, hides = _terms.joined(
        x, weights, [hidden, mask if hides else None], None if hides else mask
    )
    grouping = Grouping("axes", tuple(sorted(axes)), bool(keepdims))
    request = Request(
        "mean" if y is None else "average",
        x,
        grouping,
        y,
        mask,
        hides,
        bool(skipna),
        dtype=dtype,
        threads=options_of(threads=threads).threads,
    )
    result = _aggregation.compute(request)
    # NumPy raises where the weights cancel, but its masked arrays do not.
    is_suspect = (
        y is not None and mask is None and not skipna and library.warns and not is_dask(result)
    )
    if not returned and not (is_suspect and np.isnan(result).any()):
        return result
    total = _aggregation.compute(_sum_of_weights(library, request))
    if is_suspect and (total == 0).any():
        raise ZeroDivisionError("reprosum: the weights sum to zero, so they cannot be normalised")
    return (result, total) if returned else result


def _may_fit(shape: Any, wanted: Any, broadcasts: bool = False) -> bool:
    """Dask may not know an extent until it computes."""
    return len(shape) == len(wanted) and all(
        n == m or (broadcasts and n == 1) or math.isnan(n + m) for n, m in zip(shape, wanted)
    )


def _along_axes(weights: Any, x: Any, axes: tuple[int, ...], given_axis: Any) -> Any:
    """Weights of the summed axes alone get the others too."""
    if weights is None or _may_fit(weights.shape, x.shape, broadcasts=True):
        return weights
    wanted = tuple(x.shape[i] for i in axes)
    if given_axis is None:
        raise TypeError(
            f"reprosum: the weights have the shape {tuple(weights.shape)} and x has "
            f"{tuple(x.shape)}, so name the axis that they are along"
        )
    if not _may_fit(weights.shape, wanted):
        raise ValueError(
            f"reprosum: the weights have the shape {tuple(weights.shape)} instead of {wanted}"
        )
    order = sorted(range(len(axes)), key=axes.__getitem__)
    weights = weights.permute(order) if hasattr(weights, "permute") else weights.transpose(order)
    return weights[tuple(slice(None) if i in axes else None for i in range(x.ndim))]


def _sum_of_weights(library: NumPy, request: Request) -> Request:
    name = request.result_type()
    if request.y is None:
        return _aggregation.counts_of(request)._replace(dtype=_core.types[name])
    x, _, mask, hides = request.x, request.y, request.mask, request.mask_hides
    if request.skips_nan:
        _, _, mask, hides = _terms.joined(
            x, None, [x != x, mask if hides else None], None if hides else mask
        )
    functions = np if is_dask(request.y) else library.functions()
    weights = functions.broadcast_to(request.y, request.terms_shape())
    return request._replace(
        statistic="sum", x=weights, y=None, mask=mask, mask_hides=hides, dtype=_core.types[name]
    )


@_calls.public
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dim: Any = None,
    skipna: bool = False,
    dtype: Any = None,
    threads: int | None = None,
) -> Any:
    """The covariance of each pair of variables, which are the rows of m and then those of y.

    A pair leaves out an observation that either lacks, as pandas does.

    >>> cov([1.0, 2.0, 4.0], [2.31, 2.31, 2.31])[:, 1]
    array([0., 0.])
    """
    ddof = _terms.count_of(int(not bias) if ddof is None else ddof, "ddof")
    if _xarray.is_wanted(dim, m, y):
        return _xarray.pairs(cov, locals())
    return _of_pairs("covariance", m, y, rowvar, ddof, skipna, dtype, threads)


@_calls.public
def corrcoef(
    x: Any,
    y: Any = None,
    rowvar: bool = True,
    *,
    dim: Any = None,
    skipna: bool = False,
    dtype: Any = None,
    threads: int | None = None,
) -> Any:
    """Pearson's correlation of each pair of variables, as for cov. That with a constant is NaN.

    >>> float(corrcoef([1.0, 2.0, 4.0], [-3.0, -6.0, -12.0])[0, 1])
    -1.0
    """
    if _xarray.is_wanted(dim, x, y):
        return _xarray.pairs(corrcoef, locals())
    return _of_pairs("correlation", x, y, rowvar, 0, skipna, dtype, threads)


def _variables(library: NumPy, m: Any, rowvar: bool) -> _terms.Terms:
    """With a row for each."""
    x, hidden = _terms.opened(library, m)
    if x.ndim > 2:
        raise ValueError(
            f"reprosum: the variables must have one or two axes, not the shape {tuple(x.shape)}"
        )

    def rows(it: Any) -> Any:
        return it[(None,) * (2 - it.ndim)] if it.ndim < 2 else it if rowvar else it.T

    return _terms.Terms(rows(x), None, None if hidden is None else rows(hidden), True)


def _of_pairs(
    statistic: str,
    m: Any,
    y: Any,
    rowvar: bool,
    ddof: int,
    skipna: bool,
    dtype: Any,
    threads: int | None,
) -> Any:
    library = _terms.library_for(m, y)
    blocks = [
        _variables(library, it, rowvar)
        for it in ([m] if y is None else _terms.paired("cov", m, y, -1 if rowvar else 0))
    ]
    if any(type_name(it.x.dtype).startswith("complex") for it in blocks):
        raise TypeError(
            f"reprosum: a {statistic} takes real numbers; pass the real and imaginary parts as"
            " variables of their own"
        )
    lengths = [it.x.shape[1] for it in blocks]
    if lengths[0] != lengths[-1] and not math.isnan(builtins.sum(lengths)):
        raise ValueError(f"reprosum: the inputs have {lengths[0]} and {lengths[1]} observations")
    if dtype is None:
        names = {type_name(it.x.dtype) for it in blocks}
        dtype = (
            "float64"
            if library.name == "numpy" or any(map(is_integer, names))
            else common_type_of(names)
        )
    threads = options_of(threads=threads).threads
    if (x := _all_pairs.joined_variables(library, blocks, ddof)) is not None:
        return _all_pairs.compute(library, statistic, x, bool(skipna), ddof, dtype, threads)
    # A mask of all pairs would be as large as the work, so masked variables go one by one.
    rows = [
        part
        for it in blocks
        for part in (
            [it]
            if it.mask is None or not len(it.x)
            else [it._replace(x=it.x[i : i + 1], mask=it.mask[i : i + 1]) for i in range(len(it.x))]
        )
    ]

    def of(left: _terms.Terms, right: _terms.Terms) -> Any:
        hidden = [None if left.mask is None else left.mask[:, None], right.mask]
        x, other, mask, hides = _terms.joined(left.x[:, None], right.x[None], hidden, None)
        request = Request(
            statistic,
            x,
            Grouping("axes", (2,)),
            other,
            mask,
            hides,
            bool(skipna),
            ddof,
            dtype=dtype,
            threads=threads,
        )
        return _aggregation.compute(request)

    join = library.functions().concatenate
    return library.result(
        join([join([of(left, right) for right in blocks], 1) for left in rows], 0).squeeze()
    )


@_calls.public
def histogram(
    x: Any,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    *,
    weights: Any = None,
    dtype: Any = None,
    threads: int | None = None,
) -> tuple[Any, Any]:
    """The count of the samples in each bin, or the sum of their weights; and the bins' edges.

    >>> histogram([1.5, 1.6, 10.0], [1, 2, 11], weights=[1e17, -1e17, 0.25])[0]
    array([0.  , 0.25])
    """
    if _xarray.is_wanted(None, x, weights):
        counts, edges = _xarray.histogram(histogram, locals())
        return counts, edges
    library = _terms.library_for(x, weights, bins)
    if weights is not None:
        x, weights = _terms.paired("histogram", x, weights)
    (x, hidden), (weights, unweighed) = (_terms.opened(library, it) for it in (x, weights))
    if weights is not None and not _may_fit(weights.shape, x.shape):
        raise ValueError(
            f"reprosum: the weights have the shape {tuple(weights.shape)}, not {tuple(x.shape)}"
        )
    edges = _edges_of(
        library, x if hidden is None else x[~hidden], bins, range, weights is not None
    )
    terms, _, mask, hides = _terms.joined(
        x if weights is None else weights, None, [hidden, unweighed], None
    )
    grouping = Grouping("bins", (0,), indices=x.reshape(-1), bounds=edges)
    request = Request(
        "count" if weights is None else "sum",
        terms.reshape(-1),
        grouping,
        None,
        None if mask is None else mask.reshape(-1),
        hides,
    )
    return _aggregation.compute(
        request._replace(dtype=dtype, threads=options_of(threads=threads).threads)
    ), edges


def _edges_of(
    library: NumPy, x: Any, bins: Any, limits: tuple[float, float] | None, has_weights: bool
) -> Any:
    """As NumPy places them."""
    if not isinstance(bins, str) and len(
        getattr(
            bins, "shape", np.shape(bins) if isinstance(bins, list | tuple | builtins.range) else ()
        )
    ):
        edges, _ = _terms.opened(library, bins.compute() if is_dask(bins) else bins)
        if edges.ndim != 1 or edges.shape[0] == 0:
            raise ValueError(
                f"reprosum: the edges must be a line, not of the shape {tuple(edges.shape)}"
            )
        return edges
    if isinstance(bins, str) and (has_weights or not isinstance(x, np.ndarray)):
        raise TypeError(
            "reprosum: only NumPy's samples with no weights can choose their own bins; "
            "pass a number or the edges"
        )
    if not isinstance(x, np.ndarray):
        if is_dask(x) and limits is None:
            raise ValueError("reprosum: a lazy histogram needs a range, or the bins' edges")
        if limits is None:
            library.check_has_values(x, "a histogram with no range or edges")
        ends = [x.min().item(), x.max().item()] if limits is None and math.prod(x.shape) else []
        x = np.array(ends, type_name(x.dtype).replace("bfloat16", "float32"))
    x = _host.as_array(x)
    edges = np.histogram_bin_edges(x, bins, limits)
    edges = edges if library.whole_type() == "int64" else edges.astype("float32")
    if x.dtype.kind in "iu" and (limits is not None or x.size):
        _round_outwards(edges, (x.min(), x.max()) if limits is None else limits)
    return library.adopt(edges)


def _round_outwards(edges: Any, limits: Any) -> None:
    """Samples are compared exactly, so an edge that was rounded inwards would lose integers."""
    low, high = (np.asarray(it).item() for it in limits)
    if float(edges[0]) > math.ceil(low):
        edges[0] = np.nextafter(edges[0], -math.inf)
    if float(edges[-1]) < math.floor(high):
        edges[-1] = np.nextafter(edges[-1], math.inf)
