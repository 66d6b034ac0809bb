"""Sums with the same bits on any number of ranks of torch.distributed.

The first argument is a process group, or None for the default one. Every rank of it makes the same
call, which waits. If one rank's arguments are bad, it raises its own error, the others raise
RankError, and no accumulator changes. The options are those of the package's own functions.
"""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from . import _core, _shares
from ._calls import public
from ._core import RankError
from ._libraries import Foreign, library_of
from ._shares import Fields

__all__ = ["RankError", "allreduce", "dot", "dotc", "sum", "vdot"]


def _device_of_messages(group: Any, arrays: Sequence[Any]) -> Any:
    """The current GPU is the last resort: unless it was set, it is the first one on every rank."""
    back_end = str(dist.get_backend_config(group))
    if "cpu:" in back_end:
        return torch.device("cpu")
    kind = back_end.partition(":")[0]
    for x in arrays:
        # A rank whose arguments are bad still has to take part.
        with contextlib.suppress(TypeError):
            if isinstance(library := library_of(x), Foreign) and library.is_on_gpu:
                return torch.device(kind, library.device_number)
    return (group or dist.group.WORLD).bound_device_id or torch.device(kind)


def _ranks_of(group: Any, arrays: Sequence[Any] = ()) -> _core.IntegerRanks:
    rank = dist.get_rank(group)
    if rank < 0:
        raise ValueError("reprosum: this process is not in the group")
    device = _device_of_messages(group, arrays)

    def allreduce_words(is_sum: bool, address: int, count: int) -> None:
        words = torch.frombuffer(_shares.memory_at(address, 8 * count), dtype=torch.int64)
        copy = words.to(device, copy=True)
        dist.all_reduce(copy, dist.ReduceOp.SUM if is_sum else dist.ReduceOp.MAX, group)
        words.copy_(copy)

    return _core.IntegerRanks(rank, dist.get_world_size(group), allreduce_words)


@public
def allreduce(group: Any, fields: Fields, /) -> None:
    """An accumulator, or each of several, becomes the merge of those of all ranks."""
    _ranks_of(group).merge_accumulators(lambda: (_shares.states_of(fields), None))


_totals = _shares.Totals(_ranks_of)
sum, dot, vdot = _totals.sum, _totals.dot, _totals.vdot
dotc = vdot
