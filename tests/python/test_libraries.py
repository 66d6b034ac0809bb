"""PyTorch, CuPy and JAX, against NumPy's results, which the oracle vouches for."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import Library, assert_same, wide

import reprosum

OPERATIONS = [
    reprosum.sum,
    lambda x: reprosum.sum(x, 0, keepdims=True, method="binned"),
    lambda x: reprosum.nansum(x[::2], 1),
    lambda x: reprosum.mean(x.T, -1),
    lambda x: reprosum.var(x, ddof=1),
    lambda x: reprosum.norm(x, 1, dtype="float64"),
    reprosum.cumsum,
    lambda x: reprosum.cumsum(x.T),
    lambda x: reprosum.cumsum(x, 0, folds=4),
    lambda x: reprosum.cumsum(x, 1, exclusive=True),
    lambda x: reprosum.cumsum(x, reverse=True),
    lambda x: reprosum.cumsum(x.T, 0, exclusive=True, reverse=True),
    lambda x: reprosum.nanmean(x, 0),
    lambda x: reprosum.dot(x, x[1]),
    lambda x: reprosum.vdot(x[0], np.ones(x.shape[1], "float32")),
    lambda x: reprosum.group_sum(x[:, 3], np.arange(len(x)) % 7, 9),
    lambda x: reprosum.segment_sum(x[2], [0, 0, 5, 200]),
    lambda x: reprosum.sum(x[:0], 0),
    lambda x: reprosum.sum(x[1, 1]),
]


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "complex64"])
def test_the_same_bits_in_the_same_kind_of_array(library, dtype, rng):
    x = wide(rng, (150, 210), dtype)
    theirs = library.put(x)
    for operation in OPERATIONS:
        assert_same(library.get(operation(theirs), theirs), operation(x))
    if dtype != "complex64":
        assert reprosum.Accumulator().add(theirs[:, ::2]) == reprosum.Accumulator().add(x[:, ::2])
    if library.name != "torch":
        assert_same(
            library.get(reprosum.cumsum(theirs[::-1], 0), theirs), reprosum.cumsum(x[::-1], 0)
        )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_matrix_products(library, dtype, rng):
    x, y = wide(rng, (2, 1, 150, 4200), dtype), wide(rng, (3, 4200, 40), dtype)
    a, b = library.put(x), library.put(y)
    assert_same(library.get(reprosum.matmul(a, b), a), reprosum.matmul(x, y))
    assert_same(library.get(reprosum.matmul(a, b[1, :, 7]), a), reprosum.matmul(x, y[1])[..., 7])


@pytest.mark.parametrize(
    ("call", "indices"),
    [
        (lambda x, keys, **options: reprosum.group_sum(x, keys, 2, **options), [0, 1, 5, 1]),
        (lambda x, keys, **options: reprosum.group_sum(x, keys, 2, **options), [0, -1, 1, 1]),
        (reprosum.segment_sum, [0, 3, 2]),
        (reprosum.segment_sum, [0, 2, 5]),
    ],
)
def test_a_bad_index_raises_as_for_numpy_arrays(library, call, indices):
    with pytest.raises(ValueError, match="at position") as wanted:
        call(np.ones(4), indices)
    x = library.put(np.ones(4))
    for theirs in (library.put(indices), indices):
        with pytest.raises(ValueError) as found:
            call(x, theirs)
        assert str(found.value) == str(wanted.value)
    if library.is_on_gpu:
        assert np.isnan(library.get(call(x, library.put(indices), check=False), x)).all()


def test_the_largest_key_gives_the_number_of_groups(library):
    x, keys = library.put([1.0, 2.0]), library.put([0, 5])
    assert library.get(reprosum.group_sum(x, keys), x).tolist() == [1, 0, 0, 0, 0, 2]


@pytest.mark.parametrize(
    ("function", "cause"), [("group_sum", "a key is out of range"), ("segment_sum", "an offset")]
)
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_bad_index_in_a_cuda_graph_fails_an_assertion(name, function, cause):
    Library(f"{name}-cuda")
    command = [sys.executable, "-B", Path(__file__).with_name("in_graph.py"), name, function]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    output = done.stdout + done.stderr
    assert "good indices pass" in output and done.returncode == 3, output
    assert "device-side assert" in output and f"reprosum: {cause}" in output, output


def test_tensors_take_pytorchs_number_of_threads():
    Library("torch-cpu")
    if not Path("/proc/self/task").exists() or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores, and Linux to count threads")
    program = """
