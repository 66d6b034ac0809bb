import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

from .base import Foreign


class Torch(Foreign):
    name = "torch"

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
