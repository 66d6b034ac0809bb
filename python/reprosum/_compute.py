"""The operations on arrays of any library but Dask."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _calls, _core, _float_errors, _gradients, _host, _labels, _many_axes
from ._host import Operand
from ._libraries import NumPy, Work, library_name, library_of
from ._options import (
    DEFAULT_METHOD,
    OPERATIONS,
    PART_TYPES,
    REAL_VALUED,
    Axes,
    Options,
    axes_of,
    check_floating,
    is_integer,
    reduced,
    result_type,
    type_name,
)


def terms_of(library: NumPy, x: Any, takes_integers: bool, at_least: str = "float64") -> Any:
    """Integers have a floating-point result only where NumPy gives one, or a type is asked for."""
    if library_name(x) == "numpy":
        x = _host.as_array(x)
        x = _host.widened(x, at_least) if takes_integers else x
    x = library.adopt(x)
    check_floating(type_name(x.dtype), "input")
    return x


def converted(library: NumPy, x: Any, name: str, options: Options) -> Any:
    """Floating-point numbers in another such type, and in the native byte order."""
    given = type_name(x.dtype)
    if given == name and getattr(x.dtype, "isnative", True):
        return x
    part = PART_TYPES.get(name, name)
    if library.name == "numpy" or PART_TYPES.get(given, given) == part:
        return library.cast(x, name)

    # The other libraries' casts flush subnormals: always in CuPy and in JAX on the CPU, and in
    # PyTorch's threads as they were set when they started. A sum of one term does not.
    def work(place: _core.Place, terms: Operand, result: Operand) -> None:
        _core.reduce(place, OPERATIONS.index("sum"), terms, None, [], result, DEFAULT_METHOD, 0)

    def compute() -> Any:
        result = library.full(x.shape, name if given in PART_TYPES else part)
        return library.cast(_many_axes.run(library, work, [x], result, options), name)

    return _gradients.attach(compute, lambda gradient, *_: [gradient], x)


class Job(NamedTuple):
    """One operation on checked inputs."""

    operation: str
    work: Work
    inputs: Sequence[Any]
    shape: tuple[int, ...]
    # The result's type where none is asked for.
    usual: str
    peaks: _float_errors.Peaks
    # Those axes of the first input that the result lacks, if they can be anywhere.
    summed: Sequence[int] = ()


def produce(library: NumPy, job: Job, name: str, out: Any, options: Options) -> Any:
    """Runs work that gives `name`, or the real part of that if the usual result is real."""
    computed = name if job.usual in PART_TYPES else PART_TYPES.get(name, name)
    is_direct = False
    if out is not None:
        is_direct = library.can_write(out, job.inputs) and type_name(out.dtype) == computed
        if tuple(out.shape) != job.shape:
            raise ValueError(
                f"reprosum: out has the shape {tuple(out.shape)} instead of {job.shape}"
            )
        result_type(name, "sum", out.dtype)
    if is_direct and _many_axes.try_to_run(library, job.work, [*job.inputs, out], options):
        result = out
    else:
        result = library.full(job.shape, computed)
        result = _many_axes.run(library, job.work, job.inputs, result, options, job.summed)
    if library.warns:
        _float_errors.report(job.operation, np.asarray(result), job.peaks, options)
    if out is None:
        return library.result(converted(library, result, name, options))
    if result is not out:
        library.assign(out, converted(library, result, type_name(out.dtype), options))
    return out


def reducer(options: Options) -> _gradients.Reduce:
    """For the sums within a gradient."""
    return lambda operation, terms, axes: reduce(
        operation, terms, axes, None, None, True, 0, options.taking(terms.dtype)
    )


def chosen_type(dtype: Any, out: Any) -> Any:
    return getattr(out, "dtype", None) if dtype is None else dtype


def reduce(
    operation: str,
    x: Any,
    axis: Axes,
    dtype: Any,
    out: Any,
    keepdims: bool,
    ddof: int,
    options: Options,
) -> Any:
    library = library_of(x)
    dtype = chosen_type(dtype, out)
    x = terms_of(library, x, dtype is not None or operation in ("mean", *REAL_VALUED))
    axes = axes_of(axis, x.ndim)
    if operator.index(ddof) < 0:
        raise ValueError(f"reprosum: ddof must not be negative, and is {ddof}")
    is_undefined = (
        operation in ("mean", "var", "std") and math.prod(x.shape[i] for i in axes) <= ddof
    )
    if is_undefined:
        _calls.warn(
            "Mean of empty slice" if operation == "mean" else "Degrees of freedom <= 0 for slice"
        )

    def work(place: _core.Place, terms: Operand, result: Operand) -> None:
        _core.reduce(
            place, OPERATIONS.index(operation), terms, None, axes, result, options.method, ddof
        )

    def peaks() -> list[Any]:
        return _float_errors.of_reduction(operation, x, axes, is_undefined)

    def compute() -> Any:
        name = type_name(x.dtype)
        usual, chosen = result_type(name, operation, None), result_type(name, operation, dtype)
        job = Job(operation, work, [x], reduced(x.shape, axes, keepdims), usual, peaks, axes)
        return produce(library, job, chosen, out, options)

    if out is not None:
        return compute()
    return _gradients.of_reduction(compute, operation, x, axes, ddof, reducer(options))


def cumsum(x: Any, axis: Any, dtype: Any, out: Any, options: Options, reverse: bool = False) -> Any:
    library = library_of(x)
    dtype = chosen_type(dtype, out)
    given, x = x, terms_of(library, x, dtype is not None)
    # As for a memory map, which has become a plain array.
    is_out_a_view = out is given and isinstance(out, np.ndarray) and np.may_share_memory(out, x)
    name = type_name(x.dtype)
    chosen = result_type(name, "cumsum", dtype)
    is_own_copy = False
    if x.ndim == 0 or (axis is None and x.ndim > 1):
        is_own_copy = not library.is_contiguous(x)
        x = library.reshape(x, [math.prod(x.shape)])
    along = normalize_axis_index(0 if axis is None else operator.index(axis), x.ndim)
    is_out = out is x or (is_out_a_view and out.shape == x.shape)
    is_in_place = is_out or (is_own_copy and out is None and not _gradients.are_wanted(x))

    def work(place: _core.Place, terms: Operand, result: Operand) -> None:
        _core.scan(place, terms, along, result, reverse, options.method)

    def peaks() -> list[Any]:
        return _float_errors.of_prefixes(x, along, options)

    def scan_in_place() -> bool:
        # Afterwards it is too late to ask whether an infinity was among the terms.
        before = peaks() if library.warns and _float_errors.may_meet_errors(x, options) else None
        is_done = _many_axes.try_to_run(library, work, [x, x], options)
        if is_done and before is not None:
            _float_errors.report("cumsum", x, lambda: before, options)
        return is_done

    def compute() -> Any:
        if is_in_place and chosen == name and library.can_write(x, []) and scan_in_place():
            return out if is_out else x
        job = Job("cumsum", work, [x], tuple(x.shape), name, peaks)
        return produce(library, job, chosen, out, options)

    def backward(gradient: Any, *_: Any) -> list[Any]:
        return [cumsum(gradient, along, None, None, options.taking(gradient.dtype), not reverse)]

    return _gradients.attach(compute, backward, x) if out is None else compute()


def factors_of(
    library: NumPy, x: Any, y: Any, dtype: Any, options: Options
) -> tuple[Any, Any, str]:
    """Both inputs, and the type that holds the elements of both."""
    x, y = (_host.as_array(it) if library_name(it) == "numpy" else it for it in (x, y))
    has_floats = dtype is not None or not all(is_integer(type_name(it.dtype)) for it in (x, y))
    x, y = (terms_of(library, it, has_floats, "float16") for it in (x, y))
    names = {type_name(x.dtype), type_name(y.dtype)}
    if len(names) == 1:
        return x, y, names.pop()
    is_double = bool(names & {"float64", "complex128"})
    if names & PART_TYPES.keys():
        common = "complex128" if is_double else "complex64"
    else:
        common = "float64" if is_double else "float32"
        if not library.is_on_gpu:
            return x, y, common
    x, y = (
        it if type_name(it.dtype) == common else converted(library, it, common, options)
        for it in (x, y)
    )
    return x, y, common


def paired(x: Operand, y: Operand) -> tuple[Operand, Operand, list[int]]:
    """Both with the result's axes and then the summed one, as numpy.dot pairs them."""
    if not x.shape or not y.shape:
        shape = [*x.shape, *y.shape]
        x_strides, y_strides = (list(it.strides) or [0] * len(shape) for it in (x, y))
        axes = []
    else:
        inner = max(len(y.shape) - 2, 0)
        others = [i for i in range(len(y.shape)) if i != inner]
        shape = [*x.shape[:-1], *(y.shape[i] for i in others), x.shape[-1]]
        x_strides = [*x.strides[:-1], *[0] * len(others), x.strides[-1]]
        y_strides = [*[0] * (len(x.shape) - 1), *(y.strides[i] for i in [*others, inner])]
        axes = [len(shape) - 1]
    return (
        x._replace(shape=shape, strides=x_strides),
        y._replace(shape=shape, strides=y_strides),
        axes,
    )


