"""on_tensor_ranks.py gloo|nccl DEVICE FOLDER: allreduce_array and sum_gradients on 1 to 4 ranks.

The ranks are forked after PyTorch is imported, which takes longer than all that they do.
"""

import math
import multiprocessing
import sys
from fractions import Fraction

import numpy as np
import pytest
import torch
import torch.distributed as dist
from conftest import wide

from reprosum import _gradient_sums, _torch_ranks
from reprosum.distributed import RankError, allreduce_array, sum_gradients

BACK_END, DEVICE, FOLDER = sys.argv[1:]
TYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]


def rounded(terms, dtype):
    """The true sum of Python's floats, rounded once to nearest and even."""
    if special := [it for it in terms if not math.isfinite(it)]:
        return sum(special)
    facts, total = torch.finfo(dtype), sum(map(Fraction, terms))
    size = max(abs(total), Fraction(facts.tiny))
    power = Fraction(2) ** (size.numerator.bit_length() - size.denominator.bit_length())
    unit = (power if power <= size else power / 2) * Fraction(facts.eps)
    total = round(total / unit) * unit
    return float(total) if abs(total) <= facts.max else math.inf if total > 0 else -math.inf


def check_is_sum(found, terms):
    assert (found.dtype, found.shape, found.device) == (terms.dtype, terms.shape[1:], terms.device)
    if found.is_complex():
        found, terms = torch.view_as_real(found), torch.view_as_real(terms)
    columns = terms.reshape(len(terms), found.numel()).T.tolist()
    wanted = [rounded(it, found.dtype) for it in columns]
    assert list(map(repr, found.reshape(-1).tolist())) == list(map(repr, wanted))


def hard_terms(rng, count, dtype):
    """Columns of ordinary terms, of any magnitudes, and with the edges of the type's range."""
    facts = torch.finfo(dtype)
    least, most = facts.tiny * facts.eps, facts.max
    exponents = rng.uniform(math.log2(least), math.log2(most) - 1, (count, 20))
    spread = rng.choice([-1, 1], (count, 20)) * 2**exponents
    spread[-1, :10] = -spread[0, :10]
    edges = [
        [most, most, -most, least, -most],
        [most, most],
        [least, least, least],
        [1, facts.eps / 2, least],
        [1, math.inf, 2],
        [-math.inf, 1, math.inf],
        [most, most, -math.inf],
        [1, 2, math.nan],
        [-0.0] * count,
    ]
    edges = np.array([(it + [0] * count)[:count] for it in edges]).T
    return torch.tensor(np.hstack([wide(rng, (count, 31)), spread, edges])).to(dtype).to(DEVICE)


def check_arrays(rng, rank, size):
    for dtype in TYPES:
        terms = hard_terms(rng, size, dtype)
        for own in (terms, terms[:, 3], terms[:, :0], terms.reshape(size, 6, 10).mT):
            check_is_sum(allreduce_array(None, own[rank]), own)
    terms = torch.tensor(wide(rng, (size, 5), "complex64"), device=DEVICE)
    check_is_sum(allreduce_array(None, terms[rank].conj()), terms.conj().resolve_conj())
    if size == 4:
        # Three bins do not reach from the large terms down to the small ones.
        own = torch.tensor([1e300, 1, -1e300, 1], dtype=torch.float64, device=DEVICE)[rank]
        assert allreduce_array(None, own) == 2 and allreduce_array(None, own, method="binned") == 0


def check_gradients(rng, rank, size):
    for count in (1, 3, 7):
        slopes = [hard_terms(rng, count, dtype) for dtype in TYPES]
        slopes.append(torch.tensor(wide(rng, (count, 2, 3), "complex64"), device=DEVICE).mT)
        weights = [torch.zeros_like(it[0]).requires_grad_() for it in slopes]
        unused, frozen, rare = (torch.ones(2, device=DEVICE) for _ in range(3))
        unused.requires_grad_().grad = torch.ones_like(unused)
        rare.requires_grad_()

        def loss_of(i, weights=weights, slopes=slopes, rare=rare):
            terms = [(w * s[i].conj()).real.sum().double() for w, s in zip(weights, slopes)]
            return sum(terms) + (3 * rare.sum() if i == 0 else 0)

        parameters = [*weights[:2], unused, frozen, rare, *weights[1:]]
        sum_gradients(None, map(loss_of, range(count)[::-1][rank::size]), parameters)
        for weight, terms in zip(weights, slopes):
            check_is_sum(weight.grad, terms)
            assert weight.grad.stride() == weight.stride()
        assert unused.grad is None and frozen.grad is None and rare.grad.tolist() == [3, 3]
    assert sum_gradients(None, [], [rare]) == 0 and rare.grad is None
    assert len(_gradient_sums._expansion_of(torch.ones(9, 2, dtype=torch.float64) / 4)) == 1


