"""A rank's part of a collective call, whichever engine merges the parts."""

import ctypes
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _compute, _core, _gradients, _host, _labels, _many_axes
from ._accumulator import Accumulator
from ._calls import public
from ._host import Operand
from ._libraries import NumPy, library_of
from ._options import OPERATIONS, PART_TYPES, Options, options_of, result_type, type_name

Fields = Accumulator | Iterable[Accumulator]
# Fills the parcel, and returns what makes the result of it once it is merged.
Pack = Callable[[_core.Parcel], Callable[[], Any]]

EVERY_RANK = -1


def words_at(address: int, count: int) -> NDArray[np.int64]:
    return np.frombuffer(memoryview((ctypes.c_int64 * count).from_address(address)), np.int64)


class Share:
    """A rank whose arguments are bad still takes part, and raises when the others do."""

    def __init__(self, rank: int, pack: Pack) -> None:
        self.parcel = _core.Parcel()
        self.failure: Exception | None = None
        try:
            self.result = pack(self.parcel)
        except Exception as error:
            self.failure = error
            self.parcel.mark_failed(rank)

    def check(self) -> None:
        if self.failure is not None:
            raise self.failure from None
        self.parcel.check()


def pack_fields(parcel: _core.Parcel, fields: Fields, root: int) -> Callable[[], None]:
    sums = [fields] if isinstance(fields, Accumulator) else list(fields)
    if strays := [type(it).__name__ for it in sums if not isinstance(it, Accumulator)]:
        raise TypeError(f"reprosum: the fields must be accumulators, and one is a {strays[0]}")
    states = [it._state for it in sums]
    parcel.pack_accumulators(states, root)
    return lambda: parcel.unpack_accumulators(states)


def check_no_gradients(*arrays: Any) -> None:
    if _gradients.are_wanted(*arrays):
        raise RuntimeError("reprosum: a call across ranks has no gradient; detach its inputs")


def pack_total(
    parcel: _core.Parcel, operation: str, arrays: list[Any], dtype: Any, options: Options
) -> Callable[[], Any]:
    """The sum of one array, or a dot product of two."""
    library = library_of(*arrays)
    if operation == "sum":
        inputs = [_compute.terms_of(library, arrays[0], dtype is not None)]
        name = type_name(inputs[0].dtype)
    else:
        # A label that this rank has in one input alone may be on another rank in the other.
        x, y = _labels.paired(operation, arrays[0], arrays[1], may_drop=False)
        *inputs, name = _compute.factors_of(library, x, y, dtype, options)
        if operation == "dot" and any(it.ndim != 1 for it in inputs):
            raise ValueError("reprosum: dot across ranks takes vectors; vdot takes any shape")
    check_no_gradients(*inputs)
    chosen = result_type(name, operation, dtype)
    computed = chosen if name in PART_TYPES else PART_TYPES.get(chosen, chosen)
    # NumPy may lack bfloat16, and a float32 with half its bits clear is one.
    is_short = computed == "bfloat16"
    value = np.zeros((), "uint16" if is_short else computed)
    out = _host.operand_of(value)._replace(type=computed)

    def work(place: _core.Place, x: Operand, y: Operand | None = None) -> None:
        parcel.pack_total(place, OPERATIONS.index(operation), x, y, out, options.method)

    _many_axes.inspect(library, work, inputs, options)

    def result() -> Any:
        parcel.write_values(out)
        number = np.asarray(value.astype("uint32") << 16).view("float32") if is_short else value
        return library.result(library.cast(library.adopt(number), chosen))

    return result


def flattened(library: NumPy, x: Any) -> Any:
    """With one axis and no gaps."""
    dense = x if library.is_contiguous(x) else library.copy(x)
    return library.reshape(dense, [math.prod(x.shape)])


class Totals:
    """sum, dot and vdot, over an engine's merge(ranks, pack, arrays)."""

    def __init__(self, merge: Callable[[Any, Pack, Sequence[Any]], Any]) -> None:
        self._merge = merge

    def sum(self, ranks: Any, x: Any, /, *, dtype: Any = None, **options: Any) -> Any:
        """The sum of all elements of all ranks."""
        return self._total(ranks, "sum", [x], dtype, options)

    def dot(self, ranks: Any, x: Any, y: Any, /, *, dtype: Any = None, **options: Any) -> Any:
        """The dot product of two vectors that are spread over the ranks."""
        return self._total(ranks, "dot", [x, y], dtype, options)

    def vdot(self, ranks: Any, x: Any, y: Any, /, *, dtype: Any = None, **options: Any) -> Any:
        """As dot, for arrays of one shape, and with x conjugated."""
        return self._total(ranks, "vdot", [x, y], dtype, options)

    @public
    def _total(
        self, ranks: Any, operation: str, arrays: list[Any], dtype: Any, given: dict[str, Any]
    ) -> Any:
        def pack(parcel: _core.Parcel) -> Callable[[], Any]:
            usual: dict[str, Any] = {
                "method": "binned",
                "bins": "float64",
                "folds": 3,
                "threads": None,
            }
            return pack_total(parcel, operation, arrays, dtype, options_of(**usual | given))

        return self._merge(ranks, pack, arrays)
