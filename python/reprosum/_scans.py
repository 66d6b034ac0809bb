"""The rules of cumsum."""

import math
from typing import Any

from . import _compute, _core, _float_errors, _gradients, _skipping
from ._compute import Call
from ._libraries import library_of


def redirect(call: Call) -> tuple[Call, Any]:
    x = _skipping.read(call.inputs[0])
    if _skipping.is_wanted(x, call.options):
        return call, _skipping.cumsum(
            x, call.operation, False, None, call.dtype, call.out, call.options
        )
    return call._replace(inputs=[x]), None


def prepare(call: Call) -> Call:
    library = library_of(*call.inputs)
    x = _compute.terms_of(library, call.inputs[0], call.dtype is not None)
    if not call.operation.flattens(x.ndim):
        return call._replace(inputs=[x])
    row = library.reshape(x, [math.prod(x.shape)])
    # A copy that had to be made can become the result.
    is_spare = not library.is_contiguous(x) and getattr(x.dtype, "isnative", True)
    is_spare = is_spare and not (_gradients.are_wanted(x) or library.is_traced(x))
    if is_spare and call.out is None and call.dtype is None:
        return call._replace(inputs=[row], out=row)
    return call._replace(inputs=[row])


def backward(call: Call, _: Any, gradient: Any) -> list[Any]:
    scan = call.operation
    opposite = _core.Scan(scan.along(gradient.ndim), scan.exclusive, not scan.reverse)
    return [_compute.apply(Call(opposite, [gradient], call.options.taking(gradient.dtype)))]


def report(call: Call, result: Any) -> None:
    def peaks() -> list[Any]:
        terms = call.inputs[0].reshape(result.shape)
        return _float_errors.of_prefixes(terms, call.operation, call.options)

    _float_errors.report("cumsum", result, peaks, call.options)


_compute.RULES[_core.Scan] = _compute.Rules(
    prepare, backward, report, lambda _, x: x, redirect=redirect
)
