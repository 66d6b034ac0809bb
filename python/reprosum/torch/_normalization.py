"""Softmax, and layer, RMS, group and batch norm. Their saved statistics are always float32."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import reprosum

from . import _kernels
from ._dispatch import FLOATS, Function, are_readable, composes, replaces, without_gradients
from ._kernels import apply

Gradients = tuple[Tensor | None, ...]


def _along(function: Function, dim: int, *tensors: Tensor, **options: Any) -> Tensor:
    """Calls a kernel that works on the last axis."""
    rank = tensors[0].ndim
    if rank and dim in (-1, rank - 1):
        return function(*tensors, **options)
    moved = (torch.atleast_1d(it).movedim(dim, -1) for it in tensors)
    return function(*moved, **options).movedim(-1, dim).contiguous().view(tensors[0].shape)


def _softmax(log: bool) -> Function:
    def forward(x: Tensor, dim: int, to_float: bool) -> Tensor:
        dtype = torch.float32 if to_float else x.dtype
        return _along(_kernels.softmax, dim, x, log=log, dtype=dtype)

    return forward


def _softmax_backward(log: bool) -> Function:
    def backward(grad: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
        return _along(_kernels.softmax_backward, dim, grad, y, log=log, dtype=dtype)

    return backward


for _name, _log in ("_softmax", False), ("_log_softmax", True):
    replaces(_name)(_softmax(_log))
    replaces(f"{_name}_backward_data")(_softmax_backward(_log))


@replaces("_safe_softmax")
def _safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return _along(_kernels.softmax, dim, x.to(dtype or x.dtype), safe=True)


def _rows(shape: Sequence[int], x: Tensor, *parameters: Tensor | None) -> list[Any]:
    """With the normalized axes as one."""
    rank, shape = len(shape), tuple(shape)
    is_valid = x.shape[-rank:] == shape
    for it in parameters:
        is_valid &= it is None or it.shape == shape
    if not is_valid:
        raise RuntimeError(
            f"normalized_shape={list(shape)} must be the shape of the weight and the bias, and end "
            f"that of the input, which is {list(x.shape)}"
        )
    if rank == 1:
        return [x, *parameters]
    return [None if it is None else it.flatten(-rank) for it in (x, *parameters)]


def _over_rows(terms: Tensor, like: Tensor) -> Tensor:
    """The gradient of a parameter that every row shares."""
    return _kernels.sum(terms, tuple(range(terms.ndim - 1)), False, like.dtype).view(like.shape)


def _times_normalized(grad: Tensor, x: Tensor, mean: Tensor | float, rstd: Tensor) -> Tensor:
    return apply("normalize", x, mean, rstd, grad, 0.0, dtype=torch.float32)


@replaces("native_layer_norm")
def _layer_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    rows, weight, bias = _rows(shape, x, weight, bias)
    y, mean, rstd = _kernels.layer_norm(rows, weight, bias, eps)
    if len(shape) == 1:
        return y, mean, rstd
    kept = (*x.shape[: -len(shape)], *[1] * len(shape))
    return y.view(x.shape), mean.view(kept), rstd.view(kept)


@without_gradients("layer_norm")
def _layer_norm_alone(
    x: Tensor,
    shape: list[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    _cudnn: bool = True,
) -> Tensor | None:
    return _layer_norm(x, shape, weight, bias, eps)[0] if len(shape) == 1 else None


@replaces("native_layer_norm_backward")
def _layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: list[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: list[bool],
) -> Gradients:
    rows, scale = _rows(shape, x, weight)
    if len(shape) > 1:
        grad, mean, rstd = (it.flatten(-len(shape)) for it in (grad, mean, rstd))
    of_x = of_weight = of_bias = None
    if wanted[0]:
        of_x = _kernels.layer_norm_backward(grad, rows, mean, rstd, scale).view(x.shape)
    if wanted[1] and weight is not None:
        of_weight = _over_rows(_times_normalized(grad, rows, mean, rstd), weight)
    if wanted[2] and bias is not None:
        of_bias = _over_rows(grad, bias)
    return of_x, of_weight, of_bias


class _RmsNorm(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor | None, eps: float) -> Tensor:
        y, mean, rstd = _kernels.layer_norm(x, weight, None, eps, centred=False)
        context.save_for_backward(x, mean, rstd, weight)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, grad: Tensor) -> Gradients:
        x, mean, rstd, weight = context.saved_tensors
        of_x = of_weight = None
        if context.needs_input_grad[0]:
            of_x = _kernels.layer_norm_backward(grad, x, mean, rstd, weight, centred=False)
        if context.needs_input_grad[1]:
            of_weight = _over_rows(_times_normalized(grad, x, 0.0, rstd), weight)
        return of_x, of_weight, None


@composes("rms_norm")
def _rms_norm(
    _below: Function,
    x: Tensor,
    shape: list[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    rows, weight = _rows(shape, x, weight)
    if x.dtype in FLOATS and are_readable(x, weight):
        y = _RmsNorm.apply(rows, weight, eps)
    else:
        rows = rows.to(torch.promote_types(x.dtype, torch.float32))
        y = rows * ((rows * rows).mean(-1, True) + eps).rsqrt()
        y = (y if weight is None else y * weight).to(x.dtype)
    return y if len(shape) == 1 else y.view(x.shape)


def _statistics(x: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The mean and the variance, each rounded once."""
    x = x.detach()
    return (
        reprosum.mean(x, axes, dtype=torch.float32),
        reprosum.var(x, axes, dtype=torch.float32),
    )


