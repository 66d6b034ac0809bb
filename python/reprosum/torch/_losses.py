"""The losses that PyTorch does not compose of other operators."""

from typing import Any

import torch
from torch import Tensor

from . import _kernels
from ._dispatch import replaces, stock
from ._elementwise import in_float32

NONE, MEAN, SUM = range(3)


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    return losses if reduction == NONE else losses.mean() if reduction == MEAN else losses.sum()


def _shared_out(grad: Tensor, slopes: Tensor, reduction: int) -> Tensor:
    return slopes * (grad / slopes.numel() if reduction == MEAN else grad)


def _classes(
    x: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> tuple[int, Tensor, Tensor, Tensor]:
    """The classes' axis, the targets as an index along it, those to leave out, and weights."""
    axis = min(1, x.ndim - 1)
    if x.ndim == 1 and target.shape == (1,):
        target = target[0]
    if target.shape != x.shape[:axis] + x.shape[axis + 1 :] or target.is_floating_point():
        raise RuntimeError(
            f"an input of size {list(x.shape)} needs a class index for each sample, but the target "
            f"has size {list(target.shape)} and dtype {target.dtype}"
        )
    if weight is not None and weight.shape != (x.shape[axis],):
        raise RuntimeError(f"weight tensor should be defined for all {x.shape[axis]} classes")
    index = target.long().unsqueeze(axis)
    is_ignored = index == ignore_index
    index = index.masked_fill(is_ignored, 0)
    weights = (~is_ignored).float()
    if weight is not None:
        weights = weight.float().take(index).masked_fill(is_ignored, 0)
    return axis, index, is_ignored, weights


@replaces("nll_loss_forward", "nll_loss2d_forward")
def _nll_loss(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> tuple[Tensor, Tensor]:
    axis, index, is_ignored, weights = _classes(x, target, weight, ignore_index)
    losses = (x.gather(axis, index).float() * -weights).masked_fill_(is_ignored, 0)
    if reduction == NONE:
        return losses.squeeze(axis).to(x.dtype), x.new_zeros(())
    total, total_weight = losses.sum(), weights.sum()
    return (total / total_weight if reduction == MEAN else total).to(x.dtype), total_weight.to(
        x.dtype
    )


@replaces("nll_loss_backward", "nll_loss2d_backward")
def _nll_loss_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    _rounded_total_weight: Tensor,
) -> Tensor:
    axis, index, is_ignored, weights = _classes(x, target, weight, ignore_index)
    grad = grad.float().reshape(index.shape if reduction == NONE else ())
    grad = grad / weights.sum() if reduction == MEAN else grad
    slopes = _kernels.apply("mul", grad, -weights, dtype=x.dtype).masked_fill_(is_ignored, 0)
    with stock():
        return x.new_zeros(x.shape).scatter_(axis, index, slopes)


@replaces("mse_loss")
@in_float32
def _mse(x: Tensor, target: Tensor, reduction: int = MEAN) -> Tensor:
    return _reduced((x - target).square(), reduction)


@replaces("mse_loss_backward")
@in_float32
def _mse_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    return _shared_out(grad, 2 * (x - target), reduction)


@replaces("smooth_l1_loss")
@in_float32
def _smooth_l1(x: Tensor, target: Tensor, reduction: int = MEAN, beta: float = 1) -> Tensor:
    if beta < 0:
        raise RuntimeError("smooth_l1_loss does not support negative values for beta.")
    gap = (x - target).abs()
    return _reduced(torch.where(gap < beta, 0.5 * gap * gap / beta, gap - 0.5 * beta), reduction)


@replaces("smooth_l1_loss_backward")
@in_float32
def _smooth_l1_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, beta: float
) -> Tensor:
    gap = x - target
    return _shared_out(grad, torch.where(gap.abs() < beta, gap / beta, gap.sign()), reduction)


@replaces("huber_loss")
@in_float32
def _huber(x: Tensor, target: Tensor, reduction: int = MEAN, delta: float = 1) -> Tensor:
    if delta <= 0:
        raise RuntimeError("huber_loss does not support non-positive values for delta.")
    gap = (x - target).abs()
    return _reduced(
        torch.where(gap < delta, 0.5 * gap * gap, delta * (gap - 0.5 * delta)), reduction
    )


@replaces("huber_loss_backward")
@in_float32
def _huber_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, delta: float
) -> Tensor:
    return _shared_out(grad, (x - target).clamp(-delta, delta), reduction)


@replaces("binary_cross_entropy")
@in_float32
def _binary_cross_entropy(
    x: Tensor, target: Tensor, weight: Any = None, reduction: int = MEAN
) -> Tensor:
    is_valid = ((x >= 0) & (x <= 1) & (target >= 0) & (target <= 1)).all()
    torch._assert_async(is_valid, "all elements of input and target should be between 0 and 1")
    losses = (target - 1) * (-x).log1p().clamp_min(-100) - target * x.log().clamp_min(-100)
    return _reduced(losses if weight is None else losses * weight, reduction)


@replaces("binary_cross_entropy_backward")
@in_float32
def _binary_cross_entropy_backward(
    grad: Tensor, x: Tensor, target: Tensor, weight: Any = None, reduction: int = MEAN
) -> Tensor:
    slopes = (x - target) / ((1 - x) * x).clamp_min(1e-12)
    return _shared_out(grad, slopes if weight is None else slopes * weight, reduction)
