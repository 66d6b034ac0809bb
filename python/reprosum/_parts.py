"""From the arguments of the functions by keys, by segments and over windows to their Request."""

import math
from typing import Any

import numpy as np

from . import _aggregation, _core, _skipping, _terms
from ._calls import public
from ._libraries import NumPy, is_dask
from ._options import options_of, type_name
from ._requests import Grouping, GroupingKind, Request

# The seconds from 1970 to 1987. A larger key among few is hardly the number of a group.
SUSPECT_KEY = 2**29
# For a scan by lazy keys, which holds sums only for the keys that it has met.
ANY_GROUPS = 2**63 - 1


def group_count(library: NumPy, keys: Any, no_group: int | None = None) -> int:
    """Where the caller gives none: one more than the largest key."""
    if is_dask(keys):
        raise ValueError("reprosum: a statistic by lazy keys needs num_groups")
    if no_group is not None and no_group >= 0:
        library.check_has_values(keys, "a call by keys with no num_groups")
        keys = keys[keys != no_group]
    size = math.prod(keys.shape)
    largest = library.largest(keys) if size else -1
    if largest >= max(SUSPECT_KEY, 64 * size):
        raise ValueError(
            f"reprosum: the largest key is {largest}, so the result would have that many groups. "
            "If the keys are timestamps or ids, use reprosum.aggregate on a data frame, or number "
            "them with numpy.unique(keys, return_inverse=True). Otherwise pass num_groups"
        )
    return max(largest + 1, 0)


def keys_of(library: NumPy, keys: Any, no_group: Any) -> tuple[Any, int | None]:
    """A missing key is of no group. Lazy keys come here again, a chunk at a time."""
    if is_dask(keys):
        keys, _ = _terms.opened(library, keys)
        _terms.indices_of(NumPy(), np.zeros(1, keys.dtype), "keys")
        return keys, _signed(no_group, keys)
    if _skipping.has_missing(keys):
        keys, hidden = _terms.opened(NumPy(), keys)
        no_group = _signed(no_group, keys)
        keys = np.where(hidden, 0, _terms.indices_of(NumPy(), keys, "keys").astype("int64"))
        if no_group is None:
            # Negative keys must still be refused, so the marker is not the lowest of them.
            no_group = -2 if keys.min(initial=0) == -1 else -1
        keys[hidden] = no_group
        return library.adopt(keys), no_group
    keys = _terms.indices_of(library, _terms.opened(library, keys)[0], "keys")
    no_group = _signed(no_group, keys)
    if no_group is not None and no_group < 0 and type_name(keys.dtype) == "uint64":
        keys = library.cast(keys, "int64")
    return keys, no_group


def _signed(no_group: Any, keys: Any) -> int | None:
    """The int64 with the same bits, which is what the core takes."""
    if no_group is None:
        return None
    key, name = _terms.integer_of(no_group, "no_group"), type_name(keys.dtype)
    if not -(2**63) <= key < (2**64 if name == "uint64" else 2**63):
        raise ValueError(f"reprosum: no_group is {key}, which keys of type {name} cannot hold")
    return key - 2**64 if key >= 2**63 else key


def _line_of(library: NumPy, indices: Any, what: str) -> Any:
    indices = _terms.indices_of(library, indices.compute() if is_dask(indices) else indices, what)
    if indices.ndim != 1:
        raise ValueError(
            f"reprosum: the {what} must have one axis, not the shape {tuple(indices.shape)}"
        )
    return indices


def _terms_along(
    library: NumPy, x: Any, where: Any, rows: tuple[int, ...] | None, axis: Any
) -> tuple[_terms.Terms, int]:
    """A `where` that has the shape of the rows alone picks rows."""
    if where is not None:
        x, where = _terms.paired("where", x, where)
    x, hidden = _terms.opened(library, x)
    kept = _terms.mask_of(library, where)
    axis = _terms.axis_of(axis, max(x.ndim, 1))
    rows = tuple(x.shape[axis : axis + 1]) if rows is None else rows
    if kept is not None and _same_extents(kept.shape, rows):
        after = max(x.ndim - axis - len(rows), 0)
        _check_is_not_ambiguous(rows, tuple(x.shape), axis, after)
        kept = kept[(..., *[None] * after)]
    return _terms.joined(x, None, [hidden], kept), axis


def _check_is_not_ambiguous(
    rows: tuple[int, ...], shape: tuple[int, ...], before: int, after: int
) -> None:
    """Of a `where` of the rows' shape. The terms have so many axes before and after those."""
    broadcasts = all(m in (1, n) for m, n in zip(rows[::-1], shape[::-1]))
    if after and broadcasts and math.prod(rows) > 1:
        of_rows, of_last = (
            ", ".join(["None"] * first + [":"] * len(rows) + ["None"] * (before + after - first))
            for first in (before, before + after)
        )
        raise ValueError(
            f"reprosum: a where of the shape {rows} fits both the rows and the last axes of "
            f"{shape}; pass where[{of_rows}] to pick rows, or where[{of_last}] to broadcast as "
            "NumPy does"
        )


def _request(
    statistic: str, terms: _terms.Terms, grouping: Grouping, given: dict[str, Any]
) -> Request:
    min_count = given.get("min_count")
    options = options_of(*(given.get(name) for name in ("method", "bins", "folds", "threads")))
    _skipping.check_is_exact(options, "skipping terms, or another axis,")
    return Request(
        statistic,
        terms.x,
        grouping,
        None,
        terms.mask,
        terms.mask_hides,
        bool(given["skipna"]),
        _terms.count_of(given.get("ddof", 0), "ddof"),
        None if min_count is None else _terms.count_of(min_count, "min_count"),
        dtype=given.get("dtype"),
        threads=options.threads,
    )


