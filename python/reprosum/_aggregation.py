"""Computes a Request, in the library of its arrays."""

import math
from typing import Any

import numpy as np

from . import _calls, _compute, _core, _float_errors, _gradients, _slice_gradients
from ._libraries import NumPy, is_dask, library_of
from ._options import DEFAULT_METHOD, PART_TYPES, Options, is_integer, type_name
from ._requests import Request

# NumPy's warnings for a slice with no more terms than ddof.
TOO_FEW = {
    "mean": "Mean of empty slice",
    "variance": "Degrees of freedom <= 0 for slice",
    "stddev": "Degrees of freedom <= 0 for slice",
    "covariance": "Degrees of freedom <= 0 for slice",
}


def compute(request: Request) -> Any:
    arrays = request.arrays()
    if any(map(is_dask, arrays.values())):
        from . import _dask

        return _dask.aggregate(request)
    library = library_of(*arrays.values())
    is_traced = library.is_traced(*arrays.values(), request.out)
    if request.out is not None:
        library.can_write(request.out, [it for it in (request.x, request.y) if it is not None])
        _compute.check_out_shape(request.out, request.shape())
        result = library.record(request) if is_traced else _values(library, request)
        # The result is fresh, so `out` may overlap an input, and is left alone if the call fails.
        library.assign(request.out, _in_type_of(library, result, request.out, request.threads))
        return request.out
    if is_traced:
        return library.record(request)
    if request.statistic != "count" and _gradients.are_wanted(request.x, request.y):
        return _slice_gradients.attach(request, compute)
    return library.result(_values(library, request))


def _in_type_of(library: NumPy, result: Any, out: Any, threads: int) -> Any:
    name = type_name(out.dtype)
    if is_integer(name) and name != type_name(result.dtype):
        raise TypeError(f"reprosum: the result is {result.dtype}, and out is {name}")
    if is_integer(type_name(result.dtype)):
        return library.cast(result, name)
    return _compute.converted(library, result, name, Options(DEFAULT_METHOD, threads))


def _values(library: NumPy, request: Request) -> Any:
    name = request.result_type(library.whole_type())
    result = values(library, request, name)
    if library.warns and not is_integer(name):
        report(request, result)
    return result


def is_complex(request: Request) -> bool:
    return isinstance(request.initial, complex | np.complexfloating) or any(
        type_name(it.dtype) in PART_TYPES for it in (request.x, request.y) if it is not None
    )


def values(library: NumPy, request: Request, name: str) -> Any:
    """The results in that type, with no warnings."""
    if is_complex(request):
        result = _of_complex(library, request, name)
    else:
        result = _of_reals(library, request, PART_TYPES.get(name, name))
    return result if type_name(result.dtype) == name else library.cast(result, name)


def _masking_nans(request: Request, array: Any) -> Request:
    """With a mask that also hides the terms where that array has a NaN."""
    hidden = array != array
    if request.mask is not None:
        hidden = hidden | (request.mask if request.mask_hides else ~request.mask)
    return request._replace(mask=hidden, mask_hides=True)


def real_parts(request: Request) -> list[Request]:
    """One request for a real result of complex terms, or one for each part of a complex result."""
    x = request.x
    if request.y is not None and (
        type_name(request.y.dtype) in PART_TYPES or request.statistic not in ("average", "dot")
    ):
        raise TypeError(f"reprosum: this {request.statistic} takes real numbers; give it each part")
    if type_name(x.dtype) not in PART_TYPES:
        raise TypeError("reprosum: initial is complex, and the terms are not")
    if request.skips_nan:
        # An element is NaN if either part is.
        request = _masking_nans(request, x)
    request = request._replace(dtype=None, out=None)
    if request.statistic in ("variance", "stddev"):
        return [request._replace(statistic=f"complex_{request.statistic}", x=x.real, y=x.imag)]
    if request.statistic == "count":
        return [request._replace(x=x.real)]
    initial = complex(request.initial or 0)
    return [
        request._replace(x=x.real, initial=initial.real),
        request._replace(x=x.imag, initial=initial.imag),
    ]


