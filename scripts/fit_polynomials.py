"""Prints src/layers/polynomials.hpp, which clang-format then lays out.

Each polynomial interpolates its function at Chebyshev's nodes, which is nearly the best fit.
"""

import struct
from collections.abc import Callable
from typing import Any

import mpmath as mp  # type: ignore

mp.mp.dps = 60
TINY = mp.mpf(10) ** -20


def scaled_erfc(u: Any) -> Any:
    x = 3 * (1 + u) / (1 - u)
    return (x + 3) * mp.exp(x * x) * mp.erfc(x)


def of_square(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda square: function(mp.sqrt(square))


# The name, the type, what it stands for, that function, the interval and the degree.
FITS: list[tuple[str, str, str, Callable[[Any], Any], tuple[float, float], int]] = [
    (
        "exp",
        "float",
        "(exp(x) - 1 - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-0.347, 0.347),
        5,
    ),
    ("exp2", "double", "(2^x - 1) / x", lambda x: mp.expm1(x * mp.ln2) / x, (-0.5, 0.5), 6),
    (
        "log2",
        "double",
        "log2((1 + s) / (1 - s)) / s, where x = s^2",
        of_square(lambda s: 2 * mp.atanh(s) / mp.ln2 / s),
        (0, 0.0295),
        5,
    ),
    (
        "sin",
        "double",
        "sin(t pi/2) / t, where x = t^2",
        of_square(lambda t: mp.sinpi(t / 2) / t),
        (0, 0.2503),
        4,
    ),
    (
        "cos",
        "double",
        "cos(t pi/2), where x = t^2",
        of_square(lambda t: mp.cospi(t / 2)),
        (0, 0.2503),
        4,
    ),
    (
        "erf",
        "double",
        "erf(t) / t, where x = t^2",
        of_square(lambda t: mp.erf(t) / t),
        (0, 0.0625),
        3,
    ),
    (
        "erfc",
        "double",
        "(t + 3) exp(t^2) erfc(t), where x = (t - 3) / (t + 3)",
        scaled_erfc,
        (-1, 0.667),
        12,
    ),
]


def literal(value: float, kind: str) -> str:
    digits, exponent = value.hex().split("p")
    return f"{digits.rstrip('0')}p{exponent}{'F' if kind == 'float' else ''}"


def print_fit(
    name: str,
    kind: str,
    meaning: str,
    function: Callable[[Any], Any],
    interval: tuple[float, float],
    degree: int,
) -> None:
    def defined(x: Any) -> Any:
        return function(x if abs(x) > TINY else TINY)

    # chebyfit and polyval put the highest power first.
    fit = [float(c) for c in mp.chebyfit(defined, interval, degree + 1, asc=False)]
    if kind == "float":
        fit = [struct.unpack("f", struct.pack("f", c))[0] for c in fit]
    error = max(
        abs(mp.polyval(fit, x, asc=False) / defined(x) - 1) for x in mp.linspace(*interval, 400)
    )
    print(f"// {meaning}.")
    print(f"// On {list(interval)} its relative error is 2^{float(mp.log(error, 2)):.1f}.")
    print(f"REPROSUM_FUNCTION {kind} {name}_polynomial({kind} x) {{")
    print(f"  return horner(x, {', '.join(literal(c, kind) for c in reversed(fit))});\n}}\n")


def print_two_over_pi() -> None:
    rest = 2 / mp.pi
    pieces = []
    for bits in range(28, 141, 28):
        pieces.append(float(mp.floor(rest * 2**bits) / 2**bits))
        rest -= pieces[-1]
    print("// Calls use(piece) for the first 140 bits of 2/pi, 28 at a time, and returns the rest.")
    print("template <class Use>\nREPROSUM_FUNCTION double with_pieces_of_two_over_pi(Use use) {")
    for piece in pieces:
        print(f"  use({literal(piece, 'double')});")
    print(f"  return {literal(float(rest), 'double')};\n}}\n")


if __name__ == "__main__":
    print("// Made by scripts/fit_polynomials.py. A change here changes the bits of results.")
    print('#pragma once\n\n#include "arithmetic.hpp"\n\nnamespace reprosum::layers {\n')
    for row in FITS:
        print_fit(*row)
    print_two_over_pi()
    print("}  // namespace reprosum::layers")
