"""Puts the mode's operators into PyTorch's dispatcher.

They are registered under dispatch keys that PyTorch leaves unused, and that a thread switches on
for itself. So code outside the mode pays nothing, autograd's threads inherit the mode, and views
and other exact operators never reach Python.
"""

import collections
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _autocast, _exact

Function = Callable[..., Any]
SomeFunction = TypeVar("SomeFunction", bound=Function)

# Just above the CPU's and CUDA's kernels. It counts as a back end, so a composite operator that has
# no kernel here runs its composite, whose steps arrive here in turn.
KERNELS = torch._C._dispatch_key_parse("CustomRNGKeyId")
# Above autocast and autograd, where a composite has not yet chosen its steps by device or strides.
COMPOSITES = torch._C._dispatch_key_parse("DeferredInit")
# It has no kernels, and only carries products="chained" into autograd's threads.
CHAINED = torch._C._dispatch_key_parse("TESTING_ONLY_GenericWrapper")

FLOATS = frozenset({torch.float32, torch.float16, torch.bfloat16})

include = torch._C._dispatch_tls_set_dispatch_key_included
is_included = torch._C._dispatch_tls_is_dispatch_key_included
is_chained = functools.partial(is_included, CHAINED)
# In this context PyTorch's own kernels run.
stock = functools.partial(torch._C._ExcludeDispatchKeyGuard, torch._C.DispatchKeySet(KERNELS))


class Undefined(Exception):
    """The mode has no definition for these arguments. The text says which, as in "in float64"."""


class _Replacement(NamedTuple):
    function: Function
    takes_out: bool
    doubles: bool
    integers: bool


_replacements: dict[str, _Replacement] = {}
_composites: dict[str, Function] = {}
_shortcuts: dict[str, Function] = {}
# A registration lasts as long as its library.
_libraries: list[Any] = []


def replaces(
    *names: str, takes_out: bool = False, doubles: bool = False, integers: bool = False
) -> Callable[[SomeFunction], SomeFunction]:
    """Defines these overloads of ATen, and their forms in place and with `out`.

    The function runs below autograd, and the operators that it calls are the mode's. It has the
    schema's defaults, since PyTorch leaves those out. With `takes_out` it writes to `out` itself.
    It gets float64 only with `doubles`, and calls with no floats at all only with `integers`.
    """

    def register(function: SomeFunction) -> SomeFunction:
        _replacements.update(
            dict.fromkeys(names, _Replacement(function, takes_out, doubles, integers))
        )
        return function

    return register


def composes(name: str) -> Callable[[SomeFunction], SomeFunction]:
    """Defines a composite above autograd. The function's first argument calls PyTorch's own."""

    def register(function: SomeFunction) -> SomeFunction:
        _composites[name] = function
        return function

    return register


def without_gradients(name: str) -> Callable[[SomeFunction], SomeFunction]:
    """Spares a frequent operator its second entry into Python where autograd has nothing to do.

    The function returns a new tensor with the bits of the long way, or None to take that.
    """

    def register(function: SomeFunction) -> SomeFunction:
        _shortcuts[name] = function
        return function

    return register


def are_readable(*tensors: Tensor | None) -> bool:
    """Whether a composite may hand them to the native kernels, which no tracer or wrapper sees."""
    for it in tensors:
        if it is not None and (
            it.is_meta
            or type(it).__torch_dispatch__ is not Tensor.__torch_dispatch__
            or torch._C._functorch.is_functorch_wrapped_tensor(it)
        ):
            return False
    return not torch._C._is_tracing() and forward_ad._current_level < 0


def _refusal(name: str, cause: str = "") -> NotImplementedError:
    name = name if "::" in name else f"aten::{name}"
    way = "call it outside the mode, where its bits may depend on the device and the batch"
    if name.startswith(("c10d", "_c10d")):
        way = "add across processes with reprosum.distributed"
    return NotImplementedError(
        f"reprosum: {name}{cause and ' '}{cause} has no reproducible definition; {way}"
    )


