"""Merges parcels over mpi4py, as ranks/mpi/ does in C++. The core is not linked to any MPI."""

from __future__ import annotations

import atexit
import functools
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from . import _compute, _core
from ._options import Options
from ._shares import Pack, Share, words_at

ENVELOPE = 0
ROUND_BYTES = 1 << 22
SHORTEST_MESSAGE = 1 << 12

# MPI may still use the memory of a collective that can never end.
abandoned: list[object] = []


class Handles:
    def __init__(self) -> None:
        self.datatypes: dict[int, Any] = {}
        self.op = MPI.Op.Create(self.combine, commute=True)
        MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: self.free()), None)
        # Left to itself, mpi4py ends MPI only after the interpreter.
        atexit.register(self.free)

    def datatype(self, kind: int, size: int) -> Any:
        if kind not in self.datatypes:
            self.datatypes.setdefault(kind, MPI.UINT64_T.Create_contiguous(size // 8).Commit())
        return self.datatypes[kind]

    def combine(self, other: Any, into: Any, datatype: Any) -> None:
        kinds = [kind for kind, own in self.datatypes.copy().items() if own == datatype]
        if not kinds:
            raise TypeError("reprosum: its MPI operator was given a datatype that is not its own")
        if into.nbytes:
            _core.merge_buffers(kinds[0], into.address, other.address, into.nbytes)

    def free(self) -> None:
        for handle in [self.op, *self.datatypes.values()]:
            if handle and not MPI.Is_finalized():
                handle.Free()


handles = functools.cache(Handles)


def message(address: int, count: int, size: int, kind: int) -> list[Any]:
    return [words_at(address, count * size // 8), count, handles().datatype(kind, size)]


def envelope_of(parcel: _core.Parcel) -> list[Any]:
    address, size = parcel.envelope()
    return message(address, 1, size, ENVELOPE)


def share_of(comm: Any, pack: Pack) -> Share:
    if MPI.Is_finalized() or not MPI.Is_initialized():
        raise ValueError("reprosum: MPI is not running")
    if not isinstance(comm, MPI.Intracomm) or not comm:
        raise TypeError(f"reprosum: the first argument must be an intracommunicator, not {comm!r}")
    return Share(comm.rank, pack)


def merge(comm: Any, pack: Pack) -> Any:
    share = share_of(comm, pack)
    comm.Allreduce(MPI.IN_PLACE, envelope_of(share.parcel), handles().op)
    share.check()
    if share.parcel.has_states_outside():
        comm.Allreduce(MPI.IN_PLACE, message(*share.parcel.states()), handles().op)
    share.parcel.check_capacity()
    return share.result()


class Request:
    """A non-blocking call. Its results or its error come from the wait or test that ends it."""

    def __init__(self, comm: Any, pack: Pack) -> None:
        self._share: Share | None = None
        share = share_of(comm, pack)
        messages = [envelope_of(share.parcel)]
        if share.parcel.has_states_outside():
            messages.append(message(*share.parcel.states()))
        self._requests = [comm.Iallreduce(MPI.IN_PLACE, it, handles().op) for it in messages]
        self._share = share

    def wait(self) -> None:
        self._advance(waits=True)

    def test(self) -> bool:
        """Whether the call has ended."""
        return self._advance(waits=False)

    def _advance(self, waits: bool) -> bool:
        share = self._share
        if share is None:
            return True
        for request in self._requests:
            if not (request.Wait() if waits else request.Test()):
                return False
            if share.parcel.sizes_differ() and len(self._requests) > 1:
                abandoned.append((share, self._requests))
                break
        self._share = None
        share.check()
        share.parcel.check_capacity()
        share.result()
        return True

    def __del__(self) -> None:
        # The collector runs at no time that the ranks share, so it must not wait.
        if self._share is not None and abandoned is not None:
            abandoned.append((self._share, self._requests))


def merge_lower_ranks(comm: Any, state: NDArray[np.int64], kind: int) -> None:
    comm.Exscan(MPI.IN_PLACE, message(state.ctypes.data, 1, state.nbytes, kind), handles().op)
    if comm.rank == 0:
        state[:] = 0


def sum_by_blocks(comm: Any, x: NDArray[Any], out: NDArray[Any], options: Options) -> None:
    """In each round, every rank sums all ranks' values of one block."""
    ranks = comm.size
    step = ranks * (max(ROUND_BYTES // ranks, SHORTEST_MESSAGE) // x.itemsize)
    for first in range(0, x.size, step):
        values, sums = x[first : first + step], out[first : first + step]
        counts = np.diff(np.arange(ranks + 1) * values.size // ranks)
        block = np.empty((ranks, counts[comm.rank]), x.dtype)
        sizes = (counts * x.itemsize).tolist()
        comm.Alltoallv(
            [values.view("uint8"), sizes], [block.view("uint8"), [sizes[comm.rank]] * ranks]
        )
        # An overflow that raised on one rank would leave the others waiting.
        with np.errstate(all="ignore"):
            own = _compute.reduce("sum", block, 0, None, None, False, 0, options)
        comm.Allgatherv(own.view("uint8"), [sums.view("uint8"), sizes])
