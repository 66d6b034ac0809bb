"""Sums, statistics, norms and cumulative sums, which are the library's, and orders."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import reprosum

from . import _kernels
from ._dispatch import Function, Undefined, composes, replaces, stock
from ._elementwise import canonical

Dims = Sequence[int] | None


def _axis(x: Tensor, dim: int) -> int:
    rank = max(x.ndim, 1)
    if not -rank <= dim < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], "
            f"but got {dim})"
        )
    return int(dim % rank)


def _axes(x: Tensor, dims: Dims) -> tuple[int, ...]:
    """To PyTorch no axes are all of them, and a number has an axis 0."""
    axes = tuple(_axis(x, it) for it in dims or range(x.ndim))
    return axes if x.ndim else ()


def _terms(x: Tensor, dtype: torch.dtype | None) -> tuple[Tensor, torch.dtype]:
    """PyTorch casts the terms to the result's type. That needs no copy if it is a wider one."""
    dtype = dtype or x.dtype
    if dtype.is_complex:
        raise Undefined("of complex numbers")
    is_held = x.is_floating_point() and torch.promote_types(x.dtype, dtype) == dtype
    return x.detach() if is_held else x.to(dtype), dtype


def _statistic(function: Function, of_integers: Function | None = None) -> Function:
    def reduce(
        x: Tensor, dims: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
    ) -> Tensor:
        x, dtype = _terms(x, dtype)
        if dtype.is_floating_point:
            return function(x, _axes(x, dims), keepdims=keepdim, dtype=dtype)
        if of_integers is None:
            raise RuntimeError(f"the result must have a floating-point dtype, not {dtype}")
        with stock():
            return of_integers(x, dims, keepdim, dtype=dtype)

    return reduce


def _sum(x: Tensor, axes: tuple[int, ...], *, keepdims: bool, dtype: torch.dtype) -> Tensor:
    return _kernels.sum(x, axes, keepdims, dtype)


replaces("sum.dim_IntList", doubles=True)(_statistic(_sum, torch.sum))
replaces("nansum", doubles=True)(_statistic(reprosum.nansum, torch.nansum))
replaces("mean.dim", doubles=True)(_statistic(reprosum.mean))


@replaces("trace", doubles=True)
def _trace(x: Tensor) -> Tensor:
    if x.ndim != 2:
        raise RuntimeError(f"trace: expected a matrix, but got a tensor of {x.ndim} dimensions")
    return x.diagonal().sum()


def _spread(function: Function) -> Function:
    def spread(
        x: Tensor, dims: Dims = None, *, correction: float | None = None, keepdim: bool = False
    ) -> Tensor:
        ddof = 1 if correction is None else correction
        if ddof < 0 or ddof != int(ddof):
            raise Undefined(f"with correction={correction}")
        return function(x.detach(), _axes(x, dims), ddof=int(ddof), keepdims=keepdim)

    return spread


def _with_mean(spread: Function) -> Function:
    def both(x: Tensor, dims: Dims = None, **options: Any) -> tuple[Tensor, Tensor]:
        return spread(x, dims, **options), x.mean(dims, options.get("keepdim", False))

    return both


for _name, _function in ("var", reprosum.var), ("std", reprosum.std):
    replaces(f"{_name}.correction", doubles=True)(_spread(_function))
    replaces(f"{_name}_mean.correction", doubles=True)(_with_mean(_spread(_function)))


