"""The installed Python package beside NumPy, math.fsum and PyTorch.

Usage: python_bench.py FILE.json, which gets the rows in the form that the C++ benchmark writes.
"""

import importlib.util
import json
import math
import os
import statistics
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import reprosum

N = 10**8
Call = Callable[[], object]


class Comparison(NamedTuple):
    name: str
    n: int
    baseline_name: str
    target: float
    ours: Call
    baseline: Call
    calls: int = 1
    rounds: int = 9
    wait: Call = lambda: None

    def seconds(self, call: Call) -> float:
        def all_calls() -> None:
            for _ in range(self.calls):
                call()
            self.wait()

        return timeit.timeit(all_calls, number=1) / self.calls

    def run(self) -> dict[str, Any]:
        pairs = [
            (self.seconds(self.ours), self.seconds(self.baseline)) for _ in range(self.rounds + 1)
        ]
        ours, baseline = map(statistics.median, zip(*pairs[1:]))
        name, ratio = f"{self.name}/uniform/{self.n}", baseline / ours
        verdict = "!" if ratio < self.target else " "
        times = f"{ours * 1e6:12.1f} us {baseline * 1e6:12.1f} us"
        print(f"{name:58} {times} {ratio:7.2f} {self.target:5.2f}{verdict}")
        return {
            "name": name,
            "seconds": ours,
            "baseline_seconds": baseline,
            "ratio": ratio,
            "target": self.target,
            "label": self.baseline_name,
        }


def comparisons(type_name: str) -> Iterator[Comparison]:
    x = np.random.default_rng(1).uniform(-1, 1, N).astype(type_name)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    where = f"python-{cores}"
    yield Comparison(
        f"{where}/whole-sum/{type_name}",
        N,
        "numpy.sum",
        3 if cores >= 16 else 1,
        partial(reprosum.sum, x),
        partial(np.sum, x),
    )
    # fsum is at its fastest on a view that yields Python floats.
    yield Comparison(
        f"{where}/exact-sum/{type_name}",
        N,
        "math.fsum",
        20,
        partial(reprosum.sum, x, method="exact"),
        partial(math.fsum, x.data),
        rounds=1,
    )
    few = x[:10].copy()
    yield Comparison(
        f"{where}/ten-terms/{type_name}",
        10,
        "numpy.sum",
        1,
        partial(reprosum.sum, few),
        partial(np.sum, few),
        calls=10_000,
    )
    if importlib.util.find_spec("torch") is None:
        return
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        return
    tensor = torch.as_tensor(x, device="cuda")
    on_gpu = partial(Comparison, calls=20, wait=torch.cuda.synchronize)
    yield on_gpu(
        f"python-cuda/whole-sum/{type_name}",
        N,
        "torch.sum",
        0.9,
        partial(reprosum.sum, tensor),
        partial(torch.sum, tensor),
    )
    yield on_gpu(
        f"python-cuda/whole-cumsum/{type_name}",
        N,
        "torch.cumsum",
        0.75,
        partial(reprosum.cumsum, tensor),
        partial(torch.cumsum, tensor, 0),
    )


if __name__ == "__main__":
    rows = [it.run() for type_name in ("float64", "float32") for it in comparisons(type_name)]
    Path(sys.argv[1]).write_text(json.dumps({"benchmarks": rows}, indent=1))
