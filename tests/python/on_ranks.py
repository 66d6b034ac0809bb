"""on_ranks.py mpi | on_ranks.py gloo|nccl RANK SIZE FILE: what each rank of test_ranks.py runs."""

import sys

import numpy as np
import pytest
from conftest import assert_same, wide

import reprosum
from reprosum import Accumulator

rng = np.random.default_rng(1)
METHODS = [{}, {"method": "binned"}]

if sys.argv[1] == "mpi":
    from mpi4py import MPI

    import reprosum.mpi as engine

    comm, rank, size = MPI.COMM_WORLD, MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
else:
    import torch
    import torch.distributed as dist

    import reprosum.distributed as engine

    comm, rank, size = None, int(sys.argv[2]), int(sys.argv[3])
    dist.init_process_group(sys.argv[1], f"file://{sys.argv[4]}", rank=rank, world_size=size)
is_last = rank == size - 1


def own_share(n):
    cuts = np.sort([0, n, *rng.choice([0, 1, n // 3, n // 2], size - 1)])
    return slice(cuts[rank], cuts[rank + 1])


def spread(count, options):
    terms = wide(rng, (count, 30))
    return (
        [Accumulator(**options).add(row[own_share(30)]) for row in terms],
        [Accumulator(**options).add(row) for row in terms],
    )


def fails_everywhere(kind, cause):
    if is_last:
        return pytest.raises(kind, match=cause)
    return pytest.raises(engine.RankError, match=f"rank {size - 1} failed")


def check_every_engine():
    for options in METHODS:
        for dtype in ("float64", "float16", "complex64"):
            x, y, own = wide(rng, 2000, dtype), wide(rng, 2000, dtype), own_share(2000)
            assert_same(engine.sum(comm, x[own][::-1], **options), reprosum.sum(x, **options))
            assert_same(engine.dot(comm, x[own], y[own], **options), reprosum.dot(x, y, **options))
            assert_same(
                engine.vdot(comm, x[own], y[own], **options), reprosum.vdot(x, y, **options)
            )
        for count in (0, 1, 40):
            fields, wanted = spread(count, options)
            engine.allreduce(comm, fields[0] if count == 1 else fields)
            assert fields == wanted
    assert_same(engine.sum(comm, [[1, 2]], dtype="float32"), np.float32(3 * size))
    scattered = np.ones((3,) * 10)[(slice(2),) * 10]
    assert engine.sum(comm, scattered) == 1024 * size

    with fails_everywhere(TypeError, "int64.*floating-point dtype="):
        engine.sum(comm, [1] if is_last else [1.0])
    with fails_everywhere(ValueError, "'binned' or 'exact'"):
        engine.sum(comm, [1.0], method="kahan" if is_last else "exact")
    with fails_everywhere(ValueError, "shape"):
        engine.dot(comm, [1.0], [1.0] * (1 + is_last))
    held = Accumulator().add(1.0)
    with fails_everywhere(TypeError, "one is a float"):
        engine.allreduce(comm, [held, 1.0 if is_last else Accumulator()])
    if size > 1:
        with pytest.raises(ValueError, match="disagree on the count"):
            engine.allreduce(comm, [held] * (1 if is_last else 50))
        with pytest.raises(ValueError, match="disagree on the method"):
            engine.allreduce(comm, Accumulator(folds=4) if is_last else held)
    assert held.count() == 1

    # Wide sums take a second collective under MPI, and the last rank's bins become exact.
    wide_sum = Accumulator(method="binned" if is_last else "exact").add(
        1e300 if is_last else 5e-324
    )
    engine.allreduce(comm, (it for it in [wide_sum]))
    assert wide_sum.add(-1e300).value() == 5e-324 * (size - 1)


def check_labels():
    import pandas as pd

    x, y = pd.Series([1.0, 2, 3], list("abc")), pd.Series([100.0, 10, 1], list("cba"))
    for a, b in [(x, y), (x.to_xarray(), y.to_xarray())]:
        assert engine.dot(comm, a, b) == engine.vdot(comm, a, b) == 321 * size
        with fails_everywhere(ValueError, "not aligned"):
            engine.dot(comm, a, b[1:] if is_last else b)


def check_mpi():
    for options in METHODS:
        x, own = wide(rng, 3000), own_share(3000)
        assert_same(engine.cumsum(comm, x[own], **options), reprosum.cumsum(x, **options)[own])
        for shape, dtype in [
            ((), "float64"),
            (3, "complex64"),
            ((5, 7), "float16"),
            (15, "float32"),
        ]:
            lines = wide(rng, (size, *np.empty(shape).shape), dtype)
            found = engine.allreduce_array(comm, lines[rank], **options)
            assert_same(found, reprosum.sum(lines, axis=0, **options))
        for count in (1, 20):
            (first, wanted), (second, at_root) = spread(count, options), spread(count, options)
            before = [it.to_bytes() for it in second]
            requests = [engine.allreduce_async(comm, first), engine.reduce_async(comm, 0, second)]
            while not requests[1].test():
                pass
            requests[0].wait()
            assert first == wanted
            assert second == (at_root if rank == 0 else list(map(Accumulator.from_bytes, before)))
        (one, other), wanted = spread(2, options)
        engine.reduce(comm, size - 1, one)
        comm.Allreduce(MPI.IN_PLACE, engine.buffer(other), engine.op())
        assert other == wanted[1] and (one == wanted[0] or not is_last)
    lines = wide(rng, (size, 600_001))
    assert_same(engine.allreduce_array(comm, lines[rank]), reprosum.sum(lines, axis=0))
    # Only the first rank sums the element that overflows.
    lines[:, 0] = 1e308
    with np.errstate(all="raise"):
        assert engine.allreduce_array(comm, lines[rank])[0] == 1e308 * size
    with fails_everywhere(ValueError, "root -1"):
        engine.reduce_async(comm, -1 if is_last else 0, [Accumulator()] * 20).wait()
    with fails_everywhere(TypeError, "real numbers"):
        engine.cumsum(comm, [1j if is_last else 1.0])


def check_tensors():
    device = "cuda" if sys.argv[1] == "nccl" else "cpu"
    for dtype in (torch.float32, torch.bfloat16):
        x, own = torch.tensor(wide(rng, 999), device=device).to(dtype), own_share(999)
        found = engine.sum(comm, x[own])
        assert (found.dtype, found.device) == (dtype, x.device) and found == reprosum.sum(x)
        assert engine.dot(comm, x[own], x[own]) == reprosum.dot(x, x)
    with fails_everywhere(RuntimeError, "no gradient"):
        engine.sum(comm, torch.ones(1, requires_grad=is_last))
    dist.destroy_process_group()


check_every_engine()
# Importing pandas on each of many ranks is slow, and proves no more.
if sys.argv[1] != "mpi" or size == 2:
    check_labels()
check_mpi() if sys.argv[1] == "mpi" else check_tensors()
