"""Pooling, interpolation and the gradients of padding.

All but max pooling work on one axis after another. On an axis, each output is a weighted sum of a
few inputs, which a table names. The gradient is a sum by keys through the same table.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from . import _kernels
from ._dispatch import Function, composes, replaces
from ._indexing import totals

Array = np.ndarray[Any, Any]


class _Taps(NamedTuple):
    """A column for each output. An index that equals the input's size stands for no input."""

    index: Tensor
    weights: Tensor | None
    has_gaps: bool


@functools.lru_cache(256)
def _taps(device: torch.device, table: Function, size: int, *parameters: Any) -> _Taps:
    index, weights = table(size, *parameters)
    # The cache outlives any inference mode.
    with torch.inference_mode(False):
        return _Taps(
            torch.tensor(index, dtype=torch.int64, device=device),
            None if weights is None else torch.tensor(weights.astype("float32"), device=device),
            bool((index == size).any()),
        )


def _weighted(terms: Tensor, taps: _Taps, axis: int) -> Tensor:
    """The axes `axis` and `axis + 1` of the terms are those of the table."""
    if taps.weights is None:
        return terms
    weights = taps.weights.view(*taps.index.shape, *[1] * (terms.ndim - axis - 2))
    return _kernels.apply("mul", terms, weights, dtype=torch.float32)


def _resample(x: Tensor, tables: Sequence[_Taps]) -> Tensor:
    y = x
    for axis, taps in enumerate(tables, x.ndim - len(tables)):
        if taps.has_gaps:
            y = torch.constant_pad_nd(y, [0, 0] * (x.ndim - axis - 1) + [0, 1])
        y = y.index_select(axis, taps.index.flatten())
        if len(taps.index) > 1 or taps.weights is not None:
            terms = _weighted(y.unflatten(axis, taps.index.shape), taps, axis)
            y = _kernels.sum(terms, (axis,), False, torch.float32)
    return y.to(x.dtype)


def _resample_backward(grad: Tensor, tables: Sequence[_Taps], sizes: Sequence[int]) -> Tensor:
    y = grad
    for axis, (taps, size) in enumerate(zip(tables, sizes), grad.ndim - len(tables)):
        terms = y.unsqueeze(axis).expand(*y.shape[:axis], len(taps.index), *y.shape[axis:])
        terms = _weighted(terms, taps, axis).flatten(axis, axis + 1)
        y = totals(terms, taps.index.flatten(), size + 1, axis).narrow(axis, 0, size)
    return y.to(grad.dtype).contiguous()


def _ranges(size: int, starts: Array, stops: Array) -> Array:
    index = starts + np.arange(max(1, (stops - starts).max(initial=0)))[:, None]
    return np.where((index >= 0) & (index < np.minimum(stops, size)), index, size)


def _windows(
    size: int, kernel: int, stride: int, padding: int, rounds_up: bool, divisor: int | str
) -> tuple[Array, Array]:
    count = (size + 2 * padding - kernel + (stride - 1) * rounds_up) // stride + 1
    count -= rounds_up and (count - 1) * stride >= size + padding
    if count < 1:
        raise RuntimeError(f"an axis of size {size} is too small for a window of {kernel}")
    starts = np.arange(count) * stride - padding
    stops = np.minimum(starts + kernel, size + padding)
    index = _ranges(size, starts, stops)
    counts = {"padded": stops - starts, "inputs": (index < size).sum(0)}
    return index, np.ones(index.shape) / (counts[divisor] if isinstance(divisor, str) else divisor)