def _shaped(shape: Sequence[int], parameter: Tensor | None, otherwise: float) -> Tensor | float:
    return otherwise if parameter is None else parameter.reshape(shape)


@replaces("native_group_norm")
def _group_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    samples: int,
    channels: int,
    pixels: int,
    groups: int,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    grouped = x.reshape(samples, groups, channels // groups, pixels)
    mean, variance = _statistics(grouped, (2, 3))
    rstd = (variance + eps).rsqrt()
    shape = (groups, channels // groups, 1)
    affine = _shaped(shape, weight, 1.0), _shaped(shape, bias, 0.0)
    statistics = (it[..., None, None] for it in (mean, rstd))
    y = apply("normalize", grouped, *statistics, *affine, dtype=x.dtype)
    return y.reshape(x.shape).contiguous(), mean, rstd


@replaces("native_group_norm_backward")
def _group_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    samples: int,
    channels: int,
    pixels: int,
    groups: int,
    wanted: list[bool],
) -> Gradients:
    shape = (samples, groups, channels // groups, pixels)
    grad, grouped = grad.reshape(shape), x.reshape(shape)
    mean, rstd = (it.float().reshape(samples, groups, 1) for it in (mean, rstd))
    dtype = x.dtype if weight is None else weight.dtype
    of_x = of_weight = of_bias = None
    if wanted[0]:
        scaled = apply("mul", grad, _shaped((*shape[1:3], 1), weight, 1.0), dtype=torch.float32)
        of_x = _kernels.layer_norm_backward(scaled.flatten(2), grouped.flatten(2), mean, rstd, None)
        of_x = of_x.to(x.dtype).reshape(x.shape)
    if wanted[1]:
        terms = _times_normalized(grad, grouped, mean[..., None], rstd[..., None])
        of_weight = _kernels.sum(terms, (0, 3), False, dtype).flatten()
    if wanted[2]:
        of_bias = _kernels.sum(grad, (0, 3), False, dtype).flatten()
    return of_x, of_weight, of_bias


@composes("batch_norm")
def _batch_norm_without_cudnn(below: Function, x: Tensor, *others: Any) -> Tensor:
    """PyTorch asks the process whether to use cuDNN, and ignores the argument that says so."""
    if not x.numel():
        return below(x, *others)
    *vectors, training, momentum, eps, _ = others
    if any(it is not None and it.numel() != x.shape[1] for it in vectors):
        raise RuntimeError(f"the weight, bias and statistics should contain {x.shape[1]} elements")
    if not training and (vectors[2] is None or vectors[3] is None):
        raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
    return torch.native_batch_norm(x, *vectors, training, momentum, eps)[0]


def _batch_axes(x: Tensor) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The axes that a channel's statistics cover, and the shape in which they broadcast."""
    return (0, *range(2, x.ndim)), (x.shape[1], *[1] * (x.ndim - 2))


@replaces("native_batch_norm", "_native_batch_norm_legit")
def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    axes, shape = _batch_axes(x)
    if training:
        mean, variance = _statistics(x, axes)
        count = x.numel() // x.shape[1]
        unbiased = variance * (count / (count - 1) if count > 1 else math.nan)
        for running, new in (running_mean, mean), (running_variance, unbiased):
            if running is not None:
                apply("lerp", running, new, momentum, out=running)
    else:
        mean, variance = running_mean.float(), running_variance.float()
    rstd = (variance + eps).rsqrt()
    affine = _shaped(shape, weight, 1.0), _shaped(shape, bias, 0.0)
    y = apply("normalize", x, mean.view(shape), rstd.view(shape), *affine, dtype=x.dtype)
    return (y, mean, rstd) if training else (y, rstd.new_empty(0), rstd.new_empty(0))


@replaces("native_batch_norm_backward")
def _batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    mean: Any,
    rstd: Any,
    training: bool,
    eps: float,
    wanted: list[bool],
) -> Gradients:
    axes, shape = _batch_axes(x)
    if not training:
        mean, rstd = running_mean, (running_variance.float() + eps).rsqrt()
    mean, rstd = mean.reshape(shape), rstd.reshape(shape)
    of_bias = _kernels.sum(grad, axes, False, torch.float32)
    of_weight = _kernels.sum(_times_normalized(grad, x, mean, rstd), axes, False, torch.float32)
    of_x = None
    if wanted[0]:
        if training:
            count = -(x.numel() // x.shape[1])
            shares = ((it / count).view(shape) for it in (of_weight, of_bias))
            grad = apply("normalize", x, mean, rstd, *shares, dtype=torch.float32).add_(grad)
        of_x = apply("mul", grad, rstd * _shaped(shape, weight, 1.0), dtype=x.dtype)
    dtype = x.dtype if weight is None else weight.dtype
    return of_x, *(
        it.to(dtype) if want else None for it, want in zip((of_weight, of_bias), wanted[1:])
    )


@composes("_weight_norm")
def _weight_norm(_below: Function, v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    return v * (g / torch.norm_except_dim(v, 2, dim))
