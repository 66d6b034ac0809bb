"""Lazy results of Dask arrays. Chunks give sums that merge alike under any chunking."""

import math
from typing import Any

import numpy as np

from .. import _aggregation, _compute, _core, _parts, _skipping
from .._compute import Call
from .._libraries import NumPy, is_dask
from .._options import DEFAULT_METHOD, PART_TYPES, Options, is_exact
from .._requests import Grouping, Request
from . import arrays, reductions, scans, spans
from .arrays import Lazy, lifted
from .plans import Operands, Plan

GRAPHS = {
    "axes": reductions.reduce,
    "keys": reductions.reduce,
    "bins": reductions.reduce,
    "prefixes": scans.scan,
    "key_prefixes": scans.scan,
    "segments": spans.segments,
    "segment_prefixes": spans.segments,
    "rolling": spans.rolling,
    "centred": spans.rolling,
    "windows": spans.windows,
}


class Dask(NumPy):
    """The library of a call with a lazy input. Its other inputs are NumPy's."""

    def functions(self) -> Any:
        return arrays

    def result(self, out: Any) -> Any:
        return out.as_dask() if isinstance(out, Lazy) else super().result(out)


def _unjoined(given: list[Any], axis: int) -> tuple[list[Any], tuple[int, int]] | None:
    """The arrays as they were before some of their axes became this one, if all were alike.

    The order of a reduction's terms is free, so each chunk can be flattened by itself.
    """
    lazy = [it.unjoined for it in given if isinstance(it, Lazy)]
    known = [it for it in lazy if it is not None]
    shapes = {repr(it.shape[first : first + count]) for it, first, count in known}
    if len(known) < len(lazy) or len(shapes) != 1:
        return None
    example, first, count = known[0]
    extents = example.shape[first : first + count]

    def of(it: Any, own_axis: int) -> Any:
        if it is None or isinstance(it, Lazy):
            return None if it is None or it.unjoined is None else it.unjoined[0]
        return it.reshape(arrays.replaced(it.shape, own_axis, *extents))

    eager = [
        (it, 0 if i == 3 else axis) for i, it in enumerate(given) if isinstance(it, np.ndarray)
    ]
    if any(it.shape[own] != math.prod(extents) for it, own in eager):
        return None
    return [of(it, 0 if i == 3 else axis) for i, it in enumerate(given)], (axis, count)


def _lazily(request: Request, name: str, options: Options, is_strict: bool = False) -> Lazy:
    if request.out is not None:
        raise TypeError("reprosum: a Dask array's result is lazy, and cannot go to out")
    grouping, joins = request.grouping, None
    has_keys = grouping.kind in ("keys", "key_prefixes", "bins")
    given: list[Any] = [request.x, request.y, request.mask, grouping.indices if has_keys else None]
    given = [it if it is None or isinstance(it, np.ndarray) else lifted(it) for it in given]
    is_one_axis = has_keys or (len(grouping.axes) == 1 and given[0].ndim == 1)
    if GRAPHS[grouping.kind] is reductions.reduce and is_one_axis:
        given, joins = _unjoined(given, grouping.axes[0]) or (given, None)
    if has_keys:
        given[3] = given[3][(..., *[None] * (given[0].ndim - grouping.axes[0] - given[3].ndim))]
    operands = Operands(given)
    if given[2] is not None:
        arrays.broadcast_to(given[2], Operands(given[:2]).shape)
    is_whole_axis = grouping.kind == "axes"
    if request.statistic == "average":
        # NumPy raises where the weights cancel, but its masked arrays do not.
        skips = request.skips_nan or any(it.is_masked for it in operands.present)
        is_whole_axis = not skips and (given[2] is None or operands.present[2].is_of_missing)
    bare = request._replace(
        x=None,
        y=None,
        mask=None,
        grouping=grouping._replace(indices=None) if has_keys else grouping,
    )
    plan = Plan(bare, name, options, is_strict, is_whole_axis, joins)
    return GRAPHS[grouping.kind](plan, operands)


