"""Writes through an index that may name an element more than once.

Terms that meet are added exactly, and their rounded total is added to the element. Of plain writes,
the last one stays.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import reprosum

from ._dispatch import FLOATS, Function, Undefined, composes, replaces, stock
from ._elementwise import canonical

aten = torch.ops.aten


def totals(terms: Tensor, keys: Tensor, groups: int, axis: int = 0) -> Tensor:
    """The sum for each key, in float32 at least. There is a key for each position on the axis."""
    dtype = torch.promote_types(terms.dtype, torch.float32)
    terms, keys = terms.detach(), keys.long().contiguous()
    if terms.numel() and groups <= len(keys):
        return reprosum.group_sum(terms, keys, groups, axis=axis, dtype=dtype)
    result = terms.new_zeros((*terms.shape[:axis], groups, *terms.shape[axis + 1 :]), dtype=dtype)
    if not terms.numel():
        return result
    # Most groups are empty, as in an embedding's gradient, so only those that occur are summed.
    with stock():
        ranks = torch.searchsorted(keys.sort().values, keys)
    sums = reprosum.group_sum(terms, ranks, len(keys), axis=axis, dtype=dtype, check=False)
    with stock():
        return result.index_copy_(axis, keys, sums.index_select(axis, ranks))


def _last_writers(keys: Tensor) -> Tensor:
    """For each key, the last position at which it occurs."""
    keys = keys.contiguous()
    with stock():
        ordered, order = keys.sort(stable=True)
        return order[torch.searchsorted(ordered, keys, right=True) - 1]


def _check_types(x: Tensor, source: Tensor) -> None:
    if x.dtype != source.dtype:
        raise RuntimeError(f"self ({x.dtype}) and source ({source.dtype}) must have the same dtype")


def _check_index(index: Tensor) -> None:
    if index.numel() and index.dtype not in (torch.int32, torch.int64):
        raise RuntimeError(f"expected dtype int32 or int64 for index, but got {index.dtype}")


def _plus(x: Tensor, sums: Tensor, alpha: float = 1) -> Tensor:
    return torch.add(x, sums.view(x.shape), alpha=alpha).to(x.dtype).contiguous()


@replaces("index_add", doubles=True)
def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    _check_types(x, source)
    _check_index(index)
    shape, source = list(x.shape or [1]), torch.atleast_1d(source)
    groups, shape[dim] = shape[dim], index.numel()
    if index.ndim > 1 or list(source.shape) != shape:
        raise RuntimeError(
            f"index_add needs a vector of indices and a source of size {shape}, but got sizes "
            f"{list(index.shape)} and {list(source.shape)}"
        )
    return _plus(x, totals(source, index.flatten(), groups, dim % len(shape)), alpha)


@replaces("index_copy", takes_out=True, doubles=True, integers=True)
def _index_copy(
    x: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None = None
) -> Tensor:
    if index.ndim == 1 and source.ndim and 1 < len(index) == source.shape[dim]:
        source = source.index_select(dim, _last_writers(index))
    with stock():
        return (x.clone() if out is None else out).index_copy_(dim, index, source)


def _scattered(x: Tensor, dim: int, index: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """The position in x of each element of the index, and the elements that go there."""
    _check_types(x, source)
    _check_index(index)
    x, index, source = torch.atleast_1d(x, index, source)
    if index.ndim != source.ndim or any(i > n for i, n in zip(index.shape, source.shape)):
        raise RuntimeError(f"Expected index {list(index.shape)} to fit src {list(source.shape)}")
    keys = torch.zeros((), dtype=torch.int64, device=x.device)
    for axis, size in enumerate(x.shape):
        places = torch.arange(size, device=x.device).view(size, *[1] * (x.ndim - axis - 1))
        if axis == range(x.ndim)[dim]:
            # This also checks the index.
            keys = keys * size + places.expand(x.shape).gather(dim, index)
        else:
            keys = keys * size + places[: index.shape[axis]]
    return keys.flatten(), source[tuple(map(slice, index.shape))].flatten()


def _is_one_index_for_rows(x: Tensor, dim: int, index: Tensor, source: Tensor) -> bool:
    """As graph networks expand theirs."""
    if not 1 < x.ndim == index.ndim or index.shape != source.shape or not index.numel():
        return False
    others = (it for it in range(x.ndim) if it != range(x.ndim)[dim])
    return all(index.shape[it] == x.shape[it] and index.stride(it) == 0 for it in others)


def _scattered_totals(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    if _is_one_index_for_rows(x, dim, index, source):
        _check_types(x, source)
        _check_index(index)
        keys = index.as_strided([index.shape[dim]], [index.stride(dim)])
        return totals(source, keys, x.shape[dim], dim % x.ndim)
    keys, terms = _scattered(x, dim, index, source)
    return totals(terms, keys, x.numel()).view(x.shape)


@replaces("scatter_add", doubles=True)
def _scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _plus(x, _scattered_totals(x, dim, index, source)) if index.numel() else x.clone()


@replaces("scatter.src", takes_out=True, doubles=True, integers=True)
def _scatter(
    x: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None = None
) -> Tensor:
    if index.ndim and index.numel() and index.shape[dim] > 1:
        keys, values = _scattered(x, dim, index, source)
        source = values[_last_writers(keys)].view(index.shape)
    with stock():
        return (x.clone() if out is None else out).scatter_(dim, index, source)


@replaces("scatter.reduce", "scatter.value_reduce", doubles=True)
def _scatter_with(x: Tensor, dim: int, index: Tensor, source: Any, *, reduce: str) -> Tensor:
    if reduce != "add":
        raise Undefined(f"with reduce={reduce!r}")
    source = source if isinstance(source, Tensor) else x.new_full(index.shape, source)
    return _scatter_add(x, dim, index, source)


@replaces("scatter_reduce.two", doubles=True)
def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    if reduce in ("amax", "amin", "max", "min"):
        with stock():
            result = x.scatter_reduce(dim, index, source, reduce, include_self=include_self)
        return canonical(result)
    if reduce not in ("sum", "mean"):
        raise Undefined(f"with reduce={reduce!r}")
    if not index.numel():
        return x.clone()
    sums = _scattered_totals(x, dim, index, source)
    sums.add_(x if include_self else x.scatter(dim, index, 0))
    if reduce == "mean":
        counts = torch.full_like(x, include_self, dtype=torch.int64)
        counts.scatter_add_(dim, index, counts.new_ones(()).expand(index.shape))
        sums.div_(counts.clamp_min_(1))
    return sums.to(x.dtype)


@replaces("index_reduce", doubles=True)
def _index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    shape = [-1 if it == range(source.ndim)[dim] else 1 for it in range(source.ndim)]
    index = index.long().view(shape).expand(source.shape)
    return _scatter_reduce(x, dim, index, source, reduce, include_self=include_self)


def _integer_indices(x: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """By axis. They are checked, not negative, and of one shape."""
    by_axis: list[Tensor | None] = []
    for it in indices:
        if it is None or it.dtype not in (torch.bool, torch.uint8):
            by_axis.append(it)
        elif it.shape == x.shape[len(by_axis) : len(by_axis) + it.ndim]:
            by_axis.extend(it.nonzero().unbind(1))
        else:
            raise IndexError(f"a mask of size {list(it.shape)} does not fit {list(x.shape)}")
    checked = {
        axis: aten.index.Tensor(torch.arange(x.shape[axis], device=x.device), [it])
        for axis, it in enumerate(by_axis)
        if it is not None
    }
    return dict(zip(checked, torch.broadcast_tensors(*checked.values())))


@replaces("_index_put_impl_", doubles=True, integers=True)
def _index_put_(
    x: Tensor,
    indices: list[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    if accumulate:
        is_exact = not x.is_floating_point()
    else:
        may_repeat = (
            it is not None and it.dtype != torch.bool and it.numel() > 1 for it in indices
        )
        is_exact = values.numel() == 1 or not any(may_repeat)
    if is_exact:
        with stock():
            return aten._index_put_impl_.default(x, indices, values, accumulate, unsafe)
    _check_types(x, values)
    by_axis = _integer_indices(x, indices)
    axes, shape = list(by_axis), next(iter(by_axis.values())).shape
    keys = torch.zeros((), dtype=torch.int64, device=x.device)
    for axis, index in by_axis.items():
        keys = keys * x.shape[axis] + index
    target = x.movedim(axes, list(range(len(axes))))
    row = target.shape[len(axes) :]
    # As in NumPy, the index's axes stay in place if the indexed axes are neighbours.
    place = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    values = values.to(x.device).expand((*row[:place], *shape, *row[place:]))
    values = values.movedim(list(range(place, place + len(shape))), list(range(len(shape))))
    keys, values = keys.flatten(), values.reshape((keys.numel(), *row))
    if accumulate:
        target.add_(totals(values, keys, math.prod(target.shape[: len(axes)])).view(target.shape))
    else:
        flat = [it.flatten() for it in by_axis.values()]
        values = values[_last_writers(keys)]
        with stock():
            aten._index_put_impl_.default(target, flat, values)
    return x


@replaces("put_", doubles=True, integers=True)
def _put_(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    _check_index(index)
    if index.numel() != source.numel():
        raise IndexError(f"put_ got {index.numel()} indices for {source.numel()} elements")
    flat = x.flatten().clone().index_put_([index.flatten()], source.flatten(), accumulate)
    return x.copy_(flat.view(x.shape))


@composes("embedding_bag.padding_idx")
def _embedding_bag(
    _below: Function,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    divides_by_count: bool,
    mode: int,
    sparse: bool,
    factors: Tensor | None,
    has_last_offset: bool,
    padding_index: int | None,
) -> tuple[Tensor, ...]:
    """PyTorch's other three results serve only its own backward pass."""
    is_valid = (offsets[:1] == 0).all() & (offsets.diff() >= 0).all()
    torch._assert_async(
        is_valid & (offsets <= len(indices)).all(),
        "offsets must start at 0, and ascend to at most the number of indices",
    )
    count = len(offsets) - has_last_offset
    places = torch.arange(len(indices), device=indices.device)
    bags = torch.searchsorted(offsets, places, right=True) - 1
    # What is left out goes to one more bag.
    if padding_index is not None:
        bags.masked_fill_(indices == range(len(weight))[padding_index], count)
    rows = torch.embedding(weight, indices, -1, divides_by_count, sparse)
    rows = rows if factors is None else rows * factors[:, None]
    index, zeros = bags[:, None].expand(rows.shape), rows.new_zeros(count + 1, rows.shape[1])
    reduced = zeros.scatter_reduce(
        0, index, rows, ("sum", "mean", "amax")[mode], include_self=False
    )
    return reduced[:count].clone(), bags, bags, bags