def dot(operation: str, x: Any, y: Any, dtype: Any, out: Any, options: Options) -> Any:
    x, y = _labels.paired(operation, x, y)
    library = library_of(x, y)
    dtype = chosen_type(dtype, out)
    x, y, name = factors_of(library, x, y, dtype, options)
    x_shape, y_shape = tuple(x.shape), tuple(y.shape)
    shape: tuple[int, ...] = ()
    if operation == "vdot":
        agree = math.prod(x_shape) == math.prod(y_shape)
        if agree and x_shape != y_shape:
            x, y = (
                (library.reshape(x, y_shape), y)
                if library.is_contiguous(x)
                else (x, library.reshape(y, x_shape))
            )
    elif x_shape and y_shape:
        inner = max(len(y_shape) - 2, 0)
        agree = x_shape[-1] == y_shape[inner]
        shape = x_shape[:-1] + y_shape[:inner] + y_shape[inner + 1 :]
    else:
        agree, shape = True, x_shape + y_shape
    if not agree:
        raise ValueError(f"reprosum: the shapes {x_shape} and {y_shape} are not aligned")

    def work(place: _core.Place, left: Operand, right: Operand, result: Operand) -> None:
        axes = list(range(len(left.shape)))
        if operation == "dot":
            left, right, axes = paired(left, right)
        _core.reduce(
            place, OPERATIONS.index(operation), left, right, axes, result, options.method, 0
        )

    def compute() -> Any:
        job = Job(
            operation, work, [x, y], shape, name, lambda: _float_errors.of_products(operation, x, y)
        )
        return produce(library, job, result_type(name, operation, dtype), out, options)

    if out is not None:
        return compute()
    return _gradients.of_dot(compute, operation, x, y, reducer(options))
