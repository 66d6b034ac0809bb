"""The sums of the parts of an array that offsets or keys pick."""

import math
import operator
from typing import Any

from . import _compute, _core, _float_errors, _gradients, _labels
from ._host import Operand
from ._libraries import NumPy, library_of
from ._options import INDEX_TYPES, PART_TYPES, Options, is_integer, result_type, type_name


def indices_of(library: NumPy, indices: Any, what: str) -> Any:
    indices = library.adopt(indices)
    name = type_name(indices.dtype)
    if math.prod(indices.shape) and (not is_integer(name) or name == "bool"):
        raise TypeError(f"reprosum: the {what} must be integers, not {name}")
    if name not in INDEX_TYPES:
        return library.cast(indices, "int32")
    return indices if getattr(indices.dtype, "isnative", True) else library.cast(indices, name)


def sum_parts(
    x: Any, indices: Any, results: int, by_key: bool, dtype: Any, check: bool, options: Options
) -> Any:
    library = library_of(x)
    name = type_name(x.dtype)
    chosen = result_type(name, "sum", dtype)
    computed = chosen if name in PART_TYPES else PART_TYPES.get(chosen, chosen)

    def work(place: _core.Place, terms: Operand, picks: Operand, *rest: Operand) -> None:
        bad_position = rest[0].address if len(rest) == 2 else 0
        _core.sum_parts(
            place, by_key, terms, picks, rest[-1], bad_position, bool(check), options.method
        )

    def compute() -> Any:
        # A bad index leaves the output as it was, so without a check that has to be NaN.
        nan = complex(math.nan, math.nan) if computed in PART_TYPES else math.nan
        out = library.full([results], computed, nan if library.is_on_gpu and not check else None)
        bad_position = [library.full([2], "int32")] if library.is_on_gpu else []
        result = library.run(work, [x, indices, *bad_position, out], options)
        if library.warns:
            _float_errors.report(
                "sum", result, lambda: _float_errors.of_parts(x, indices, results, by_key), options
            )
        return _compute.converted(library, result, chosen, options)

    def add_up(terms: Any, picks: Any) -> Any:
        # The first call has checked the indices, or was told not to.
        own = options.taking(terms.dtype)
        return sum_parts(library.adopt(terms), picks, results, by_key, None, False, own)

    def backward(gradient: Any, _: Any, terms: Any, picks: Any) -> list[Any]:
        return [_gradients.gathered(gradient, picks, len(terms), by_key, add_up), None]

    return _gradients.attach(compute, backward, x, indices)


def segment_sum(x: Any, offsets: Any, dtype: Any, check: bool, options: Options) -> Any:
    library = library_of(x, offsets)
    x = _compute.terms_of(library, x, dtype is not None)
    offsets = indices_of(library, offsets, "offsets")
    if x.ndim != 1 or offsets.ndim != 1 or offsets.shape[0] == 0:
        raise ValueError(
            "reprosum: segment_sum needs one axis in each array and at least one offset, not the "
            f"shapes {tuple(x.shape)} and {tuple(offsets.shape)}"
        )
    return sum_parts(x, offsets, offsets.shape[0] - 1, False, dtype, check, options)


def check_same_shape(x: Any, keys: Any) -> None:
    if tuple(x.shape) != tuple(keys.shape):
        raise ValueError(
            f"reprosum: the keys have the shape {tuple(keys.shape)} instead of {tuple(x.shape)}"
        )


def checked_count(num_groups: Any) -> int:
    if not 0 <= operator.index(num_groups) < 2**63:
        raise ValueError(f"reprosum: num_groups cannot be {num_groups}")
    return operator.index(num_groups)


def group_sum(x: Any, keys: Any, num_groups: Any, dtype: Any, check: bool, options: Options) -> Any:
    x, keys = _labels.paired("group_sum", x, keys)
    library = library_of(x, keys)
    x, keys = _compute.terms_of(library, x, dtype is not None), indices_of(library, keys, "keys")
    check_same_shape(x, keys)
    x, keys = (library.reshape(it, [math.prod(x.shape)]) for it in (x, keys))
    if num_groups is None:
        num_groups, check = max(library.largest(keys) + 1, 0) if keys.shape[0] else 0, True
    return sum_parts(x, keys, checked_count(num_groups), True, dtype, check, options)
