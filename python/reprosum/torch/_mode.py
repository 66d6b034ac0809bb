"""Switches the mode on and off."""

import contextlib
import functools
import importlib
import inspect
import threading
from typing import Literal, cast

import torch
from torch.utils._contextlib import context_decorator

from . import _dispatch, _kernels
from ._dispatch import SomeFunction

Products = Literal["exact", "chained"]

# Each registers its operators when it is imported.
_DEFINITIONS = """
    _attention _convolution _elementwise _fills _indexing _losses _normalization _optimizers
    _products _recurrent _reductions _resampling
""".split()  # noqa: SIM905

_lock = threading.Lock()
_threads_inside: set[threading.Thread] = set()
_process_settings = contextlib.ExitStack()


@functools.cache
def _install() -> None:
    for name in _DEFINITIONS:
        importlib.import_module(f".{name}", __package__)
    _dispatch.install()


def _change_process_settings() -> None:
    """Stops what would compute without the dispatcher, or in one fused operator for a layer."""
    _process_settings.enter_context(torch.compiler.set_stance("force_eager"))
    attention = torch.backends.mha
    _process_settings.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
    attention.set_fastpath_enabled(False)


def _current() -> Products | None:
    if not _dispatch.is_included(_dispatch.KERNELS):
        return None
    return "chained" if _dispatch.is_chained() else "exact"


def _switch(products: Products | None) -> None:
    with _lock:
        if products:
            _install()
            if not _threads_inside:
                _change_process_settings()
            _threads_inside.add(threading.current_thread())
        else:
            _threads_inside.discard(threading.current_thread())
            # A thread may have ended in the mode.
            _threads_inside.intersection_update(threading.enumerate())
            if not _threads_inside:
                _process_settings.close()
    _dispatch.include(_dispatch.KERNELS, products is not None)
    _dispatch.include(_dispatch.COMPOSITES, products is not None)
    _dispatch.include(_dispatch.CHAINED, products == "chained")
    _kernels.borrow_threads(products is not None)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _refuse_compiled_caller() -> None:
    """The rest of that function would be compiled, and so escape the mode."""
    raise RuntimeError(
        "reprosum: the mode cannot be entered inside torch.compile; enter it first, and call the "
        "compiled function in it"
    )


def enable(*, products: Products = "exact") -> None:
    """Switches the mode on in this thread, and in the backward passes that it starts.

    With products="chained", linear layers and convolutions use the faster method of `matmul`.
    """
    if products not in ("exact", "chained"):
        raise ValueError(f"reprosum: products must be 'exact' or 'chained', not {products!r}")
    if torch.compiler.is_dynamo_compiling():
        _refuse_compiled_caller()
    _switch(products)


def disable() -> None:
    """Switches the mode off in this thread."""
    _switch(None)


def is_enabled() -> bool:
    """Whether the mode is on in this thread."""
    return _current() is not None


class _Entries(threading.local):
    """What held before each block that this thread is in."""

    def __init__(self) -> None:
        self.before: list[Products | None] = []


class reproducible:
    """As `enable`, for a block or as a decorator. What held before holds again afterwards."""

    def __init__(self, *, products: Products = "exact") -> None:
        self._products = products
        self._entries = _Entries()

    def __enter__(self) -> None:
        before = _current()
        enable(products=self._products)
        self._entries.before.append(before)

    def __exit__(self, *_: object) -> None:
        _switch(self._entries.before.pop())

    def __call__(self, function: SomeFunction) -> SomeFunction:
        """A generator is in the mode whenever it runs, and its caller is not."""
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "reprosum: the mode belongs to a thread, so it cannot decorate an async function; "
                "enter it between two awaits, or call enable() in the event loop's thread"
            )
        return cast(SomeFunction, context_decorator(lambda: self, function))
