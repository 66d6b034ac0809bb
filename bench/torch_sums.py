"""Times torch.sum on the GPU as the benchmark times its own calls.

Arguments are cases such as float:10000:10000:0, for a type, rows, columns and an axis.
It prints the seconds of each.
"""

import statistics
import sys

import torch

CALLS = 3
ROUNDS = 9


def seconds(case: str) -> float:
    type_name, rows, columns, axis = case.split(":")
    x = torch.rand(int(rows), int(columns), dtype=getattr(torch, type_name), device="cuda") * 2 - 1
    out = x.sum(int(axis))
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(ROUNDS):
        torch.sum(x, int(axis), out=out)
        start.record()
        for _ in range(CALLS):
            torch.sum(x, int(axis), out=out)
        stop.record()
        stop.synchronize()
        times.append(float(start.elapsed_time(stop)) / 1e3 / CALLS)
    return statistics.median(times)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(seconds(argument))
