"""Switches the mode on and off."""

import contextlib
import functools
import importlib
import threading
from collections.abc import Iterator
from typing import Literal

import torch

from . import _dispatch

Products = Literal["exact", "chained"]

# Each registers its operators when it is imported.
_DEFINITIONS = """
    _attention _convolution _elementwise _fills _indexing _losses _normalization _optimizers
    _products _reductions _resampling
""".split()  # noqa: SIM905

_lock = threading.Lock()
_threads_inside: set[int] = set()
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
            _threads_inside.add(threading.get_ident())
        else:
            _threads_inside.discard(threading.get_ident())
            if not _threads_inside:
                _process_settings.close()
    _dispatch.include(_dispatch.KERNELS, products is not None)
    _dispatch.include(_dispatch.COMPOSITES, products is not None)
    _dispatch.include(_dispatch.CHAINED, products == "chained")


def enable(*, products: Products = "exact") -> None:
    """Switches the mode on in this thread, and in the backward passes that it starts.

    With products="chained", linear layers and convolutions use the faster method of `matmul`.
    """
    if products not in ("exact", "chained"):
        raise ValueError(f"reprosum: products must be 'exact' or 'chained', not {products!r}")
    _switch(products)


def disable() -> None:
    """Switches the mode off in this thread."""
    _switch(None)


def is_enabled() -> bool:
    """Whether the mode is on in this thread."""
    return _current() is not None


@contextlib.contextmanager
def reproducible(*, products: Products = "exact") -> Iterator[None]:
    """As `enable`, for a block or as a decorator. What held before holds again afterwards."""
    before = _current()
    enable(products=products)
    try:
        yield
    finally:
        _switch(before)
