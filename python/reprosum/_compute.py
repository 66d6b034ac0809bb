"""The operations on arrays of any library but Dask."""

import math
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core, _gradients, _host
from ._host import Operand
from ._libraries import NumPy, Work, library_name, library_of
from ._options import (
    DEFAULT_METHOD,
    INDEX_TYPES,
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


def indices_of(library: NumPy, indices: Any, what: str) -> Any:
    indices = library.adopt(indices)
    name = type_name(indices.dtype)
    if math.prod(indices.shape) and (not is_integer(name) or name == "bool"):
        raise TypeError(f"reprosum: the {what} must be integers, not {name}")
    if name not in INDEX_TYPES:
        return library.cast(indices, "int32")
    return indices if getattr(indices.dtype, "isnative", True) else library.cast(indices, name)


def produce(
    library: NumPy,
    work: Work,
    inputs: Sequence[Any],
    shape: tuple[int, ...],
    usual: str,
    name: str,
    out: Any,
    options: Options,
) -> Any:
    """Runs work that gives `name`, or the real part of that if the usual result is real."""
    computed = name if usual in PART_TYPES else PART_TYPES.get(name, name)
    if out is not None:
        is_direct = library.can_write(out, inputs) and type_name(out.dtype) == computed
        if tuple(out.shape) != shape:
            raise ValueError(f"reprosum: out has the shape {tuple(out.shape)} instead of {shape}")
        result_type(name, "sum", out.dtype)
        if is_direct:
            return library.run(work, [*inputs, out], options)
    result = library.run(work, [*inputs, library.full(shape, computed)], options)
    if out is None:
        return library.result(result if computed == name else library.cast(result, name))
    out[...] = result
    return out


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
    if operation in ("mean", "var", "std") and math.prod(x.shape[i] for i in axes) <= ddof:
        cause = (
            "Mean of empty slice" if operation == "mean" else "Degrees of freedom <= 0 for slice"
        )
        warnings.warn(cause, RuntimeWarning, stacklevel=3)

    def work(place: _core.Place, terms: Operand, result: Operand) -> None:
        _core.reduce(
            place, OPERATIONS.index(operation), terms, None, axes, result, options.method, ddof
        )

    def compute() -> Any:
        name = type_name(x.dtype)
        usual, chosen = result_type(name, operation, None), result_type(name, operation, dtype)
        return produce(
            library, work, [x], reduced(x.shape, axes, keepdims), usual, chosen, out, options
        )

    def centre(terms: Any) -> Any:
        return reduce("mean", terms, axes, None, None, True, 0, options)

    return (
        _gradients.of_reduction(compute, operation, x, axes, ddof, centre)
        if out is None
        else compute()
    )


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

    def work(place: _core.Place, terms: Operand, result: Operand) -> None:
        _core.scan(place, terms, along, result, reverse, options.method)

    def compute() -> Any:
        is_out = out is x or (is_out_a_view and out.shape == x.shape)
        is_in_place = is_out or (is_own_copy and out is None and not _gradients.are_wanted(x))
        if is_in_place and chosen == name and library.can_write(x, []):
            library.run(work, [x, x], options)
            return out if is_out else x
        return produce(library, work, [x], tuple(x.shape), name, chosen, out, options)

    def backward(gradient: Any, *_: Any) -> list[Any]:
        # The input's method may not take the result's type.
        own = options if chosen == name else options._replace(method=DEFAULT_METHOD)
        return [cumsum(gradient, along, None, None, own, not reverse)]

    return _gradients.attach(compute, backward, x) if out is None else compute()


def factors_of(library: NumPy, x: Any, y: Any, dtype: Any) -> tuple[Any, Any, str]:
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
    x, y = (it if type_name(it.dtype) == common else library.cast(it, common) for it in (x, y))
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
    library = library_of(x, y)
    dtype = chosen_type(dtype, out)
    x, y, name = factors_of(library, x, y, dtype)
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
        return produce(
            library, work, [x, y], shape, name, result_type(name, operation, dtype), out, options
        )

    return _gradients.of_dot(compute, operation, x, y) if out is None else compute()


def sum_parts(
    library: NumPy,
    x: Any,
    indices: Any,
    results: int,
    by_key: bool,
    dtype: Any,
    check: bool,
    options: Options,
    backward: Callable[..., list[Any]],
) -> Any:
    name = type_name(x.dtype)
    chosen = result_type(name, "sum", dtype)
    computed = chosen if name in PART_TYPES else PART_TYPES.get(chosen, chosen)

    def work(place: _core.Place, terms: Operand, picks: Operand, *rest: Operand) -> None:
        bad_position = rest[0].address if len(rest) == 2 else 0
        _core.sum_parts(place, by_key, terms, picks, rest[-1], bad_position, options.method)

    def compute() -> Any:
        if check or not library.is_on_gpu:
            outputs = [library.full([results], computed)]
        else:
            # A bad index leaves the output as it was.
            nan = complex(math.nan, math.nan) if computed in PART_TYPES else math.nan
            outputs = [library.full([2], "int32"), library.full([results], computed, nan)]
        result = library.run(work, [x, indices, *outputs], options)
        return result if computed == chosen else library.cast(result, chosen)

    return _gradients.attach(compute, backward, x, indices)


def segment_sum(x: Any, offsets: Any, dtype: Any, check: bool, options: Options) -> Any:
    library = library_of(x, offsets)
    x, offsets = terms_of(library, x, dtype is not None), indices_of(library, offsets, "offsets")
    if x.ndim != 1 or offsets.ndim != 1 or offsets.shape[0] == 0:
        raise ValueError(
            "reprosum: segment_sum needs one axis in each array and at least one offset, not the "
            f"shapes {tuple(x.shape)} and {tuple(offsets.shape)}"
        )
    return sum_parts(
        library,
        x,
        offsets,
        offsets.shape[0] - 1,
        False,
        dtype,
        check,
        options,
        _gradients.of_segments,
    )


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
    library = library_of(x, keys)
    x, keys = terms_of(library, x, dtype is not None), indices_of(library, keys, "keys")
    check_same_shape(x, keys)
    x, keys = (library.reshape(it, [math.prod(x.shape)]) for it in (x, keys))
    if num_groups is None:
        # PyTorch has no maximum of wide unsigned integers.
        is_unsigned_tensor = str(keys.dtype).startswith("torch.uint")
        signed = library.cast(keys, "int64") if is_unsigned_tensor else keys
        num_groups, check = max(int(signed.max()) + 1, 0) if keys.shape[0] else 0, True
    return sum_parts(
        library,
        x,
        keys,
        checked_count(num_groups),
        True,
        dtype,
        check,
        options,
        _gradients.of_groups,
    )