def _same_extents(a: Any, b: Any) -> bool:
    """Dask may not know an extent."""
    return len(a) == len(b) and all(
        m == n or (math.isnan(m) and math.isnan(n)) for m, n in zip(a, b)
    )


def given_to(
    operation: _core.IndexedSum, x: Any, indices: Any, dtype: Any, threads: int
) -> dict[str, Any]:
    """The arguments of group_sum or segment_sum, by their names."""
    given = {"x": x, "axis": 0, "where": None, "skipna": False, "check": operation.checks}
    given |= {"dtype": dtype, "threads": threads or None}
    if not operation.by_key:
        return given | {"offsets": indices}
    return given | {"keys": indices, "num_groups": operation.groups, "no_group": None}


@public
def by_keys(statistic: str, kind: GroupingKind, given: dict[str, Any]) -> Any:
    """`given` has the public function's arguments by their names."""
    request, rows = keys_request(statistic, kind, given)
    result = _aggregation.compute(request)
    if kind != "key_prefixes" or len(rows) == 1:
        return result
    (axis,), shape = request.grouping.axes, tuple(result.shape)
    if is_dask(result):
        lazy, _ = _terms.opened(_terms.library_for(result), result)
        return lazy.with_split_axis(axis, rows).as_dask()
    return result.reshape((*shape[:axis], *rows, *shape[axis + 1 :]))


def keys_request(
    statistic: str, kind: GroupingKind, given: dict[str, Any]
) -> tuple[Request, tuple[int, ...]]:
    """Also the keys' shape, before they were flattened."""
    x, keys = _terms.paired("group_sum", given["x"], given["keys"], along=given["axis"])
    library = _terms.library_for(x, keys, given["where"])
    keys, no_group = keys_of(library, keys, given["no_group"])
    terms, axis = _terms_along(library, x, given["where"], tuple(keys.shape), given["axis"])
    shape, rows = tuple(terms.x.shape), tuple(keys.shape)
    if not _same_extents(shape[axis : axis + keys.ndim], rows):
        is_known = not math.isnan(sum(shape) + sum(rows))
        raise ValueError(
            f"reprosum: the keys have the shape {tuple(keys.shape)} instead of {shape}, "
            "or of its first axes for a key of each row"
            + ("" if is_known else f"; {_terms.FIND_SIZES}")
        )
    if keys.ndim != 1:
        terms = _terms.flattened(library, terms, axis, keys.ndim)
        keys = _terms.with_joined_axes(keys, 0, keys.ndim)
    if given["num_groups"] is not None:
        groups = _terms.count_of(given["num_groups"], "num_groups")
    elif kind == "key_prefixes" and is_dask(keys):
        groups = ANY_GROUPS
    elif kind == "key_prefixes":
        # The result has no element for a group, so their number costs nothing.
        groups = max(library.largest(keys) + 1, 0) if len(keys) else 0
    else:
        groups = group_count(library, keys, no_group)
    checks = bool(given["check"]) or given["num_groups"] is None
    grouping = Grouping(kind, (axis,), indices=keys, size=groups, no_group=no_group, checks=checks)
    if is_dask(keys):
        grouping = grouping._replace(has_nullable_keys=keys.is_masked)
    return _request(statistic, terms, grouping, given), rows


@public
def by_segments(statistic: str, kind: GroupingKind, given: dict[str, Any]) -> Any:
    return _aggregation.compute(segments_request(statistic, kind, given))


def segments_request(statistic: str, kind: GroupingKind, given: dict[str, Any]) -> Request:
    library = _terms.library_for(given["x"], given["offsets"], given["where"])
    terms, axis = _terms_along(library, given["x"], given["where"], None, given["axis"])
    offsets = _line_of(library, given["offsets"], "offsets")
    if offsets.shape[0] == 0:
        raise ValueError("reprosum: there must be at least one offset")
    grouping = Grouping(kind, (axis,), indices=offsets, checks=bool(given["check"]))
    return _request(statistic, terms, grouping, given)


@public
def over_windows(statistic: str, given: dict[str, Any]) -> Any:
    window = given["window"]
    is_listed = isinstance(window, tuple | list)
    library = _terms.library_for(given["x"], given["where"], *(window if is_listed else ()))
    terms, axis = _terms_along(library, given["x"], given["where"], None, given["axis"])
    if not is_listed:
        if not hasattr(window, "__index__") or isinstance(window, np.timedelta64):
            raise TypeError(
                f"reprosum: the window must be a number of rows, or a pair of starts and stops, "
                f"not {window!r}; "
                "for a time span, starts = numpy.searchsorted(times, times - span, 'right') "
                "and stops = numpy.arange(1, n + 1)"
            )
        grouping = Grouping(
            "centred" if given["center"] else "rolling",
            (axis,),
            size=_terms.count_of(window, "window"),
        )
        if (given.get("min_count") or 0) > grouping.size:
            raise ValueError(
                f"reprosum: min_count is {given['min_count']}, more than the window of {window}"
            )
    elif len(window) != 2 or given["center"]:
        raise ValueError(
            "reprosum: windows are given as a pair of starts and stops, and have no center"
        )
    else:
        starts, stops = _terms.paired("window", *window)
        starts, stops = _line_of(library, starts, "starts"), _line_of(library, stops, "stops")
        grouping = Grouping(
            "windows", (axis,), indices=starts, bounds=stops, checks=bool(given["check"])
        )
    return _aggregation.compute(_request(statistic, terms, grouping, given))
