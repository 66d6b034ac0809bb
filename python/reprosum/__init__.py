"""Floating-point sums with the same bits on every run, in any order, on any CPU or GPU.

>>> import reprosum
>>> float(reprosum.sum([1e17, 3.0, -1e17, 5.0]))
8.0

The functions take NumPy, PyTorch, CuPy and JAX arrays, and return the same kind on the same device.
`aggregate` takes data frames. The others share these options:

dim
    For a DataArray, the names of the dimensions to work along, in place of `axis`.
dtype
    The result's type, to which it is rounded once. The input is never cast to it.
out
    An array to write the result to.
where, skipna
    Leave out the terms where `where` is false, and those that are NaN. Masked elements and
    nulls are always left out.
method
    "exact", the default, is the true result, rounded once. "binned" keeps a window of bits below
    the largest term. matmul has "chained" in its place.
bins, folds
    The binned method's window: 2, 3, 4 or 6 folds of "float64" or "float32" bins, by default 3 of
    "float64". Either one chooses that method.
threads
    The most threads to use on the CPU. By default, as many as the process may use, or for
    tensors as many as PyTorch uses.
"""

# The modules of the operations enter their rules in _compute as they are imported.
from . import (  # noqa: F401
    _calls,
    _core,
    _frames,
    _functions,
    _groups,
    _indexed,
    _matmul,
    _products,
    _scans,
    _segments,
    _statistics,
    _weighted,
    _windows,
)
from ._accumulator import Accumulator
from ._frames import *  # noqa: F403
from ._functions import *  # noqa: F403
from ._groups import *  # noqa: F403
from ._segments import *  # noqa: F403
from ._statistics import *  # noqa: F403
from ._weighted import *  # noqa: F403
from ._windows import *  # noqa: F403

__version__ = ".".join(map(str, _core.version))
__all__ = ["Accumulator"]
__all__ += _frames.__all__
__all__ += _functions.__all__
__all__ += _groups.__all__
__all__ += _segments.__all__
__all__ += _statistics.__all__
__all__ += _weighted.__all__
__all__ += _windows.__all__

for _function in {globals()[it] for it in __all__ if it not in ("Accumulator", *_frames.__all__)}:
    _calls.make_compilable(_function)
