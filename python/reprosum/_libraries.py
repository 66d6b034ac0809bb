"""What differs between the array libraries: memory, devices and streams."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np

from . import _core, _host
from ._host import Operand
from ._options import Options, type_name

# Called with the place, and an operand for each array.
Work = Callable[..., None]

DLPACK_CPU = 1
DLPACK_CUDA = (2, 13)
NO_SYNCHRONISATION = -1
LEGACY_STREAM = 1


class NumPy:
    """Also the base of the others. An instance stands for one library on one device."""

    is_on_gpu = False
    is_mutable = True

    def adopt(self, x: Any) -> Any:
        return _host.as_array(x)

    def cast(self, x: Any, name: str) -> Any:
        return x.astype(name)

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

    def is_contiguous(self, x: Any) -> bool:
        return bool(x.flags.c_contiguous)

    def can_write(self, out: Any, inputs: Sequence[Any]) -> bool:
        """Whether the core can write straight to `out`."""
        if not isinstance(out, np.ndarray) or np.ma.isMaskedArray(out):
            raise TypeError(f"reprosum: out must be a NumPy array, not {type(out).__name__}")
        if not out.flags.writeable:
            raise ValueError("reprosum: out is read-only")
        is_plain = out.dtype.isnative and _host.has_whole_strides(out)
        return is_plain and not any(np.may_share_memory(out, x) for x in inputs)

    def run(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        """Does or starts the work, and returns the last array, which is its output."""
        work(options.cpu(), *map(_host.operand_of, arrays))
        return arrays[-1]

    def inspect(self, work: Work, x: Any, options: Options) -> None:
        """For work that waits for its own end, and writes to no array."""
        self.run(work, [x], options)

    def result(self, out: Any) -> Any:
        return out[()] if out.ndim == 0 else out


class Foreign(NumPy):
    """A library whose arrays come through DLPack."""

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

    def export(self, x: Any, stream: int) -> object:
        return x.__dlpack__(stream=stream) if self.is_on_gpu else x.__dlpack__()

    def adopt(self, x: Any) -> Any:
        if library_type(x) is NumPy:
            host = _host.as_array(x)
            return self.from_host(np.array(host, host.dtype.newbyteorder("="), order="C"))
        if library_type(x) is not type(self) or x.device != self.device:
            raise ValueError(
                f"reprosum: the arrays must be of one library and on one device, and one is a "
                f"{type(x).__name__} on {x.device} while another is on {self.device}"
            )
        return x

    def open(self, x: Any, stream: int) -> tuple[Operand, object]:
        fields, owner = _core.open_capsule(self.export(x, stream), type_name(x.dtype))
        return Operand(*fields), owner

    def start(self, work: Work, arrays: Sequence[Any], place: _core.Place, ready_in: int) -> object:
        """Returns what keeps the arrays' memory alive."""
        opened = [self.open(x, ready_in) for x in arrays]
        work(place, *(operand for operand, _ in opened))
        return opened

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
        if library_type(out) is not type(self) or not self.is_mutable:
            raise TypeError(f"reprosum: out cannot be a {type(out).__name__} for these inputs")
        return not any(self.share_memory(self.adopt(out), x) for x in inputs)

    def share_memory(self, a: Any, b: Any) -> bool:
        raise NotImplementedError

    def result(self, out: Any) -> Any:
        return out


