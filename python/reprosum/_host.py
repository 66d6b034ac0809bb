"""From anything that NumPy can read to an array that loses nothing of it."""

import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _core, _torch_state
from ._options import is_integer

LARGEST_EXACT_INTEGER = 2**53


def refuse_traced(what: str) -> NoReturn:
    raise TypeError(
        f"reprosum: {what} needs the values of an array, so it cannot be traced or transformed"
    )


def has_whole_strides(x: NDArray[Any]) -> bool:
    return not any(stride % x.itemsize for stride in x.strides)


def cut(x: NDArray[Any], axis: int, part: slice) -> NDArray[Any]:
    return x[(*[slice(None)] * axis, part)]


def in_order_of(scan: _core.Scan, x: NDArray[Any]) -> NDArray[Any]:
    """A view along which the scan runs forward."""
    return np.flip(x, scan.along(x.ndim)) if scan.reverse else x


def is_instance(x: Any, module: str, name: str) -> bool:
    """Imports nothing: an array's library has been imported already."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(x, kind)


def package_of(x: Any) -> str:
    return type(x).__module__.partition(".")[0]


def columns_of(x: Any) -> list[Any] | None:
    """Those of a data frame."""
    if package_of(x) == "pandas" and getattr(x, "ndim", 0) == 2:
        return [column for _, column in x.items()]
    if is_instance(x, "pyarrow", "Table") or is_instance(x, "pyarrow", "RecordBatch"):
        return list(x.columns)
    return x.get_columns() if package_of(x) == "polars" and hasattr(x, "get_columns") else None


def has_missing_values(x: Any) -> bool:
    """Masks and nulls, which NumPy would drop or turn into NaNs."""
    library = package_of(x)
    if library == "pandas" and hasattr(x, "dtype"):
        if is_instance(x.dtype, "pandas", "ArrowDtype"):
            return _has_nulls(getattr(x, "array", x).__arrow_array__())
        return not isinstance(x.dtype, np.dtype) and bool(x.isna().any())
    if library == "polars" and hasattr(x, "dtype"):
        if x.dtype.is_nested():
            raise TypeError(f"reprosum: a column of type {x.dtype} could hide nulls; flatten it")
        if x.dtype.is_decimal() or str(x.dtype) in ("Int128", "UInt128"):
            raise TypeError(
                f"reprosum: a column of type {x.dtype} cannot be read; cast it to Float64, or to "
                "Int64 in a unit that makes it whole"
            )
        return bool(x.null_count())
    if library == "pyarrow":
        return _has_nulls(x)
    mask = getattr(x, "mask", False)
    return isinstance(mask, np.ndarray | np.bool_) and bool(mask.any())


def _has_nulls(x: Any) -> bool:
    """Arrow does not count those among the values of an encoded array."""
    if getattr(x, "null_count", 0):
        return True
    if is_instance(x, "pyarrow", "ChunkedArray"):
        return any(map(_has_nulls, x.chunks))
    if is_instance(x, "pyarrow", "DictionaryArray"):
        return _has_nulls(x.dictionary)
    return is_instance(x, "pyarrow", "RunEndEncodedArray") and _has_nulls(x.values)


def is_sparse(x: Any) -> bool:
    if is_instance(x, "torch", "Tensor"):
        return "sparse" in str(x.layout)
    modules = (sys.modules.get(name) for name in ("scipy.sparse", "cupyx.scipy.sparse"))
    return any(module is not None and module.issparse(x) for module in modules)


def largest_integer(x: Any) -> int:
    """In magnitude, or 0 if they are no integers."""
    if isinstance(x, int):
        return abs(x)
    array = np.asarray(x)
    is_whole = array.dtype.kind in "iu" and array.size
    return max(int(array.max()), -int(array.min())) if is_whole else 0


def check_integers(x: Any) -> None:
    """That float64 holds them, if they are integers."""
    x = largest_integer(x)
    if x > LARGEST_EXACT_INTEGER:
        raise ValueError(
            f"reprosum: an integer of size {x} is over 2**53, and float64 may round it"
        )


def check_parts(x: Any) -> int:
    """NumPy makes one type of the parts of a sequence or a data frame, and drops their masks.

    Returns the largest integer among the parts, which that type may round.
    """
    largest = 0
    is_nested = isinstance(x, Sequence) and not isinstance(x, str | bytes | memoryview)
    parts = x if is_nested else columns_of(x)
    if parts is None:
        # A tracer would take a tensor in a list for a constant.
        if is_instance(x, "torch", "Tensor") and not _torch_state.is_plain(x):
            refuse_traced("reading a list of tensors, in place of torch.stack,")
        if is_instance(x, "torch.fx", "Proxy"):
            raise TypeError("reprosum: symbolic_trace cannot follow this call; use torch.export")
        if has_missing_values(x):
            raise ValueError(
                "reprosum: this input cannot have masked or missing values; fill or drop them first"
            )
    elif not set(map(type, parts)) <= {float, complex}:
        for part in parts:
            largest = max(largest, check_parts(part))
            if not isinstance(part, float | list | tuple):
                largest = max(largest, largest_integer(part))
    return largest


def as_array(x: Any) -> NDArray[Any]:
    if type(x) is not np.ndarray:
        if hasattr(x, "nnz") and is_sparse(x):
            raise TypeError(
                "reprosum: only dot takes a sparse matrix; use dot, with a vector of ones for the "
                "sums of rows, or make the matrix dense with toarray()"
            )
        largest = check_parts(x)
        only_dlpack = hasattr(x, "__dlpack__") and not hasattr(x, "__array__")
        columns = columns_of(x)
        x = np.from_dlpack(x) if only_dlpack else np.asarray(x)
        # A frame of pandas's own types gives objects, although each column gives numbers.
        if columns and x.dtype == object:
            x = np.stack([np.asarray(column) for column in columns], axis=1)
        if x.dtype.kind not in "iu":
            check_integers(largest)
    array: NDArray[Any] = x
    return array if array.itemsize == 0 or has_whole_strides(array) else array.copy()


def widened(x: NDArray[Any], at_least: str = "float64") -> NDArray[Any]:
    """Integers as a floating-point type that holds them."""
    if not is_integer(x.dtype.name):
        return x
    check_integers(x)
    return x.astype(np.promote_types(x.dtype, at_least))
