"""The calls that the core leaves to Python: lists, labels, gradients, other libraries and so on.

An operation is one of the core's classes, which has its `shape` and `run`, and a row of RULES.
"""

import contextlib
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
    common_type_of,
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
    # In `backward`: whether each input needs a gradient.
    wanted: Sequence[bool] = ()


class Rules(NamedTuple):
    # Gives the call with inputs that the core takes, all of one library.
    prepare: Callable[[Call], Call]
    # From the call, its result and the result's gradient: a gradient or None for each input.
    backward: Callable[[Call, Any, Any], list[Any]]
    # Warns of what is not finite in a NumPy result.
    report: Callable[[Call, Any], None]
    # From the operation and the inputs' shapes, where those hold symbols that the core cannot take.
    symbolic_shape: Callable[..., tuple[int, ...]]
    # Whether `backward` is to be given the result.
    needs_result: Callable[[Any], bool] = lambda operation: False
    # Gives the result if the call is one for a Request, as with masks or integers. Otherwise it
    # gives None, and the call with any inputs that it has had to read.
    redirect: Callable[[Call], tuple[Call, Any]] | None = None
    # From the call and the result's type: both with the types that the core is to work in. Autograd
    # does not see this step.
    for_core: Callable[[NumPy, Call, str], tuple[Call, str]] | None = None


RULES: dict[type, Rules] = {}


@public
def unusual_call(
    operation: Any, inputs: Sequence[Any], dtype: Any, out: Any, method: int, threads: int
) -> Any:
    """The core calls this with what it cannot do by itself."""
    dtype = getattr(out, "dtype", None) if dtype is None else dtype
    call = Call(operation, inputs, Options(method, threads), dtype, out)
    if (redirect := RULES[type(operation)].redirect) is not None:
        call, result = redirect(call)
        if result is not None:
            return result
    if any(map(is_dask, call.inputs)):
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
    if (library := library_of(*call.inputs)).is_traced(*call.inputs, call.out):
        return _recorded(library, call)
    if call.out is not None or not _gradients.are_wanted(*call.inputs):
        return result_of(call)
    # Autograd holds the inputs, and frees them after the backward pass.
    bare = call._replace(inputs=())
    return _gradients.attach(
        lambda *inputs: result_of(bare._replace(inputs=inputs)),
        lambda wanted, gradient, result, *inputs: rules.backward(
            bare._replace(inputs=inputs, wanted=wanted), result, gradient
        ),
        *call.inputs,
        keeps_result=rules.needs_result(call.operation),
    )


def shape_of(operation: Any, *inputs: Any) -> tuple[int, ...]:
    """Shapes that hold symbols are checked only when their graph runs."""
    shapes = [tuple(it.shape) for it in inputs]
    if any(_host.is_instance(n, "torch", "SymInt") for shape in shapes for n in shape):
        return RULES[type(operation)].symbolic_shape(operation, *shapes)
    return tuple(operation.shape(*inputs))


def check_out_shape(out: Any, shape: tuple[int, ...]) -> None:
    if tuple(out.shape) != shape:
        raise ValueError(f"reprosum: out has the shape {tuple(out.shape)} instead of {shape}")


def _recorded(library: NumPy, call: Call) -> Any:
    if (out := call.out) is None:
        return library.record(call)
    library.can_write(out, call.inputs)
    check_out_shape(out, shape_of(call.operation, *call.inputs))
    result = library.record(call._replace(out=None))
    name = result_type(type_name(result.dtype), out.dtype)
    library.assign(out, converted(library, result, name, call.options))
    return out