def _of_complex(library: NumPy, request: Request, name: str) -> Any:
    parts = [_of_reals(library, it, PART_TYPES.get(name, name)) for it in real_parts(request)]
    return parts[0] if len(parts) == 1 else library.joined(*parts)


def _of_reals(library: NumPy, request: Request, name: str) -> Any:
    try:
        result = run(library, request, name)
    except _core.TooManyAxes:
        result = library.reshape(
            run(library, with_few_axes(library, request), name), request.shape()
        )
    if not is_integer(name):
        return result
    fits = request.statistic == "count" and math.prod(request.terms_shape()) <= np.iinfo(name).max
    return result if fits else check_fits(result, name)


def check_fits(integers: Any, name: str) -> Any:
    """Returns them. The core gives the lowest integer for a result that does not."""
    if not math.prod(integers.shape):
        return integers
    error = OverflowError(
        f"reprosum: a result's magnitude does not fit {name}; pass dtype='float64'"
    )
    return library_of(integers).unless(integers.min() == np.iinfo(name).min, error, integers)


def run(library: NumPy, request: Request, name: str) -> Any:
    arrays = request.arrays()
    # A GPU notes a bad index there, where the call does not wait for it.
    spare = [library.full([2], "int32")] if library.is_on_gpu and "indices" in arrays else []

    def work(place: _core.Place, *memory: object) -> None:
        call = request.for_core(**dict(zip(arrays, memory)))
        _core.aggregate(
            place, call, memory[-1], memory[-2] if spare else None, request.grouping.checks
        )

    out = library.full(request.shape(), name)
    return library.run(
        work, [*arrays.values(), *spare, out], Options(DEFAULT_METHOD, request.threads)
    )


def with_few_axes(library: NumPy, request: Request) -> Request:
    """The core takes 8 kept and 8 summed axes after joining contiguous ones, as a copy's are."""
    shape, grouping = request.terms_shape(), request.grouping
    order = list(range(len(shape)))
    if grouping.kind == "axes":
        order.sort(key=lambda it: it in grouping.axes)
        last = tuple(range(len(shape) - len(grouping.axes), len(shape)))
        grouping = grouping._replace(axes=last, keepdims=False)

    def copied(x: Any) -> Any:
        if x is None:
            return None
        return library.copy(library.transposed(library.functions().broadcast_to(x, shape), order))

    return request._replace(
        x=copied(request.x), y=copied(request.y), mask=copied(request.mask), grouping=grouping
    )


def counts_of(request: Request) -> Request:
    """How many terms each result has."""
    x = request.x
    if request.y is not None:
        x = library_of(x).functions().broadcast_to(x, request.terms_shape())
        if request.skips_nan:
            request = _masking_nans(request, request.y)
    return request._replace(
        statistic="count", x=x, y=None, ddof=0, min_count=None, initial=None, dtype=None, out=None
    )


def report(request: Request, result: Any) -> None:
    """As NumPy does. An empty group or a short window is NaN by design, and so is not warned of."""
    if _core.is_surely_finite(result, request.threads):
        return
    cause = TOO_FEW.get(request.statistic) if request.grouping.kind == "axes" else None
    if cause and np.isnan(result).any() and (compute(counts_of(request)) <= request.ddof).any():
        _calls.warn(cause)
    if _float_errors.are_ignored() or not (is_infinite := np.isinf(result)).any():
        return
    if request.statistic in ("sum", "mean", "dot", "average"):
        # These are infinite with no overflow where a term is.
        terms = [it for it in (request.x, request.y) if it is not None]
        flags = [np.where(np.isinf(it), np.float32("inf"), np.float32(1)) for it in terms]
        marked = request._replace(
            x=flags[0], y=flags[1] if request.y is not None else None, initial=None
        )
        is_infinite &= np.isfinite(_of_reals(NumPy(), marked, "float32")) & np.isfinite(
            request.initial or 0
        )
    _float_errors.signal("sum", bool(is_infinite.any()), False)