import os, numpy, torch, reprosum
torch.set_num_threads(1)
x = torch.from_numpy(numpy.ones(2**22))
before = len(os.listdir("/proc/self/task"))
reprosum.sum(x), reprosum.sum(x), reprosum.Accumulator().add(x), reprosum.matmul(x, x)
assert len(os.listdir("/proc/self/task")) == before
reprosum.sum(x, threads=2)
assert len(os.listdir("/proc/self/task")) > before
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)


def test_out(library):
    x, out = library.put([[1.0, 2.0], [3.0, 4.0]]), library.put([0.0, 0.0])
    if library.name == "jax":
        with pytest.raises(TypeError, match="out cannot be"):
            reprosum.sum(x, 0, out=out)
        return
    assert reprosum.sum(x, 0, out=out) is out
    reprosum.cumsum(x, 1, out=x)
    reprosum.sum(x, 1, out=x[0])
    assert library.get(out, x).tolist() + library.get(x, x)[0].tolist() == [4, 6, 4, 10]


def test_torchs_own_kinds(tensors):
    torch = tensors.module
    halves = tensors.put([256.0, 1, 1]).bfloat16()
    assert reprosum.sum(halves).dtype == torch.bfloat16
    assert reprosum.cumsum(halves, dtype=torch.float32).tolist() == [256, 257, 258]
    z = tensors.put([1 + 2j, 3j])
    assert (reprosum.sum(z.conj()).item(), reprosum.sum(z.conj().imag).item()) == (1 - 5j, -5)
    assert reprosum.sum(halves[:1].expand(4, 3), 0).tolist() == [1024] * 3
    with pytest.raises(TypeError, match="dense"):
        reprosum.sum(z.to_sparse())
    with pytest.raises(TypeError, match="neither the CPU"):
        reprosum.sum(torch.empty(2, device="meta"))
    with pytest.raises(ValueError, match="one library"):
        reprosum.dot(z, Library("jax-cpu").put([1j, 1j]))
    with pytest.raises(RuntimeError, match="gradients"):
        reprosum.sum(z.clone().requires_grad_(), out=z[0])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients(tensors, dtype, rng):
    x, y = (tensors.put(wide(rng, (2, 3), dtype)).requires_grad_() for _ in range(2))
    keys = tensors.put([2, 0, 2])
    for function in [
        lambda x, y: reprosum.sum(x) * reprosum.nansum(y, 0, keepdims=True),
        lambda x, y: reprosum.cumsum(x, 1) * reprosum.cumsum(y.T).reshape(2, 3),
        lambda x, y: reprosum.cumsum(x, 1, exclusive=True) * reprosum.cumsum(y, 0, reverse=True),
        lambda x, y: reprosum.cumsum(x, exclusive=True, reverse=True) * reprosum.nanmean(y),
        lambda x, y: reprosum.dot(x[0], y[1]) * reprosum.vdot(x, y),
        lambda x, y: reprosum.group_sum(x[0], keys, 3) * reprosum.segment_sum(y[0], [1, 1, 1, 3]),
        lambda x, y: reprosum.mean(x, 1) * reprosum.var(y, 1, ddof=1),
        lambda x, y: reprosum.std(x, 1) * reprosum.norm(y),
        lambda x, y: reprosum.asum(x, 1) * reprosum.asum(y),
    ]:
        assert tensors.module.autograd.gradcheck(function, (x, y))
        assert tensors.module.autograd.gradgradcheck(function, (x, y))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_torch_refuses_masked_tensors():
    torch = Library("torch-cpu").module
    x = torch.ones(4)
    with pytest.raises(TypeError, match="masked"):
        reprosum.sum(torch.masked.masked_tensor(x, x > 0))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_gradients_at_the_edges(tensors):
    torch = tensors.module

    def gradient(x, function):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(function(x).sum(), x)[0]

    x = tensors.put([256.0, 258, 258])
    assert (
        gradient(x.bfloat16(), reprosum.var).tolist()
        == gradient(x, torch.var).mul(2 / 3).bfloat16().tolist()
    )
    holes = tensors.put([[1.0, np.nan, 2], [np.nan] * 3])
    assert gradient(holes, lambda x: reprosum.nanmean(x, 1)).tolist() == [[0.5, 0, 0.5], [0] * 3]
    assert gradient(x, lambda x: reprosum.var(x, ddof=4)).isnan().all()
    assert not gradient(x * 1j, lambda z: reprosum.var(z, dtype="complex128").imag).any()
    widening = gradient(x.float(), lambda x: reprosum.cumsum(x, dtype="float64", bins="float32"))
    assert widening.tolist() == [3, 2, 1]
    assert reprosum.group_sum(x, np.array([1, 0, 1], "uint32")).tolist() == [258, 514]
    assert reprosum.dot(x, [1, 0, 1]).item() == 514
    if tensors.is_on_gpu:
        keys = tensors.put([0, 7, -1])
        found = gradient(x, lambda x: reprosum.group_sum(x, keys, 2, check=False))
        assert found.isnan().tolist() == [False, True, True]


