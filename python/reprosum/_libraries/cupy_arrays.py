import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

from .. import _host
from .base import NO_SYNCHRONISATION, Foreign


class CuPy(Foreign):
    name = "cupy"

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

    def with_signs_of(self, x: Any, signs: Any) -> Any:
        with self.scope():
            return super().with_signs_of(x, signs)

    def copy(self, x: Any) -> Any:
        with self.scope():
            return x.copy(order="C")

    def current_stream(self) -> int:
        return int(self.cupy.cuda.get_current_stream(self.device_number).ptr)

    def export(self, x: Any, stream: int = NO_SYNCHRONISATION) -> Any:
        with self.scope():
            return super().export(x, stream)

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

    def assign(self, out: Any, x: Any) -> None:
        with self.scope():
            super().assign(out, x)

    def largest(self, integers: Any) -> int:
        with self.scope():
            return super().largest(integers)

    def can_write(self, out: Any, inputs: Sequence[Any]) -> bool:
        return super().can_write(out, inputs) and _host.has_whole_strides(out)
