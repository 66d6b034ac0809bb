"""Prints seeded cases with operations.py's answers, to check the tests' C++ reference against.

A line is: the operation's number, the precisions of the terms, the bins and the output, folds,
parts, ddof and n; then n numbers of x, n of y and the result's parts, in hexadecimal.
"""

from __future__ import annotations

import math
import random
import sys

from operations import Method, evaluate, to_bits, to_float
from oracle import BF16, F16, F32, F64
from random_cases import random_terms

NAMES = ["sum", "nansum", "asum", "mean", "norm", "variance", "stddev", "dot", "dotc", "nanmean"]


def agrees_with_fsum(x: list[float], pattern: int) -> bool:
    try:
        wanted = math.fsum(x)
    except (OverflowError, ValueError):
        return True
    return to_float(F64, pattern) == wanted or math.isnan(wanted)


def print_case(rng: random.Random) -> None:
    name = rng.choice(NAMES)
    terms = rng.choice([F64, F64, F64, F32, F16, BF16])
    out = rng.choice([F64, F64, F32, F16, BF16])
    may_have_float_bins = terms != F64 and name not in ("norm", "variance", "stddev")
    how = rng.choice(
        [Method(F64, 0), Method(F64, 3), Method(F32 if may_have_float_bins else F64, 6)]
    )
    parts = rng.choice([1, 1, 2])
    ddof = rng.choice([0, 1]) if name in ("variance", "stddev") else 0
    x, y = random_terms(terms, rng), random_terms(terms, rng)
    n = min(len(x), len(y)) // parts * parts
    values = [[to_float(terms, pattern) for pattern in patterns[:n]] for patterns in (x, y)]
    result = [to_bits(out, part) for part in evaluate(name, how, values[0], values[1], parts, ddof)]
    if (name, how.folds, parts, out) == ("sum", 0, 1, F64):
        assert agrees_with_fsum(values[0], result[0]), values[0]
    head = NAMES.index(name), terms.precision, how.bins.precision, out.precision, how.folds
    print(*head, parts, ddof, n, *(f"{pattern:x}" for pattern in x[:n] + y[:n] + result))


if __name__ == "__main__":
    generator = random.Random(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        print_case(generator)
