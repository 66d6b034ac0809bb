"""Checks each instruction set and device against known bits, and times its sum."""

import sys
import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from . import __version__, _core

PUBLISHED_BITS = 0x430FC878C605717F
TIMED_TERMS = 30_000_000


def published_million() -> NDArray[np.float64]:
    """libstdc++'s uniform_real_distribution(-1e12, 1e12) on mt19937(1)."""
    words = np.random.RandomState(1).randint(0, 2**32, 2_000_000, np.uint32).astype(np.float64)
    return (words[::2] + words[1::2] * 2.0**32) * 2.0**-64 * 2e12 - 1e12


def bits_of_sum(place: _core.Place, x: NDArray[np.float64]) -> int:
    out = np.empty(())
    _core.State.of(place, x, 0).write_value(out)
    return int(out.view(np.uint64))


def fastest(work: Callable[..., object], *arguments: object) -> float:
    return min(timeit.repeat(lambda: work(*arguments), number=1, repeat=5))


def report(name: str, bits: int, ours: float, plain: float, plain_name: str) -> bool:
    verdict = "right bits" if bits == PUBLISHED_BITS else f"WRONG BITS {bits:#x}"
    speeds = (
        f"{TIMED_TERMS / ours / 1e9:7.2f} G/s, {plain_name} {TIMED_TERMS / plain / 1e9:.2f} G/s"
    )
    print(f"{name:32} {verdict} {speeds}")
    return bits == PUBLISHED_BITS


def main() -> int:
    print(f"reprosum {__version__}: billions of float64 terms a second")
    known = published_million()
    x = np.resize(known, TIMED_TERMS)
    plain = fastest(np.sum, x)
    verdicts = []
    for name in _core.instruction_sets():
        place = _core.on_cpu(0, name)
        ours = fastest(bits_of_sum, place, x)
        verdicts.append(report(f"cpu {name}", bits_of_sum(place, known), ours, plain, "numpy.sum"))
    for device, name in enumerate(_core.cuda_devices()):
        bits = bits_of_sum(_core.on_cuda(device, 0), known)
        times = _core.time_cuda_sums(device, TIMED_TERMS)
        verdicts.append(report(f"cuda:{device} {name}", bits, *times, "memory"))
    if why := _core.why_no_cuda():
        print(f"no CUDA device: {why}")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