@functools.cache
def _operator(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def _tensors(values: Iterable[Any]) -> Iterator[Tensor]:
    for it in values:
        if isinstance(it, Tensor):
            yield it
        elif isinstance(it, (list, tuple)):
            yield from _tensors(it)


def _is_integral(x: Any) -> bool:
    return type(x) is int or getattr(x, "dtype", None) in (torch.int64, torch.bool)


def _inexact_types(values: Iterable[Any]) -> set[torch.dtype]:
    """Meta tensors, and so fake ones, have no values to get wrong."""
    types = {it.dtype for it in _tensors(values) if not it.is_meta}
    return {it for it in types if it.is_floating_point or it.is_complex}


@functools.cache
def _tensor_places(operator: Any) -> list[int]:
    return [i for i, it in enumerate(operator._schema.arguments[:2]) if str(it.type) == "Tensor"]


def _call_stock(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # A number that stood for a tensor has come to Python as a number, which needs another overload.
    for place in _tensor_places(operator):
        if place < len(args) and isinstance(args[place], (int, float)):
            operator = operator.overloadpacket
            break
    with stock():
        return operator(*args, **kwargs)


def _unlisted(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The kernel of whatever is neither replaced nor exact. It serves integers alone."""
    if operator.namespace == "reprosum":
        return _call_stock(operator, args, kwargs)
    is_random = torch.Tag.nondeterministic_seeded in operator.tags
    values = (*args, *kwargs.values())
    if _inexact_types(values) or is_random and not any(it.is_meta for it in _tensors(values)):
        raise _refusal(operator.name())
    result = _call_stock(operator, args, kwargs)
    if _inexact_types([result]):
        raise _refusal(operator.name())
    return result


def _unlisted_by_name(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return _unlisted(_operator(name), *args, **kwargs)


def write(out: Tensor, result: Tensor, *, resizes: bool = True) -> Tensor:
    """Stores a result by the rules of `out=`, or without `resizes` by those of a call in place."""
    if not torch.can_cast(result.dtype, out.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {out.dtype}"
        )
    if out.shape != result.shape:
        if not resizes:
            raise RuntimeError(
                f"output with shape {list(out.shape)} doesn't match the broadcast shape "
                f"{list(result.shape)}"
            )
        out.resize_(result.shape)
    return out.copy_(result)


def _variant(replacement: _Replacement, schema: Any) -> Function:
    function = replacement.function
    outs = [it.name for it in schema.arguments if it.is_out]
    has_dtype = any(it.name == "dtype" and it.kwarg_only for it in schema.arguments)

    def with_outs(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs.pop(name) for name in outs]
        if has_dtype and kwargs.get("dtype") is None:
            # A reduction is computed in the type of its `out`.
            kwargs["dtype"] = targets[0].dtype
        results = function(*args, **kwargs)
        if len(targets) == 1:
            return write(targets[0], results)
        return tuple(it if new is None else write(it, new) for it, new in zip(targets, results))

    def in_place(*args: Any, **kwargs: Any) -> Any:
        if replacement.takes_out:
            return function(*args, **kwargs, out=args[0])
        return write(args[0], function(*args, **kwargs), resizes=False)

    return with_outs if outs else in_place if schema.name.endswith("_") else function


def _kernel(name: str, function: Function, replacement: _Replacement) -> Function:
    known = FLOATS | {torch.float64} if replacement.doubles else FLOATS

    def is_for_stock(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        values = (*args, *kwargs.values())
        if not replacement.integers and all(map(_is_integral, values)):
            return True
        if any(it.is_meta for it in _tensors(values)):
            return True
        types = _inexact_types(values)
        types.update(it for it in values if isinstance(it, torch.dtype) and it.is_floating_point)
        if unknown := types - known:
            raise Undefined(f"in {unknown.pop()}")
        return not (types or replacement.integers or float in map(type, args))

    def kernel(*args: Any, **kwargs: Any) -> Any:
        x = args[0]
        try:
            is_usual = isinstance(x, Tensor) and x.dtype in FLOATS and not x.is_meta
            if is_usual or not is_for_stock(args, kwargs):
                return function(*args, **kwargs)
        except Undefined as cause:
            raise _refusal(name, str(cause)) from None
        return _call_stock(_operator(name), args, kwargs)

    return kernel


@functools.cache
def _key_names(keys: int) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", str(torch._C.DispatchKeySet.from_raw_repr(keys)))[1:])


@functools.cache
def _is_dense(keys: int) -> bool:
    return not any(it.startswith(("Sparse", "Nested", "Mkldnn")) for it in _key_names(keys))


@functools.cache
def _is_plain(keys: int) -> bool:
    """Whether autograd is all that lies between a call and the mode's kernels."""
    usual = {"CPU", "CUDA", "AutogradCPU", "AutogradCUDA", "ADInplaceOrView", "BackendSelect"}
    return _key_names(keys) - usual == set(map(torch._C._dispatch_key_name, (KERNELS, COMPOSITES)))


def _composite_kernel(name: str) -> Function:
    operator, function, shortcut = _operator(name), _composites.get(name), _shortcuts.get(name)
    policy = _autocast.POLICIES.get(name)
    needs_dense = name.partition(".")[0] in _exact.ONLY_DENSE
    lower_keys = torch._C._dispatch_keyset_full_after(COMPOSITES)
    is_autocast_on, is_grad_enabled = torch._C._is_any_autocast_enabled, torch.is_grad_enabled

    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        if policy and is_autocast_on() and (cast := _autocast.cast(policy, args)):
            with _autocast.off():
                return operator(*cast, **kwargs)
        if (
            shortcut
            and not is_grad_enabled()
            and _is_plain(keys.raw_repr())
            and forward_ad._current_level < 0
            and args[0].dtype in FLOATS
            and (result := shortcut(*args, **kwargs)) is not None
        ):
            return result
        if needs_dense and not _is_dense(keys.raw_repr()) and _inexact_types(args):
            raise _refusal(name, "of sparse, nested or MKL-DNN tensors")
        if function:
            return function(
                functools.partial(operator.redispatch, keys & lower_keys), *args, **kwargs
            )
        return operator.redispatch(keys & lower_keys, *args, **kwargs)

    return kernel


def _has(name: str, *keys: str) -> bool:
    has = torch._C._dispatch_has_kernel_for_dispatch_key
    return any(has(name if "::" in name else f"aten::{name}", it) for it in keys)


def _schema(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return torch._C._get_schema(f"aten::{packet}", overload)


def _inputs(name: str) -> list[str]:
    return [str(it.type) for it in _schema(name).arguments if not it.is_out]


def _family(name: str) -> str:
    """The name that an operator shares with its overloads and its form in place."""
    return name.partition(".")[0].removesuffix("_")


def _replaced_kernels(names: list[str]) -> dict[str, Function]:
    families = collections.defaultdict(list)
    for name in names:
        families[_family(name)].append(name)
    kernels = {}
    for name, replacement in _replacements.items():
        kernels[name] = _kernel(name, replacement.function, replacement)
        if _schema(name).is_mutable:
            continue
        for other in families[_family(name)]:
            if other not in _replacements and _inputs(other) == _inputs(name):
                kernels[other] = _kernel(other, _variant(replacement, _schema(other)), replacement)
    return kernels


def install() -> None:
    aten, everywhere = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
    _libraries.extend([aten, everywhere])
    kernels_key, composites_key, chained_key = map(
        torch._C._dispatch_key_name, (KERNELS, COMPOSITES, CHAINED)
    )
    passes = torch.library.fallthrough_kernel
    everywhere.fallback(_unlisted, kernels_key)
    everywhere.fallback(passes, composites_key)
    everywhere.fallback(passes, chained_key)

    all_names = torch._C._dispatch_get_all_op_names()
    of_aten = [it.removeprefix("aten::") for it in all_names if it.startswith("aten::")]
    # The others are made of these, and a kernel here would stop their gradients.
    names = [it for it in of_aten if _has(it, "CPU") or not _has(it, "CompositeImplicitAutograd")]
    kernels = _replaced_kernels(names)
    composed = _exact.EXACT | _exact.COMPOSED | set(map(_family, kernels))
    for name in names:
        family = _family(name)
        is_composite = _has(name, "CompositeExplicitAutograd") or not _has(name, "CPU", "CUDA")
        if name in kernels:
            aten.impl(name, kernels[name], kernels_key)
        elif family in _exact.EXACT and _has(name, "CPU", "CUDA"):
            # PyTorch comes from BackendSelect with no regard for fallthroughs.
            is_factory = _has(name, "BackendSelect")
            aten.impl(name, _factory(name) if is_factory else passes, kernels_key)
        elif not (is_composite and (family in composed or family.startswith("_foreach_"))):
            aten.impl(name, functools.partial(_unlisted_by_name, name), kernels_key)
    for name in of_aten:
        needs_dense = name.partition(".")[0] in _exact.ONLY_DENSE
        if needs_dense or name in _composites or name in _autocast.POLICIES:
            aten.impl(name, _composite_kernel(name), composites_key, with_keyset=True)
    for name in all_names:
        if not name.startswith("aten::") and _passes_in_other_namespace(name):
            _libraries.append(torch.library.Library(name.partition("::")[0], "IMPL"))
            _libraries[-1].impl(name, passes, kernels_key)


def _passes_in_other_namespace(name: str) -> bool:
    if name.startswith("c10d::"):
        return name.removeprefix("c10d::") in _exact.MESSAGES
    # A composite would run in any case, but on meta tensors in place of their own kernel.
    is_composite = _has(name, "CompositeExplicitAutograd") and _has(name, "Meta")
    return is_composite and not _has(name, "CPU", "CUDA", "BackendSelect")


def _factory(name: str) -> Function:
    return lambda *args, **kwargs: _call_stock(_operator(name), args, kwargs)
