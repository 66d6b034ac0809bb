"""A mode in which a PyTorch model gives the same bits in any batch, on the CPU and on CUDA."""

from ._mode import disable, enable, is_enabled, reproducible

__all__ = ["disable", "enable", "is_enabled", "reproducible"]
