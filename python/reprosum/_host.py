"""From anything that NumPy can read to an array that loses nothing of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._options import is_integer

LARGEST_EXACT_INTEGER = 2**53


class Operand(NamedTuple):
    """An array as the compiled core takes it. Strides count elements."""

    address: int
    type: str
    shape: Sequence[int]
    strides: Sequence[int]
    is_swapped: bool


def has_whole_strides(x: NDArray[Any]) -> bool:
    return not any(stride % x.itemsize for stride in x.strides)


def operand_of(x: NDArray[Any]) -> Operand:
    strides = [stride // x.itemsize for stride in x.strides]
    return Operand(x.ctypes.data, x.dtype.name, x.shape, strides, not x.dtype.isnative)


def has_missing_values(x: Any) -> bool:
    """Masks and nulls, which NumPy would drop or turn into NaNs."""
    library = type(x).__module__.partition(".")[0]
    if library == "pandas":
        columns = [column for _, column in x.items()] if x.ndim == 2 else [x]
        return any(not isinstance(c.dtype, np.dtype) and c.isna().any() for c in columns)
    if library == "polars":
        return any(c.null_count() for c in (x.get_columns() if len(x.shape) == 2 else [x]))
    if library == "pyarrow":
        return bool(getattr(x, "null_count", 0))
    mask = getattr(x, "mask", False)
    return isinstance(mask, np.ndarray | np.bool_) and bool(mask.any())


def check_nothing_is_lost(x: Any) -> None:
    if isinstance(x, list | tuple):
        if not set(map(type, x)) <= {float, complex}:
            for item in x:
                check_nothing_is_lost(item)
    elif isinstance(x, int | np.integer):
        if abs(int(x)) > LARGEST_EXACT_INTEGER:
            raise ValueError(f"reprosum: the integer {x} is over 2**53, and float64 may round it")
    elif has_missing_values(x):
        raise ValueError(
            "reprosum: the input has masked or missing values; fill them or drop them first"
        )


def as_array(x: Any) -> NDArray[Any]:
    if type(x) is not np.ndarray:
        check_nothing_is_lost(x)
        only_dlpack = hasattr(x, "__dlpack__") and not hasattr(x, "__array__")
        x = np.from_dlpack(x) if only_dlpack else np.asarray(x)
    array: NDArray[Any] = x
    return array if array.itemsize == 0 or has_whole_strides(array) else array.copy()


def widened(x: NDArray[Any]) -> NDArray[Any]:
    """Integers as float64."""
    if not is_integer(x.dtype.name):
        return x
    if x.size:
        check_nothing_is_lost([int(x.min()), int(x.max())])
    return x.astype(np.float64)
