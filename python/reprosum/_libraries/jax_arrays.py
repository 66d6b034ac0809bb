import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._host import refuse_traced
from .._options import Options
from .base import DLPACK_CUDA, LEGACY_STREAM, NO_SYNCHRONISATION, Foreign, NumPy, Work, library_name


class Jax(Foreign):
    name = "jax"
    is_mutable = False

    def __init__(self, example: Any) -> None:
        self.jax = sys.modules["jax"]
        self.is_abstract = self.is_tracer(example)
        if self.is_abstract:
            # Its device is not known yet, and what suits a GPU suits the CPU too.
            self.is_on_gpu, self.device = True, None
        else:
            super().__init__(example)

    def is_tracer(self, x: Any) -> bool:
        return isinstance(x, self.jax.core.Tracer)

    def is_traced(self, *arrays: Any) -> bool:
        # Under jit, even what is made from a concrete array is a tracer.
        return any(map(self.is_tracer, arrays)) or self.is_tracer(self.jax.device_put(arrays[0]))

    def record(self, step: Any) -> Any:
        from .. import _jax_primitive

        return _jax_primitive.record(step)

    def check_has_values(self, x: Any, what: str) -> None:
        if self.is_tracer(x):
            refuse_traced(what)

    def checked(self, name: str) -> str:
        if self.jax.dtypes.canonicalize_dtype(name).name != name:
            raise TypeError(f"reprosum: JAX would narrow {name} unless jax_enable_x64 is set")
        return name

    def whole_type(self) -> str:
        return str(self.jax.dtypes.canonicalize_dtype("int64").name)

    def check(self, x: Any) -> None:
        if library_name(x) != self.name or not (self.is_abstract or self.is_tracer(x)):
            super().check(x)

    def from_host(self, x: Any) -> Any:
        if x.dtype.kind in "iu" and np.array_equal(x, x.astype(np.int32)):
            x = x.astype(np.int32)
        self.checked(x.dtype.name)
        return self.jax.device_put(x, self.device)

    def cast(self, x: Any, name: str) -> Any:
        return x.astype(self.checked(name))

    def joined(self, real: Any, imaginary: Any) -> Any:
        return self.jax.lax.complex(real, imaginary)

    def copy(self, x: Any) -> Any:
        return x

    def full(self, shape: Sequence[int], name: str, value: float | complex | None = None) -> Any:
        if self.is_abstract and value is None:
            return self.jax.ShapeDtypeStruct(shape, self.checked(name))
        if not self.is_on_gpu:
            return NumPy.full(self, shape, self.checked(name), value)
        return self.jax.numpy.full(shape, value or 0, self.checked(name), device=self.device)

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        return self.jax.lax.map(lambda entry: function(*entry), arrays)

    def unless(self, has_failed: Any, error: Exception, result: Any) -> Any:
        if not self.is_abstract:
            return super().unless(has_failed, error, result)

        def check(has_failed: Any) -> Any:
            return NumPy().unless(has_failed, error, np.False_)

        # The result has to depend on the check, or XLA would drop that.
        flag = self.jax.pure_callback(check, self.jax.ShapeDtypeStruct((), bool), has_failed)
        return self.masked(result, flag, 0)

    def is_contiguous(self, x: Any) -> bool:
        return True

    def export(self, x: Any, stream: int = NO_SYNCHRONISATION) -> Any:
        return x if isinstance(x, np.ndarray) else super().export(x, stream)

    def read(self, work: Work, arrays: Sequence[Any], options: Options) -> None:
        """It waits: JAX knows nothing of this work, and may donate an input once it returns."""
        for x in arrays:
            self.check_has_values(x, "a result on the host")
        if not self.is_on_gpu:
            self.start(work, arrays, options.cpu(), NO_SYNCHRONISATION)
            return
        place = _core.on_cuda(self.device_number, LEGACY_STREAM)
        exported = [self.export(x, LEGACY_STREAM) for x in arrays]
        try:
            work(place, *exported)
        finally:
            # Summing nothing into an accumulator waits for the stream.
            _core.State.of(place, np.empty(0), 0)

    def run(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        if self.is_abstract:
            return self._in_program(work, arrays, options)
        self.read(work, arrays, options)
        # JAX takes an array for unchanging, so the caller gets one that it has made since.
        out = arrays[-1]
        return out.copy() if self.is_on_gpu else self.jax.device_put(out, self.device)

    def _in_program(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        """XLA calls back with its own buffers, and on a GPU with its stream."""
        from jax.experimental.buffer_callback import buffer_callback

        outline = self.jax.ShapeDtypeStruct
        inputs = [it for it in arrays if not isinstance(it, outline)]
        # An output that has values to start with is an input too.
        is_filled = inputs[-1] is arrays[-1]
        outputs = [it for it in arrays[:-1] if isinstance(it, outline)]
        outputs.append(outline(arrays[-1].shape, arrays[-1].dtype))
        count = len(arrays) - len(outputs)

        def callback(context: Any, written: Sequence[Any], *given: Any) -> None:
            kind, device = written[-1].__dlpack_device__()
            is_on_gpu = kind in DLPACK_CUDA
            place = _core.on_cuda(device, context.stream) if is_on_gpu else options.cpu()
            work(place, *(it.__dlpack__() for it in (*given[:count], *written)))

        aliases = {count: len(outputs) - 1} if is_filled else None
        return buffer_callback(callback, outputs, input_output_aliases=aliases)(*inputs)[-1]
