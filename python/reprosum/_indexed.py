"""The rules of group_sum and segment_sum."""

import math
import sys
from functools import partial
from typing import Any

from . import _compute, _core, _float_errors, _gradients, _labels
from ._compute import Call
from ._libraries import NumPy, library_of
from ._options import INDEX_TYPES, Options, is_integer, type_name


def indices_of(library: NumPy, indices: Any, what: str) -> Any:
    indices = library.adopt(indices)
    name = type_name(indices.dtype)
    if math.prod(indices.shape) and (not is_integer(name) or name == "bool"):
        raise TypeError(f"reprosum: the {what} must be integers, not {name}")
    if name not in INDEX_TYPES:
        return library.cast(indices, "int32")
    return indices if getattr(indices.dtype, "isnative", True) else library.cast(indices, name)


def check_same_shape(x: Any, keys: Any) -> None:
    _core.IndexedSum(True, 0, True).shape(x, keys)


def prepare(call: Call) -> Call:
    operation = call.operation
    x, indices = _labels.paired("group_sum", *call.inputs) if operation.by_key else call.inputs
    library = library_of(x, indices)
    x = _compute.terms_of(library, x, call.dtype is not None)
    indices = indices_of(library, indices, "keys" if operation.by_key else "offsets")
    if operation.by_key:
        check_same_shape(x, indices)
        x, indices = (library.reshape(it, [math.prod(x.shape)]) for it in (x, indices))
        if operation.groups is None:
            groups = max(library.largest(indices) + 1, 0) if len(indices) else 0
            operation = _core.IndexedSum(True, groups, True)
    return call._replace(operation=operation, inputs=[x, indices])


def gathered(by_key: bool, length: int, values: Any, indices: Any) -> Any:
    """For each of `length` terms, the value of its group or segment."""
    torch = sys.modules["torch"]
    if by_key:
        # A bad key that has not raised must not be used to index.
        padded = torch.cat([values, values.new_full([1], math.nan)])
        keys = indices.long()
        return padded[keys.masked_fill((keys < 0) | (keys > len(values)), len(values))]
    places = torch.arange(length, device=values.device)
    # Elements before the first offset and after the last get the zeros at the ends.
    padded = torch.cat([values.new_zeros(1), values, values.new_zeros(1)])
    return padded[torch.searchsorted(indices.long().contiguous(), places, right=True)]


def gathered_backward(
    by_key: bool, options: Options, gradient: Any, _: Any, values: Any, indices: Any
) -> list[Any]:
    # The first call has checked the indices, or was told not to.
    operation = _core.IndexedSum(by_key, len(values), False)
    return [
        _compute.apply(Call(operation, [gradient, indices], options.taking(gradient.dtype))),
        None,
    ]


def backward(call: Call, _: Any, gradient: Any) -> list[Any]:
    (x, indices), by_key = call.inputs, call.operation.by_key
    run, rule = partial(gathered, by_key, len(x)), partial(gathered_backward, by_key, call.options)
    return [_gradients.attach(run, rule, gradient, indices), None]


def report(call: Call, result: Any) -> None:
    def peaks() -> list[Any]:
        x, indices = (it.reshape(-1) for it in call.inputs)
        return _float_errors.of_parts(x, indices, len(result), call.operation.by_key)

    _float_errors.report("sum", result, peaks, call.options)


_compute.RULES[_core.IndexedSum] = _compute.Rules(prepare, backward, report)
