"""vmap, for PyTorch and JAX: the calls on a batch's entries become one call where they can.

An entry has the bits of its own call either way. What all entries share is broadcast by the
library's own means, so that its gradient is an exact sum over the batch.
"""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from . import _aggregation, _compute, _core, _products, _reductions
from ._compute import Call
from ._gradients import is_complex
from ._libraries import library_of
from ._operators import Operator, Step
from ._options import DEFAULT_METHOD, Options, is_exact, is_integer, type_name
from ._requests import Grouping, Request


def batched(operator: Operator, arrays: Sequence[Any], axes: Sequence[int | None]) -> Any:
    """`axes` says where each array has the batch, if it does. The result has it first."""
    library = library_of(*arrays)
    size = next(it.shape[axis] for it, axis in zip(arrays, axes) if axis is not None)
    # From here on each array has a first axis of the batch's size, or of 1 if it is shared.
    led = [
        it if it is None else it[None] if axis is None else library.moved(it, axis, 0)
        for it, axis in zip(arrays, axes)
    ]
    step = operator.step(led)
    if isinstance(step, Request):
        is_joined = step.columns is None and step.grouping.kind != "bins"
        if is_joined and all(it is None for it in axes[3:]):
            grouping = step.grouping._replace(indices=arrays[4], bounds=arrays[5])
            return _aggregation.compute(_of_request(step._replace(grouping=grouping), size))
    elif isinstance(step.operation, _core.Reduction | _core.Scan):
        return _compute.apply(step._replace(operation=_along_next_axes(step)))
    elif isinstance(step.operation, _core.Matmul):
        return _of_matmul(step, size)
    elif isinstance(step.operation, _core.Dot):
        if is_exact(step.options.method) and not any(map(is_complex, led)):
            return _of_dot(step, size)
    elif is_exact(step.options.method) and axes[1] is None:
        return _aggregation.compute(_of_parts(step, arrays[1]))
    if size == 0:
        shape, dtype = operator.outline([_entry_of(it) for it in led])
        return library.adopt(library.full((0, *shape), dtype, 0))
    return library.map(
        lambda *entry: _computed(operator.step(entry)), [_repeated(it, size) for it in led]
    )


def _entry_of(x: Any) -> Any:
    """Its shape alone, since the batch may be empty."""
    return None if x is None else SimpleNamespace(shape=x.shape[1:], ndim=x.ndim - 1)


def _computed(step: Step) -> Any:
    return _aggregation.compute(step) if isinstance(step, Request) else _compute.apply(step)


def _repeated(x: Any, size: int) -> Any:
    if x is None:
        return None
    shape = (size, *x.shape[1:])
    if is_integer(type_name(x.dtype)):
        return library_of(x).repeated(x, shape)
    return _reductions.broadcast(x, shape, Options(DEFAULT_METHOD, 0))


def _padded(x: Any, ndim: int) -> Any:
    """With new axes after the batch's, so that the entries' own axes broadcast as before."""
    return None if x is None else x[(slice(None), *[None] * (ndim - x.ndim))]


def _along_next_axes(call: Call) -> Any:
    it, rank = call.operation, call.inputs[0].ndim - 1
    if isinstance(it, _core.Scan):
        return _core.Scan(it.along(rank) + 1, it.exclusive, it.reverse)
    return _core.Reduction(it.name, [axis + 1 for axis in it.axes(rank)], it.keepdims, it.ddof)


def _of_request(request: Request, size: int) -> Request:
    ndim = max(it.ndim for it in (request.x, request.y, request.mask) if it is not None)
    x, y, mask = (_padded(it, ndim) for it in (request.x, request.y, request.mask))
    grouping = request.grouping._replace(axes=tuple(it + 1 for it in request.grouping.axes))
    return request._replace(x=_repeated(x, size), y=y, mask=mask, grouping=grouping)


def _of_parts(call: Call, indices: Any) -> Request:
    it = call.operation
    grouping = Grouping(
        "keys" if it.by_key else "segments",
        (1,),
        indices=indices,
        size=it.groups or 0,
        checks=it.checks,
    )
    return Request("sum", call.inputs[0], grouping, dtype=call.dtype, threads=call.options.threads)


def _of_matmul(call: Call, size: int) -> Any:
    x, y, *biases = call.inputs
    is_row, is_column = x.ndim == 2, y.ndim == 2
    x, y = x[:, None] if is_row else x, y[..., None] if is_column else y
    ndim = max(x.ndim, y.ndim)
    if x.shape[0] != size and y.shape[0] != size:
        x = _repeated(x, size)
    inputs = [_padded(x, ndim), _padded(y, ndim)]
    # The axes that stand in for those that a vector lacks.
    last = [slice(None) if not it else None for it in (is_row, is_column)]
    inputs += [_padded(it, ndim - is_row - is_column)[(..., *last)] for it in biases]
    product = _compute.apply(call._replace(inputs=inputs))
    return product[(..., *[0 if it is None else it for it in last])]


def _of_dot(call: Call, size: int) -> Any:
    """An exact dot product of real numbers has the bits of the matrix product."""
    x, y = call.inputs
    first = [_entry_of(it) for it in call.inputs]
    shape = _compute.shape_of(call.operation, *first)
    rows, depth, columns = _products.matrix_shape(*first)
    if call.operation.conjugates:
        rows, depth, columns = 1, math.prod(x.shape[1:]), 1
    elif x.ndim > 1 and y.ndim > 3:
        y = library_of(y).moved(y, -2, 1)
    factors = [x.reshape(x.shape[0], rows, depth), y.reshape(y.shape[0], depth, columns)]
    product = _compute.apply(call._replace(operation=_core.Matmul(), inputs=factors))
    return product.reshape((size, *shape))
