"""One autocast for both devices.

PyTorch's lists differ between the CPU and CUDA, and between its versions. Here is each operator
that the mode can run and that not every list has, with the rule of the list that does.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_OPERATORS = {
    "lower": """
        addmv addr chain_matmul conv1d.padding conv2d.padding conv3d.padding convolution einsum
        gru.data gru.input gru_cell linalg_multi_dot lstm.data lstm.input lstm_cell mv rnn_relu.data
        rnn_relu.input rnn_relu_cell rnn_tanh.data rnn_tanh.input rnn_tanh_cell
        scaled_dot_product_attention
    """,
    "float32": """
        _upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact1d
        _upsample_nearest_exact2d _upsample_nearest_exact3d adaptive_avg_pool3d adaptive_max_pool3d
        avg_pool3d binary_cross_entropy cosine_similarity cross_entropy_loss cumsum dist erfinv exp
        expm1 frobenius_norm.dim group_norm layer_norm linalg_matrix_norm linalg_matrix_norm.str_ord
        linalg_vector_norm log log10 log1p log2 log_softmax.int logsumexp max_pool3d nanquantile
        nanquantile.scalar native_layer_norm norm.Scalar norm.ScalarOpt_dim pow.Scalar
        pow.Tensor_Scalar pow.Tensor_Tensor quantile quantile.scalar reciprocal reflection_pad1d
        reflection_pad2d replication_pad1d replication_pad2d replication_pad3d rms_norm rsqrt
        softmax.int softplus sum sum.dim_IntList tan trace upsample_bicubic2d upsample_bilinear2d
        upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d
        upsample_trilinear3d
    """,
    "widest": "bilinear cross dot index_copy index_put scatter_add tensordot vdot",
}
POLICIES = {name: policy for policy, names in _OPERATORS.items() for name in names.split()}

_key = torch._C.DispatchKey
off = functools.partial(
    torch._C._ExcludeDispatchKeyGuard,
    torch._C.DispatchKeySet(_key.AutocastCPU) | torch._C.DispatchKeySet(_key.AutocastCUDA),
)


def _is_eligible(x: Any) -> bool:
    return (
        isinstance(x, Tensor)
        and x.is_floating_point()
        and x.dtype != torch.float64
        and (x.is_cuda or x.is_cpu)
        and torch.is_autocast_enabled(x.device.type)
    )


def cast(policy: str, args: Sequence[Any]) -> list[Any] | None:
    """The arguments as autocast passes them on, or None if it has nothing to do with them."""
    lists = (it if isinstance(it, list) else [it] for it in args)
    eligible = [it for values in lists for it in values if _is_eligible(it)]
    if not eligible:
        return None
    dtype = torch.get_autocast_dtype(eligible[0].device.type)
    if policy == "float32" or policy == "widest" and any(it.dtype != dtype for it in eligible):
        dtype = torch.float32

    def converted(x: Any) -> Any:
        if isinstance(x, list):
            return [converted(it) for it in x]
        return x.to(dtype) if _is_eligible(x) else x

    return [converted(it) for it in args]
