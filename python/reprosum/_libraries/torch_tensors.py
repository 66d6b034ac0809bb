import functools
import operator
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

from .. import _core, _torch_state
from .._host import refuse_traced
from .._options import Options
from .base import NO_SYNCHRONISATION, Foreign, Work


def with_storage(x: Any) -> Any:
    """Autograd passes a gradient that it knows to be zero as a tensor with no memory."""
    if not x._is_zerotensor():
        return x
    return x + sys.modules["torch"].zeros(x.shape, dtype=x.dtype, device=x.device)


@functools.cache
def _enable_usual_calls(torch: Any) -> None:
    """Lets the core work on plain tensors by itself. It leaves all others to the class below."""
    tensor = torch.Tensor
    _core.use_torch(
        types=[tensor, torch.nn.Parameter],
        usual_state=_torch_state.usual_state(torch),
        # These say that the memory does not hold the values.
        is_unusual=[
            tensor.is_conj,
            tensor.is_neg,
            tensor._is_zerotensor,
            torch._is_functional_tensor,
        ],
        requires_grad=operator.attrgetter("requires_grad"),
        is_grad_enabled=torch.is_grad_enabled,
        to_dlpack=torch._C._to_dlpack,
        data_ptr=tensor.data_ptr,
        new_empty=tensor.new_empty,
        new_full=tensor.new_full,
        increment_version=torch.autograd.graph.increment_version,
        get_num_threads=torch.get_num_threads,
        # A build without CUDA lacks these, and has no tensor that would need them.
        current_stream=getattr(torch._C, "_cuda_getCurrentRawStream", torch.cuda.current_stream),
        raw_allocate=getattr(torch._C, "_cuda_cudaCachingAllocator_raw_alloc", False),
        raw_release=getattr(torch._C, "_cuda_cudaCachingAllocator_raw_delete", False),
        dtypes={name: getattr(torch, name) for name in _core.types},
    )


class Torch(Foreign):
    name = "torch"

    def __init__(self, example: Any) -> None:
        self.torch = sys.modules["torch"]
        _enable_usual_calls(self.torch)
        self.device = example.device
        self.device_number = example.device.index
        self.is_on_gpu = example.is_cuda and self.torch.version.hip is None
        if not (self.is_on_gpu or example.is_cpu):
            raise TypeError(f"reprosum: {self.device} is neither the CPU nor a CUDA device")

    def check(self, x: Any) -> None:
        super().check(x)
        is_masked = isinstance(x, self.torch.masked.MaskedTensor)
        if x.layout != self.torch.strided or x.is_nested or is_masked:
            raise TypeError("reprosum: sparse, nested and masked tensors must be made dense first")

    def is_traced(self, *arrays: Any) -> bool:
        # A dispatch mode may only watch, but then it must see the call too.
        return bool(self.torch._C._len_torch_dispatch_stack()) or not all(
            _torch_state.is_plain(it) for it in arrays if isinstance(it, self.torch.Tensor)
        )

    def record(self, step: Any) -> Any:
        from .. import torch_operators

        return torch_operators._record(step)

    def check_has_values(self, x: Any, what: str) -> None:
        is_fake = isinstance(x, self.torch._subclasses.FakeTensor)
        if is_fake or _torch_state.is_recording() or _torch_state.is_batched(x):
            refuse_traced(what)

    def adopt(self, x: Any) -> Any:
        x = super().adopt(x)
        return with_storage(x).resolve_conj().resolve_neg()

    def from_host(self, x: Any) -> Any:
        return self.torch.as_tensor(x, device=self.device)

    def with_threads(self, options: Options) -> Options:
        if options.threads or self.is_on_gpu:
            return options
        return options._replace(threads=self.torch.get_num_threads())

    def run(self, work: Work, arrays: Sequence[Any], options: Options) -> Any:
        return super().run(work, arrays, self.with_threads(options))

    def read(self, work: Work, arrays: Sequence[Any], options: Options) -> None:
        if not all(map(_torch_state.is_plain, arrays)):
            refuse_traced("a result on the host")
        self.run(work, arrays, options)

    def start(self, work: Work, arrays: Sequence[Any], place: _core.Place, ready_in: int) -> object:
        exported = [self.export(x) for x in arrays]
        _core.call_with_torch_allocator(place, lambda: work(place, *exported))
        return exported

    def scope(self) -> AbstractContextManager[object]:
        return cast("AbstractContextManager[object]", self.torch.cuda.device(self.device_number))

    def current_stream(self) -> int:
        return int(self.torch.cuda.current_stream(self.device).cuda_stream)

    def export(self, x: Any, stream: int = NO_SYNCHRONISATION) -> Any:
        return self.torch.utils.dlpack.to_dlpack(x.detach())

    def cast(self, x: Any, name: str) -> Any:
        return x.to(getattr(self.torch, name))

    def copy(self, x: Any) -> Any:
        return x.clone(memory_format=self.torch.contiguous_format)

    def full(self, shape: Sequence[int], name: str, value: float | complex | None = None) -> Any:
        out = self.torch.empty(shape, dtype=getattr(self.torch, name), device=self.device)
        return out if value is None else out.fill_(value)

    def transposed(self, x: Any, order: Sequence[int]) -> Any:
        return x.permute(tuple(order))

    # PyTorch's vmap lacks rules for NumPy's names of these three.
    def moved(self, x: Any, axis: int, to: int) -> Any:
        return x.movedim(axis, to)

    def repeated(self, x: Any, shape: Sequence[int]) -> Any:
        return x.expand(shape)

    def concatenated(self, arrays: Sequence[Any], axis: int) -> Any:
        return self.torch.cat(arrays, axis)

    def assign(self, out: Any, x: Any) -> None:
        out.copy_(x)

    def masked(self, x: Any, mask: Any, value: float) -> Any:
        return x.masked_fill(mask, value)

    def take(self, x: Any, indices: Any, axis: int) -> Any:
        return x.index_select(axis, indices)

    def arange(self, count: int) -> Any:
        return self.torch.arange(count, device=self.device)

    def largest(self, integers: Any) -> int:
        # PyTorch has no maximum of wide unsigned integers.
        return super().largest(integers if integers.dtype.is_signed else integers.long())

    def is_contiguous(self, x: Any) -> bool:
        return bool(x.is_contiguous())

    def can_write(self, out: Any, inputs: Sequence[Any]) -> bool:
        super().can_write(out, inputs)
        if self.torch.is_grad_enabled() and any(x.requires_grad for x in [out, *inputs]):
            raise RuntimeError("reprosum: out does not support gradients")
        # Autograd must know that what it may have saved is about to change.
        self.torch.autograd.graph.increment_version(out)
        return not (out.is_conj() or out.is_neg() or out._is_zerotensor())
