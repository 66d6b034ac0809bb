"""Arrays whose layout is too scattered for the core, which then works on contiguous copies.

The core joins axes that are contiguous, and takes 8 kept and 8 summed ones after that. It refuses
more before it writes anything.
"""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._host import Operand
from ._libraries import NumPy, Work
from ._options import Options

# In any layout. The parts of complex numbers count as one more.
AXES_THAT_ALWAYS_FIT = 7


def _is_refusal(error: ValueError) -> bool:
    return "axes are left after joining" in str(error)


def try_to_run(library: NumPy, work: Work, arrays: Sequence[Any], options: Options) -> bool:
    """On the arrays as they are. False if they have too many axes."""
    try:
        library.run(work, arrays, options)
    except ValueError as error:
        if _is_refusal(error):
            return False
        raise
    return True


def _retrying(
    start: Callable[[Work, Sequence[Any]], Any],
    library: NumPy,
    work: Work,
    inputs: Sequence[Any],
    summed: Sequence[int],
) -> Any:
    try:
        return start(work, inputs)
    except ValueError as error:
        if not _is_refusal(error):
            raise
    first, *others = inputs
    order = sorted(range(first.ndim), key=lambda axis: axis in summed)
    inverse = [order.index(axis) for axis in range(first.ndim)]

    def in_the_given_order(place: _core.Place, x: Operand, *rest: Operand) -> None:
        work(place, x.transposed(inverse), *rest)

    copies = [library.copy(it) for it in (library.transposed(first, order), *others)]
    return start(in_the_given_order, copies)


def run(
    library: NumPy,
    work: Work,
    inputs: Sequence[Any],
    out: Any,
    options: Options,
    summed: Sequence[int] = (),
) -> Any:
    """As library.run, into a contiguous output. `summed` are axes of the first input."""
    return _retrying(
        lambda work, inputs: library.run(work, [*inputs, out], options),
        library,
        work,
        inputs,
        summed,
    )


def inspect(library: NumPy, work: Work, inputs: Sequence[Any], options: Options) -> None:
    """As library.inspect, for work that sums over all axes."""
    _retrying(
        lambda work, inputs: library.inspect(work, inputs, options), library, work, inputs, ()
    )
