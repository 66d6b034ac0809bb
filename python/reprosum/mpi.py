"""Sums with the same bits on any number of MPI ranks, over mpi4py.

Every rank of the communicator makes the same call. If one rank's arguments are bad, it raises its
own error, the others raise RankError, and no accumulator changes. The options are those of the
package's own functions.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _compute, _core, _host, _mpi_engine, _shares
from ._accumulator import Accumulator
from ._calls import public
from ._core import RankError
from ._host import Operand
from ._libraries import library_name, library_of
from ._mpi_engine import Request
from ._options import Method, options_of, type_name
from ._shares import EVERY_RANK, Fields

__all__ = [
    "RankError",
    "Request",
    "allreduce",
    "allreduce_array",
    "allreduce_async",
    "buffer",
    "cumsum",
    "dot",
    "dotc",
    "op",
    "reduce",
    "reduce_async",
    "sum",
    "vdot",
]


def buffer(running: Accumulator) -> list[Any]:
    """The accumulator's own state as a message for MPI's calls. Keep the accumulator alive."""
    return _mpi_engine.message(*_core.state_buffer(running._state))


def op() -> Any:
    """The operator that merges such messages. It is freed when MPI ends."""
    return _mpi_engine.handles().op


def _to_root(comm: Any, root: int, fields: Fields) -> _shares.Pack:
    def pack(parcel: _core.Parcel) -> Callable[[], None]:
        is_rank = 0 <= operator.index(root) < comm.size
        deliver = _shares.pack_fields(parcel, fields, root if is_rank else EVERY_RANK)
        if not is_rank:
            raise ValueError(f"reprosum: the root {root} is not among the {comm.size} ranks")
        return deliver if comm.rank == root else lambda: None

    return pack


def allreduce(comm: Any, fields: Fields, /) -> None:
    """An accumulator, or each of several, becomes the merge of those of all ranks."""
    _mpi_engine.merge(comm, lambda parcel: _shares.pack_fields(parcel, fields, EVERY_RANK))


def reduce(comm: Any, root: int, fields: Fields, /) -> None:
    """As allreduce, but only the root's accumulators change."""
    _mpi_engine.merge(comm, _to_root(comm, root, fields))


def allreduce_async(comm: Any, fields: Fields, /) -> Request:
    return Request(comm, lambda parcel: _shares.pack_fields(parcel, fields, EVERY_RANK))


def reduce_async(comm: Any, root: int, fields: Fields, /) -> Request:
    return Request(comm, _to_root(comm, root, fields))


_totals = _shares.Totals(lambda comm, pack, _: _mpi_engine.merge(comm, pack))
sum, dot, vdot = _totals.sum, _totals.dot, _totals.vdot
dotc = vdot


@public
def cumsum(
    comm: Any,
    x: Any,
    /,
    *,
    method: Method = "binned",
    bins: Any = "float64",
    folds: int = 3,
    threads: int | None = None,
) -> Any:
    """This rank's part of the cumulative sum of all ranks' flattened arrays of real numbers."""

    def pack(parcel: _core.Parcel) -> Callable[[], Any]:
        options = options_of(method, bins, folds, threads)
        library = library_of(x)
        terms = _shares.flattened(library, _compute.terms_of(library, x, False))
        _shares.check_no_gradients(terms)
        out = library.full(terms.shape, type_name(terms.dtype))
        library.inspect(
            lambda place, given: parcel.pack_cumsum(place, given, given, options.method),
            [terms],
            options,
        )
        address, _, size, kind = parcel.states()
        state = _shares.words_at(address, size // 8).copy()

        def scan(place: _core.Place, given: Operand, result: Operand) -> None:
            _core.finish_cumsum(place, given, result, state.ctypes.data, options.method)

        def finish() -> Any:
            _mpi_engine.merge_lower_ranks(comm, state, kind)
            return library.run(scan, [terms, out], options)

        return finish

    return _mpi_engine.merge(comm, pack)


@public
def allreduce_array(
    comm: Any, x: Any, /, *, method: Method = "binned", bins: Any = "float64", folds: int = 3
) -> Any:
    """The element-wise sum of all ranks' NumPy arrays, as a new array."""

    def pack(parcel: _core.Parcel) -> Callable[[], Any]:
        options = options_of(method, bins, folds, 1)
        if library_name(x) != "numpy":
            raise TypeError("reprosum: allreduce_array takes NumPy arrays")
        terms = _compute.terms_of(library_of(x), x, False)
        values = np.ascontiguousarray(terms, terms.dtype.newbyteorder("=")).reshape(-1)
        out = np.empty_like(values)
        is_short = parcel.pack_array(
            _host.operand_of(values), _host.operand_of(out), options.method
        )

        def finish() -> Any:
            if is_short:
                parcel.write_values(_host.operand_of(out))
            else:
                _mpi_engine.sum_by_blocks(comm, values, out, options)
            return out.reshape(terms.shape)[()]

        return finish

    return _mpi_engine.merge(comm, pack)
