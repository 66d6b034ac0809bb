"""Prints seeded cases with oracle.py's answers, to check the tests' C++ reference against.

A line is: term bytes, bins bytes, folds, n, then n terms and their n prefix sums in hexadecimal.
"""

from __future__ import annotations

import random
import struct
import sys

from oracle import F32, F64, Format, binned_cumsum


def random_terms(fmt: Format, rng: random.Random) -> list[int]:
    fields = 2 * fmt.max_exp - 1
    top = rng.choice([rng.randrange(fields), rng.randrange(min(60, fields)), fields - 1])
    spread = rng.choice([1, 30, 200, fields])
    terms: list[int] = []
    for _ in range(rng.randrange(1, 12)):
        field = max(0, top - rng.randrange(spread))
        zeros = rng.randrange(fmt.precision)
        fraction = rng.getrandbits(fmt.precision - 1) >> zeros << zeros
        terms.append(rng.choice([0, fmt.sign]) | field << (fmt.precision - 1) | fraction)
        if rng.random() < 0.2:
            terms.append(rng.choice(terms) ^ fmt.sign)
        if rng.random() < 0.01:
            terms.append(rng.choice([fmt.inf, fmt.inf | fmt.sign, fmt.nan | 5]))
    return terms


def widen(pattern: int) -> int:
    (value,) = struct.unpack("<f", struct.pack("<I", pattern))
    return int.from_bytes(struct.pack("<d", value), "little")


def narrow(pattern: int) -> int:
    if pattern & F64.inf != F64.inf:
        return F32.encode(F64.decode(pattern) >> (F32.tiny - F64.tiny))
    if pattern == F64.nan:
        return F32.nan
    return F32.inf | (F32.sign if pattern & F64.sign else 0)


def main(seed: int, count: int) -> None:
    rng = random.Random(seed)
    for _ in range(count):
        term_format, bins = rng.choice([(F64, F64), (F32, F32), (F32, F64)])
        folds = rng.choice([2, 3, 3, rng.randrange(2, bins.last_bin + 2)])
        terms = random_terms(term_format, rng)
        if term_format == bins:
            sums = binned_cumsum(bins, terms, folds)
        else:
            sums = [narrow(s) for s in binned_cumsum(bins, [widen(t) for t in terms], folds)]
        numbers = (f"{pattern:x}" for pattern in terms + sums)
        print(term_format.bits // 8, bins.bits // 8, folds, len(terms), *numbers)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
