"""Matrix products.

With products="chained", a product of two matrices is chained, as a linear layer's is. A batch of
products stays exact, because attention that is written with `bmm` adds over its padding.
"""

import itertools
import math
from typing import Any

import torch
from torch import Tensor

from ._dispatch import Function, Undefined, composes, is_chained, replaces, without_gradients
from ._kernels import matmul


def _check(a: Tensor, b: Tensor, rank_a: int, rank_b: int) -> None:
    if a.dtype != b.dtype:
        raise RuntimeError(
            f"both factors must have the same dtype, but got {a.dtype} and {b.dtype}"
        )
    if a.ndim != rank_a or b.ndim != rank_b:
        raise RuntimeError(
            f"expected factors of {rank_a} and {rank_b} dimensions, but got {a.ndim} and {b.ndim}"
        )
    if a.shape[-1] != b.shape[-2 if rank_b > 1 else 0] or rank_a == 3 and a.shape[0] != b.shape[0]:
        raise RuntimeError(f"shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")


def _scaled(
    c: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float, chained: bool = False
) -> Tensor:
    """beta * c + alpha * a @ b. As in BLAS, c is not read if beta is 0."""
    if c.dtype != a.dtype:
        raise RuntimeError(f"the bias and the factors have dtypes {c.dtype} and {a.dtype}")
    if alpha == 1 and beta in (0, 1):
        return matmul(a, b, bias=c if beta else None, chained=chained)
    wide = torch.promote_types(a.dtype, torch.float32)
    product = matmul(a, b, dtype=wide, chained=chained).mul_(alpha)
    return (product.add_(c.to(wide), alpha=beta) if beta else product).to(a.dtype)


@without_gradients("mm")
@replaces("mm", doubles=True)
def _mm(a: Tensor, b: Tensor) -> Tensor:
    _check(a, b, 2, 2)
    return matmul(a, b, chained=is_chained())


@without_gradients("addmm")
@replaces("addmm", doubles=True)
def _addmm(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    _check(a, b, 2, 2)
    return _scaled(c, a, b, beta, alpha, is_chained())


@without_gradients("bmm")
@replaces("bmm", doubles=True)
def _bmm(a: Tensor, b: Tensor) -> Tensor:
    _check(a, b, 3, 3)
    return matmul(a, b)


@replaces("baddbmm", doubles=True)
def _baddbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    _check(a, b, 3, 3)
    return _scaled(c, a, b, beta, alpha)


@replaces("addbmm", doubles=True)
def _addbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    _check(a, b, 3, 3)
    return _scaled(c, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta, alpha)


@replaces("addmv", doubles=True)
def _addmv(c: Tensor, a: Tensor, x: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    _check(a, x, 2, 1)
    return _scaled(c.unsqueeze(-1), a, x[:, None], beta, alpha).squeeze(1)


@replaces("mv", doubles=True)
def _mv(a: Tensor, x: Tensor) -> Tensor:
    _check(a, x, 2, 1)
    return matmul(a, x[:, None]).squeeze(1)


@replaces("addr", doubles=True)
def _addr(c: Tensor, x: Tensor, y: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _addmm(c, x[:, None], y[None], beta=beta, alpha=alpha)


@replaces("dot", "vdot", doubles=True)
def _dot(x: Tensor, y: Tensor) -> Tensor:
    _check(x, y, 1, 1)
    return matmul(x[None], y[:, None]).view(())


@replaces("_grouped_mm")
def _grouped_mm(
    a: Tensor,
    b: Tensor,
    ends: Tensor | None = None,
    bias: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """A product for each expert. `ends` cuts up the factors that are not stacks of matrices."""
    if bias is not None or dtype not in (None, a.dtype):
        raise Undefined("with a bias or another out_dtype")
    if ends is None:
        return _bmm(a, b)
    if (a.ndim, b.ndim) == (3, 2):
        return _grouped_mm(b.mT, a.mT, ends).mT.contiguous()
    if a.ndim != 2 or b.ndim not in (2, 3) or ends.ndim != 1 or a.shape[1] != b.shape[-2]:
        raise RuntimeError(
            f"shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied in groups with "
            f"offsets of size {list(ends.shape)}"
        )
    edges, size = [0, *ends.tolist()], a.shape[0 if b.ndim == 3 else 1]
    if edges != sorted(edges) or edges[-1] > size or b.ndim == 3 and len(b) != len(ends):
        raise RuntimeError(f"expected an offset for each group, ascending from 0 to at most {size}")
    groups = [slice(*it) for it in itertools.pairwise(edges)]
    y = a.new_zeros((len(a), b.shape[2]) if b.ndim == 3 else (len(ends), len(a), b.shape[1]))
    for i, group in enumerate(groups):
        if group.start < group.stop:
            left, right, out = (
                (a[group], b[i], y[group]) if b.ndim == 3 else (a[:, group], b[group], y[i])
            )
            _check(left, right, 2, 2)
            matmul(left, right, chained=is_chained(), out=out)
    return y


def _as_one_matrix(below: Function, x: Tensor, *others: Any) -> Tensor:
    *batch, width = x.shape
    rows = below(x.reshape(math.prod(batch), width), *others)
    return torch.ops.aten._unsafe_view.default(rows, [*batch, rows.shape[1]])


@composes("linear")
def _linear(below: Function, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """PyTorch rounds the bias in with the product only if the input is contiguous."""
    if x.ndim in (0, 2) or weight.ndim != 2 or bias is not None and bias.ndim > 1:
        return below(x, weight, bias)
    return _as_one_matrix(below, x, weight, bias)


@without_gradients("linear")
def _linear_at_once(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    if not x.ndim or weight.ndim != 2 or weight.dtype != x.dtype or x.shape[-1] != weight.shape[1]:
        return None
    if bias is not None and (bias.ndim != 1 or bias.dtype != x.dtype):
        return None
    *batch, width = x.shape
    count, outputs = math.prod(batch), weight.shape[0]
    y = x.new_empty((*batch, outputs))
    rows = y.view(count, outputs)
    matmul(x.reshape(count, width), weight.t(), bias=bias, chained=is_chained(), out=rows)
    return y


@composes("matmul")
def _matmul(below: Function, a: Tensor, b: Tensor) -> Tensor:
    """PyTorch chooses between `mm` and `bmm` by strides and sizes. Here the ranks decide."""
    if a.ndim > 2 and b.ndim == 2:
        return _as_one_matrix(below, a, b)
    if a.ndim == 2 and b.ndim > 2:
        return _as_one_matrix(below, b.mT, a.mT).mT.contiguous()
    if a.ndim == b.ndim == 3 and len(a) != len(b):
        batch = torch.broadcast_shapes(a.shape[:1], b.shape[:1])
        a, b = (it.expand(*batch, -1, -1) for it in (a, b))
    return below(a, b)


@composes("einsum")
def _einsum(below: Function, equation: str, operands: list[Tensor], *, path: Any = None) -> Tensor:
    """From left to right, since the path that opt_einsum finds depends on the batch's size."""
    return below(equation, operands)