@replaces("linalg_vector_norm", "norm.ScalarOpt_dim", "norm.ScalarOpt_dim_dtype", doubles=True)
def _norm(
    x: Tensor,
    order: float | None = 2,
    dims: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    x, dtype = _terms(x, dtype)
    axes = _axes(x, dims)
    if order is None or order in (1, 2):
        function = reprosum.asum if order == 1 else reprosum.norm
        return function(x, axes, keepdims=keepdim, dtype=dtype)
    if math.isinf(order):
        return (torch.amax if order > 0 else torch.amin)(x.abs(), axes, keepdim).to(dtype)
    if order == 0:
        return (x != 0).sum(axes, keepdim).to(dtype)
    powers = x.abs().to(torch.promote_types(dtype, torch.float32)) ** order
    return (powers.sum(axes, keepdim) ** (1 / order)).to(dtype)


@replaces("cumsum", doubles=True)
def _cumsum(x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    x, dtype = _terms(x, dtype)
    if not dtype.is_floating_point:
        with stock():
            return x.cumsum(dim, dtype=dtype)
    return reprosum.cumsum(torch.atleast_1d(x), _axis(x, dim), dtype=dtype).view(x.shape)


@replaces("sort.stable", doubles=True, integers=True)
def _sort(
    x: Tensor, *, stable: bool | None = True, dim: int = -1, descending: bool = False
) -> tuple[Tensor, Tensor]:
    """Always stable. CUDA sorts by bits, so the keys have one zero and one NaN."""
    keys = canonical(x.clone()).masked_fill_(x.isnan(), math.nan) if x.is_floating_point() else x
    with stock():
        order = keys.sort(stable=True, dim=dim, descending=descending).indices
    return x.gather(dim, order), order


def _ranks(x: Tensor, dim: int, start: int, count: int, descending: bool) -> tuple[Tensor, ...]:
    if not 0 <= start <= start + count <= (x.shape[dim] if x.ndim else 1):
        raise RuntimeError("selected index k out of range")
    ordered = _sort(x, dim=dim, descending=descending)
    return tuple(it.narrow(dim, start, count).clone() if x.ndim else it for it in ordered)


@replaces("topk", doubles=True, integers=True)
def _topk(
    x: Tensor, k: int, dim: int = -1, largest: bool = True, is_sorted: bool = True
) -> tuple[Tensor, ...]:
    return tuple(it.contiguous() for it in _ranks(x, dim, 0, k, largest))


@replaces("kthvalue", doubles=True, integers=True)
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    return tuple(it if keepdim else it.squeeze(dim) for it in _ranks(x, dim, k - 1, 1, False))


@replaces("median.dim", doubles=True, integers=True)
def _median_along(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, ...]:
    _, middle = _kthvalue(x, ((x.shape[dim] if x.ndim else 1) + 1) // 2, dim, True)
    has_nan, first_nan = x.isnan().max(dim, True)
    index = torch.where(has_nan, first_nan, middle)
    return tuple(it if keepdim else it.squeeze(dim) for it in (x.gather(dim, index), index))


@replaces("nanmedian.dim", doubles=True, integers=True)
def _nanmedian_along(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, ...]:
    """The devices' own kernels pick different places among equal integers."""
    if x.is_floating_point():
        raise Undefined("of floats")
    return _median_along(x, dim, keepdim)


@replaces("mode", doubles=True, integers=True)
def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    """The first place of the smallest of the most frequent integers."""
    if x.is_floating_point():
        raise Undefined("of floats")
    if not x.ndim:
        return x.clone(), torch.zeros_like(x, dtype=torch.int64)
    keys, order = _sort(x.movedim(dim, -1).long())
    keys = keys.contiguous()
    counts = torch.searchsorted(keys, keys, right=True) - torch.searchsorted(keys, keys)
    index = order.gather(-1, counts.argmax(-1, True)).movedim(-1, dim)
    return tuple(it if keepdim else it.squeeze(dim) for it in (x.gather(dim, index), index))


@composes("max")
@composes("min")
@composes("median")
def _selected(below: Function, x: Tensor) -> Tensor:
    """PyTorch's own gradient of these has zeros of either sign on CUDA, and +0 on the CPU."""
    if not (x.requires_grad and x.numel()):
        return below(x)
    chosen = (x == below(x.detach())) | x.isnan()
    # The elements that are left are equal, so they share the gradient.
    return torch.where(chosen, x, -math.inf).amax()


@replaces("median", doubles=True)
def _median(x: Tensor) -> Tensor:
    return _median_along(x.flatten(), 0)[0] if x.numel() else x.new_full((), math.nan)
