"""The rules of matmul."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from . import _compute, _core, _host, _labels, _products, _terms
from ._compute import Call
from ._libraries import NumPy, is_dask, library_of
from ._options import (
    DEFAULT_METHOD,
    PART_TYPES,
    Options,
    common_type_of,
    is_exact,
    result_type,
    type_name,
)


def _why_not_lazy(call: Call, x: Any, y: Any) -> str | None:
    if not is_exact(call.options.method):
        return "the chained method needs each whole row in order; leave out method"
    if len(call.inputs) > 2:
        return "a lazy product has no bias in its one rounding; add the bias to the result"
    if x.ndim > 1 and y.ndim > 2:
        return "lazy batches of matrices are not paired; use dot on each pair"
    return None


def redirect(call: Call) -> tuple[Call, Any]:
    """A lazy product is dot's, where the two are the same."""
    if not any(map(is_dask, call.inputs)):
        return call, None
    from . import _dask
    from ._dask.arrays import lifted

    paired = _terms.paired("dot", *call.inputs[:2])
    x, y = (lifted(it if is_dask(it) else _host.as_array(it)) for it in paired)
    if cause := _why_not_lazy(call, x, y):
        raise TypeError(
            f"reprosum: this matmul cannot be lazy: {cause}, or compute the Dask array first"
        )
    if x.is_masked or y.is_masked:
        raise ValueError(
            "reprosum: matmul takes no masked or nullable input; fill it first, or use dot, "
            "which leaves out what is missing"
        )
    # What would be refused is refused now.
    samples = [np.zeros((1,) * min(it.ndim, 1), it.dtype) for it in (x, y)]
    dtype = _compute.apply(call._replace(inputs=samples, out=None)).dtype
    return call, _dask.apply(Call(_core.Dot(False), [x, y], call.options, dtype, call.out))


def _holds(name: str, value: float) -> bool:
    with np.errstate(all="ignore"):
        narrowed = np.array(value).astype("float32" if name == "bfloat16" else name)
    if name == "bfloat16":
        narrowed = (narrowed.view("uint32") & np.uint32(0xFFFF0000)).view("float32")
    return math.isnan(value) or float(narrowed) == value


def _of_number(library: NumPy, bias: float, wanted: Sequence[str]) -> Any:
    """As an array of a type that holds it, which is one of those wanted if possible."""
    _host.check_integers(bias)
    name = next(it for it in (*wanted, "float32", "float64") if _holds(it, float(bias)))
    if name == "float64" and library.whole_type() != "int64":
        raise TypeError(
            f"reprosum: only float64 holds the bias {bias}, and JAX has none unless jax_enable_x64 "
            f"is set; pass numpy.float32({bias}) to round it first"
        )
    return library.adopt(library.full((), name, float(bias)))


def prepare(call: Call) -> Call:
    x, y, *biases = call.inputs
    x, y = _labels.paired("matmul", x, y)
    biases = [_labels.paired_bias(x, y, it) for it in biases]
    library = library_of(x, y, *biases)
    inputs, dtype = _products.floating_factors(library, x, y, call.dtype), call.dtype
    if biases and type(biases[0]) in (bool, int, float):
        # As in NumPy, a Python number has no say in the result's type.
        usual = _compute.common_type(*inputs)
        dtype = result_type(usual, dtype)
        inputs.append(
            _of_number(library, biases[0], [PART_TYPES.get(it, it) for it in (usual, dtype)])
        )
    elif biases:
        inputs.append(_compute.terms_of(library, biases[0], True, "float16"))
    if (name := _compute.common_type(*inputs)) in PART_TYPES:
        raise TypeError(f"reprosum: matmul takes real numbers, not {name}; dot takes complex ones")
    return call._replace(inputs=inputs, dtype=dtype)


def for_core(library: NumPy, call: Call, result: str) -> tuple[Call, str]:
    """The core takes factors of one type, and a bias of theirs or the result's."""
    factors = _compute.common_type(*call.inputs[:2])
    names = [factors, factors]
    if len(call.inputs) > 2:
        bias = type_name(call.inputs[2].dtype)
        holders = [it for it in (bias, factors, result) if common_type_of({it, bias}) == it]
        holders = [it for it in holders if it in (factors, result)]
        wide = common_type_of({factors, bias})
        if holders:
            names.append(holders[0])
        elif is_exact(call.options.method):
            names = [wide] * 3
        else:
            # Wider factors would make another chain. The bias is added in this type in any case.
            result = wide
            names.append(wide)
    inputs = [_compute.converted(library, *it, call.options) for it in zip(call.inputs, names)]
    return call._replace(inputs=inputs), result


def _summed_products(a: Any, b: Any, batches: Sequence[int], options: Options, dtype: Any) -> Any:
    """a.mT @ b, summed over the batch axes that are 1 in `batches`. All have as many of those.

    Those axes join the rows, so that there is one long product and not one for each batch entry.
    """
    axes = range(len(batches))
    summed = [i for i in axes if batches[i] == 1]
    kept = [i for i in axes if batches[i] != 1]
    rows = math.prod(a.shape[i] for i in [*summed, -2])
    a, b = (
        library_of(it)
        .transposed(it, [*kept, *summed, it.ndim - 2, it.ndim - 1])
        .reshape(*(it.shape[i] for i in kept), rows, it.shape[-1])
        for it in (a, b)
    )
    return _compute.apply(Call(_core.Matmul(), [a.mT, b], options, dtype))


def _bias_gradient(bias: Any, gradient: Any, options: Options) -> Any:
    shape = (1,) * (gradient.ndim - bias.ndim) + tuple(bias.shape)
    total = _core.Reduction("sum", [i for i, n in enumerate(shape) if n == 1], True, 0)
    call = Call(total, [gradient], options._replace(method=DEFAULT_METHOD), bias.dtype)
    return _compute.apply(call).reshape(bias.shape)


def backward(call: Call, _: Any, gradient: Any) -> list[Any]:
    (x, y, *biases), options = call.inputs, call.options
    gradient = gradient.real
    of_biases = [_bias_gradient(it, gradient, options) if call.wanted[2] else None for it in biases]
    left, right = x if x.ndim > 1 else x[None], y if y.ndim > 1 else y[:, None]
    gradient = gradient.reshape(_compute.shape_of(call.operation, left, right))
    left, right = (it[(None,) * (gradient.ndim - it.ndim)] for it in (left, right))
    of_x = of_y = None
    if call.wanted[0]:
        of_x = _summed_products(gradient.mT, right.mT, left.shape[:-2], options, x.dtype)
        of_x = of_x.reshape(x.shape)
    if call.wanted[1]:
        of_y = _summed_products(left, gradient, right.shape[:-2], options, y.dtype).reshape(y.shape)
    return [of_x, of_y, *of_biases]


def symbolic_shape(_: Any, x: tuple[int, ...], y: tuple[int, ...], *bias: Any) -> tuple[int, ...]:
    pairs = zip_longest(x[-3::-1], y[-3::-1], fillvalue=1)
    batches = [n if m == 1 else m for m, n in pairs]
    return (*batches[::-1], *x[-2:-1], *y[1:][-1:])


_compute.RULES[_core.Matmul] = _compute.Rules(
    prepare, backward, _products.report, symbolic_shape, redirect=redirect, for_core=for_core
)
