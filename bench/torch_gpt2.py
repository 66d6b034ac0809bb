"""A GPT-2 of 124M weights in reprosum.torch's mode, beside stock eager PyTorch.

FILE.json gets the rows in the form that the C++ benchmark writes, with each side's peak memory.
"""

import argparse
import contextlib
import importlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from python_comparison import CORES, Call, Comparison

from reprosum.torch import reproducible

PROMPT, NEW_TOKENS = 128, 16
Mode = Callable[[], AbstractContextManager[object]]


def gpt2(device: str) -> Any:
    transformers = importlib.import_module("transformers")
    with torch.device(device):
        # Without dropout, as language models are mostly trained.
        return transformers.GPT2LMHeadModel(transformers.GPT2Config()).eval()


def tokens(model: Any, *shape: int) -> torch.Tensor:
    return torch.randint(model.config.vocab_size, shape, device=model.device)


def training(model: Any) -> Call:
    batch = tokens(model, 8, 512)

    def step() -> None:
        model(batch, labels=batch, use_cache=False).loss.backward()
        model.zero_grad()

    return step


def forward(model: Any) -> Call:
    return partial(torch.no_grad()(model), tokens(model, 1, 512), use_cache=False)


def decoding(model: Any, batch: int) -> Call:
    """Greedy, after a prompt that is read once and is not timed."""
    prompt = tokens(model, batch, PROMPT)
    with torch.no_grad():
        cache = model(prompt, logits_to_keep=1).past_key_values

    def decode() -> None:
        token = prompt[:, -1:]
        with torch.no_grad():
            for _ in range(NEW_TOKENS):
                token = model(token, past_key_values=cache).logits.argmax(-1)
        cache.crop(-NEW_TOKENS)

    return decode


def cases(device: str) -> Iterator[tuple[str, int, float, Mode, Call]]:
    """A name, the number of tokens, the target, the mode and the work."""
    model = gpt2(device)
    if device == "cpu":
        yield "forward-1x512/float32", 512, 0.33, reproducible, forward(model)
        yield "decoding-1/float32", NEW_TOKENS, 0.5, reproducible, decoding(model, 1)
        return
    chained = partial(reproducible, products="chained")
    for name, target, mode in ("float32", 0.5, reproducible), ("bfloat16-chained", 0.45, chained):
        model.to(getattr(torch, name.partition("-")[0]))
        yield f"training-8x512/{name}", 8 * 512, target, mode, training(model)
        for batch in 1, 32:
            yield f"decoding-{batch}/{name}", batch * NEW_TOKENS, 0.5, mode, decoding(model, batch)


def peak_bytes(device: str, call: Call) -> int:
    """Of PyTorch's allocator on a GPU, and of the whole process on the CPU."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        call()
        return int(torch.cuda.max_memory_allocated())
    Path("/proc/self/clear_refs").write_text("5")
    call()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def print_profile(call: Call) -> None:
    with torch.profiler.profile() as profile:
        call()
    order = "self_device_time_total" if torch.cuda.is_available() else "self_cpu_time_total"
    print(profile.key_averages().table(sort_by=order, row_limit=25, max_name_column_width=70))


def rows(device: str, rounds: int, profiles: bool) -> Iterator[dict[str, Any]]:
    where = "torch-cuda" if device == "cuda" else f"torch-{CORES}"
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    for name, n, target, mode, stock in cases(device):

        def ours(mode: Mode = mode, work: Call = stock) -> None:
            with mode():
                work()

        label = "stock PyTorch"
        row = Comparison(
            f"{where}/gpt2-{name}", n, label, target, ours, stock, 1, rounds, wait
        ).run()
        # Some sandboxes do not let a process reset its peak.
        with contextlib.suppress(OSError, IndexError):
            baseline, peak = peak_bytes(device, stock), peak_bytes(device, ours)
            row |= {"peak_bytes": peak, "baseline_peak_bytes": baseline}
            sizes = f"{peak / 2**20:12.0f} MiB{baseline / 2**20:12.0f} MiB"
            print(f"{'  peak memory':58} {sizes}{peak / baseline:7.2f}")
        if profiles:
            print_profile(ours)
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE.json")
    parser.add_argument("--device", choices=["cuda", "cpu"], action="append", help="or all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--profile", action="store_true", help="print where the mode's time goes")
    given = parser.parse_args()
    devices = given.device or ["cuda", "cpu"][not torch.cuda.is_available() :]
    found = [row for device in devices for row in rows(device, given.rounds, given.profile)]
    given.file.write_text(json.dumps({"benchmarks": found}, indent=1))


if __name__ == "__main__":
    main()
