"""Types and methods, as NumPy users write them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from . import _core

Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Method: TypeAlias = Literal["binned", "exact"]
MatmulMethod: TypeAlias = Literal["chained", "exact"]

DEFAULT_METHOD = 0

INDEX_TYPES = ["int32", "int64", "uint32", "uint64"]
FLOATING_TYPES = [name for name in _core.types if "float" in name or "complex" in name]
# Of the complex types.
PART_TYPES = {name: part for name, part in _core.types.items() if part != name}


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
        return self._replace(method=options_of("binned").method) if is_too_wide else self


def type_name(dtype: Any) -> str:
    """The name of a type of any of the array libraries."""
    if isinstance(dtype, str) and dtype in _core.types:
        return dtype
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def is_integer(name: str) -> bool:
    return name.startswith(("int", "uint", "bool"))


def is_exact(method: int) -> bool:
    return method in (DEFAULT_METHOD, options_of().method)


def common_type_of(names: set[str]) -> str:
    """That which holds the elements of all these floating-point types."""
    if len(names) == 1:
        return next(iter(names))
    is_double = bool(names & {"float64", "complex128"})
    if names & PART_TYPES.keys():
        return "complex128" if is_double else "complex64"
    return "float64" if is_double else "float32"


def check_floating(name: str, what: str) -> str:
    if name in FLOATING_TYPES:
        return name
    if is_integer(name) and what == "result":
        advice = "pass a floating-point dtype=, such as float64, and an out of such a type"
    elif is_integer(name):
        advice = (
            "convert it to a floating-point type that holds it; for lists and NumPy's arrays it is "
            "enough to pass a floating-point dtype=, where the call has one"
        )
    elif name in ("float96", "float128", "complex192", "complex256"):
        advice = "long double would have to be narrowed"
    elif name == "object" and what != "result":
        advice = (
            "cast it, as with numpy.asarray(x, float), which turns None into a NaN that nansum and "
            "its like skip"
        )
    else:
        advice = f"the types are {', '.join(FLOATING_TYPES)}"
        if what == "result":
            advice += ", and int32 and int64 for counts and for sums of integers"
        else:
            advice += ", and for most functions integers and booleans"
    raise TypeError(f"reprosum: the {what} is of type {name}: {advice}")


def result_type(usual: str, dtype: Any) -> str:
    if dtype is None:
        return usual
    chosen = check_floating(type_name(dtype), "result")
    if usual in PART_TYPES and chosen not in PART_TYPES:
        raise TypeError(f"reprosum: the result is complex, and {chosen} would lose a part of it")
    return chosen


def computed_type(usual: str, chosen: str) -> str:
    """The core gives a real result only as a real number."""
    return chosen if usual in PART_TYPES else PART_TYPES.get(chosen, chosen)


def options_of(
    method: str | None = None,
    bins: Any = None,
    folds: int | None = None,
    threads: int | None = None,
) -> Options:
    return Options(*_core.options_of(method, bins, folds, threads))
