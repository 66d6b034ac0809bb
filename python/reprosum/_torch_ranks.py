"""The collectives of torch.distributed that reprosum.distributed is made of."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from . import _core, _shares, _torch_state
from ._libraries import Foreign, library_of
from ._options import check_floating, type_name

Result = TypeVar("Result")

# The elements that are summed and sent at a time, which bounds the temporaries. On the CPU larger
# ones would come as fresh pages each time, and take longer than the sums.
BLOCKS = {"cpu": 1 << 18, "cuda": 1 << 22}


def device_of_messages(group: Any, arrays: Sequence[Any]) -> Any:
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


def ranks_of(group: Any, arrays: Sequence[Any] = ()) -> _core.IntegerRanks:
    rank = dist.get_rank(group)
    if rank < 0:
        raise ValueError("reprosum: this process is not in the group")
    device = device_of_messages(group, arrays)

    def allreduce_words(is_sum: bool, address: int, count: int) -> None:
        words = torch.frombuffer(_shares.memory_at(address, 8 * count), dtype=torch.int64)
        copy = words.to(device, copy=True)
        dist.all_reduce(copy, dist.ReduceOp.SUM if is_sum else dist.ReduceOp.MAX, group)
        words.copy_(copy)

    return _core.IntegerRanks(rank, dist.get_world_size(group), allreduce_words)


class Exchange:
    """One call's ranks. Where there is no process group at all, this process is the only one."""

    def __init__(self, group: Any, tensors: Sequence[Any]) -> None:
        self.group = group
        self.ranks = None
        if group is not None or dist.is_initialized():
            self.ranks = ranks_of(group, tensors)
            self.size = dist.get_world_size(group)
            self.device = device_of_messages(group, tensors)

    def together(self, step: Callable[[], Result]) -> Result:
        """If the step raises on one rank, the others raise RankError."""
        if self.ranks is None:
            return step()
        try:
            result, failure = step(), None
        except Exception as error:
            failure = error

        def no_fields() -> tuple[list[_core.State], None]:
            if failure is not None:
                raise failure
            return [], None

        self.ranks.merge_accumulators(no_fields)
        return result

    def largest(self, numbers: Sequence[int]) -> list[int]:
        if self.ranks is None:
            return list(numbers)
        words = torch.tensor(numbers, dtype=torch.int64, device=self.device)
        dist.all_reduce(words, dist.ReduceOp.MAX, self.group)
        return [int(it) for it in words.tolist()]

    def agree(self, facts: dict[str, object]) -> None:
        """Raises on every rank unless each fact reads the same on all."""
        codes = [_code_of(it) for it in facts.values()]
        ends = self.largest(codes + [-it for it in codes])
        for name, most, negated_least in zip(facts, ends, ends[len(codes) :]):
            if most != -negated_least:
                raise ValueError(f"reprosum: the ranks disagree on {name}")

    def sum_of_rows(self, rows: Any, summed: Callable[[Any], Any]) -> Any:
        """summed(the rows of all ranks), which all have a matrix of one shape and type.

        Each rank gets the raw terms of a share of the columns, and sends their sums to all.
        """
        if self.ranks is None:
            return summed(rows)
        count, length = rows.shape
        width = -(-length // self.size)
        # Beside Gloo, NCCL moves what is on a GPU already.
        has_nccl = "cuda:nccl" in str(dist.get_backend_config(self.group))
        route = rows.device if rows.is_cuda and has_nccl else self.device
        padded = torch.nn.functional.pad(rows, (0, self.size * width - length))
        sent, received = (rows.new_empty(self.size, count, width, device=route) for _ in range(2))
        sent.copy_(padded.reshape(count, self.size, width).transpose(0, 1))
        dist.all_to_all_single(_as_bytes(received), _as_bytes(sent), group=self.group)
        own = summed(received.reshape(-1, width).to(rows.device)).to(route)
        sums = own.new_empty(self.size, width)
        dist.all_gather([_as_bytes(it) for it in sums], _as_bytes(own), self.group)
        return sums.reshape(-1)[:length].to(rows.device)


def _as_bytes(x: Any) -> Any:
    """Every back end moves these, whatever types it lacks."""
    return x.view(-1).view(torch.uint8)


def _code_of(fact: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(fact).encode()).digest()[:7], "little")


def check_is_dense(x: Any, what: str) -> None:
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"reprosum: {what} must be a tensor, not a {type(x).__name__}")
    library_of(x).adopt(x)
    if not _torch_state.is_plain(x):
        raise TypeError(f"reprosum: {what} must be a plain tensor, and not traced or transformed")
    check_floating(type_name(x.dtype), "input")


def real_line(x: Any) -> Any:
    """The elements in row-major order, with a complex one as its two parts."""
    x = library_of(x).adopt(x.detach())
    return (torch.view_as_real(x) if x.is_complex() else x).reshape(-1)
