"""Types, methods and axes, as NumPy users write them."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import _core

Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Method: TypeAlias = Literal["binned", "exact"]

DEFAULT_METHOD = 0

REAL_TYPES = ("float64", "float32", "float16", "bfloat16")
PART_TYPES = {"complex128": "float64", "complex64": "float32"}
INDEX_TYPES = ("int32", "int64", "uint32", "uint64")

# In the order of reprosum_operation.
OPERATIONS = ("sum", "nansum", "asum", "mean", "norm", "var", "std", "dot", "vdot")
REAL_VALUED = ("asum", "norm", "var", "std")


class Options(NamedTuple):
    """The method's number, and the most threads or 0."""

    method: int
    threads: int

    def cpu(self) -> _core.Place:
        return _core.on_cpu(self.threads, "best")

    def taking(self, dtype: Any) -> "Options":
        """For a gradient, which may be of a wider type than the input and its bins."""
        has_float_bins = self.method // 256 == 2
        is_too_wide = has_float_bins and type_name(dtype) in ("float64", "complex128")
        return self._replace(method=DEFAULT_METHOD) if is_too_wide else self


def type_name(dtype: Any) -> str:
    """The name of a type of any of the array libraries."""
    if isinstance(dtype, str) and (dtype in REAL_TYPES or dtype in PART_TYPES):
        return dtype
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def is_integer(name: str) -> bool:
    return name.startswith(("int", "uint", "bool"))


def check_floating(name: str, what: str) -> str:
    if name in REAL_TYPES or name in PART_TYPES:
        return name
    if is_integer(name):
        advice = "convert it to float64 if that holds it, or use an ordinary sum of integers"
    elif name in ("float96", "float128", "complex192", "complex256"):
        advice = "long double would have to be narrowed"
    else:
        advice = f"the types are {', '.join([*REAL_TYPES, *PART_TYPES])}"
    raise TypeError(f"reprosum: the {what} is of type {name}: {advice}")


def result_type(name: str, operation: str, dtype: Any) -> str:
    usual = PART_TYPES.get(name, name) if operation in REAL_VALUED else name
    if dtype is None:
        return usual
    chosen = check_floating(type_name(dtype), "result")
    if usual in PART_TYPES and chosen not in PART_TYPES:
        raise TypeError(f"reprosum: the result is complex, and {chosen} would lose a part of it")
    return chosen


def options_of(method: str, bins: Any, folds: int, threads: int | None) -> Options:
    if method not in ("binned", "exact"):
        raise ValueError(f"reprosum: the method must be 'binned' or 'exact', not {method!r}")
    try:
        bins_name = type_name(bins)
    except TypeError:
        bins_name = ""
    if bins_name not in ("float64", "float32"):
        raise ValueError(f"reprosum: bins must be 'float64' or 'float32', not {bins!r}")
    if method == "exact" and (bins_name, folds) != ("float64", 3):
        raise ValueError("reprosum: bins and folds are for the binned method, not the exact one")
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"reprosum: threads must be at least 1, not {threads}")
    most = 2**31 - 1
    folds = max(-most, min(operator.index(folds), most))
    number = _core.method_number(method == "exact", bins_name == "float32", folds)
    return Options(number, min(operator.index(threads or 0), most))


def axes_of(axis: Axes, rank: int) -> tuple[int, ...]:
    # NumPy lets a scalar count as one element along an axis.
    if axis is None or (rank == 0 and axis in (0, -1)):
        return tuple(range(rank))
    given = tuple(axis) if isinstance(axis, Sequence) else (axis,)
    if any(isinstance(it, bool) for it in given):
        raise TypeError("reprosum: an axis must be an integer, not a bool")
    return normalize_axis_tuple([operator.index(it) for it in given], rank)


def reduced(shape: Sequence[int], axes: Sequence[int], keepdims: bool) -> tuple[int, ...]:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)
