"""The native kernels under the mode. docs/torch-kernels.md defines their bits.

They take plain strided tensors on the CPU or on CUDA, where they only start work in the current
stream. They record no gradient, and use no operator of PyTorch but allocation.
"""

import ctypes
import os
from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _core
from .._libraries.torch_tensors import _enable_usual_calls

# That also lends PyTorch's allocator to the temporaries of products and sums.
_enable_usual_calls(torch)
_core.layer_use_torch(
    tensor_type=Tensor,
    to_dlpack=torch._C._to_dlpack,
    is_neg=Tensor.is_neg,
    data_ptr=Tensor.data_ptr,
    empty_like=torch.empty_like,
    new_empty=Tensor.new_empty,
    new_empty_strided=Tensor.new_empty_strided,
    get_num_threads=torch.get_num_threads,
    # A build without CUDA lacks it, and has no tensor that would need it.
    current_stream=getattr(torch._C, "_cuda_getCurrentRawStream", torch.cuda.current_stream),
    dtypes={name: getattr(torch, name) for name in _core.types},
)

# From the name of each elementwise function to the number of its operands.
FUNCTIONS = _core.layer_functions

# The lookup goes through PyTorch's own dependencies, so it finds the OpenMP that PyTorch uses.
_OPENMP = ctypes.CDLL(torch._C.__file__)
_OPENMP_TEAM = [
    ctypes.cast(getattr(_OPENMP, name, 0), ctypes.c_void_p).value or 0
    for name in ("GOMP_parallel", "omp_get_max_threads")
]
if hasattr(_OPENMP, "omp_pause_resource_all"):
    # GCC's runtime hangs in a forked child unless the team has ended. The mode starts the team
    # where PyTorch would not, as in building a model. The argument is omp_pause_soft.
    os.register_at_fork(before=lambda: _OPENMP.omp_pause_resource_all(1))


def borrow_threads(borrows: bool) -> None:
    """Whether this thread's calls run on PyTorch's threads, which spin between its operators."""
    _core.layer_borrow_team(*_OPENMP_TEAM if borrows else (0, 0))


def use_instruction_set(name: str) -> None:
    """For all threads: "best", or one of `_core.instruction_sets()`. It changes no bits."""
    _core.layer_use_instruction_set(name)


def apply(
    name: str,
    *operands: Tensor | float,
    out: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """A function of src/layers/functions.def, with broadcasting and PyTorch's type promotion.

    Numbers, and tensors of integers or booleans, are rounded to float32. `out` may overlap inputs.
    """
    return _core.layer_apply(name, operands, out, dtype)


def softmax(
    x: Tensor,
    *,
    log: bool = False,
    safe: bool = False,
    scale: float = 1.0,
    mask: Tensor | None = None,
    causal_offset: int | None = None,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Of `scale * x + mask`, over the last axis. A boolean mask keeps the columns where it is true.

    Row i of the last two axes keeps the columns up to `i + causal_offset`. A row with nothing kept
    is zeros if `safe`, and otherwise NaNs.
    """
    return _core.layer_softmax(x, log, safe, scale, mask, causal_offset, dtype, out)


def softmax_backward(
    grad: Tensor,
    y: Tensor,
    *,
    log: bool = False,
    scale: float = 1.0,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The gradient of x, given the result `y` of softmax."""
    return _core.layer_softmax_backward(grad, y, log, scale, dtype, out)


def layer_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float, *, centred: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """Over the last axis: the result, and the float32 mean and rstd, which keep that axis as 1.

    If it is not `centred`, it is the RMS norm and the mean is 0.
    """
    return _core.layer_norm(x, weight, bias, eps, centred)


def layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor | None,
    rstd: Tensor,
    weight: Tensor | None,
    *,
    centred: bool = True,
) -> Tensor:
    """The gradient of x, in its type. The mean is read only if it is `centred`."""
    return _core.layer_norm_backward(grad, x, mean, rstd, weight, centred)


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    bias: Tensor | None = None,
    dtype: torch.dtype | None = None,
    chained: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`reprosum.matmul`. Factors of two types are copied to float32."""
    return _core.layer_matmul(a, b, bias, dtype, chained, out)


def sum(
    x: Tensor,
    dims: int | Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`reprosum.sum`. None is all axes and, unlike in PyTorch, an empty sequence is no axis."""
    return _core.layer_sum(x, dims, keepdim, dtype)
