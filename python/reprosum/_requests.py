"""One description of a call of the core's `aggregate`: a statistic of terms, in a grouping."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._options import PART_TYPES, check_floating, common_type_of, is_integer, result_type, type_name

GroupingKind: TypeAlias = Literal[
    "axes",
    "keys",
    "segments",
    "bins",
    "rolling",
    "centred",
    "windows",
    "prefixes",
    "key_prefixes",
    "segment_prefixes",
]

# The groupings with a result for each row.
ROW_BY_ROW = ("rolling", "centred", "prefixes", "key_prefixes", "segment_prefixes")


class Grouping(NamedTuple):
    """Which terms each result has. The arrays have one axis."""

    kind: GroupingKind
    # Those that are summed, or else the one of the rows. They count from 0.
    axes: tuple[int, ...]
    keepdims: bool = False
    # Keys, offsets, a histogram's samples or windows' starts.
    indices: Any = None
    # A histogram's edges or windows' stops.
    bounds: Any = None
    # How many groups there are, or how many rows a window has.
    size: int = 0
    no_group: int | None = None
    exclusive: bool = False
    reverse: bool = False
    # Whether a GPU is waited for, so that a bad index can raise.
    checks: bool = True
    # Whether the type of lazy keys lets them be missing, which only their chunks can tell.
    has_nullable_keys: bool = False

    def shape(self, terms: Sequence[int]) -> tuple[int, ...]:
        """Of the results."""
        if self.kind == "axes":
            kept = [(1 if i in self.axes else n, i in self.axes) for i, n in enumerate(terms)]
            return tuple(n for n, is_summed in kept if self.keepdims or not is_summed)
        if self.kind in ROW_BY_ROW:
            return tuple(terms)
        if self.kind == "keys":
            count = self.size
        elif self.kind == "windows":
            count = self.indices.shape[0]
        else:
            count = max((self.bounds if self.kind == "bins" else self.indices).shape[0] - 1, 0)
        return tuple(count if i in self.axes else n for i, n in enumerate(terms))


class Request(NamedTuple):
    """The arrays are of one library and on one device, and broadcast."""

    # A name of statistics.def.
    statistic: str
    x: Any
    grouping: Grouping
    y: Any = None
    # Booleans. They keep a term where they are true, or with `mask_hides` where they are not.
    mask: Any = None
    mask_hides: bool = False
    skips_nan: bool = False
    ddof: int = 0
    min_count: int | None = None
    initial: Any = None
    dtype: Any = None
    out: Any = None
    threads: int = 0
    # For a sparse product: the row of y that each entry of x is multiplied with.
    columns: Any = None

    def terms_shape(self) -> tuple[int, ...]:
        if self.y is None:
            return tuple(self.x.shape)
        if self.columns is not None:
            return (*self.x.shape, *self.y.shape[1:])
        # Dask may not know an extent, which NumPy's function would refuse.
        pairs = zip_longest(self.x.shape[::-1], self.y.shape[::-1], fillvalue=1)
        return tuple(n if m == 1 else m for m, n in pairs)[::-1]

    def shape(self) -> tuple[int, ...]:
        return self.grouping.shape(self.terms_shape())

    def result_type(self, whole: str = "int64") -> str:
        """`whole` is the library's type for whole numbers."""
        names = [type_name(it.dtype) for it in (self.x, self.y) if it is not None]
        floating = [check_floating(name, "input") for name in names if not is_integer(name)]
        dtype = getattr(self.out, "dtype", None) if self.dtype is None else self.dtype
        if self.statistic == "count" or (self.statistic == "sum" and not floating):
            # A row of no group, or a window with too few terms, needs a NaN.
            grouping = self.grouping
            has_strays = grouping.no_group is not None or grouping.has_nullable_keys
            has_nans = grouping.kind == "key_prefixes" and has_strays
            has_nans |= grouping.kind in ("rolling", "centred", "windows") or bool(self.min_count)
            if self.statistic == "count" or not has_nans:
                if dtype is None and not isinstance(self.initial, float | np.floating):
                    return whole
                if dtype is not None and type_name(dtype) in ("int32", "int64"):
                    return type_name(dtype)
            elif dtype is not None and is_integer(type_name(dtype)):
                raise TypeError(
                    "reprosum: a sum over windows, with min_count or with rows of no group can be "
                    f"NaN, so dtype must be floating, not {type_name(dtype)}"
                )
        # Integers beside floating-point numbers count as NumPy counts them.
        sizes = {
            "float64" if name[-2:] in ("32", "64") else "float32"
            for name in names
            if name not in floating and name[-1] not in "8l"
        }
        usual = common_type_of({*floating, *sizes}) if floating else "float64"
        if self.statistic in ("count", "variance", "stddev"):
            usual = PART_TYPES.get(usual, usual)
        return result_type(usual, dtype)

    def for_core(self, **arrays: Any) -> dict[str, Any]:
        """With the memory of its arrays in their places."""
        grouping = self.grouping
        return arrays | {
            "statistic": _core.statistics[self.statistic],
            "mask_hides": self.mask_hides,
            "skips_nan": self.skips_nan,
            "ddof": self.ddof,
            "min_count": self.min_count,
            "initial": None if self.initial is None else float(self.initial),
            "grouping": _core.groupings[grouping.kind],
            **({"axes": grouping.axes} if grouping.kind == "axes" else {"axis": grouping.axes[0]}),
            "size": grouping.size,
            "no_group": grouping.no_group,
            "exclusive": grouping.exclusive,
            "reverse": grouping.reverse,
        }

    def arrays(self) -> dict[str, Any]:
        """Those that it has, by the core's names."""
        named = {"x": self.x, "y": self.y, "mask": self.mask, "columns": self.columns}
        named |= {"indices": self.grouping.indices, "bounds": self.grouping.bounds}
        # NumPy's operators turn an array with no axes into a scalar, which the core does not take.
        return {
            name: np.asarray(it) if isinstance(it, np.generic) else it
            for name, it in named.items()
            if it is not None
        }
