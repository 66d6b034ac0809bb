"""The rules of dot and vdot, and what matmul shares with them."""

import math
from typing import Any

from . import (
    _aggregation,
    _compute,
    _core,
    _float_errors,
    _host,
    _labels,
    _reductions,
    _skipping,
    _sparse,
    _terms,
)
from ._compute import Call
from ._gradients import is_complex
from ._libraries import NumPy, library_name, library_of
from ._options import PART_TYPES, Options, is_exact, is_integer, type_name

# A factor is worth a wider copy if it meets at least so many lines of the other one.
FEWEST_USES = 4


def name_of(operation: _core.Dot | _core.Matmul) -> str:
    return (
        "matmul"
        if isinstance(operation, _core.Matmul)
        else "vdot"
        if operation.conjugates
        else "dot"
    )


def floating_factors(library: NumPy, x: Any, y: Any, dtype: Any) -> list[Any]:
    factors = [_host.as_array(it) if library_name(it) == "numpy" else it for it in (x, y)]
    has_floats = dtype is not None or not all(is_integer(type_name(it.dtype)) for it in factors)
    return [_compute.terms_of(library, it, has_floats, "float16") for it in factors]


def factors_of(library: NumPy, x: Any, y: Any, dtype: Any, options: Options) -> list[Any]:
    """Only real numbers on the CPU are left with two types."""
    factors = floating_factors(library, x, y, dtype)
    common = _compute.common_type(*factors)
    if common not in PART_TYPES and not library.is_on_gpu:
        return factors
    return [
        it if type_name(it.dtype) == common else _compute.converted(library, it, common, options)
        for it in factors
    ]


def redirect_dot(call: Call) -> tuple[Call, Any]:
    operation, (x, y), options, dtype, out, _ = call
    if _sparse.is_any(x, y):
        if operation.conjugates:
            raise TypeError("reprosum: vdot takes no sparse matrix; dot does")
        return call, _sparse.dot(x, y, dtype, out, options, checks=True)
    x, y = map(_skipping.read, _terms.paired(name_of(operation), x, y))
    has_complex = any(
        type_name(it.dtype) in PART_TYPES for it in (x, y) if not _skipping.has_missing(it)
    )
    if not has_complex and any(_skipping.is_wanted(it, options) for it in (x, y)):
        request = _skipping.dot_request(operation, x, y, dtype, out, options)
        return call, _aggregation.compute(request)
    return call._replace(inputs=[x, y]), None


def _has_one_sum(operation: _core.Dot, x: Any, y: Any) -> bool:
    return operation.conjugates or x.ndim == y.ndim == 1


def prepare_dot(call: Call) -> Call:
    x, y = _labels.paired(name_of(call.operation), *call.inputs)
    library = library_of(x, y)
    x, y = floating_factors(library, x, y, call.dtype)
    # Real matrices keep their types until for_core, so that their gradients are rounded once.
    if _has_one_sum(call.operation, x, y) or _compute.common_type(x, y) in PART_TYPES:
        x, y = factors_of(library, x, y, call.dtype, call.options)
    _compute.shape_of(call.operation, x, y)
    if call.operation.conjugates and library.is_contiguous(x):
        x = library.reshape(x, y.shape)
    elif call.operation.conjugates:
        y = library.reshape(y, x.shape)
    return call._replace(inputs=[x, y])


def matrix_shape(x: Any, y: Any) -> tuple[int, int, int]:
    """The rows, depth and columns of dot as one matrix product. A scalar factor sums nothing."""
    if not (x.ndim and y.ndim):
        return math.prod(x.shape), 1, math.prod(y.shape)
    columns = math.prod(n for i, n in enumerate(y.shape) if i != max(y.ndim - 2, 0))
    return math.prod(x.shape[:-1]), x.shape[-1], columns


def dot_for_core(library: NumPy, call: Call, result: str) -> tuple[Call, str]:
    """A GPU needs factors of one type. So does the matrix product, which repays a copy."""
    x, y = call.inputs
    common = _compute.common_type(x, y)
    if _has_one_sum(call.operation, x, y) or common in PART_TYPES:
        return call, result
    rows, _, columns = matrix_shape(x, y)
    is_worthwhile = is_exact(call.options.method) and all(
        uses >= FEWEST_USES
        or (type_name(it.dtype) == common and getattr(it.dtype, "isnative", True))
        for it, uses in ((x, columns), (y, rows))
    )
    if not (library.is_on_gpu or (is_worthwhile and x.ndim and y.ndim)):
        return call, result
    inputs = [_compute.converted(library, it, common, call.options) for it in (x, y)]
    return call._replace(inputs=inputs), result


def _matrices_backward(call: Call, gradient: Any) -> list[Any]:
    x, y = call.inputs
    rows, depth, columns = matrix_shape(x, y)
    inner = max(y.ndim - 2, 0)
    moved = library_of(y).moved
    turned = moved(y, inner, 0) if x.ndim and y.ndim else y
    gradient = (gradient if is_complex(x) else gradient.real).reshape(rows, columns)
    options = call.options.taking(gradient.dtype).taking(x.dtype).taking(y.dtype)

    def product(a: Any, b: Any, like: Any) -> Any:
        return _compute.apply(Call(call.operation, [a, b], options, like.dtype)).reshape(like.shape)

    of_x = of_y = None
    if call.wanted[0]:
        of_x = product(gradient, turned.reshape(depth, columns).mT.conj(), x)
    if call.wanted[1]:
        of_y = product(x.reshape(rows, depth).mT.conj(), gradient, turned)
        of_y = of_y if turned is y else moved(of_y, 0, inner)
    return [of_x, of_y]


def dot_backward(call: Call, _: Any, gradient: Any) -> list[Any]:
    x, y = call.inputs
    if not _has_one_sum(call.operation, x, y):
        return _matrices_backward(call, gradient)
    gradient = _reductions.broadcast(gradient.reshape([1] * x.ndim), x.shape, call.options)
    if call.operation.conjugates:
        return [gradient.conj() * y, gradient * x]
    return [gradient * y.conj(), gradient * x.conj()]


def symbolic_shape(operation: _core.Dot, x: tuple[int, ...], y: tuple[int, ...]) -> tuple[int, ...]:
    if operation.conjugates:
        return ()
    return (*x[:-1], *y[:-2], *y[1:][-1:]) if x and y else x or y


def report(call: Call, result: Any) -> None:
    name = name_of(call.operation)
    _float_errors.report(
        name, result, lambda: _float_errors.of_products(name, *call.inputs), call.options
    )


_compute.RULES[_core.Dot] = _compute.Rules(
    prepare_dot, dot_backward, report, symbolic_shape, redirect=redirect_dot, for_core=dot_for_core
)
