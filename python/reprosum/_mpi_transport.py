"""The few MPI calls that the core's exchange makes, over mpi4py. See comm/mpi/exchange.hpp."""

from __future__ import annotations

import atexit
import functools
from collections.abc import Sequence
from typing import Any

from mpi4py import MPI

from . import _core
from ._shares import memory_at

# The address, the count, the bytes of an element, and the id that the core merges them by.
Buffer = tuple[int, int, int, int]
# The address, and each rank's count and displacement.
Slices = tuple[int, Sequence[int], Sequence[int]]

UNSIGNED = {2: MPI.UINT16_T, 4: MPI.UINT32_T, 8: MPI.UINT64_T}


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
        size = datatype.size
        _core.merge_elements(into.address, into.nbytes // size, size, kinds[0], other.address)

    def free(self) -> None:
        for handle in [self.op, *self.datatypes.values()]:
            if handle and not MPI.Is_finalized():
                handle.Free()


handles = functools.cache(Handles)


def for_mpi(buffer: Buffer) -> list[Any]:
    address, count, size, kind = buffer
    return [memory_at(address, count * size), count, handles().datatype(kind, size)]


def sliced(slices: Slices, size: int) -> list[Any]:
    address, counts, starts = slices
    end = max(start + count for start, count in zip(starts, counts))
    return [memory_at(address, end * size), (counts, starts), UNSIGNED[size]]


class Transport:
    def __init__(self, comm: Any) -> None:
        if MPI.Is_finalized() or not MPI.Is_initialized():
            raise ValueError("reprosum: MPI is not running")
        if not isinstance(comm, MPI.Intracomm) or not comm:
            raise TypeError(
                f"reprosum: the first argument must be an intracommunicator, not {comm!r}"
            )
        self.comm, self.rank, self.size = comm, comm.rank, comm.size

    def allreduce(self, buffer: Buffer) -> None:
        self.comm.Allreduce(MPI.IN_PLACE, for_mpi(buffer), handles().op)

    def iallreduce(self, buffer: Buffer) -> Any:
        return self.comm.Iallreduce(MPI.IN_PLACE, for_mpi(buffer), handles().op)

    def exscan(self, buffer: Buffer) -> None:
        self.comm.Exscan(MPI.IN_PLACE, for_mpi(buffer), handles().op)

    def alltoallv(self, sent: Slices, received: Slices, size: int) -> None:
        self.comm.Alltoallv(sliced(sent, size), sliced(received, size))

    def allgatherv(self, address: int, count: int, received: Slices, size: int) -> None:
        sent = [memory_at(address, count * size), count, UNSIGNED[size]]
        self.comm.Allgatherv(sent, sliced(received, size))


def ranks_of(comm: Any) -> _core.MpiRanks:
    return _core.MpiRanks(Transport(comm))
