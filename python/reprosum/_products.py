"""numpy.matmul's shapes, over the core's batches of matrices."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from . import _compute, _core, _float_errors, _gradients, _labels
from ._host import Operand
from ._libraries import library_of
from ._options import Options, type_name

ELEMENT_BYTES = {"float64": 8, "float32": 4}


def with_unit_axis(it: Operand, from_end: int) -> Operand:
    at = len(it.shape) - from_end
    return it._replace(
        shape=[*it.shape[:at], 1, *it.shape[at:]], strides=[*it.strides[:at], 0, *it.strides[at:]]
    )


def batch_strides(it: Operand, rank: int) -> list[int]:
    own = [stride * (n != 1) for n, stride in zip(it.shape[:-2], it.strides[:-2])]
    return [0] * (rank - len(own)) + own


def batches_of(operands: Sequence[Operand], shape: Sequence[int]) -> Iterator[list[Operand]]:
    """Of rank 3. The last batch axes become one as far as all operands allow."""
    strides = [batch_strides(it, len(shape)) for it in operands]
    outer, count, steps = len(shape), 1, [0] * len(operands)
    while outer > 0:
        own = [it[outer - 1] for it in strides]
        if count == 1:
            steps = own
        elif shape[outer - 1] != 1 and own != [step * count for step in steps]:
            break
        outer -= 1
        count *= shape[outer]
    for index in itertools.product(*map(range, shape[:outer])):
        yield [
            it._replace(
                address=it.address + ELEMENT_BYTES[it.type] * sum(map(math.prod, zip(index, own))),
                shape=[count, *it.shape[-2:]],
                strides=[step, *it.strides[-2:]],
            )
            for it, own, step in zip(operands, strides, steps)
        ]


def shapes_of(x: Sequence[int], y: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """That of the batches, and that of the result."""
    if not x or not y or x[-1] != y[max(len(y) - 2, 0)]:
        raise ValueError(f"reprosum: the shapes {x} and {y} are not aligned")
    # numpy.broadcast_shapes takes only 32 axes.
    pairs = list(itertools.zip_longest(x[-3::-1], y[-3::-1], fillvalue=1))[::-1]
    if any(n != m and 1 not in (n, m) for n, m in pairs):
        raise ValueError(f"reprosum: the batches of {x} and {y} do not broadcast")
    batches = tuple(m if n == 1 else n for n, m in pairs)
    return batches, (*batches, *x[-2:-1], *(y[-1:] if len(y) > 1 else ()))


def summed_products(a: Any, b: Any, batches: Sequence[int], options: Options) -> Any:
    """a.mT @ b, summed over the batch axes that are 1 in `batches`. All have as many of those.

    Those axes join the rows, so that there is one long product and not one for each batch entry.
    """
    axes = range(len(batches))
    summed = [i for i in axes if batches[i] == 1]
    kept = [i for i in axes if batches[i] != 1]
    rows = math.prod(a.shape[i] for i in [*summed, -2])
    a, b = (
        it.permute(*kept, *summed, -2, -1).reshape(*(it.shape[i] for i in kept), rows, it.shape[-1])
        for it in (a, b)
    )
    return matmul(a.mT, b, None, options)


def gradients_of(gradient: Any, x: Any, y: Any, options: Options) -> list[Any]:
    left, right = x if x.ndim > 1 else x[None], y if y.ndim > 1 else y[:, None]
    gradient = gradient.reshape(shapes_of(tuple(left.shape), tuple(right.shape))[1])
    left, right = (it[(None,) * (gradient.ndim - it.ndim)] for it in (left, right))
    gradients = [None, None]
    if x.requires_grad:
        found = summed_products(gradient.mT, right.mT, left.shape[:-2], options)
        gradients[0] = found.reshape(x.shape)
    if y.requires_grad:
        gradients[1] = summed_products(left, gradient, right.shape[:-2], options).reshape(y.shape)
    return gradients


def matmul(x: Any, y: Any, out: Any, options: Options) -> Any:
    x, y = _labels.paired("matmul", x, y)
    library = library_of(x, y)
    x, y, name = _compute.factors_of(library, x, y, None, options)
    if name not in ELEMENT_BYTES:
        raise TypeError(f"reprosum: matmul takes float32 or float64, not {name}")
    if out is not None and type_name(getattr(out, "dtype", name)) != name:
        raise TypeError(f"reprosum: out must be of type {name}, not {type_name(out.dtype)}")
    x, y = (_compute.converted(library, it, name, options) for it in (x, y))
    batches, shape = shapes_of(tuple(x.shape), tuple(y.shape))

    def work(place: _core.Place, a: Operand, b: Operand, c: Operand) -> None:
        if len(b.shape) == 1:
            b, c = with_unit_axis(b, 0), with_unit_axis(c, 0)
        if len(a.shape) == 1:
            a, c = with_unit_axis(a, 1), with_unit_axis(c, 1)
        for operands in batches_of([a, b, c], batches):
            _core.multiply(place, *operands)

    def compute() -> Any:
        job = _compute.Job(
            "matmul", work, [x, y], shape, name, lambda: _float_errors.of_products("matmul", x, y)
        )
        return _compute.produce(library, job, name, out, options)

    def backward(gradient: Any, _: Any, left: Any, right: Any) -> list[Any]:
        return gradients_of(gradient, left, right, options)

    return _gradients.attach(compute, backward, x, y) if out is None else compute()
