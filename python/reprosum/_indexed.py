"""The rules of group_sum and segment_sum."""

import math
from typing import Any

from . import _compute, _core, _float_errors, _gradients, _parts, _skipping, _terms
from ._compute import Call
from ._libraries import library_of
from ._slice_gradients import gathered


def redirect(call: Call) -> tuple[Call, Any]:
    operation, options = call.operation, call.options
    x, indices = map(
        _skipping.read,
        _terms.paired("group_sum", *call.inputs) if operation.by_key else call.inputs,
    )
    is_wanted = _skipping.is_wanted(x, options) or (
        operation.by_key and _skipping.has_missing(indices)
    )
    if not is_wanted and x.ndim <= (indices.ndim if operation.by_key else 1):
        return call._replace(inputs=[x, indices]), None
    _skipping.check_is_exact(options, "a sum of rows, or by missing keys,")
    given = _parts.given_to(operation, x, indices, call.dtype, options.threads)
    if operation.by_key:
        return call, _parts.by_keys("sum", "keys", given)
    return call, _parts.by_segments("sum", "segments", given)


def prepare(call: Call) -> Call:
    operation, (x, indices) = call.operation, call.inputs
    library = library_of(x, indices)
    x = _compute.terms_of(library, x, call.dtype is not None)
    indices = _terms.indices_of(library, indices, "keys" if operation.by_key else "offsets")
    if operation.by_key:
        _compute.shape_of(_core.IndexedSum(True, 0, True), x, indices)
        x, indices = (library.reshape(it, [math.prod(x.shape)]) for it in (x, indices))
        if operation.groups is None:
            operation = _core.IndexedSum(True, _parts.group_count(library, indices), True)
    return call._replace(operation=operation, inputs=[x, indices])


def backward(call: Call, _: Any, gradient: Any) -> list[Any]:
    (x, indices), by_key = call.inputs, call.operation.by_key
    length, options = x.shape[0], call.options
    # The first call has checked the indices, or was told not to.
    operation = _core.IndexedSum(by_key, call.operation.groups, False)

    def run(values: Any, indices: Any) -> Any:
        return gathered(by_key, length, values, indices)

    def transposed(terms: Any, indices: Any) -> Any:
        return _compute.apply(Call(operation, [terms, indices], options.taking(terms.dtype)))

    return [_gradients.linear(run, transposed, gradient, indices), None]


def symbolic_shape(operation: _core.IndexedSum, _: Any, indices: Any) -> tuple[int, ...]:
    return ((operation.groups or 0) if operation.by_key else indices[0] - 1,)


def report(call: Call, result: Any) -> None:
    def peaks() -> list[Any]:
        x, indices = (it.reshape(-1) for it in call.inputs)
        return _float_errors.of_parts(x, indices, len(result), call.operation.by_key)

    _float_errors.report("sum", result, peaks, call.options)


_compute.RULES[_core.IndexedSum] = _compute.Rules(
    prepare, backward, report, symbolic_shape, redirect=redirect
)
