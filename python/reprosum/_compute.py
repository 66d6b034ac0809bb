"""The calls that the core leaves to Python: lists, labels, gradients, other libraries and so on.

An operation is one of the core's classes, which has its `shape` and `run`, and a row of RULES.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _core, _float_errors, _gradients, _host
from ._calls import public
from ._libraries import NumPy, is_dask, library_name, library_of
from ._options import (
    DEFAULT_METHOD,
    PART_TYPES,
    Options,
    check_floating,
    computed_type,
    is_integer,
    result_type,
    type_name,
)


class Call(NamedTuple):
    operation: Any
    inputs: Sequence[Any]
    options: Options
    dtype: Any = None
    out: Any = None


class Rules(NamedTuple):
    # Gives the call with inputs that the core takes, all of one library.
    prepare: Callable[[Call], Call]
    # From the call, its result and the result's gradient: a gradient or None for each input.
    backward: Callable[[Call, Any, Any], list[Any]]
    # Warns of what is not finite in a NumPy result.
    report: Callable[[Call, Any], None]
    # Whether `backward` is to be given the result.
    needs_result: Callable[[Any], bool] = lambda operation: False


RULES: dict[type, Rules] = {}


@public
def unusual_call(
    operation: Any, inputs: Sequence[Any], dtype: Any, out: Any, method: int, threads: int
) -> Any:
    """The core calls this with what it cannot do by itself."""
    dtype = getattr(out, "dtype", None) if dtype is None else dtype
    call = Call(operation, inputs, Options(method, threads), dtype, out)
    if any(map(is_dask, inputs)):
        from . import _dask

        return _dask.apply(call)
    return apply(call)


@public
def report(operation: Any, inputs: Sequence[Any], result: Any, threads: int) -> None:
    """The core calls this with a result that may not be finite."""
    RULES[type(operation)].report(Call(operation, inputs, Options(DEFAULT_METHOD, threads)), result)


def apply(call: Call) -> Any:
    rules = RULES[type(call.operation)]
    call = rules.prepare(call)
    if call.out is not None or not _gradients.are_wanted(*call.inputs):
        return _result_of(call)
    # Autograd holds the inputs, and frees them after the backward pass.
    bare = call._replace(inputs=())
    return _gradients.attach(
        lambda *inputs: _result_of(bare._replace(inputs=inputs)),
        lambda gradient, result, *inputs: rules.backward(
            bare._replace(inputs=inputs), result, gradient
        ),
        *call.inputs,
        keeps_result=rules.needs_result(call.operation),
    )


def _result_of(call: Call) -> Any:
    operation, inputs, options, dtype, out = call
    library = library_of(*inputs)
    shape = operation.shape(*inputs)
    usual = operation.usual_type(common_type(*inputs))
    chosen = result_type(usual, dtype)
    computed = computed_type(usual, chosen)
    result = None
    if out is not None:
        is_plain = library.can_write(out, inputs)
        if tuple(out.shape) != shape:
            raise ValueError(f"reprosum: out has the shape {tuple(out.shape)} instead of {shape}")
        if result_type(chosen, out.dtype) == computed and is_plain:
            result = _written_to_out(library, call)
    if result is None:
        result = _new_result(library, call, shape, computed)
        if library.warns:
            RULES[type(operation)].report(call, result)
    if out is None:
        return library.result(converted(library, result, chosen, options))
    if result is not out:
        library.assign(out, converted(library, result, type_name(out.dtype), options))
    return out


def _written_to_out(library: NumPy, call: Call) -> Any:
    """None, with nothing written, if the core cannot write there."""
    operation, inputs, options, _, out = call
    memory = [library.export(it) for it in (*inputs, out)]
    if not operation.can_write(memory):
        return None
    # Once the terms are overwritten, it is too late to ask whether an infinity was among them.
    peaks = None
    is_in_place = library.warns and np.may_share_memory(out, inputs[0])
    may_warn = is_in_place and not _float_errors.are_ignored()
    if may_warn and not _core.has_finite_sums(inputs[0], options.threads):
        peaks = _float_errors.of_prefixes(inputs[0], operation, options)
    try:
        library.run(partial(operation.run, options.method), [*inputs, out], options)
    except _core.TooManyAxes:
        return None
    if peaks is not None:
        _float_errors.report("cumsum", out, lambda: peaks, options)
    elif library.warns and not is_in_place:
        RULES[type(operation)].report(call, out)
    return out


def _new_result(library: NumPy, call: Call, shape: Sequence[int], name: str) -> Any:
    operation, inputs, options, *_ = call
    if isinstance(operation, _core.IndexedSum) and library.is_on_gpu:
        # A bad index leaves the output as it was, so without a check that has to be NaN.
        nan = complex("nan+nanj") if name in PART_TYPES else float("nan")
        bad_position = library.full([2], "int32")
        rest = [bad_position, library.full(shape, name, None if operation.checks else nan)]
    else:
        rest = [library.full(shape, name)]
    try:
        return library.run(partial(operation.run, options.method), [*inputs, *rest], options)
    except _core.TooManyAxes:
        pass
    # The core joins axes that are contiguous, as all those of a copy are.
    if isinstance(operation, _core.Reduction):
        axes = operation.axes(inputs[0].ndim)
        inputs = [with_axes_last(library, inputs[0], axes)]
        operation = _core.Reduction(operation.name, range(-len(axes), 0), False, operation.ddof)
    else:
        inputs = [library.copy(it) for it in inputs]
    out = library.full(operation.shape(*inputs), name)
    result = library.run(partial(operation.run, options.method), [*inputs, out], options)
    return library.reshape(result, shape)


def with_axes_last(library: NumPy, x: Any, axes: Sequence[int]) -> Any:
    """A contiguous copy."""
    return library.copy(library.transposed(x, sorted(range(x.ndim), key=lambda it: it in axes)))


def terms_of(library: NumPy, x: Any, takes_integers: bool, at_least: str = "float64") -> Any:
    """Integers have a floating-point result only where NumPy gives one, or a type is asked for."""
    if library_name(x) == "numpy":
        x = _host.as_array(x)
        x = _host.widened(x, at_least) if takes_integers else x
    x = library.adopt(x)
    check_floating(type_name(x.dtype), "input")
    return x


def common_type(*arrays: Any) -> str:
    """That which holds the elements of all floating-point ones."""
    names = {type_name(it.dtype) for it in arrays if not is_integer(type_name(it.dtype))}
    if len(names) == 1:
        return names.pop()
    is_double = bool(names & {"float64", "complex128"})
    if names & PART_TYPES.keys():
        return "complex128" if is_double else "complex64"
    return "float64" if is_double else "float32"


def converted(library: NumPy, x: Any, name: str, options: Options) -> Any:
    """Floating-point numbers in another such type, and in the native byte order."""
    given = type_name(x.dtype)
    if given == name and getattr(x.dtype, "isnative", True):
        return x
    if library.name == "numpy" or PART_TYPES.get(given, given) == PART_TYPES.get(name, name):
        return library.cast(x, name)
    # The other libraries' casts flush subnormals: always in CuPy and in JAX on the CPU, and in
    # PyTorch's threads as they were set when they started. A sum of one term does not.
    of_one_term = _core.Reduction("sum", (), False, 0)
    return apply(Call(of_one_term, [x], options._replace(method=DEFAULT_METHOD), name))