def test_a_gradients_own_sum_is_reproducible(tensors, rng):
    weights = wide(rng, 5000, "float32")
    x = tensors.put(np.zeros(5000, "float32")).requires_grad_()
    reprosum.cumsum(x).backward(tensors.put(weights))
    assert_same(tensors.get(x.grad, x), reprosum.cumsum(weights[::-1])[::-1])


def test_jax_refuses_narrowing():
    jax = Library("jax-cpu").module
    x = jax.numpy.ones(3, "float32")
    with jax.enable_x64(False), pytest.raises(TypeError, match="jax_enable_x64"):
        reprosum.sum(x, dtype="float64")


ASYNC_CALLS = [
    lambda x, keys: reprosum.sum(x),
    lambda x, keys: reprosum.cumsum(x)[-1],
    lambda x, keys: reprosum.dot(x, x),
    lambda x, keys: reprosum.mean(x) * len(x),
    lambda x, keys: reprosum.group_sum(x, keys, 1, check=False)[0],
]


def test_torch_work_is_in_the_current_stream_and_does_not_wait():
    torch = Library("torch-cuda").module
    x = torch.zeros(1_000_000, device="cuda")
    keys = torch.zeros_like(x, dtype=torch.int32)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        # The first round loads kernels, which may wait.
        for is_warm in (False, True):
            x.zero_()
            torch.cuda._sleep(10**9 * is_warm)
            x.fill_(1)
            results = [call(x, keys) for call in ASYNC_CALLS]
            assert not (is_warm and stream.query())
            assert [result.item() for result in results] == [len(x)] * len(results)


def test_cupy_work_is_in_the_current_stream_and_does_not_wait():
    cupy = Library("cupy-cuda").module
    late_fill = cupy.ElementwiseKernel(
        "int64 ticks",
        "float32 x",
        "for (auto t = clock64(); i == 0 && clock64() - t < ticks;); x = 1",
    )
    with cupy.cuda.Stream(non_blocking=True) as stream:
        keys = cupy.zeros(1_000_000, "int32")
        for is_warm in (False, True):
            x = late_fill(10**9 * is_warm, cupy.zeros(len(keys), "float32"))
            results = [call(x, keys) for call in ASYNC_CALLS]
            assert not (is_warm and stream.done)
            assert [float(result) for result in results] == [len(x)] * len(results)


def test_jax_inputs_may_be_dropped_at_once():
    jax = Library("jax-cuda").module
    ones = jax.numpy.ones(20_000_000, "float32")
    results = [reprosum.sum(ones * i, dtype="float64") + 1 for i in range(50)]
    assert [float(result) for result in results] == [i * len(ones) + 1 for i in range(50)]
