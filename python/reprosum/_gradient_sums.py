"""Exact running sums of gradients, in a few times their memory.

An accumulator for each element would take hundreds of bytes. Here an element's sum is an expansion,
as in Shewchuk's "Adaptive precision floating-point arithmetic": a few doubles whose true sum it is.
The first is the sum rounded, the next is the remainder rounded, and so on. One holds the sum of
floats that lie within about 2^28 of each other, and no sum of floats needs more than six.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from . import _statistics
from ._torch_ranks import BLOCKS, Exchange, real_line


class Piece(NamedTuple):
    """A stretch of one parameter's real_line."""

    parameter: int
    start: int
    stop: int


def _widened(rows: Any) -> Any:
    """PyTorch's cast may flush subnormals, and a sum of one term does not."""
    return _statistics.sum(rows, (), dtype="float64") if rows.dtype != torch.float64 else rows


def _expansion_of(rows: Any) -> Any:
    """Rows with the same true sums as these float64 ones, and as few as those sums need."""
    parts: list[Any] = []
    while True:
        part = _statistics.sum(rows, 0)
        if parts and not part.view(torch.int64).any():
            return torch.stack(parts)
        rest = torch.cat([rows, -part[None]])
        if not part.isfinite().all():
            # An infinity or a NaN among the terms stands for them all. But a sum of finite ones
            # that has overflowed may come back, so it goes on in several parts.
            is_special = ~rows.isfinite().all(0)
            largest = part.new_full((), sys.float_info.max).copysign(part)
            part = torch.where(part.isinf() & ~is_special, largest, part)
            rest = torch.cat([rows, -part[None]]).masked_fill(is_special, 0)
        parts.append(part)
        rows = rest


class Bucket:
    """Pieces of one type on one device, which are summed and sent as one."""

    def __init__(self, dtype: Any, device: Any) -> None:
        self.dtype, self.device = dtype, device
        self.pieces: list[Piece] = []
        self.length = 0
        # None, one micro-batch's gradients as they came, or an expansion.
        self.rows: Any = None

    def add(self, lines: Sequence[Any]) -> None:
        if all(lines[it.parameter] is None for it in self.pieces):
            return
        row = torch.cat(
            [
                torch.zeros(stop - start, dtype=self.dtype, device=self.device)
                if lines[i] is None
                else lines[i][start:stop]
                for i, start, stop in self.pieces
            ]
        )[None]
        if self.rows is None:
            self.rows = row
        else:
            self.rows = _expansion_of(torch.cat([_widened(self.rows), _widened(row)]))

    def form(self) -> list[int]:
        """How many rows it has, and whether they are float64."""
        return [0, 0] if self.rows is None else [len(self.rows), self.rows.dtype == torch.float64]

    def take_total(self, exchange: Exchange, count: int, is_wide: int) -> Any:
        """Over all ranks, which first bring their rows to the largest form among them."""
        dtype = torch.float64 if is_wide else self.dtype
        rows = torch.zeros(count, self.length, dtype=dtype, device=self.device)
        if self.rows is not None:
            rows[: len(self.rows)] = _widened(self.rows) if is_wide else self.rows
        self.rows = None
        return exchange.sum_of_rows(rows, lambda it: _statistics.sum(it, 0, dtype=self.dtype))


def _buckets_of(parameters: Sequence[Any]) -> Iterator[Bucket]:
    bucket = None
    for i, parameter in enumerate(parameters):
        kind = parameter.dtype.to_real(), parameter.device
        start, length = 0, parameter.numel() * (1 + parameter.is_complex())
        most = BLOCKS[parameter.device.type]
        while start < length:
            is_full = bucket is not None and bucket.length == most
            if bucket is None or is_full or (bucket.dtype, bucket.device) != kind:
                bucket = Bucket(*kind)
                yield bucket
            stop = min(length, start + most - bucket.length)
            bucket.pieces.append(Piece(i, start, stop))
            bucket.length += stop - start
            start = stop


class GradientSums:
    def __init__(self, parameters: Sequence[Any]) -> None:
        self.parameters = parameters
        self.buckets = list(_buckets_of(parameters))
        self.are_used = [False] * len(parameters)

    def layout(self) -> object:
        """What the ranks must have in common."""
        return (
            [(tuple(it.shape), it.dtype) for it in self.parameters],
            [(it.length, it.device.type) for it in self.buckets],
        )

    def add(self, gradients: Sequence[Any]) -> None:
        """Those of one micro-batch, with None for a parameter that it has not used."""
        if any(it is not None and it.layout != torch.strided for it in gradients):
            raise TypeError("reprosum: a gradient is sparse; make its layer with sparse=False")
        lines = [None if it is None else real_line(it) for it in gradients]
        for bucket in self.buckets:
            bucket.add(lines)
        self.are_used = [was or it is not None for was, it in zip(self.are_used, gradients)]

    def take_totals(self, exchange: Exchange) -> list[Any]:
        """Each parameter's over all ranks, or None if no micro-batch of any has used it."""
        forms = [number for bucket in self.buckets for number in bucket.form()]
        largest = exchange.largest([*forms, *self.are_used])
        totals = [
            it.new_empty(it.shape) if is_used else None
            for it, is_used in zip(self.parameters, largest[len(forms) :])
        ]
        for bucket, count, is_wide in zip(self.buckets, largest[::2], largest[1::2]):
            if count == 0:
                continue
            sums = bucket.take_total(exchange, count, is_wide)
            lengths = [it.stop - it.start for it in bucket.pieces]
            for (i, start, stop), own in zip(bucket.pieces, sums.split(lengths)):
                if totals[i] is not None:
                    real_line(totals[i])[start:stop] = own
        return totals
