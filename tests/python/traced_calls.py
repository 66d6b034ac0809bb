"""Calls that reach every operator and every rule, for the tests of tracers and transforms.

Each takes a matrix of n rows and 4 columns, a matrix of 4 by 3, and n keys below 3.
"""

import numpy as np
from conftest import wide

import reprosum as rs

OFFSETS = [0, 1, 1, 4]
DIFFERENTIABLE = {
    "sum": lambda x, w, keys: rs.sum(x, 0),
    "binned": lambda x, w, keys: rs.nansum(x.T, (1, 0), keepdims=True, folds=4),
    "asum": lambda x, w, keys: rs.asum(x, -1),
    "nanmean": lambda x, w, keys: rs.nanmean(x, 0),
    "std": lambda x, w, keys: rs.std(x, 0, ddof=1),
    "norm": lambda x, w, keys: rs.norm(x),
    "cumsum": lambda x, w, keys: rs.cumsum(x.T, exclusive=True, reverse=True),
    "dot": lambda x, w, keys: rs.dot(x, w.reshape(3, 4, 1)),
    "binned_dot": lambda x, w, keys: rs.dot(x, w[:, 0], method="binned"),
    "vdot": lambda x, w, keys: rs.vdot(x[:3], w),
    "matmul": lambda x, w, keys: rs.matmul(x, w, bias=w[0]),
    "chained": lambda x, w, keys: rs.matmul(x[0], w[None], bias=0.5, method="chained"),
    "group_sum": lambda x, w, keys: rs.group_sum(x[:, 0], keys, 3),
    "segment_sum": lambda x, w, keys: rs.segment_sum(x[:, 1], OFFSETS, check=False),
    "where": lambda x, w, keys: rs.sum(x, 0, where=w[:, 0] > 0, initial=2.0),
    "group_var": lambda x, w, keys: rs.group_var(x, keys, 2, no_group=2),
    "group_cumsum": lambda x, w, keys: rs.group_cumsum(x, keys, 3),
    "rolling_mean": lambda x, w, keys: rs.rolling_mean(x, 2, min_count=1),
    "average": lambda x, w, keys: rs.average(x, 1, abs(w[:, 1])),
}
CALLS = DIFFERENTIABLE | {
    "narrowed": lambda x, w, keys: rs.mean(x, 1, dtype="float16"),
    "integers": lambda x, w, keys: rs.cumsum(keys),
    "group_count": lambda x, w, keys: rs.group_count(x, keys, 3),
    "cov": lambda x, w, keys: rs.cov(x[:, :2], rowvar=False, dtype="float32"),
    "histogram": lambda x, w, keys: rs.histogram(x, [-1, 0, 2], weights=x)[0],
}
COMPLEX = ["sum", "asum", "std", "cumsum", "dot", "vdot", "group_sum", "rolling_mean"]


def arguments(rng, dtype="float32", n=7, batch=()):
    keys = rng.permuted(np.broadcast_to(np.arange(n) % 3, (*batch, n)), axis=-1)
    return wide(rng, (*batch, n, 4), dtype), wide(rng, (*batch, 4, 3), dtype), keys


def all_of(calls):
    return lambda *given: [call(*given) for call in calls.values()]


def entry_by_entry(function, given, axes):
    """What vmap is to give, from NumPy's arrays that all have a batch."""
    entries = [
        function(*(it[0 if axis is None else i] for it, axis in zip(given, axes)))
        for i in range(len(given[0]))
    ]
    return [np.stack(it) for it in zip(*entries)]


def for_vmap(given, axes):
    return [it[0] if axis is None else np.moveaxis(it, 0, axis) for it, axis in zip(given, axes)]
