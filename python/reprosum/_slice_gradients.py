"""The gradients of a Request. Any sum in them is a reproducible one too."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from . import _gradients
from ._libraries import library_of
from ._options import PART_TYPES, type_name
from ._requests import Grouping, Request

Compute = Callable[[Request], Any]

# In these each term belongs to one result at most.
PARTITIONS = ("axes", "keys", "segments", "bins")


def attach(request: Request, compute: Compute) -> Any:
    """For plain tensors."""
    check_has_gradient(request, request.x.requires_grad)
    # Autograd holds the inputs, and frees them after the backward pass.
    bare = request._replace(x=None, y=None)

    def on(x: Any, y: Any = None) -> Request:
        return bare._replace(x=x, y=y)

    def backward(wanted: Sequence[bool], gradient: Any, result: Any, *inputs: Any) -> list[Any]:
        return Slopes(on(*inputs), compute).gradients(wanted, gradient, result)[: len(inputs)]

    inputs = [it for it in (request.x, request.y) if it is not None]
    return _gradients.attach(
        lambda *it: compute(on(*it)), backward, *inputs, keeps_result=needs_result(request)
    )


def needs_result(request: Request) -> bool:
    return request.statistic in ("stddev", "average")


def check_has_gradient(request: Request, of_x: bool) -> None:
    kind, statistic = request.grouping.kind, request.statistic
    if (
        kind == "bins"
        or statistic in ("covariance", "correlation")
        or (kind not in PARTITIONS and statistic not in ("sum", "mean"))
    ):
        what = f"this {statistic}"
    elif kind == "windows":
        what = "windows that are given by their starts and stops"
    elif request.columns is not None and of_x:
        what = "the entries of a sparse matrix"
    elif type_name(request.x.dtype) in PART_TYPES and statistic not in ("sum", "mean"):
        what = f"this {statistic} of complex numbers"
    else:
        return
    raise TypeError(f"reprosum: gradients do not flow through {what}; detach the input")


class Slopes:
    def __init__(self, request: Request, compute: Compute) -> None:
        self.request, self.compute = request, compute
        self.library = library_of(request.x)
        self.functions, self.masked = self.library.functions(), self.library.masked
        self.shape = request.terms_shape()
        # The forward pass has checked the indices, or was told not to.
        self.grouping = request.grouping._replace(checks=False)

    def sums(self, x: Any, grouping: Grouping, statistic: str = "sum", **more: Any) -> Any:
        return self.compute(
            Request(statistic, x, grouping, min_count=0, threads=self.request.threads, **more)
        )

    def gradients(self, wanted: Sequence[bool], gradient: Any, result: Any) -> list[Any]:
        request = self.request
        x, y, statistic = request.x, request.y, request.statistic
        if request.columns is not None:
            return [None, self.of_dense_factor(gradient)]
        kept = self.kept()
        is_fixed = request.min_count is None and self.grouping.kind in ("rolling", "centred")
        least = self.grouping.size if is_fixed else request.min_count
        counts: Any = None
        if least or statistic not in ("sum", "dot", "average"):
            terms = self.library.repeated(x, self.shape)
            counts = self.sums(terms, self.grouping, "count", mask=kept)
        if least:
            # A result that is NaN for lack of terms does not depend on them.
            gradient = self.masked(gradient, counts < least, 0)

        if statistic == "sum":
            slopes = [self.spread(gradient)]
        elif statistic == "mean":
            slopes = [self.spread(gradient / counts.clip(min=1))]
        elif statistic == "dot":
            slopes = [self.spread(gradient) * y, self.spread(gradient) * x]
        elif statistic == "average":
            terms = self.library.repeated(y, self.shape)
            weights = self.sums(terms, self.grouping, mask=kept, dtype=gradient.dtype)
            share = self.spread(gradient / weights)
            slopes = [share * y, share * (x - self.spread(result))]
        else:
            # A mean in the terms' own type could be off by as much as they differ.
            wide = self.library.cast(x, "float64")
            deviations = wide - self.spread(self.sums(wide, self.grouping, "mean", mask=kept))
            divisor = self.library.cast(counts - request.ddof, "float64")
            divisor = self.masked(divisor, divisor <= 0, math.nan)
            factor = 2 if statistic == "variance" else 1 / self.masked(result, result == 0, 1)
            slopes = [self.spread(gradient * factor / divisor) * deviations]
        if self.grouping.kind in ("keys", "segments") and statistic not in ("sum", "mean"):
            # The NaN of a row that is in no part must not reach its gradient.
            is_used = self.spread(self.functions.ones_like(gradient)) != 0
            kept = is_used if kept is None else kept & is_used
        return [
            self.unbroadcast(it if kept is None else self.masked(it, ~kept, 0), own)
            if want
            else None
            for it, own, want in zip(slopes, (x, y), wanted)
        ]

    def kept(self) -> Any:
        request = self.request
        masks = [it == it for it in (request.x, request.y) if it is not None and request.skips_nan]
        if request.mask is not None:
            masks.append(~request.mask if request.mask_hides else request.mask)
        while len(masks) > 1:
            masks.append(masks.pop() & masks.pop())
        return masks[0] if masks else None

    def unbroadcast(self, slopes: Any, own: Any) -> Any:
        padded = (1,) * (slopes.ndim - own.ndim) + tuple(own.shape)
        axes = tuple(i for i, n in enumerate(padded) if n != slopes.shape[i])
        return self.sums(slopes, Grouping("axes", axes)).reshape(own.shape) if axes else slopes

    def spread(self, values: Any) -> Any:
        """For each term, the sum of the values of the results that have it."""
        grouping, shape = self.grouping, self.shape
        if grouping.kind in PARTITIONS:
            given = values.shape

            def transposed(total: Any, indices: Any) -> Any:
                return self.sums(total, grouping._replace(indices=indices)).reshape(given)

            return _gradients.linear(self.gathered, transposed, values, grouping.indices)
        if grouping.kind == "prefixes":
            return self.sums(values, grouping._replace(reverse=not grouping.reverse))
        # The others are their own opposites when the rows are turned round.
        (axis,), indices, flip = grouping.axes, grouping.indices, self.functions.flip
        if grouping.kind == "key_prefixes":
            indices = flip(indices, (0,))
        elif grouping.kind == "segment_prefixes":
            indices = shape[axis] - flip(self.library.cast(indices, "int64"), (0,))
        turned = flip(self.sums(flip(values, (axis,)), grouping._replace(indices=indices)), (axis,))
        if indices is None:
            return turned
        places = self.library.adopt(self.library.full([shape[axis]], "float32", 1))
        is_unused = self.functions.isnan(self.sums(places, grouping._replace(axes=(0,))))
        return self.masked(turned, is_unused.reshape(-1, *[1] * (len(shape) - axis - 1)), 0)

    def gathered(self, values: Any, indices: Any) -> Any:
        grouping, shape = self.grouping, self.shape
        if grouping.kind == "axes":
            kept = [1 if i in grouping.axes else n for i, n in enumerate(shape)]
            return self.library.repeated(values.reshape(kept), shape)
        (axis,) = grouping.axes
        return gathered(
            grouping.kind == "keys", shape[axis], values, indices, axis, grouping.no_group
        )

    def of_dense_factor(self, gradient: Any) -> Any:
        request = self.request
        rows = _segments_of(len(request.x), self.grouping.indices)
        transposed = by_rows(self.functions, request.columns, rows, request.x, len(request.y))
        grouping = transposed.grouping._replace(checks=False)
        return self.compute(
            transposed._replace(
                grouping=grouping, y=gradient, dtype=request.y.dtype, threads=request.threads
            )
        )


def _segments_of(length: int, offsets: Any) -> Any:
    """That of each of so many rows, or -1 before the first."""
    library = library_of(offsets)
    offsets = library.copy(library.cast(offsets, "int64"))
    return library.functions().searchsorted(offsets, library.arange(length), side="right") - 1


def gathered(
    by_key: bool, length: int, values: Any, indices: Any, axis: int = 0, no_group: int | None = None
) -> Any:
    """For each of `length` rows, the value of its group or segment, or 0 if it has none."""
    library, count = library_of(values), values.shape[axis]
    row = [1 if i == axis else n for i, n in enumerate(values.shape)]
    ends = [library.full(row, type_name(values.dtype), it) for it in (0, math.nan)]
    padded = library.concatenated([values, *ends], axis)
    if by_key:
        # A bad key that has not raised must not be used to index.
        keys = library.cast(indices, "int64")
        picks = library.masked(keys, (keys < 0) | (keys >= count), count + 1)
        picks = picks if no_group is None else library.masked(picks, keys == no_group, count)
    else:
        picks = _segments_of(length, indices)
        picks = library.masked(picks, picks < 0, count)
    return library.take(padded, picks, axis)


def by_rows(functions: Any, rows: Any, columns: Any, entries: Any, count: int) -> Request:
    """A sparse product of entries in any order. Repeated ones stay apart, as adding would round."""
    # An entry outside the rows would be in no segment. With a bad column, the core reports it.
    columns = functions.where((rows < 0) | (rows >= count), -1, columns)
    rows = rows.clip(0, count - 1)
    order = functions.argsort(rows)
    limits = functions.arange(
        count + 1, **({"device": rows.device} if functions.__name__ == "torch" else {})
    )
    offsets = functions.searchsorted(rows[order], limits)
    return Request(
        "dot", entries[order], Grouping("segments", (0,), indices=offsets), columns=columns[order]
    )