@replaces("embedding_dense_backward", doubles=True)
def _embedding_backward(
    grad: Tensor, indices: Tensor, rows: int, padding_index: int, divides_by_count: bool
) -> Tensor:
    keys = indices.flatten()
    sums = totals(grad.reshape(len(keys), grad.shape[-1]), keys, rows)
    if divides_by_count:
        sums.div_(keys.bincount(minlength=rows).clamp_min_(1)[:, None])
    if padding_index >= 0:
        sums[padding_index].zero_()
    return sums.to(grad.dtype)


@replaces("embedding_renorm_")
def _embedding_renorm_(weight: Tensor, indices: Tensor, limit: float, order: float) -> Tensor:
    keys = indices.flatten().long()
    rows = weight.index_select(0, keys).float()
    norms = torch.linalg.vector_norm(rows, order, 1, True)
    rows = torch.where(norms > limit, rows * (limit / (norms + 1e-7)), rows)
    return weight.index_copy_(0, keys, rows.to(weight.dtype))


@replaces("histc", doubles=True)
def _histc(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Tensor:
    if low == high and x.numel():
        low, high = (it.item() for it in x.aminmax())
    if low == high:
        low, high = low - 1, high + 1
    if bins < 1 or not -math.inf < low < high < math.inf:
        raise RuntimeError(f"histc needs bins and a finite range, but got {bins} in {low, high}")
    values = x.flatten().to(torch.float32 if x.dtype in FLOATS else torch.float64)
    first, last = (values.new_full((), it) for it in (low, high))
    places = ((values - first) * bins / (last - first)).clamp_max(bins - 1)
    # What is left out goes to one more bin.
    keys = torch.where((values >= first) & (values <= last), places, bins).long()
    counts = keys.new_zeros(bins + 1).scatter_add_(0, keys, torch.ones_like(keys))
    return counts[:bins].to(x.dtype, copy=True)


@replaces("bincount", doubles=True, integers=True)
def _bincount(keys: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    with stock():
        counts = keys.bincount(minlength=minlength)
    if weights is None:
        return counts
    if weights.shape != keys.shape:
        raise RuntimeError("weights should be 1-d and have the same length as input")
    return totals(
        weights if weights.dtype == torch.float32 else weights.double(), keys, len(counts)
    )


@replaces("unfold_backward", doubles=True)
def _unfold_backward(grad: Tensor, shape: list[int], dim: int, size: int, step: int) -> Tensor:
    if not shape:
        return grad.sum().to(grad.dtype)
    dim %= len(shape)
    keys = torch.arange(shape[dim], device=grad.device).unfold(0, size, step).flatten()
    terms = grad.movedim(-1, dim + 1).flatten(dim, dim + 1)
    return totals(terms, keys, shape[dim], dim).to(grad.dtype)
