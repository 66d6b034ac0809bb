"""NumPy, and what the libraries whose arrays come through DLPack share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from .. import _core, _host
from .._host import is_instance
from .._options import PART_TYPES, Options, type_name

# Called with the place, and the memory of each array.
Work = Callable[..., object]

ARRAY_TYPES = {"torch": "Tensor", "cupy": "ndarray", "jax": "Array"}
DLPACK_CPU = 1
DLPACK_CUDA = (2, 13)
NO_SYNCHRONISATION = -1
LEGACY_STREAM = 1
LAZY_TYPES = [
    ("dask.array", "Array"),
    ("dask.dataframe", "Series"),
    ("dask.dataframe", "DataFrame"),
    ("reprosum._dask.arrays", "Lazy"),
]


def is_dask(x: Any) -> bool:
    if type(x) is np.ndarray or "dask" not in sys.modules:
        return False
    return any(is_instance(x, *kind) for kind in LAZY_TYPES)


def library_name(x: Any) -> str:
    """NumPy stands for all that it can read."""
    if type(x) is np.ndarray:
        return "numpy"
    if is_instance(x, "dask.array", "Array"):
        raise TypeError("reprosum: this call cannot be lazy; compute the Dask array first")
    return next((name for name, kind in ARRAY_TYPES.items() if is_instance(x, name, kind)), "numpy")


class NumPy:
    """Also the base of the others. An instance stands for one library on one device."""

    name = "numpy"
    is_on_gpu = False
    is_mutable = True
    # About overflow and invalid values.
    warns = True

    def functions(self) -> Any:
        """The module that has NumPy's functions for its arrays."""
        return sys.modules["jax.numpy" if self.name == "jax" else self.name]

    def whole_type(self) -> str:
        return "int64"

    def adopt(self, x: Any) -> Any:
        return _host.as_array(x)

    def cast(self, x: Any, name: str) -> Any:
        return x.astype(name)

    def with_signs_of(self, x: Any, signs: Any) -> Any:
        """Gives its zeros those signs, part by part. Both arrays have one type."""
        functions = self.functions()

        # PyTorch's copysign of halves on a GPU would change the bits of a NaN.
        def signed(part: Any, like: Any) -> Any:
            return functions.where(part == 0, functions.copysign(part, like), part)

        if type_name(x.dtype) not in PART_TYPES:
            return signed(x, signs)
        return self.joined(signed(x.real, signs.real), signed(x.imag, signs.imag))

    def joined(self, real: Any, imaginary: Any) -> Any:
        """Complex numbers, with no arithmetic on their parts."""
        functions = self.functions()
        kind = getattr(functions, f"complex{16 * real.itemsize}")
        return functions.stack([real, imaginary], -1).view(kind)[..., 0]

    def copy(self, x: Any) -> Any:
        """A contiguous one."""
        return x.copy(order="C")

    def full(self, shape: Sequence[int], name: str, value: float | complex | None = None) -> Any:
        """With no value, the elements may be anything."""
        return np.empty(shape, name) if value is None else np.full(shape, value, name)

    def reshape(self, x: Any, shape: Sequence[int]) -> Any:
        """A view where the array is contiguous, or has that shape already."""
        if tuple(x.shape) == tuple(shape):
            return x
        return (x if self.is_contiguous(x) else self.copy(x)).reshape(tuple(shape))

    def transposed(self, x: Any, order: Sequence[int]) -> Any:
        return x.transpose(tuple(order))

    def moved(self, x: Any, axis: int, to: int) -> Any:
        return self.functions().moveaxis(x, axis, to)

    def repeated(self, x: Any, shape: Sequence[int]) -> Any:
        return self.functions().broadcast_to(x, shape)

    def concatenated(self, arrays: Sequence[Any], axis: int) -> Any:
        return self.functions().concatenate(arrays, axis)

    def assign(self, out: Any, x: Any) -> None:
        out[...] = x

    def masked(self, x: Any, mask: Any, value: float) -> Any:
        """With that value where the mask is true."""
        return self.functions().where(mask, value, x)

    def take(self, x: Any, indices: Any, axis: int) -> Any:
        return x.take(indices, axis)

    def arange(self, count: int) -> Any:
        return self.functions().arange(count)

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        """Over the first axis of the arrays, of which some may be None."""
        count = len(arrays[0])
        entries = zip(*([None] * count if it is None else it for it in arrays))
        return self.functions().stack([function(*entry) for entry in entries])

    def unless(self, has_failed: Any, error: Exception, result: Any) -> Any:
        """The result, unless that boolean of the library's is true."""
        if has_failed:
            raise error
        return result

    def is_traced(self, *arrays: Any) -> bool:
        """Whether the library has to see a call on them, which then goes to `record`."""
        return False

    def record(self, step: Any) -> Any:
        """The result of a prepared Call or Request that has no `out`."""
        raise NotImplementedError

    def check_has_values(self, x: Any, what: str) -> None:
        """That Python may read numbers from the array. `what` needs them."""

    def largest(self, integers: Any) -> int:
        largest = integers.max()
        self.check_has_values(largest, "a call by keys with no num_groups")
        return int(largest)

    def is_contiguous(self, x: Any) -> bool:
        return bool(x.flags.c_contiguous)

    def can_write(self, out: Any, inputs: Sequence[Any]) -> bool:
        """Whether `out` holds plain numbers. It raises if it cannot take a result at all."""
        if not isinstance(out, np.ndarray) or (np.ma.isMaskedArray(out) and np.ma.is_masked(out)):
            raise TypeError(f"reprosum: out must be a NumPy array, not {type(out).__name__}")
        if not out.flags.writeable:
            raise ValueError("reprosum: out is read-only")
        return _host.has_whole_strides(out)

    def export(self, x: Any, stream: int = NO_SYNCHRONISATION) -> Any:
        """Its memory, as the core takes it, ready in that stream."""
        return x

    def run(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        """Does or starts the work, and returns the last array, which is its output."""
        work(options.cpu(), *arrays)
        return arrays[-1]

    def read(self, work: Work, arrays: Sequence[Any], options: Options) -> None:
        self.run(work, arrays, options)

    def inspect(self, work: Work, arrays: Sequence[Any], options: Options) -> None:
        """For work on all axes that waits for its own end, and writes to no array."""
        try:
            self.read(work, arrays, options)
        except _core.TooManyAxes:
            self.read(work, [self.copy(x) for x in arrays], options)

    def result(self, out: Any) -> Any:
        return out[()] if out.ndim == 0 else out


class Foreign(NumPy):
    """A library whose arrays come through DLPack."""

    warns = False

    def __init__(self, example: Any) -> None:
        kind, self.device_number = example.__dlpack_device__()
        self.is_on_gpu = kind in DLPACK_CUDA
        self.device = example.device
        # Pinned memory has a kind of its own, and is the CPU's.
        if not self.is_on_gpu and kind not in (DLPACK_CPU, 3):
            raise TypeError(f"reprosum: {self.device} is neither the CPU nor a CUDA device")

    def from_host(self, x: Any) -> Any:
        raise NotImplementedError

    def current_stream(self) -> int:
        raise NotImplementedError

    def export(self, x: Any, stream: int = NO_SYNCHRONISATION) -> Any:
        return x.__dlpack__(stream=stream) if self.is_on_gpu else x.__dlpack__()

    def adopt(self, x: Any) -> Any:
        if library_name(x) == "numpy":
            host = _host.as_array(x)
            return self.from_host(np.array(host, host.dtype.newbyteorder("="), order="C"))
        self.check(x)
        return x

    def check(self, x: Any) -> None:
        """That the core can reach the array's memory."""
        if library_name(x) != self.name or x.device != self.device:
            devices = getattr(x, "device", None), self.device
            where = ["" if it is None else f" on {it}" for it in devices]
            raise ValueError(
                f"reprosum: the arrays must be of one library and on one device, but one is of "
                f"{library_name(x)}{where[0]} and another of {self.name}{where[1]}; convert one"
            )

    def start(self, work: Work, arrays: Sequence[Any], place: _core.Place, ready_in: int) -> object:
        """Returns what keeps the arrays' memory alive."""
        exported = [self.export(x, ready_in) for x in arrays]
        work(place, *exported)
        return exported

    def scope(self) -> AbstractContextManager[object]:
        """Makes the GPU current in the library's own way, which starts no context on another."""
        raise NotImplementedError

    def run(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        if not self.is_on_gpu:
            self.start(work, arrays, options.cpu(), NO_SYNCHRONISATION)
            return arrays[-1]
        with self.scope():
            place = _core.on_cuda(self.device_number, self.current_stream())
            self.start(work, arrays, place, NO_SYNCHRONISATION)
        return arrays[-1]

    def can_write(self, out: Any, inputs: Sequence[Any]) -> bool:
        if library_name(out) != self.name or not self.is_mutable:
            raise TypeError(f"reprosum: out cannot be a {type(out).__name__} for these inputs")
        self.check(out)
        return True

    def result(self, out: Any) -> Any:
        return out