def _sample(request: Request) -> Request:
    """The same call on one term, or on none where the indices are not the same."""
    grouping = request.grouping
    if grouping.kind == "axes":
        grouping = Grouping("axes", (0,))
    elif grouping.kind == "bins":
        grouping = grouping._replace(indices=np.zeros(1, grouping.indices.dtype))
    else:
        indices = None if grouping.indices is None else np.zeros(1, np.int64)
        bounds = None if grouping.bounds is None else indices
        grouping = grouping._replace(axes=(0,), indices=indices, bounds=bounds)
        grouping = grouping._replace(size=min(grouping.size, 1) if indices is None else 1)
    x, y = (None if it is None else np.zeros(1, it.dtype) for it in (request.x, request.y))
    return request._replace(x=x, y=y, mask=None, grouping=grouping)


def aggregate(request: Request) -> Any:
    name = request.result_type()
    # What would be refused is refused now.
    _aggregation.values(NumPy(), _sample(request), name)
    return _lazily(request, name, Options(DEFAULT_METHOD, request.threads)).as_dask()


def _request_of(call: Call) -> Request:
    operation, inputs, options, dtype, out, _ = call
    x = inputs[0]
    if isinstance(operation, _core.Scan):
        return _skipping.scan_request(x, operation, False, None, dtype, out, options)
    if isinstance(operation, _core.Reduction):
        if operation.name not in ("sum", "mean"):
            _skipping.check_is_exact(options, f"a lazy {operation.name}")
        statistic, skips_nan = _skipping.REDUCTIONS.get(operation.name, (operation.name, False))
        grouping = Grouping("axes", tuple(sorted(operation.axes(x.ndim))), operation.keepdims)
        return Request(statistic, x, grouping, skips_nan=skips_nan, ddof=operation.ddof, out=out)
    if isinstance(operation, _core.Dot):
        _skipping.check_is_exact(options, "a lazy dot")
        request = _skipping.dot_request(operation, x, inputs[1], dtype, out, options)
        if not any(it.dtype.name in PART_TYPES for it in inputs):
            return request
        return request._replace(statistic="complex_vdot" if operation.conjugates else "complex_dot")
    given = _parts.given_to(operation, x, inputs[1], dtype, options.threads)
    if operation.by_key:
        return _parts.keys_request("sum", "keys", given)[0]
    _skipping.check_is_exact(options, "a lazy segment_sum")
    return _parts.segments_request("sum", "segments", given)


def apply(call: Call) -> Any:
    """Of the operations that have a method, and are not a Request where they are eager."""
    operation, options = call.operation, call.options
    has_offsets = isinstance(operation, _core.IndexedSum) and not operation.by_key
    inputs = [it if has_offsets and i else lifted(it) for i, it in enumerate(call.inputs)]
    # Keys in memory stay there, so that they can tell the number of groups.
    has_eager_keys = isinstance(operation, _core.IndexedSum) and not is_dask(call.inputs[1])
    given = [inputs[0], call.inputs[1]] if has_eager_keys else inputs
    request = _request_of(call._replace(inputs=given))._replace(threads=options.threads)
    if any(it.is_masked for it in inputs[: 2 - has_offsets]) and not is_exact(options.method):
        _skipping.check_is_exact(options, "an input with masked or missing values")
    # What would be refused is refused now.
    samples = [np.zeros(1, inputs[0].dtype)]
    if isinstance(operation, _core.Reduction):
        operation = _core.Reduction(operation.name, None, False, 0)
    elif isinstance(operation, _core.Scan):
        operation = _core.Scan(None, False, False)
    elif isinstance(operation, _core.Dot):
        samples.append(np.zeros(1, inputs[1].dtype))
    else:
        operation = _core.Reduction("sum", None, False, 0)
    name = _compute.apply(Call(operation, samples, options, call.dtype)).dtype.name
    is_strict = not any(it.is_masked for it in inputs[: 2 - has_offsets])
    return _lazily(request, name, options, is_strict).as_dask()
