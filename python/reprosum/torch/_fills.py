"""Random fills, dropout and ranges."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from . import _random
from ._dispatch import Function, composes, replaces, stock, write
from ._kernels import apply


def _drawn(fill: Function, *args: Any) -> Any:
    """The generator takes its key from PyTorch's own."""
    with stock():
        return fill(*args)


@replaces("uniform_")
def _uniform_(
    x: Tensor, low: float = 0, high: float = 1, *, generator: Generator | None = None
) -> Tensor:
    return _drawn(_random.uniform_, x, low, high, generator)


@replaces("normal_")
def _normal_(
    x: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    return _drawn(_random.normal_, x, mean, std, generator)


@replaces("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def _normal(mean: Any, std: Any = 1.0, *, generator: Generator | None = None) -> Tensor:
    torch._assert_async(torch.as_tensor(std >= 0).all(), "normal expects std >= 0.0")
    like = torch.broadcast_tensors(*(it for it in (mean, std) if isinstance(it, Tensor)))[0]
    noise = _normal_(like.new_empty(like.shape, dtype=torch.float32), generator=generator)
    return apply("multiply_add", noise, std, mean, dtype=like.dtype)


@replaces("random_.from", doubles=True, integers=True)
def _random_from_(
    x: Tensor, low: int, high: int | None, *, generator: Generator | None = None
) -> Tensor:
    if high is None and x.is_floating_point():
        high = int(2 / torch.finfo(x.dtype).eps) + 1
    elif high is None:
        high = 2 if x.dtype == torch.bool else torch.iinfo(x.dtype).max + 1
    return _drawn(_random.integers_, x, low, high, generator)


@replaces("random_", "random_.to", doubles=True, integers=True)
def _random_to_(
    x: Tensor, high: int | None = None, *, generator: Generator | None = None
) -> Tensor:
    return _random_from_(x, 0, high, generator=generator)


@replaces("bernoulli_.float", "bernoulli_.Tensor", doubles=True, integers=True)
def _bernoulli_(x: Tensor, p: Any = 0.5, *, generator: Generator | None = None) -> Tensor:
    if isinstance(p, Tensor):
        torch._assert_async(((p >= 0) & (p <= 1)).all(), "bernoulli_ expects p to be in [0, 1]")
        p = p.to(x.device, torch.float32)
    return _drawn(_random.bernoulli_, x, p, generator)


@replaces("bernoulli", doubles=True)
def _bernoulli(p: Tensor, *, generator: Generator | None = None) -> Tensor:
    return _bernoulli_(torch.empty_like(p), p, generator=generator)


@replaces("exponential_")
def _exponential_(x: Tensor, rate: float = 1, *, generator: Generator | None = None) -> Tensor:
    if not rate > 0:
        raise RuntimeError(f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    # The middles of 2^23 steps, so that the result is neither 0 nor infinite.
    steps = _random_to_(x.new_empty(x.shape, dtype=torch.float32), 1 << 23, generator=generator)
    return apply("div", steps.add_(0.5).mul_(2.0**-23).log_(), -rate, out=x)


@replaces("randperm.generator_out", doubles=True, integers=True)
def _randperm(n: int, *, generator: Generator | None, out: Tensor) -> Tensor:
    keys = _random_to_(out.new_empty(n, dtype=torch.int64), 1 << 62, generator=generator)
    return write(out, keys.argsort().to(out.dtype))


@replaces("multinomial", doubles=True)
def _multinomial(
    weights: Tensor, count: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    if weights.ndim not in (1, 2) or count < 1 or not replacement and count > weights.shape[-1]:
        raise RuntimeError(
            f"cannot draw {count} samples from weights of size {list(weights.shape)}"
        )
    is_valid = ((weights >= 0) & weights.isfinite()).all() & (weights > 0).any(-1).all()
    torch._assert_async(is_valid, "probability tensor contains inf, nan, an element < 0 or only 0")
    if count > 1 and not replacement:
        times = _exponential_(
            weights.new_empty(weights.shape, dtype=torch.float32), generator=generator
        )
        return (weights / times).topk(count).indices
    edges = weights.cumsum(-1, dtype=torch.float64)
    steps = weights.new_empty((*weights.shape[:-1], count), dtype=torch.int64)
    fractions = _random_to_(steps, 1 << 52, generator=generator).double() * 2.0**-52
    return torch.searchsorted(edges, fractions * edges[..., -1:], right=True)


@composes("dropout")
def _dropout(below: Function, x: Tensor, p: float, train: bool) -> Tensor:
    """PyTorch takes this way on CUDA alone."""
    if p == 0 or not train and 0 < p <= 1:
        return x
    if train and 0 < p < 1 and x.numel():
        return torch.native_dropout(x, p, train)[0]
    return below(x, p, train)


@replaces("native_dropout")
def _native_dropout(x: Tensor, p: float, train: bool | None) -> Any:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    return _drawn(_random.dropout, x, p)


@replaces("native_dropout_backward")
def _native_dropout_backward(grad: Tensor, mask: Tensor, scale: float) -> Tensor:
    return apply("masked_scale", grad, mask, scale)


def _counted(out: Tensor) -> Tensor:
    return torch.arange(out.numel(), device=out.device).double().view(out.shape)


@replaces("arange.start_out", doubles=True)
def _arange(start: float, end: float, step: float = 1, *, out: Tensor) -> Tensor:
    """PyTorch checks the arguments and finds the length. The values are computed in float64."""
    with stock():
        torch.arange(start, end, step, out=out)
    return out.copy_(_counted(out) * step + start) if out.is_floating_point() else out


@replaces("linspace.out", doubles=True, integers=True)
def _linspace(start: float, end: float, steps: int, *, out: Tensor) -> Tensor:
    with stock():
        torch.linspace(start, end, steps, out=out)
    if steps < 2:
        return out
    if not out.is_floating_point():
        start, end = math.trunc(start), math.trunc(end)
    step, index = (end - start) / (steps - 1), _counted(out)
    # Each half counts from its own end, which so is met exactly.
    from_end = end - (steps - 1 - index) * step
    return out.copy_(torch.where(index < steps // 2, index * step + start, from_end))