class Torch(Foreign):
    def __init__(self, example: Any) -> None:
        self.torch = sys.modules["torch"]
        self.device = example.device
        self.device_number = example.device.index
        self.is_on_gpu = example.is_cuda and self.torch.version.hip is None
        if not (self.is_on_gpu or example.is_cpu):
            raise TypeError(f"reprosum: {self.device} is neither the CPU nor a CUDA device")

    def adopt(self, x: Any) -> Any:
        x = super().adopt(x)
        torch = self.torch
        is_wrapper = type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        if x.layout != torch.strided or x.is_nested or is_wrapper:
            raise TypeError(
                "reprosum: sparse, nested, masked and wrapping tensors must be made dense first"
            )
        is_transformed = (
            torch._C._functorch.is_functorch_wrapped_tensor(x) or torch.jit.is_tracing()
        )
        if is_transformed or torch.autograd.forward_ad.unpack_dual(x).tangent is not None:
            raise TypeError(
                "reprosum: PyTorch cannot trace these functions, nor use torch.func or forward mode"
            )
        return x.resolve_conj().resolve_neg()

    def from_host(self, x: Any) -> Any:
        return self.torch.as_tensor(x, device=self.device)

    def scope(self) -> AbstractContextManager[object]:
        return cast("AbstractContextManager[object]", self.torch.cuda.device(self.device_number))

    def current_stream(self) -> int:
        return int(self.torch.cuda.current_stream(self.device).cuda_stream)

    def export(self, x: Any, stream: int) -> object:
        return self.torch.utils.dlpack.to_dlpack(x.detach())

    def cast(self, x: Any, name: str) -> Any:
        return x.to(getattr(self.torch, name))

    def copy(self, x: Any) -> Any:
        return x.clone(memory_format=self.torch.contiguous_format)

    def full(self, shape: Sequence[int], name: str, value: float | complex | None = None) -> Any:
        out = self.torch.empty(shape, dtype=getattr(self.torch, name), device=self.device)
        return out if value is None else out.fill_(value)

    def is_contiguous(self, x: Any) -> bool:
        return bool(x.is_contiguous())

    def can_write(self, out: Any, inputs: Sequence[Any]) -> bool:
        is_plain = super().can_write(out, inputs) and not (out.is_conj() or out.is_neg())
        if self.torch.is_grad_enabled() and any(x.requires_grad for x in [out, *inputs]):
            raise RuntimeError("reprosum: out does not support gradients")
        # Autograd must know that what it may have saved is about to change.
        self.torch.autograd.graph.increment_version(out)
        return is_plain

    def share_memory(self, a: Any, b: Any) -> bool:
        return bool(a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr())


