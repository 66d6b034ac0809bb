"""Convolutions of any rank, as products of the weights with a matrix of windows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _kernels
from ._dispatch import is_chained, replaces
from ._kernels import apply, matmul

# The elements of a matrix of windows that are held at once. It changes no bit.
_MOST_ELEMENTS = 1 << 25


class _Geometry(NamedTuple):
    kernel: Sequence[int]
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    groups: int = 1

    def positions(self, size: Sequence[int]) -> list[int]:
        """How many windows lie along each axis of an image."""
        return [(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in zip(size, *self[:4])]

    def windows(self, padded: Tensor, positions: Sequence[int]) -> Tensor:
        """A view whose axes are the channel, the kernel's, the sample and the window's."""
        of_sample, of_channel, *steps = padded.stride()
        within = [step * it for step, it in zip(steps, self.dilation)]
        between = [step * it for step, it in zip(steps, self.stride)]
        return padded.as_strided(
            (padded.shape[1], *self.kernel, len(padded), *positions),
            (of_channel, *within, of_sample, *between),
        )

    def unfold(self, x: Tensor, positions: Sequence[int]) -> Tensor:
        """For each group, a matrix with a column for each window of each sample."""
        if any(self.padding):
            x = torch.constant_pad_nd(x, [it for it in self.padding[::-1] for _ in range(2)])
        rows = x.shape[1] // self.groups * math.prod(self.kernel)
        return self.windows(x, positions).reshape(self.groups, rows, len(x) * math.prod(positions))

    def fold(self, windows: Tensor, size: Sequence[int]) -> Tensor:
        """Adds windows, laid out as `windows` has them, in float32 and in the kernel's order."""
        count, *positions = windows.shape[1 + len(size) :]
        padded_size = [n + 2 * p for n, p in zip(size, self.padding)]
        padded = windows.new_zeros((count, len(windows), *padded_size), dtype=torch.float32)
        targets = self.windows(padded, positions)
        for offset in itertools.product([slice(None)], *map(range, self.kernel)):
            apply("add", targets[offset], windows[offset], 1.0, out=targets[offset])
        return padded[(..., *(slice(p, p + n) for n, p in zip(size, self.padding)))]

    def by_channel(self, y: Tensor) -> Tensor:
        """For each group, a matrix with a row for each channel."""
        columns = len(y) * math.prod(y.shape[2:])
        return y.transpose(0, 1).reshape(self.groups, y.shape[1] // self.groups, columns)

    def matrices(self, weight: Tensor) -> Tensor:
        return weight.flatten(1).unflatten(0, (self.groups, len(weight) // self.groups))


def _geometry(kernel: Sequence[int], *lists: Sequence[int], groups: int = 1) -> _Geometry:
    stride, padding, dilation = (_for_each_axis(it, len(kernel)) for it in lists)
    if min(*stride, *dilation, groups) < 1 or min(padding) < 0:
        raise RuntimeError("stride, dilation and groups must be positive, and padding not negative")
    return _Geometry(kernel, stride, padding, dilation, groups)


def _for_each_axis(values: Sequence[int], rank: int) -> list[int]:
    if len(values) not in (1, rank):
        raise RuntimeError(f"expected 1 or {rank} values, but got {list(values)}")
    return list(values) * (rank // len(values))


def _pieces(count: int, elements_of_each: int) -> Iterator[slice]:
    step = max(1, _MOST_ELEMENTS // max(1, elements_of_each))
    return (slice(start, start + step) for start in range(0, count, step))


def _correlate(
    x: Tensor, weight: Tensor, bias: Tensor | None, how: _Geometry, positions: Sequence[int]
) -> Tensor:
    y = x.new_empty((len(x), len(weight), *positions))
    matrices = how.matrices(weight)
    bias = None if bias is None else bias.reshape(how.groups, -1, 1)
    for samples in _pieces(len(x), x.shape[1] * math.prod((*how.kernel, *positions))):
        columns = how.unfold(x[samples], positions)
        target = y[samples].transpose(0, 1)
        target.copy_(matmul(matrices, columns, bias=bias, chained=is_chained()).view(target.shape))
    return y


def _spread(
    y: Tensor, weight: Tensor, bias: Tensor | None, how: _Geometry, size: Sequence[int]
) -> Tensor:
    """The adjoint of `_correlate`."""
    channels, positions = weight.shape[1] * how.groups, y.shape[2:]
    x = y.new_empty((len(y), channels, *size))
    matrices = how.matrices(weight).mT
    for samples in _pieces(len(y), channels * math.prod((*how.kernel, *positions))):
        part = y[samples]
        columns = matmul(matrices, how.by_channel(part), dtype=torch.float32, chained=is_chained())
        total = how.fold(columns.view(channels, *how.kernel, len(part), *positions), size)
        shift = 0.0 if bias is None else bias.reshape(-1, *[1] * len(size))
        apply("add", total, shift, 1.0, out=x[samples])
    return x


def _weight_gradient(x: Tensor, y: Tensor, weight: Tensor, how: _Geometry) -> Tensor:
    """In pieces of channels, so that each element is one sum over the whole batch."""
    gradient = weight.new_empty(weight.shape)
    rows, positions = how.by_channel(y), y.shape[2:]
    grouped = x.unflatten(1, (how.groups, weight.shape[1]))
    of_each = how.groups * len(x) * math.prod((*how.kernel, *positions))
    for channels in _pieces(weight.shape[1], of_each):
        columns = how.unfold(grouped[:, :, channels].flatten(1, 2), positions)
        target = gradient[:, channels]
        target.copy_(matmul(rows, columns.mT, chained=is_chained()).view(target.shape))
    return gradient


def _check(x: Tensor, weight: Tensor, bias: Tensor | None, transposed: bool, groups: int) -> None:
    channels = len(weight), weight.shape[1] * groups
    inputs, outputs = channels if transposed else channels[::-1]
    if x.ndim != weight.ndim or x.shape[1] != inputs or len(weight) % groups:
        raise RuntimeError(
            f"Given groups={groups} and a weight of size {list(weight.shape)}, expected an input "
            f"of {weight.ndim} dimensions and {inputs} channels, but got {list(x.shape)}"
        )
    if bias is not None and bias.shape != (outputs,):
        raise RuntimeError(f"expected a bias of size [{outputs}], but got {list(bias.shape)}")
    if any(it is not None and it.dtype != x.dtype for it in (weight, bias)):
        raise RuntimeError(f"the weight and the bias must have the input's dtype, {x.dtype}")


@replaces("convolution", "_convolution")
def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    *_cudnn_flags: bool,
) -> Tensor:
    how = _geometry(weight.shape[2:], stride, padding, dilation, groups=groups)
    _check(x, weight, bias, transposed, groups)
    size = how.positions(x.shape[2:])
    if transposed:
        axes = zip(x.shape[2:], *how[:4], _for_each_axis(output_padding, len(size)))
        size = [(n - 1) * s - 2 * p + d * (k - 1) + more + 1 for n, k, s, p, d, more in axes]
    if min(size) < 1:
        raise RuntimeError(f"an input of size {list(x.shape)} gives too small an output, {size}")
    return (_spread if transposed else _correlate)(x, weight, bias, how, size)


@replaces("convolution_backward")
def _convolution_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    _bias_size: Any,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    _output_padding: list[int],
    groups: int,
    wanted: list[bool],
) -> tuple[Tensor | None, ...]:
    how = _geometry(weight.shape[2:], stride, padding, dilation, groups=groups)
    adjoint, images = (_correlate, (grad, x)) if transposed else (_spread, (x, grad))
    return (
        adjoint(grad, weight, None, how, x.shape[2:]) if wanted[0] else None,
        _weight_gradient(images[0], images[1], weight, how) if wanted[1] else None,
        _kernels.sum(grad, (0, *range(2, grad.ndim)), False, grad.dtype) if wanted[2] else None,
    )


@replaces("col2im")
def _col2im(
    columns: Tensor,
    size: list[int],
    kernel: list[int],
    dilation: list[int],
    padding: list[int],
    stride: list[int],
) -> Tensor:
    how = _geometry(kernel, stride, padding, dilation)
    batch = columns if columns.ndim == 3 else columns[None]
    windows = batch.unflatten(2, how.positions(size)).movedim(0, 1).unflatten(0, (-1, *kernel))
    images = how.fold(windows, size).to(columns.dtype).contiguous()
    return images if columns.ndim == 3 else images[0]
