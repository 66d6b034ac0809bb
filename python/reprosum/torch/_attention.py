"""Scaled dot-product attention, in tiles of whole rows of scores, which backward recomputes.

A masked key has a weight of exactly 0, and the product with the values is exact with either kind of
products. So an output depends neither on padding nor on the other queries.
"""

import itertools
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _random
from ._dispatch import FLOATS, Function, are_readable, composes, is_chained, stock
from ._kernels import apply, matmul, softmax, softmax_backward

# The gradient of a key or a value is rounded once for each block of this many queries.
_QUERIES = 512
# Tiles are the same on every device, as dropout draws its mask for each.
_MOST_SCORES = 1 << 25


class _Options(NamedTuple):
    scale: float
    is_causal: bool
    dropout: float
    seed: int
    chained: bool


class _Tile(NamedTuple):
    """Indices into tensors of samples, heads and positions, or None where there is one tile."""

    number: int = 0
    first_query: int = 0
    queries: tuple[slice, ...] | None = None
    keys: tuple[slice, ...] | None = None
    scores: tuple[slice, ...] | None = None


_WHOLE = _Tile()


def _part(x: Tensor, index: tuple[slice, ...] | None) -> Tensor:
    return x if index is None else x[index]


def _tiles(q: Tensor, k: Tensor, is_causal: bool) -> list[_Tile]:
    (samples, heads, length, _), (_, key_heads, key_length, _) = q.shape, k.shape
    if length <= _QUERIES and samples * heads * length * key_length <= _MOST_SCORES:
        return [_WHOLE]
    tiles = []
    group = heads // key_heads
    fitting = max(1, _MOST_SCORES // (group * min(length, _QUERIES) * key_length))
    steps = max(1, fitting // key_heads), min(fitting, key_heads), _QUERIES
    starts = (range(0, size, step) for size, step in zip((samples, key_heads, length), steps))
    for number, corner in enumerate(itertools.product(*starts)):
        batch, shared, rows = (slice(start, start + step) for start, step in zip(corner, steps))
        queries = batch, slice(shared.start * group, shared.stop * group), rows
        columns = slice(rows.stop if is_causal else None)
        tiles.append(
            _Tile(number, rows.start, queries, (batch, shared, columns), (*queries, columns))
        )
    return tiles


def _matrices(x: Tensor, heads: int) -> Tensor:
    """One for each head of keys, at even steps. The heads of queries that share it are stacked."""
    samples, own_heads, _, width = x.shape
    if own_heads != heads:
        x = x.reshape(samples, heads, -1, width)
    return x if samples == 1 or heads == 1 or x.stride(0) == heads * x.stride(1) else x.contiguous()


def _weights(
    q: Tensor, k: Tensor, mask: Tensor | None, tile: _Tile, options: _Options
) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices of the tile's queries and keys, and its weights before dropout."""
    q, k = _part(q, tile.queries), _part(k, tile.keys)
    heads = k.shape[1]
    queries, keys = _matrices(q, heads), _matrices(k, heads)
    scores = matmul(queries, keys.mT, dtype=torch.float32, chained=options.chained)
    is_grouped = q.shape[1] != heads
    by_head = scores.view(*q.shape[:3], -1) if is_grouped else scores
    weights = softmax(
        by_head,
        safe=True,
        scale=options.scale,
        mask=None if mask is None else _part(mask, tile.scores),
        causal_offset=tile.first_query if options.is_causal else None,
        dtype=q.dtype,
        out=by_head if q.dtype == torch.float32 else None,
    )
    return queries, keys, weights.view(scores.shape) if is_grouped else weights


def _dropped(x: Tensor, tile: _Tile, options: _Options) -> Tensor:
    if not options.dropout:
        return x
    kept, chance = torch.empty_like(x, dtype=torch.bool), 1 - options.dropout
    with stock():
        _random.bernoulli_(kept, chance, torch.Generator().manual_seed(options.seed + tile.number))
    return apply("masked_scale", x, kept, 1 / chance if chance else 0.0)


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, options: _Options) -> Tensor:
    y = None
    for tile in _tiles(q, k, options.is_causal):
        weights = _dropped(_weights(q, k, mask, tile, options)[2], tile, options)
        part = matmul(weights, _matrices(_part(v, tile.keys), weights.shape[1]))
        if tile is _WHOLE and q.shape[1] == k.shape[1]:
            return part
        shape = (*q.shape[:3], v.shape[3])
        if tile is _WHOLE:
            return torch.ops.aten._unsafe_view.default(part, shape)
        y = q.new_empty(shape) if y is None else y
        target = y[tile.queries]
        target.copy_(part.view(target.shape))
    return y


class _Attention(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        context: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, options: _Options
    ) -> Tensor:
        context.save_for_backward(q, k, v, mask)
        context.options = options
        return _attend(q, k, v, mask, options)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (q, k, v, mask), options = context.saved_tensors, context.options
        wide = torch.float32 if q.shape[2] > _QUERIES else q.dtype
        gradients: list[Any] = [None] * 4

        def add(which: int, like: Tensor, index: tuple[slice, ...] | None, part: Tensor) -> None:
            if index is None:
                gradients[which] = part.view(like.shape)
                return
            if gradients[which] is None:
                gradients[which] = like.new_zeros(like.shape, dtype=part.dtype)
            target = gradients[which][index]
            apply("add", target, part.view(target.shape), 1.0, out=target)

        def product(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
            return matmul(a, b, dtype=dtype, chained=options.chained)

        for tile in _tiles(q, k, options.is_causal):
            queries, keys, weights = _weights(q, k, mask, tile, options)
            values = _matrices(_part(v, tile.keys), keys.shape[1])
            of_y = _matrices(_part(grad, tile.queries), keys.shape[1])
            add(2, v, tile.keys, product(_dropped(weights, tile, options).mT, of_y, wide))
            of_weights = _dropped(product(of_y, values.mT, torch.float32), tile, options)
            if context.needs_input_grad[3]:
                add(3, mask, tile.scores, softmax_backward(of_weights, weights, dtype=mask.dtype))
            of_scores = softmax_backward(of_weights, weights, scale=options.scale, dtype=q.dtype)
            del weights, of_weights
            add(0, q, tile.queries, product(of_scores, keys, q.dtype))
            add(1, k, tile.keys, product(of_scores.mT, queries, wide))
        return *gradients, None


def _check(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float) -> None:
    if not q.dtype == k.dtype == v.dtype:
        raise RuntimeError(
            f"Expected query, key, and value to have the same dtype, but got {q.dtype}, {k.dtype} "
            f"and {v.dtype}"
        )
    if min(q.ndim, k.ndim, v.ndim) < 2 or q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise RuntimeError(
            f"query, key and value of sizes {list(q.shape)}, {list(k.shape)} and {list(v.shape)} "
            "do not fit each other"
        )
    if mask is not None and mask.dtype not in (torch.bool, torch.float32, q.dtype):
        raise RuntimeError(f"attn_mask must be bool, float32 or {q.dtype}, but got {mask.dtype}")
    if not 0 <= dropout <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {dropout}")


def _broadcast(q: Tensor, k: Tensor, v: Tensor, grouped: bool) -> list[Tensor]:
    """With the same axes before that of the heads, and as many heads of values as of keys."""
    q, k, v = (it[(None,) * (4 - it.ndim)] for it in (q, k, v))
    if grouped and k.shape[-3] != v.shape[-3]:
        k, v = (it.repeat_interleave(q.shape[-3] // it.shape[-3], -3) for it in (k, v))
    shared = 3 if grouped else 2
    batch = torch.broadcast_shapes(*(it.shape[:-shared] for it in (q, k, v)))
    return [it.expand(*batch, *it.shape[-shared:]) for it in (q, k, v)]


@composes("scaled_dot_product_attention")
def _scaled_dot_product_attention(
    _below: Function,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    _check(q, k, v, mask, dropout)
    if not (q.dtype in FLOATS and are_readable(q, k, v, mask) and q.numel() and v.numel()):
        if mask is not None and mask.dtype == torch.bool:
            mask = torch.where(mask, 0.0, -math.inf).to(q.dtype)
        return torch._scaled_dot_product_attention_math(
            q, k, v, mask, dropout, is_causal, scale=scale, enable_gqa=enable_gqa
        )[0]
    rank = max(q.ndim, k.ndim, v.ndim)
    if not (q.ndim == k.ndim == v.ndim == 4 and q.shape[:2] == k.shape[:2] == v.shape[:2]):
        q, k, v = _broadcast(q, k, v, enable_gqa)
        if q.shape[-3] % k.shape[-3]:
            raise RuntimeError("the number of heads in key and value must divide that in query")
    rows = q.shape[:-1]
    if mask is not None:
        mask = mask.expand(*rows, k.shape[-2])
    if rank > 4:
        q, k, v = (it.flatten(0, -4) for it in (q, k, v))
        mask = None if mask is None else mask.flatten(0, -4)
    seed = int(torch.randint(1 << 62, (), device="cpu")) if dropout else 0
    scale = 1 / math.sqrt(q.shape[3]) if scale is None else scale
    options = _Options(scale, is_causal, dropout, seed, is_chained())
    y = (_Attention.apply if torch.is_grad_enabled() else _attend)(q, k, v, mask, options)
    return y if rank == 4 else y.view((*rows, -1)[-rank:])
