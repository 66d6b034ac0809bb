"""jit, grad and vmap, against NumPy's results and PyTorch's gradients."""

import numpy as np
import pytest
from conftest import Library, assert_same, need, wide
from traced_calls import CALLS, COMPLEX, DIFFERENTIABLE, all_of, arguments, entry_by_entry, for_vmap

import reprosum

EVERYTHING = all_of(CALLS)


@pytest.fixture(params=["jax-cpu", "jax-cuda"])
def arrays(request):
    return Library(request.param)


def check(found, wanted, like):
    assert len(found) == len(wanted)
    for own, other in zip(found, wanted):
        assert own.device == like.device
        assert_same(own, other)


def test_jit(arrays, rng):
    function = arrays.module.jit(EVERYTHING)
    for given in (arguments(rng, n=300), arguments(rng, n=300)):
        own = [arrays.put(it) for it in given]
        check(function(*own), EVERYTHING(*given), own[0])


def test_jit_of_other_types_and_of_constants(arrays, rng):
    def function(halves, z, tiny):
        return [
            reprosum.matmul(halves, halves.T),
            reprosum.dot(halves, tiny),
            reprosum.dot(z, tiny),
            reprosum.rolling_sum(z, 2, min_count=1),
            reprosum.sum(tiny),
            reprosum.sum(tiny[:0]),
        ]

    halves = wide(rng, (3, 4), need("ml_dtypes").bfloat16.__name__)
    given = halves, wide(rng, 4, "complex128"), np.float32([1e-45, 3e-45, 1e-40, 0])
    jax, own = arrays.module, [arrays.put(it) for it in given]
    check(jax.jit(function)(*own), function(*given), own[0])
    assert_same(jax.jit(lambda: reprosum.sum(own[1]))(), reprosum.sum(given[1]))


@pytest.mark.parametrize("axes", [(0, 0, 0), (2, None, None), (None, 1, None)])
def test_vmap_has_the_bits_of_each_entrys_own_call(arrays, axes, rng):
    jax, given = arrays.module, arguments(rng, batch=(2,))
    own = [arrays.put(it) for it in for_vmap(given, axes)]
    found = jax.jit(jax.vmap(EVERYTHING, axes))(*own)
    check(found, entry_by_entry(EVERYTHING, given, axes), own[0])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_gradients(arrays, dtype, rng):
    """Those of float32 run in JAX's default mode, which has no float64."""
    jax, torch, given = arrays.module, need("torch"), arguments(rng, dtype)
    calls = [CALLS[it] for it in (COMPLEX if "complex" in dtype else DIFFERENTIABLE)]

    def loss(call, *given):
        result = call(*given)
        return (result * result).real.sum()

    def slopes(*own):
        return [jax.grad(loss, (1, 2))(call, *own) for call in calls]

    with jax.enable_x64(dtype != "float32"):
        found = jax.jit(slopes)(*map(arrays.put, given))
    tensors = [torch.tensor(it, requires_grad=it.dtype.kind != "i") for it in given]
    for call, pair in zip(calls, found):
        wanted = torch.autograd.grad(loss(call, *tensors), tensors[:2], materialize_grads=True)
        for own, other in zip(pair, wanted):
            assert own.dtype == dtype
            # The steps between the sums are XLA's, and it conjugates a gradient.
            other = other.resolve_conj().numpy().conj()
            np.testing.assert_allclose(own, other, rtol=100 * np.finfo(dtype).eps)


def test_second_derivatives_and_transforms_with_no_jit(arrays, rng):
    jax, x = arrays.module, arrays.put(rng.normal(size=(2, 3)))

    def ours(x):
        return reprosum.var(reprosum.matmul(x, x.T))

    wanted = jax.jit(jax.hessian(lambda x: (x @ x.T).var()))(x)
    np.testing.assert_allclose(jax.jit(jax.jacrev(jax.grad(ours)))(x), wanted, rtol=1e-11)
    assert jax.vmap(jax.grad(reprosum.sum))(x).tolist() == [[1] * 3] * 2


def test_a_shared_weights_gradient_is_an_exact_sum_over_vmaps_batch(arrays, rng):
    jax, x = arrays.module, wide(rng, (500, 4), "float32")
    own, w = arrays.put(x), arrays.put(np.ones(4, "float32"))

    def both(own, w):
        total = jax.grad(lambda w: jax.vmap(jax.jit(reprosum.dot), (0, None))(own, w).sum())(w)
        return total, jax.vmap(jax.grad(reprosum.dot, 1), (0, None))(own, w)

    check(jax.jit(both)(own, w), [reprosum.sum(x, 0), x], own)


@pytest.mark.filterwarnings("error")
def test_an_input_can_be_donated_afterwards(arrays, rng):
    jax, x = arrays.module, wide(rng, 2**20, "float32")
    overwrite = jax.jit(lambda x: x * 0, donate_argnums=0)
    for call in (reprosum.cumsum, jax.jit(reprosum.cumsum)):
        own = arrays.put(x) + 0
        found = call(own)
        assert not overwrite(own).any() and own.is_deleted()
        assert_same(found, reprosum.cumsum(x))


def test_errors_under_jit(arrays):
    jax, x, keys = arrays.module, arrays.put(np.ones(3)), arrays.put([0, 1, 2**62])
    for call, kind, cause in [
        (lambda x, keys: reprosum.group_sum(x, keys), TypeError, "no num_groups"),
        (lambda x, keys: reprosum.histogram(x), TypeError, "no range"),
        (lambda x, keys: reprosum.Accumulator().add(x), TypeError, "cannot be traced"),
        (lambda x, keys: reprosum.sum(x, out=x[0]), TypeError, "out cannot be"),
        (lambda x, keys: reprosum.dot(x, x[1:]), ValueError, "not aligned"),
        (lambda x, keys: jax.grad(reprosum.cov)(x), TypeError, "do not flow"),
        (lambda x, keys: jax.jacfwd(reprosum.sum)(x), TypeError, "forward-mode"),
        (lambda x, keys: reprosum.group_sum(x, keys, 2), Exception, "at position"),
        (lambda x, keys: reprosum.sum(keys + 2**61), Exception, "does not fit"),
    ]:
        with pytest.raises(kind, match=cause):
            jax.block_until_ready(jax.jit(call)(x, keys))
    mesh, whole = jax.sharding.Mesh([x.device], "rows"), jax.sharding.PartitionSpec()
    with pytest.raises(TypeError, match="shard_map"):
        jax.jit(jax.shard_map(reprosum.sum, mesh=mesh, in_specs=whole, out_specs=whole))(x)
    if arrays.is_on_gpu:
        unchecked = jax.jit(lambda x, keys: reprosum.group_sum(x, keys, 2, check=False))
        assert np.isnan(unchecked(x, keys)).all()