def trained(rank, size):
    torch.manual_seed(1)
    layers = torch.nn.Linear(5, 9), torch.nn.Tanh(), torch.nn.Linear(9, 1)
    model, batches = torch.nn.Sequential(*layers).to(DEVICE), torch.randn(6, 4, 5).to(DEVICE)
    history = []
    for _ in range(4):
        losses = (model(it).square().mean() / 6 for it in batches[rank::size])
        history.append(sum_gradients(None, losses, model.parameters()))
        with torch.no_grad():
            for it in model.parameters():
                it -= 0.1 * it.grad
    assert history[-1] < history[0]
    return history, [it.tolist() for it in model.parameters()]


def check_errors(rank, size):
    is_last = rank == size - 1

    def fails_everywhere(kind, cause):
        return pytest.raises(
            *((kind,) if is_last else (RankError,)), match=cause * is_last or "rank"
        )

    x, weight = torch.ones(4, device=DEVICE), torch.ones(4, 1, device=DEVICE, requires_grad=True)
    for bad, options, kind, cause in [
        ([1.0], {}, TypeError, "must be a tensor"),
        (x.long(), {}, TypeError, "int64"),
        (x.to_sparse(), {}, TypeError, "dense"),
        (weight, {}, RuntimeError, "no gradient"),
        (x.double(), {"bins": "float32"}, TypeError, "bins"),
    ]:
        with fails_everywhere(kind, cause):
            allreduce_array(None, bad, **options) if is_last else allreduce_array(None, x)
    weight.grad = before = torch.ones_like(weight)
    with fails_everywhere(ZeroDivisionError, "division"):
        sum_gradients(None, (weight.sum() * (1 / it) for it in (1, 1 - is_last)), [weight])
    with fails_everywhere(TypeError, "sparse=False"):
        rows = torch.nn.functional.embedding(x.long(), weight, sparse=is_last)
        sum_gradients(None, [rows.sum()], [weight])
    with fails_everywhere(ValueError, "no parameter"):
        sum_gradients(None, [weight.sum()], [] if is_last else [weight])
    if size > 1:
        for other, folds, cause in [
            (x[1:], None, "shape"),
            (x.half(), None, "type"),
            (x, 4, "method"),
        ]:
            with pytest.raises(ValueError, match=f"disagree on the {cause}"):
                allreduce_array(None, other, folds=folds) if is_last else allreduce_array(None, x)
        with pytest.raises(ValueError, match="disagree on the parameters"):
            sum_gradients(None, [], [weight, x.clone().requires_grad_(is_last)])
    assert weight.grad is before


def run(rank, size, has_group):
    torch.set_num_threads(1)
    # So that short tensors take several blocks, and share them.
    _torch_ranks.BLOCKS[DEVICE] = 37
    alone = trained(0, 1)
    if has_group:
        dist.init_process_group(BACK_END, f"file://{FOLDER}/{size}", rank=rank, world_size=size)
    assert trained(rank, size) == alone
    check_arrays(np.random.default_rng(1), rank, size)
    check_gradients(np.random.default_rng(2), rank, size)
    check_errors(rank, size)
    if has_group:
        dist.destroy_process_group()


# NCCL needs a GPU for each rank, and a process takes seconds to start on one.
worlds = [(1, False), (1, True), (2, True), (4, True)] if DEVICE == "cpu" else [(2, True)]
for size, has_group in [(1, True)] if BACK_END == "nccl" else worlds:
    fork = multiprocessing.get_context("fork").Process
    ranks = [fork(target=run, args=(i, size, has_group), daemon=True) for i in range(size)]
    for it in ranks:
        it.start()
    for it in ranks:
        it.join(120)
        assert it.exitcode == 0
