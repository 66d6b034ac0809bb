"""The operators that run as PyTorch has them. A name covers its overloads and its form in place."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VIEWS = _names("""
    _conj _fw_primal _indices _make_dual _neg_view _reshape_alias _values alias as_strided
    ccol_indices col_indices crow_indices detach diagonal expand indices lift_fresh narrow permute
    row_indices select slice split split_with_sizes squeeze t transpose unbind unfold unsqueeze
    values view view_as_complex view_as_real
""")

# They allocate, move, compare or select, or round in the one way that IEEE 754 allows. Where an
# overload is replaced, as that of `max` for a whole tensor is, the replacement holds.
EXACT = _VIEWS | _names("""
    _amp_foreach_non_finite_check_and_unscale _amp_update_scale _assert_async _chunk_cat
    _cudnn_rnn_flatten_weight _efficientzerotensor _local_scalar_dense abs all any argmax argmin
    bitwise_and bitwise_not bitwise_or bitwise_xor bucketize cat ceil channel_shuffle complex
    conj_physical copysign count_nonzero empty empty_strided eq equal eye fill flip floor gather ge
    gt im2col index index_fill index_select is_pinned is_set_to isin isnan isneginf isposinf le
    logical_and logical_not logical_or logical_xor lt masked_fill masked_scatter masked_select max
    max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d min
    nan_to_num narrow_copy native_channel_shuffle ne neg nonzero nonzero_static pixel_shuffle
    pixel_unshuffle record_stream reflection_pad1d reflection_pad2d reflection_pad3d
    repeat_interleave replication_pad1d replication_pad2d replication_pad3d resize roll round
    scatter searchsorted set sign signbit split_with_sizes_copy take tril tril_indices triu
    triu_indices trunc where zero
""")

# PyTorch makes them of other operators, in the same way on each device. So are the `_foreach_`
# operators, whose fused CUDA kernels the mode passes over.
COMPOSED = {f"{it}_copy" for it in _VIEWS} | _names("""
    _assert_scalar _assert_tensor_metadata _conj_physical _has_same_storage_numel _is_all_true
    _is_any_true _lazy_clone _new_zeros_with_same_feature_meta _pack_padded_sequence _pin_memory
    _print _reshape_copy _resize_output _stack _to_copy _trilinear _unsafe_index _unsafe_index_put
    _unsafe_masked_index _unsafe_masked_index_put_accumulate _unsafe_view allclose
    as_strided_scatter bartlett_window binary_cross_entropy_with_logits blackman_window block_diag
    celu clone constant_pad_nd copy deg2rad dense_dim diag_embed diagonal_backward diagonal_scatter
    dist embedding empty_like empty_permuted full full_like hamming_window hann_window index_put
    is_coalesced is_same_size isinf lift log_softmax logsumexp masked_scatter_backward new_empty
    new_empty_strided new_full new_ones new_zeros normal_functional ones ones_like rad2deg rand
    rand_like randint randint_like randn randn_like repeat resize_as rot90 scalar_tensor
    select_backward select_scatter slice_backward slice_inverse slice_scatter soft_margin_loss
    soft_margin_loss_backward softmax sparse_compressed_tensor sparse_coo_tensor sparse_dim stack
    sym_constrain_range sym_constrain_range_for_size unsafe_split unsafe_split_with_sizes zeros
    zeros_like
""")

# Their kernels for sparse, nested and MKL-DNN tensors add terms up out of the mode's sight.
ONLY_DENSE = _names("""
    _coalesce _sparse_addmm _sparse_csr_prod _sparse_csr_sum _sparse_log_softmax
    _sparse_mm_reduce_impl _sparse_softmax _sparse_sparse_matmul _sparse_sum addmm addmv baddbmm bmm
    hspmm linear matmul mm mv native_norm scaled_dot_product_attention sparse_sampled_addmm sspaddmm
    sum
""")

# The operators of torch.distributed that only move data.
MESSAGES = _names("""
    _allgather_base_ allgather_ allgather_coalesced_ allgather_into_tensor_coalesced_ alltoall_
    alltoall_base_ barrier broadcast_ gather_ monitored_barrier_ recv_ recv_any_source_ scatter_
    send
""")