class CuPy(Foreign):
    def __init__(self, example: Any) -> None:
        super().__init__(example)
        self.cupy = sys.modules["cupy"]

    def from_host(self, x: Any) -> Any:
        with self.device:
            return self.cupy.asarray(x)

    def scope(self) -> AbstractContextManager[object]:
        return cast("AbstractContextManager[object]", self.cupy.cuda.Device(self.device_number))

    def cast(self, x: Any, name: str) -> Any:
        with self.scope():
            return x.astype(name)

    def copy(self, x: Any) -> Any:
        with self.scope():
            return x.copy(order="C")

    def current_stream(self) -> int:
        return int(self.cupy.cuda.get_current_stream(self.device_number).ptr)

    def open(self, x: Any, stream: int) -> tuple[Operand, object]:
        # CuPy's capsules have negative strides as huge positive ones.
        operand, owner = super().open(x, stream)
        return operand._replace(strides=[stride // x.itemsize for stride in x.strides]), owner

    def adopt(self, x: Any) -> Any:
        x = super().adopt(x)
        return x if _host.has_whole_strides(x) else self.copy(x)

    def full(self, shape: Sequence[int], name: str, value: float | complex | None = None) -> Any:
        with self.device:
            return (
                self.cupy.empty(shape, name)
                if value is None
                else self.cupy.full(shape, value, name)
            )

    def share_memory(self, a: Any, b: Any) -> bool:
        return bool(a.data.mem is b.data.mem)


class Jax(Foreign):
    is_mutable = False

    # Holds the inputs of work that is under way, which JAX knows nothing of and would reuse.
    keeper = ThreadPoolExecutor(1, "reprosum")

    def __init__(self, example: Any) -> None:
        self.jax = sys.modules["jax"]
        self.check_concrete(example)
        super().__init__(example)

    def check_concrete(self, x: Any) -> None:
        if isinstance(x, self.jax.core.Tracer):
            raise TypeError("reprosum: JAX cannot trace these functions, as jit and grad would")

    def checked(self, name: str) -> str:
        if self.jax.dtypes.canonicalize_dtype(name).name != name:
            raise TypeError(f"reprosum: JAX would narrow {name} unless jax_enable_x64 is set")
        return name

    def adopt(self, x: Any) -> Any:
        self.check_concrete(x)
        return super().adopt(x)

    def from_host(self, x: Any) -> Any:
        if x.dtype.kind in "iu" and np.array_equal(x, x.astype(np.int32)):
            x = x.astype(np.int32)
        self.checked(x.dtype.name)
        return self.jax.device_put(x, self.device)

    def cast(self, x: Any, name: str) -> Any:
        return x.astype(self.checked(name))

    def full(self, shape: Sequence[int], name: str, value: float | complex | None = None) -> Any:
        if not self.is_on_gpu:
            return NumPy.full(self, shape, self.checked(name), value)
        return self.jax.numpy.full(shape, value or 0, self.checked(name), device=self.device)

    def is_contiguous(self, x: Any) -> bool:
        return True

    def open(self, x: Any, stream: int) -> tuple[Operand, object]:
        return (_host.operand_of(x), x) if isinstance(x, np.ndarray) else super().open(x, stream)

    def inspect(self, work: Work, x: Any, options: Options) -> None:
        place = (
            _core.on_cuda(self.device_number, LEGACY_STREAM) if self.is_on_gpu else options.cpu()
        )
        self.start(work, [x], place, LEGACY_STREAM)

    def run(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        if not self.is_on_gpu:
            return self.jax.device_put(super().run(work, arrays, options), self.device)
        pending = _PendingResult(self, work, arrays)
        result = self.jax.dlpack.from_dlpack(pending)
        self.keeper.submit(pending.hold_until_done)
        return result


class _PendingResult:
    """JAX has no current stream, but it names one when it imports an array. The work goes there."""

    def __init__(self, library: Jax, work: Work, arrays: Sequence[Any]) -> None:
        self.library = library
        self.work = work
        self.arrays = arrays
        self.owners: object = None
        self.stream = LEGACY_STREAM

    def __dlpack_device__(self) -> object:
        return self.arrays[-1].__dlpack_device__()

    def __dlpack__(self, stream: int | None = None, **_: object) -> object:
        self.stream = stream = stream or LEGACY_STREAM
        place = _core.on_cuda(self.library.device_number, stream)
        self.owners = self.library.start(self.work, self.arrays, place, stream)
        return self.library.export(self.arrays[-1], stream)

    def hold_until_done(self) -> None:
        """Summing nothing into an accumulator waits for the stream."""
        place = _core.on_cuda(self.library.device_number, self.stream)
        _core.State.of(place, _host.operand_of(np.empty(0)), 0)


def _is_instance(x: Any, module: str, *names: str) -> bool:
    """Imports nothing: an array's library has been imported already."""
    found: Any = sys.modules.get(module)
    for name in names:
        found = getattr(found, name, None)
    return found is not None and isinstance(x, found)


def is_dask(x: Any) -> bool:
    return _is_instance(x, "dask.array", "Array")


def library_type(x: Any) -> type[NumPy]:
    if type(x) is np.ndarray:
        return NumPy
    if _is_instance(x, "torch", "Tensor"):
        return Torch
    if _is_instance(x, "cupy", "ndarray"):
        return CuPy
    if _is_instance(x, "jax", "Array"):
        return Jax
    if is_dask(x):
        raise TypeError("reprosum: only sum, mean, cumsum and group_sum take Dask arrays")
    return NumPy


def library_of(*arrays: Any) -> NumPy:
    """That of the first array that is not NumPy's."""
    for x in arrays:
        kind = library_type(x)
        if issubclass(kind, Foreign):
            return kind(x)
    return NumPy()
