"""The covariances and correlations of many variables, which the core finds by matrix products."""

from collections.abc import Sequence
from typing import Any

from . import _aggregation, _compute, _core, _gradients, _host
from ._libraries import NumPy, is_dask
from ._options import DEFAULT_METHOD, FLOATING_TYPES, PART_TYPES, Options, is_integer, type_name
from ._requests import Grouping, Request
from ._terms import Terms

# With fewer, splitting the variables costs more than going pair by pair.
FEWEST_VARIABLES = 6


def joined_variables(library: NumPy, blocks: Sequence[Terms], ddof: int) -> Any:
    """One floating-point matrix with the rows of all blocks, or None if they go pair by pair."""
    arrays = [it.x for it in blocks]
    if library.is_on_gpu or any(map(is_dask, arrays)) or _gradients.are_wanted(*arrays):
        return None
    if any(it.mask is not None for it in blocks) or library.is_traced(*arrays):
        return None
    if sum(map(len, arrays)) < FEWEST_VARIABLES or arrays[0].shape[1] <= ddof:
        return None
    if library.name == "numpy":
        integers = [it for it in arrays if is_integer(it.dtype.name)]
        if any(_host.largest_integer(it) > _host.LARGEST_EXACT_INTEGER for it in integers):
            return None
        arrays = [_host.widened(it, "float32") for it in arrays]
    if not all(type_name(it.dtype) in FLOATING_TYPES for it in arrays):
        return None
    name, options = _compute.common_type(*arrays), Options(DEFAULT_METHOD, 0)
    arrays = [_compute.converted(library, it, name, options) for it in arrays]
    return arrays[0] if len(arrays) == 1 else library.functions().concatenate(arrays, 0)


def compute(
    library: NumPy, statistic: str, x: Any, skips_nan: bool, ddof: int, dtype: Any, threads: int
) -> Any:
    request = Request(statistic, x[:, None], Grouping("axes", (2,)), x[None])
    request = request._replace(skips_nan=skips_nan, ddof=ddof, dtype=dtype, threads=threads)
    name = request.result_type()

    def work(place: _core.Place, variables: object, out: object) -> None:
        _core.aggregate_all_pairs(place, request.for_core(x=variables), out)

    out = library.full(request.shape(), PART_TYPES.get(name, name))
    result = library.run(work, [x, out], Options(DEFAULT_METHOD, threads))
    if library.warns:
        _aggregation.report(request, result)
    return library.cast(result, name) if name in PART_TYPES else result
