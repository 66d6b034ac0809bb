"""Random fills whose elements depend on a key and on their row-major index alone.

Each fill takes its key from PyTorch's CPU generator, whatever the device. So whatever seeds, saves
or restores that generator does the same for these.
"""

import math
from functools import partial

import torch
from torch import Generator, Tensor

from .. import _core
from . import _kernels

# The CPU generators that stand in for CUDA ones, by the seed and the offset that they have reached.
_stand_ins: dict[tuple[int, int], Generator] = {}
_MOST_STAND_INS = 64
# PyTorch keeps a CUDA generator's offset a multiple of this.
_OFFSET_STEP = 4


def _draw(count: int, generator: Generator | None) -> list[int]:
    """This `random_` is the one operator here that must reach PyTorch's own kernel."""
    words = torch.empty(count, dtype=torch.int64, device="cpu")
    return list(words.random_(generator=generator).tolist())


def _next_key(generator: Generator | None) -> int:
    if generator is None or generator.device.type == "cpu":
        return _draw(1, generator)[0]
    if any(generator is default for default in torch.cuda.default_generators):
        return _draw(1, None)[0]
    # A CUDA generator gives the keys that a CPU generator with its seed would.
    seed, offset = generator.initial_seed(), generator.get_offset()
    stand_in = _stand_ins.pop((seed, offset), None)
    if stand_in is None:
        stand_in = Generator().manual_seed(seed)
        for left in range(offset // _OFFSET_STEP, 0, -65536):
            _draw(min(left, 65536), stand_in)
    if len(_stand_ins) >= _MOST_STAND_INS:
        _stand_ins.clear()
    key = _draw(1, stand_in)[0]
    generator.set_offset(offset + _OFFSET_STEP)
    _stand_ins[seed, offset + _OFFSET_STEP] = stand_in
    return key


def uniform_(x: Tensor, low: float, high: float, generator: Generator | None = None) -> Tensor:
    """From `low` up to, but without, `high`."""
    largest = torch.finfo(x.dtype).max if x.is_floating_point() else math.inf
    if not -largest <= low <= high <= largest:
        raise ValueError(f"reprosum: [{low}, {high}) is not an interval of {x.dtype}")
    _core.layer_uniform(x, low, high, partial(_next_key, generator))
    return x


def normal_(x: Tensor, mean: float, std: float, generator: Generator | None = None) -> Tensor:
    if not std >= 0:
        raise ValueError(f"reprosum: a standard deviation cannot be {std}")
    _core.layer_normal(x, mean, std, partial(_next_key, generator))
    return x


def integers_(x: Tensor, low: int, high: int, generator: Generator | None = None) -> Tensor:
    """From `low` up to, but without, `high`. A floating-point type rounds them."""
    if x.dtype == torch.bool:
        lowest, highest = 0, 1
    elif x.is_floating_point() or x.is_complex():
        highest = min(int(torch.finfo(x.dtype).max), 2**63 - 1)
        lowest = -highest
    else:
        lowest, highest = torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max
    if not lowest <= low < high <= highest + 1:
        raise ValueError(f"reprosum: [{low}, {high}) is empty, or does not fit {x.dtype}")
    signed_low = low if low < 2**63 else low - 2**64
    _core.layer_integers(x, signed_low, high - 1 - low, partial(_next_key, generator))
    return x


def _check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"reprosum: a probability must be from 0 to 1, not {p}")


def bernoulli_(x: Tensor, p: Tensor | float, generator: Generator | None = None) -> Tensor:
    """1 with the probability `p`, and otherwise 0. A tensor of them is not checked."""
    if not isinstance(p, Tensor):
        _check_probability(p)
    _core.layer_bernoulli(x, p, partial(_next_key, generator))
    return x


def dropout(x: Tensor, p: float) -> tuple[Tensor, Tensor]:
    """The result, and the mask of the elements that it kept."""
    _check_probability(p)
    kept = bernoulli_(x.new_empty(x.shape, dtype=torch.bool), 1 - p)
    return _kernels.apply("masked_scale", x, kept, 1 / (1 - p) if p < 1 else 0), kept