def _pooling_tables(
    x: Tensor,
    rank: int,
    kernel: list[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> list[_Taps]:
    lists = [list(it) * (rank // len(it)) for it in (kernel, stride or kernel, padding)]
    is_valid = all(len(it) == rank for it in lists) and x.ndim - rank in (1, 2) and divisor != 0
    if not (is_valid and all(k > 0 and s > 0 and 0 <= 2 * p <= k for k, s, p in zip(*lists))):
        raise RuntimeError(
            f"cannot pool {rank} axes of {list(x.shape)} with kernel, stride and padding {lists} "
            f"and divisor {divisor}"
        )
    divisors: list[Any] = ["padded" if counts_padding else "inputs"] * rank
    if divisor:
        divisors = [divisor, *[1] * (rank - 1)]
    return [
        _taps(x.device, _windows, size, k, s, p, rounds_up, by)
        for size, k, s, p, by in zip(x.shape[-rank:], *lists, divisors)
    ]


def _adaptive_windows(size: int, count: int) -> tuple[Array, Array]:
    edges = np.arange(count + 1) * size
    starts, stops = edges[:-1] // max(count, 1), -(-edges[1:] // max(count, 1))
    index = _ranges(size, starts, stops)
    return index, np.ones(index.shape) / (stops - starts)


def _adaptive_tables(x: Tensor, counts: Sequence[int]) -> list[_Taps]:
    sizes = x.shape[-len(counts) :]
    return [_taps(x.device, _adaptive_windows, *it) for it in zip(sizes, counts)]


def _max_pool_backward(rank: int, grad: Tensor, x: Tensor, *others: Any) -> Tensor:
    zeros = x.new_zeros((*x.shape[:-rank], math.prod(x.shape[-rank:])))
    return zeros.scatter_add(-1, others[-1].flatten(-rank), grad.flatten(-rank)).view(x.shape)


def _register_pooling(rank: int) -> None:
    @replaces(f"avg_pool{rank}d")
    def average(x: Tensor, *options: Any) -> Tensor:
        return _resample(x, _pooling_tables(x, rank, *options))

    @replaces(f"avg_pool{rank}d_backward")
    def average_backward(grad: Tensor, x: Tensor, *options: Any) -> Tensor:
        return _resample_backward(grad, _pooling_tables(x, rank, *options), x.shape[-rank:])

    @replaces(f"_adaptive_avg_pool{rank}d")
    def adaptive(x: Tensor, counts: list[int]) -> Tensor:
        return _resample(x, _adaptive_tables(x, counts))

    @replaces(f"_adaptive_avg_pool{rank}d_backward")
    def adaptive_backward(grad: Tensor, x: Tensor) -> Tensor:
        return _resample_backward(grad, _adaptive_tables(x, grad.shape[-rank:]), x.shape[-rank:])

    replaces(f"max_pool{rank}d_with_indices_backward", f"adaptive_max_pool{rank}d_backward")(
        functools.partial(_max_pool_backward, rank)
    )


@composes("max_pool1d")
def _max_pool1d(_below: Function, *args: Any) -> Tensor:
    """Without gradients the CPU has a kernel of its own, which the dispatcher does not see."""
    return torch.max_pool1d_with_indices(*args)[0]


def _step(size: int, count: int, scale: float | None) -> Any:
    """In float32, as PyTorch has it, since that decides which input is the nearest."""
    return np.float32(1 / scale) if scale else np.float32(size) / np.float32(count)


def _nearest(size: int, count: int, scale: float | None, shift: float = 0) -> tuple[Array, None]:
    step = 1 if size == count else _step(size, count, scale)
    index = (np.arange(count, dtype="float32") + np.float32(shift)) * step
    return np.minimum(index.astype("int64"), size - 1)[None], None


def _nearest_exact(size: int, count: int, scale: float | None) -> tuple[Array, None]:
    return _nearest(size, count, scale, 0.5)


def _sources(size: int, count: int, scale: float | None, aligns_corners: bool) -> Array:
    if aligns_corners:
        return np.arange(count) * (size - 1) / max(count - 1, 1)
    return (np.arange(count) + 0.5) * (1 / scale if scale else size / count) - 0.5


def _triangle(distance: Array) -> Array:
    return np.maximum(1 - distance, 0)  # type: ignore[no-any-return]


def _keys_cubic(distance: Array, a: float) -> Array:
    """From Keys, "Cubic Convolution Interpolation for Digital Image Processing" (1981)."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return np.where(distance < 1, near, np.where(distance < 2, far, 0))


def _linear(size: int, count: int, scale: float | None, aligns: bool) -> tuple[Array, Array]:
    sources = _sources(size, count, None if size == count else scale, aligns).clip(0, size - 1)
    index = np.floor(sources) + np.arange(2)[:, None]
    return np.minimum(index, size - 1), _triangle(abs(index - sources))


def _cubic(size: int, count: int, scale: float | None, aligns: bool) -> tuple[Array, Array]:
    sources = _sources(size, count, scale, aligns)
    index = np.floor(sources) + np.arange(-1, 3)[:, None]
    return index.clip(0, size - 1), _keys_cubic(abs(index - sources), -0.75)


def _antialiased(radius: int, kernel: Function) -> Function:
    def table(size: int, count: int, scale: float | None, aligns: bool) -> tuple[Array, Array]:
        step = 1 / scale if scale else size / count
        step = (size - 1) / (count - 1) if aligns and count > 1 else 0 if aligns else step
        centres, width = (np.arange(count) + 0.5) * step, max(step, 1)
        starts, stops = ((centres + it * width + 0.5).astype("int64") for it in (-radius, radius))
        index = _ranges(size, np.maximum(starts, 0), stops)
        weights = np.where(index < size, kernel(abs(index + 0.5 - centres) / width), 0)
        return index, weights / np.array([math.fsum(it) or 1 for it in weights.T])

    return table


def _register_interpolation(name: str, table: Function, has_corners: bool) -> None:
    def tables(x: Tensor, shape: Sequence[int], counts: list[int], *options: Any) -> list[_Taps]:
        if len(shape) != len(counts) + 2 or min(*shape[2:], *counts) < 1:
            raise RuntimeError(f"cannot interpolate an input of size {list(shape)} to {counts}")
        corners, scales = options[:has_corners], [*options[has_corners:], *[None] * len(counts)]
        return [_taps(x.device, table, *it, *corners) for it in zip(shape[2:], counts, scales)]

    @replaces(name)
    def forward(x: Tensor, counts: list[int], *options: Any) -> Tensor:
        return _resample(x, tables(x, x.shape, counts, *options))

    @replaces(f"{name}_backward")
    def backward(grad: Tensor, counts: list[int], shape: list[int], *options: Any) -> Tensor:
        return _resample_backward(grad, tables(grad, shape, counts, *options), shape[2:])


def _reflected(size: int, before: int, after: int) -> tuple[Array, None]:
    return size - 1 - abs(size - 1 - abs(np.arange(-before, size + after)))[None], None


def _replicated(size: int, before: int, after: int) -> tuple[Array, None]:
    return np.arange(-before, size + after).clip(0, size - 1)[None], None


def _padding_backward(table: Function, grad: Tensor, x: Tensor, padding: list[int]) -> Tensor:
    sizes = x.shape[-(len(padding) // 2) :]
    axes = zip(sizes, padding[-2::-2], padding[::-2])
    return _resample_backward(grad, [_taps(x.device, table, *it) for it in axes], sizes)


_register_pooling(2)
_register_pooling(3)
for _rank, _prefix in enumerate(("", "bi", "tri"), 1):
    _register_interpolation(f"upsample_nearest{_rank}d", _nearest, False)
    _register_interpolation(f"_upsample_nearest_exact{_rank}d", _nearest_exact, False)
    _register_interpolation(f"upsample_{_prefix}linear{_rank}d", _linear, True)
    for _name, _table in ("reflection", _reflected), ("replication", _replicated):
        replaces(f"{_name}_pad{_rank}d_backward")(functools.partial(_padding_backward, _table))
_register_interpolation("upsample_bicubic2d", _cubic, True)
_register_interpolation("_upsample_bilinear2d_aa", _antialiased(1, _triangle), True)
_register_interpolation(
    "_upsample_bicubic2d_aa", _antialiased(2, functools.partial(_keys_cubic, a=-0.5)), True
)
