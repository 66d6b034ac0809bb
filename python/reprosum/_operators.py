"""A prepared Call or Request as a graph holds it: a name, arrays, and settings that are plain data.

torch_operators.py and _jax_primitive.py register these with their libraries.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _aggregation, _compute, _core, _gradients, _slice_gradients
from ._compute import Call
from ._libraries import library_of
from ._options import Options, is_integer, result_type, type_name
from ._requests import Grouping, Request

Step = Call | Request

_OF_CALLS = "str dtype, int method, int threads"
# The arrays and the settings of each, in PyTorch's notation. Saved programs depend on them.
SIGNATURES = {
    "reduce": ("Tensor x", f"str name, int[] axes, bool keepdims, int ddof, {_OF_CALLS}"),
    "scan": ("Tensor x", f"int axis, bool exclusive, bool reverse, {_OF_CALLS}"),
    "dot": ("Tensor x, Tensor y", f"bool conjugates, {_OF_CALLS}"),
    "matmul": ("Tensor x, Tensor y, Tensor? bias", _OF_CALLS),
    "sum_parts": (
        "Tensor x, Tensor indices",
        f"bool by_key, int? groups, bool checks, {_OF_CALLS}",
    ),
    "aggregate": (
        "Tensor x, Tensor? y, Tensor? mask, Tensor? columns, Tensor? indices, Tensor? bounds",
        "str grouping, int[] axes, bool keepdims, int size, int? no_group, bool exclusive, "
        "bool reverse, bool checks, str statistic, bool mask_hides, bool skips_nan, int ddof, "
        "int? min_count, Scalar? initial, str dtype, int threads",
    ),
}
_OPERATIONS: dict[str, Any] = {
    "reduce": _core.Reduction,
    "scan": _core.Scan,
    "dot": _core.Dot,
    "matmul": _core.Matmul,
    "sum_parts": _core.IndexedSum,
}
# The fields that are settings, in the order of the signature.
_OF_GROUPING = ("kind", "axes", "keepdims", "size", "no_group", "exclusive", "reverse", "checks")
_OF_REQUEST = (
    *("statistic", "mask_hides", "skips_nan", "ddof"),
    *("min_count", "initial", "dtype", "threads"),
)


@dataclass(frozen=True)
class Operator:
    """Its methods take the arrays of its signature, with None for those that are absent."""

    name: str
    settings: tuple[Any, ...]

    def step(self, arrays: Sequence[Any]) -> Step:
        if self.name != "aggregate":
            *own, dtype, method, threads = self.settings
            inputs = [it for it in arrays if it is not None]
            return Call(_OPERATIONS[self.name](*own), inputs, Options(method, threads), dtype)
        x, y, mask, columns, indices, bounds = arrays
        grouping = Grouping(**dict(zip(_OF_GROUPING, self.settings)))
        grouping = grouping._replace(axes=tuple(grouping.axes), indices=indices, bounds=bounds)
        others = dict(zip(_OF_REQUEST, self.settings[len(_OF_GROUPING) :]))
        return Request(x=x, y=y, mask=mask, columns=columns, grouping=grouping, **others)

    def outline(self, arrays: Sequence[Any]) -> tuple[tuple[int, ...], str]:
        """The result's shape and type."""
        step = self.step(arrays)
        if isinstance(step, Request):
            return step.shape(), step.dtype
        return _compute.shape_of(step.operation, *step.inputs), step.dtype

    def result(self, arrays: Sequence[Any]) -> Any:
        step = self.step(arrays)
        if isinstance(step, Request):
            return _aggregation.values(library_of(step.x), step, step.dtype)
        return _compute.result_of(step)

    def differentiable(self, arrays: Sequence[Any]) -> list[bool]:
        """Whether the result changes smoothly with each array."""
        step = self.step(arrays)
        is_count = isinstance(step, Request) and step.statistic == "count"
        terms = 0 if is_count else 2 if isinstance(step, Request) else len(arrays)
        return [
            i < terms and it is not None and not is_integer(type_name(it.dtype))
            for i, it in enumerate(arrays)
        ]

    def check_has_gradients(self, wanted: Sequence[bool], arrays: Sequence[Any]) -> None:
        if isinstance(step := self.step(arrays), Request):
            _slice_gradients.check_has_gradient(step, wanted[0])

    def needs_result(self, arrays: Sequence[Any]) -> bool:
        step = self.step(arrays)
        if isinstance(step, Request):
            return _slice_gradients.needs_result(step)
        return _compute.RULES[type(step.operation)].needs_result(step.operation)

    def gradients(
        self, wanted: Sequence[bool], gradient: Any, result: Any, arrays: Sequence[Any]
    ) -> list[Any]:
        """One for each array that wants it, and None for the others."""
        step = self.step(arrays)
        if isinstance(step, Request):
            slopes = _slice_gradients.Slopes(step, _aggregation.compute)
            found = slopes.gradients(wanted, gradient, result)
        else:
            backward = _compute.RULES[type(step.operation)].backward
            found = backward(step._replace(wanted=wanted), result, gradient)
        return [
            _gradients.fitted(found[i], it) if wanted[i] else None for i, it in enumerate(arrays)
        ]


def operator_of(step: Step) -> tuple[Operator, list[Any]]:
    """With its arrays."""
    return _of_request(step) if isinstance(step, Request) else _of_call(step)


def _of_call(call: Call) -> tuple[Operator, list[Any]]:
    it, arrays = call.operation, list(call.inputs)
    name = next(name for name, kind in _OPERATIONS.items() if isinstance(it, kind))
    own: tuple[Any, ...] = ()
    if name == "reduce":
        own = it.name, it.axes(arrays[0].ndim), it.keepdims, it.ddof
    elif name == "scan":
        own = it.along(arrays[0].ndim), it.exclusive, it.reverse
    elif name == "dot":
        own = (it.conjugates,)
    elif name == "sum_parts":
        own = it.by_key, it.groups, it.checks
    elif len(arrays) == 2:
        arrays.append(None)
    dtype = result_type(it.usual_type(_compute.common_type(*call.inputs)), call.dtype)
    return Operator(name, (*own, dtype, *call.options)), arrays


def _of_request(request: Request) -> tuple[Operator, list[Any]]:
    grouping, initial = request.grouping, request.initial
    if initial is not None:
        initial = complex(initial) if np.iscomplexobj(initial) else float(initial)
    library = library_of(request.x)
    plain = request._replace(initial=initial, dtype=request.result_type(library.whole_type()))
    settings = [getattr(grouping, it) for it in _OF_GROUPING]
    settings += [getattr(plain, it) for it in _OF_REQUEST]
    arrays = [request.x, request.y, request.mask, request.columns]
    return Operator("aggregate", tuple(settings)), [*arrays, grouping.indices, grouping.bounds]
