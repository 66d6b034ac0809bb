"""Many axes, and outputs that overlap inputs. Small integers make NumPy's results exact."""

import tracemalloc

import numpy as np
import pytest
from conftest import assert_same, need

import reprosum


def scattered(rng, rank, dtype="float64"):
    """No two of its axes can be joined."""
    whole = rng.integers(1, 9, (3,) * rank).astype(dtype)
    return whole[(slice(2),) * rank].transpose(rng.permutation(rank))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("rank", [11, 64])
def test_any_number_of_axes_in_any_layout(rank, dtype, rng):
    x, y = (np.expand_dims(scattered(rng, 11, dtype), tuple(range(5, rank - 6))) for _ in range(2))
    for axis in [None, 0, -1, (), (0, -1), tuple(range(1, rank - 1))]:
        wanted = x.sum(axis, keepdims=True)
        assert_same(reprosum.sum(x, axis, keepdims=True), wanted)
        out = np.empty(wanted.shape[::-1], dtype).T
        assert_same(reprosum.nansum(x, axis, keepdims=True, out=out), wanted)
        assert_same(reprosum.var(x, axis), reprosum.var(x.copy(), axis))
    for axis in [None, 0, 3, -1]:
        assert_same(reprosum.cumsum(x, axis), x.cumsum(axis))
    assert_same(reprosum.vdot(x, y), (x.conj() * y).sum())
    vector = np.array([3, 5], dtype)
    assert_same(reprosum.dot(x, vector), (x * vector).sum(-1))
    assert_same(reprosum.dot(vector, x), (x * vector[:, None]).sum(-2))
    assert_same(reprosum.dot(vector[0], x), 3 * x)
    keys = y.real.astype(int)
    wanted = np.bincount(keys.ravel(), x.real.ravel())
    assert_same(reprosum.group_sum(x.real, keys, dtype=float), wanted)
    assert reprosum.Accumulator().add(x.real).value() == x.real.sum()
    if dtype == "float64":
        assert_same(
            reprosum.matmul(x, y), (x[..., :1] * y[..., :1, :]) + x[..., 1:] * y[..., 1:, :]
        )
    wanted = x.cumsum(2)
    assert reprosum.cumsum(x, 2, out=x) is x
    assert_same(x, wanted)


def test_many_axes_in_any_library(library, rng):
    x = rng.integers(1, 9, (2,) * 18).astype(float)
    theirs = library.put(x)
    for axis in [tuple(range(0, 18, 2)), 0]:
        assert_same(reprosum.sum(x.T, axis), x.T.sum(axis))
        assert_same(library.get(reprosum.sum(theirs, axis), theirs), x.sum(axis))
    order = tuple(range(18))[::-1]
    turned = theirs.permute(order) if library.name == "torch" else theirs.T
    assert_same(library.get(reprosum.cumsum(turned, 1), theirs), x.T.cumsum(1))
    assert_same(library.get(reprosum.vdot(turned, theirs), theirs), np.vdot(x.T, x))


def test_many_axes_in_dask(rng):
    x = scattered(rng, 11)
    lazy = need("dask.array").from_array(x, -1).map_blocks(lambda _: x, meta=x[:0])
    assert_same(reprosum.sum(lazy, 3).compute(), x.sum(3))
    assert_same(reprosum.sum(lazy).compute(), x.sum())
    assert_same(reprosum.cumsum(lazy, 3).compute(), x.cumsum(3))


def test_axes_that_join_are_not_copied():
    x = np.ones((2,) * 20)
    tracemalloc.start()
    reprosum.sum(x.T), reprosum.sum(x, tuple(range(3, 17)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 50


@pytest.mark.parametrize(
    "call",
    [
        lambda view: reprosum.cumsum(view(0, 16), out=view(1, 17)),
        lambda view: reprosum.cumsum(view(1, 17), out=view(0, 16)),
        lambda view: reprosum.cumsum(view(0, 16), out=view(0, 16)),
        lambda view: reprosum.cumsum(view(0, 16)[::2], out=view(0, 8)),
        lambda view: reprosum.sum(view(0, 16).reshape(4, 4), 0, out=view(13, 17)),
        lambda view: reprosum.dot(view(0, 8).reshape(4, 2), view(15, 17), out=view(12, 16)),
        lambda view: reprosum.matmul(view(0, 16).reshape(4, 4), view(0, 4), out=view(3, 7)),
    ],
)
def test_an_output_may_overlap_an_input_through_another_storage(call, library):
    if library.name == "jax":
        return pytest.skip("JAX has no out")
    wanted = np.arange(17.0)
    memory = library.put(wanted)
    call(lambda start, stop: wanted[start:stop])

    def view(start, stop):
        return library.module.from_dlpack(memory[start:stop])

    call(view)
    assert_same(library.get(memory, memory), wanted)


def test_many_axes_with_no_elements():
    x = np.ones((2,) * 10 + (0,))
    assert_same(reprosum.sum(x, 10), np.zeros((2,) * 10))
    assert_same(reprosum.sum(x.T, 0), np.zeros((2,) * 10))