def result_of(call: Call) -> Any:
    """Of a prepared call, with no gradient."""
    operation, inputs, options, dtype, out, _ = call
    library = library_of(*inputs)
    shape = operation.shape(*inputs)
    usual = operation.usual_type(common_type(*inputs))
    chosen = result_type(usual, dtype)
    computed = real = computed_type(usual, chosen)
    is_plain = False
    if out is not None:
        is_plain = library.can_write(out, inputs)
        check_out_shape(out, shape)
        is_plain = result_type(chosen, out.dtype) == computed and is_plain
    if (for_core := RULES[type(operation)].for_core) is not None:
        call, computed = for_core(library, call, computed)
    is_plain = is_plain and computed == real
    if is_plain and operation.can_write([library.export(it) for it in (*call.inputs, out)]):
        with contextlib.suppress(_core.TooManyAxes):
            return _run(library, call, out)
    try:
        result = _run(library, call, *_new_outputs(library, operation, shape, computed))
    except _core.TooManyAxes:
        call = _on_copies(library, call)
        result = _run(library, call, library.full(call.operation.shape(*call.inputs), computed))
        result = library.reshape(result, shape)
    result = converted(library, result, chosen, options)
    if out is None:
        return library.result(result)
    library.assign(out, converted(library, result, type_name(out.dtype), options))
    return out


def _new_outputs(library: NumPy, operation: Any, shape: Sequence[int], name: str) -> list[Any]:
    if not (isinstance(operation, _core.IndexedSum) and library.is_on_gpu):
        return [library.full(shape, name)]
    # A bad index leaves the output as it was, so without a check that has to be NaN.
    nan = complex("nan+nanj") if name in PART_TYPES else float("nan")
    bad_position = library.full([2], "int32")
    return [bad_position, library.full(shape, name, None if operation.checks else nan)]


def _run(library: NumPy, call: Call, *outputs: Any) -> Any:
    """Returns the last output, which is the result."""
    operation, inputs, options, *_ = call
    if not library.warns:
        return library.run(partial(operation.run, options.method), [*inputs, *outputs], options)
    (out,), x = outputs, inputs[0]
    # Once the terms are overwritten, it is too late to ask whether an infinity was among them.
    peaks = [np.zeros(())] if np.may_share_memory(out, x) else None
    if peaks and not _float_errors.are_ignored() and not _core.has_finite_sums(x, options.threads):
        peaks = _float_errors.of_prefixes(x, operation, options)
    if operation.run(options.method, options.cpu(), *inputs, out):
        return out
    if peaks:
        _float_errors.report("cumsum", out, lambda: peaks, options)
    else:
        RULES[type(operation)].report(call, out)
    return out


def _on_copies(library: NumPy, call: Call) -> Call:
    """The core takes 8 kept and 8 summed axes after joining contiguous ones, as a copy's are."""
    operation, inputs, *_ = call
    if not isinstance(operation, _core.Reduction):
        return call._replace(inputs=[library.copy(it) for it in inputs])
    axes = operation.axes(inputs[0].ndim)
    return call._replace(
        operation=_core.Reduction(operation.name, range(-len(axes), 0), False, operation.ddof),
        inputs=[with_axes_last(library, inputs[0], axes)],
    )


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
    return common_type_of(names)


def converted(library: NumPy, x: Any, name: str, options: Options) -> Any:
    """Floating-point numbers in another such type, and in the native byte order."""
    given = type_name(x.dtype)
    if given == name and getattr(x.dtype, "isnative", True):
        return x
    # ml_dtypes goes through float32, and so rounds twice.
    is_numpys_cast_right = library.name == "numpy" and (given, name) != ("float64", "bfloat16")
    if is_numpys_cast_right or PART_TYPES.get(given, given) == PART_TYPES.get(name, name):
        return library.cast(x, name)

    def run(x: Any, _: None) -> Any:
        # The other libraries' casts flush subnormals: always in CuPy and in JAX on the CPU, and in
        # PyTorch's threads as they were set when they started. A sum of one term does not, but
        # only their casts keep the sign of a zero.
        of_one_term = _core.Reduction("sum", (), False, 0)
        values = apply(Call(of_one_term, [x], options._replace(method=DEFAULT_METHOD), name))
        signed = library.with_signs_of(values, library.cast(x, name))
        return np.asarray(signed) if library.name == "numpy" else signed

    def transposed(gradient: Any, _: None) -> Any:
        own = gradient if given in PART_TYPES else gradient.real
        return converted(library_of(own), library_of(own).adopt(own), given, options)

    return _gradients.linear(run, transposed, x)
