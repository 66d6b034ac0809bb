"""matmul, and dot where it is a matrix product."""

import itertools

import numpy as np
import pytest
import truth
from conftest import assert_same, need, wide
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import BF16
from products import Element, chained_element, exact_element

import reprosum

FORMATS = {**truth.FORMATS, "bfloat16": BF16}
ELEMENTS = {"exact": exact_element, "chained": chained_element}


@pytest.fixture(autouse=True)
def _bfloat16():
    need("ml_dtypes")


def oracle(x, y, dtype, method="exact", bias=None):
    """Of two matrices of one type."""
    out, shape = FORMATS[dtype], (len(x), y.shape[1])
    biases = np.broadcast_to(None if bias is None else np.asarray(bias).astype(float), shape)
    bits = [
        ELEMENTS[method](Element(FORMATS[x.dtype.name], out, 1, row, column, 0, 0, term))
        for row, terms in zip(x.astype(float).tolist(), biases.tolist())
        for column, term in zip(y.T.astype(float).tolist(), terms)
    ]
    return np.array(bits, f"uint{out.bits}").view(dtype).reshape(shape)


@pytest.mark.parametrize("method", ELEMENTS)
@pytest.mark.parametrize("dtype", FORMATS)
def test_the_oracles_bits_in_any_layout(dtype, method, rng):
    x, y = wide(rng, (2, 4200), dtype), wide(rng, (4200, 2), dtype)
    wanted = oracle(x, y, dtype, method)
    assert_same(reprosum.matmul(x, y, method=method), wanted)
    swapped = y if dtype == "bfloat16" else y.astype(y.dtype.newbyteorder())
    assert_same(reprosum.matmul(np.asfortranarray(x), swapped, method=method), wanted)
    assert_same(reprosum.matmul(y.T[::-1], x.T, method=method, threads=1), wanted.T[::-1])
    assert_same(reprosum.matmul(x[1], y[:, 0], method=method), wanted[1, 0])


def test_the_default_is_the_true_value():
    assert reprosum.matmul([1e17, 3, -1e17, 5], np.ones(4)) == 8
    assert reprosum.matmul([1e17, 3, -1e17, 5], np.ones(4), method="chained") == 5
    assert reprosum.matmul(np.eye(2), [1e-305, 1e-320]).tolist() == [1e-305, 1e-320]


@pytest.mark.parametrize("method", ELEMENTS)
@pytest.mark.parametrize("factors", FORMATS)
def test_any_type_of_result_and_of_bias(factors, method, rng):
    x, y = wide(rng, (3, 20), factors), wide(rng, (20, 4), factors)
    for dtype, of_bias in itertools.product(FORMATS, [None, *FORMATS]):
        bias = of_bias and wide(rng, 4, of_bias)
        wanted = oracle(x, y, dtype, method, bias)
        if method == "chained" and of_bias == "float64":
            doubles = oracle(x, y, "float64", method, bias)
            wanted = oracle(doubles, np.eye(4), dtype)
        assert_same(reprosum.matmul(x, y, bias=bias, method=method, dtype=dtype), wanted)
        out = np.empty((4, 3), dtype).T
        assert reprosum.matmul(x, y, bias=bias, method=method, out=out) is out
        assert_same(out, wanted)
        wider = reprosum.matmul(x, y, bias=bias, method=method, dtype=dtype, out=np.empty((3, 4)))
        assert_same(wider, wanted.astype(float))


@pytest.mark.parametrize("method", ELEMENTS)
@pytest.mark.parametrize(("dtype", "bits"), [("float32", 24), ("float16", 11), ("bfloat16", 8)])
def test_a_wider_bias_is_not_rounded_on_the_way(dtype, bits, method):
    # Rounding it to any narrower type would make a tie, which goes down to 1.
    one, bias = np.ones(1, dtype), 2.0**-bits + 2.0**-51
    wanted = np.array(1 + 2.0 ** (1 - bits)).astype(dtype)
    assert_same(reprosum.matmul(one, one, bias=bias, method=method), wanted)
    assert_same(reprosum.matmul(one, one, bias=np.array(bias), method=method, dtype=dtype), wanted)


def test_only_an_array_as_bias_widens_the_result():
    x = np.ones((2, 2), "float16")
    for bias, dtype in [
        (3, "float16"),
        (True, "float16"),
        (0.1, "float16"),
        (np.int8(3), "float16"),
        (np.float32(3), "float32"),
        (np.ones(2, "bfloat16"), "float32"),
        ([1, 2], "float64"),
    ]:
        assert_same(reprosum.matmul(x, x, bias=bias), oracle(x, x, dtype, bias=bias))
    assert_same(reprosum.matmul([[1, 2]], [3, 4], bias=0.5, dtype=complex), [11.5 + 0j])


@given(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0), st.data())
def test_numpys_shapes(shapes, data):
    kept = shapes.result_shape[data.draw(st.integers(0, len(shapes.result_shape))) :]
    of_bias = tuple(data.draw(st.sampled_from([1, n])) for n in kept)
    # Small integers, whose products no method rounds.
    x, y, bias = (
        data.draw(hnp.arrays("float64", shape, elements=st.integers(1, 99)))
        for shape in (*shapes.input_shapes, of_bias)
    )
    assert_same(reprosum.matmul(x, y), x @ y)
    assert_same(reprosum.matmul(np.asfortranarray(x), y[::-1]), x @ y[::-1])
    assert_same(reprosum.matmul(x, y, bias=bias), x @ y + bias)
    assert_same(reprosum.matmul(x, y, bias=bias.astype("f4"), method="chained"), x @ y + bias)


def test_out_may_be_an_input(rng):
    x, y, bias = wide(rng, (9, 9)), wide(rng, (9, 9), "float32"), wide(rng, (9, 9))
    wanted = oracle(x, y.astype(float), "float64", bias=bias[0])
    assert_same(reprosum.matmul(x, y.astype(float), bias=bias[0], out=bias), wanted)
    wanted = oracle(x, y.astype(float), "float64")
    assert reprosum.matmul(x, y, out=x) is x
    assert_same(x, wanted)
    assert_same(reprosum.matmul([[1, 2]], [0.5, 0.25]), [1.0])


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"y": np.ones((3, 2))}, ValueError, "not aligned"),
        ({"x": 1.0}, ValueError, "not aligned"),
        ({"x": np.ones((2, 1, 1)), "y": np.ones((3, 1, 1))}, ValueError, "do not broadcast"),
        ({"x": np.ones((2, 2), complex)}, TypeError, "not complex128; dot"),
        ({"x": np.ones((2, 2), int), "y": [1, 1], "out": None}, TypeError, "int64"),
        ({"out": np.ones(3)}, ValueError, "out has the shape"),
        ({"dtype": int}, TypeError, "result is of type int64"),
        ({"method": "binned"}, ValueError, "'exact' or 'chained', not 'binned'"),
        ({"method": 2}, ValueError, "'exact' or 'chained', not 2"),
        ({"bias": np.ones(3)}, ValueError, r"bias has the shape \(3,\).* \(2,\)"),
        ({"bias": [[1.0, 2.0]]}, ValueError, r"bias has the shape \(1, 2\)"),
        ({"bias": 1j}, TypeError, "real numbers"),
        ({"bias": "1"}, TypeError, "of type"),
        ({"bias": 2**53 + 1}, ValueError, "may round it"),
        ({"bias": np.ma.masked_all(2)}, ValueError, "masked"),
    ],
)
def test_refusals(changes, error, cause):
    out = np.full(2, 7.0)
    with pytest.raises(error, match=cause):
        reprosum.matmul(**{"x": np.ones((2, 2)), "y": np.ones(2), "out": out} | changes)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize("function", [reprosum.sum, reprosum.cumsum, reprosum.dot])
def test_chained_is_for_matmul_alone(function):
    with pytest.raises(ValueError, match="for matmul alone"):
        function(*[np.ones(2)] * (2 if function is reprosum.dot else 1), method="chained")


@pytest.mark.parametrize("shapes", [[(2, 2), (2, 2)], [(2,), (3, 2, 2)], [(2, 2), (2,)], [2, 2]])
def test_a_bias_takes_part_in_float_errors(shapes):
    x, y = map(np.ones, shapes)
    with np.errstate(all="raise"):
        assert np.isinf(reprosum.matmul(x, y, bias=np.inf)).all()
        assert np.isnan(reprosum.matmul(x, y, bias=np.array(np.nan))).all()
        with pytest.raises(FloatingPointError, match="overflow"):
            reprosum.matmul(x, y * 5e307, bias=np.array(1e308))
        with pytest.raises(FloatingPointError, match="invalid"):
            reprosum.matmul(x, y * np.inf, bias=-np.inf)


@pytest.mark.parametrize("method", ELEMENTS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_halves_of_other_libraries(library, dtype, method, rng):
    if library.name == "cupy" and dtype == "bfloat16":
        pytest.skip("CuPy has no bfloat16")

    def put(x):
        array = library.put(x.astype("float32"))
        is_tensor = library.name == "torch"
        return array.to(getattr(library.module, dtype)) if is_tensor else array.astype(dtype)

    x, y, bias = (wide(rng, it, dtype) for it in [(3, 40), (40, 4), 4])
    a, b, floats = put(x), put(y), wide(rng, 4, "float32")
    for given_bias, value in [(put(bias), bias), (library.put(floats), floats), (0.5, 0.5)]:
        for result in dtype, "float32":
            found = reprosum.matmul(a, b, bias=given_bias, method=method, dtype=result)
            assert str(found.dtype).removeprefix("torch.") == result
            assert found.tolist() == oracle(x, y, result, method, value).astype(float).tolist()


def test_jax_without_doubles_does_not_round_a_bias():
    jax = need("jax")
    with jax.enable_x64(False):
        x = jax.numpy.ones(2)
        assert reprosum.matmul(x, x, bias=0.25) == 2.25
        with pytest.raises(TypeError, match=r"pass numpy.float32\(0.1\)"):
            reprosum.matmul(x, x, bias=0.1)
        assert reprosum.matmul(x, x, bias=np.float32(0.1)) == np.float32(2.1)


@pytest.mark.parametrize("method", ELEMENTS)
def test_gradients_follow_the_method_and_are_rounded_once(tensors, method, rng):
    arrays = wide(rng, (40, 3), "f4"), wide(rng, (3, 30), "f4"), wide(rng, 30, "float16")
    x, y, bias = (tensors.put(it).requires_grad_() for it in arrays)
    gradient = wide(rng, (40, 30))
    reprosum.matmul(x, y, bias=bias, method=method, dtype=float).backward(tensors.put(gradient))
    assert_same(
        tensors.get(x.grad, x), oracle(gradient, arrays[1].T.astype(float), "float32", method)
    )
    assert_same(
        tensors.get(y.grad, x), oracle(arrays[0].T.astype(float), gradient, "float32", method)
    )
    assert_same(tensors.get(bias.grad, x), truth.along("sum", gradient, [0], "float16"))
    x.grad, gradient = None, gradient.astype("f4")
    reprosum.matmul(x, y, bias=0.1, method=method).backward(tensors.put(gradient))
    assert_same(tensors.get(x.grad, x), oracle(gradient, arrays[1].T, "float32", method))


def test_a_bias_is_paired_by_label():
    pd, xr = need("pandas"), need("xarray")
    x = pd.DataFrame([[1.0, 2], [3, 4]], ["a", "b"], ["i", "j"])
    y = pd.DataFrame([[1.0, 0, 2], [0, 1, 2]], ["i", "j"], ["u", "v", "w"])
    bias = pd.Series([300.0, 100, 200], ["w", "u", "v"])
    wanted = (x @ y + bias).to_numpy()
    assert_same(reprosum.matmul(x, y, bias=bias), wanted)
    assert_same(reprosum.matmul(x, y, bias=(x @ y).iloc[::-1, ::-1]), (2 * x @ y).to_numpy())
    assert_same(reprosum.matmul(x, y.u, bias=pd.Series([20.0, 10], ["b", "a"])), [11.0, 23])
    with pytest.raises(ValueError, match="not aligned"):
        reprosum.matmul(x, y, bias=bias[:2])

    x, y = xr.DataArray(x, dims=["row", "k"]), xr.DataArray(y, dims=["k", "column"])
    bias = xr.DataArray(bias, dims="column")
    assert reprosum.matmul(x, y, bias=bias).equals(x @ y + bias)
    assert reprosum.matmul(y, x, bias=bias, method="chained").equals(y @ x + bias)
    assert_same(reprosum.matmul(x, y, bias=[100, 200, 300]), wanted)
    with pytest.raises(ValueError, match="'v' of 'column' has a value but no bias"):
        reprosum.matmul(x, y, bias=bias[:2])
    with pytest.raises(ValueError, match="bias has the dimension 'k'"):
        reprosum.matmul(x, y, bias=x)


@pytest.mark.parametrize("depth", [7, 30])
def test_lazy_products(depth, rng):
    da = need("dask.array")
    x, y = wide(rng, (2, 12, 30)), wide(rng, (30, 11), "float32")
    x[1, 3, 5] = np.nan
    a, b = da.from_array(x, (1, 5, depth)), da.from_array(y, (depth, 6))
    for left, right in [(a, b), (a[0], y), (a[0], b[:, 0]), (y[:, 0], a.swapaxes(1, 2))]:
        found = reprosum.matmul(left, right, dtype="float32")
        assert isinstance(found, da.Array)
        wanted = reprosum.matmul(np.asarray(left), np.asarray(right), dtype="float32")
        assert_same(found.compute(), wanted)
    repeated = a[0].map_blocks(lambda it: np.broadcast_to(it[:1], it.shape))
    assert_same(reprosum.dot(repeated, b).compute(), reprosum.dot(repeated.compute(), y))
    for call, error, cause in [
        (lambda: reprosum.matmul(a, b, method="chained"), TypeError, "whole row in order"),
        (lambda: reprosum.matmul(x, y, bias=b[0]), TypeError, "add the bias"),
        (lambda: reprosum.matmul(a, a.swapaxes(1, 2)), TypeError, "batches"),
        (lambda: reprosum.matmul(a, b * 1j), TypeError, "real numbers"),
        (lambda: reprosum.matmul(a, 2.0), ValueError, "not aligned"),
        (lambda: reprosum.matmul(a, da.ma.masked_less(b, 0)), ValueError, "masked"),
        (lambda: reprosum.matmul(a, b, out=np.empty((2, 12, 11))), TypeError, "cannot go to out"),
    ]:
        with pytest.raises(error, match=cause):
            call()


@pytest.mark.parametrize("kind", truth.KINDS)
@pytest.mark.parametrize(
    "types",
    [["float64"] * 3, ["float32"] * 3, ["float16"] * 3, ["f4", "f8", "f4"], ["f2", "f4", "f8"]],
)
def test_dot_of_matrices_is_the_true_value(kind, types, rng):
    x, y = truth.sample(rng, kind, (5, 12), types[0]), truth.sample(rng, kind, (12, 6), types[1])
    wanted = truth.along("dot", x[:, None], [2], types[2], y.T)
    with np.errstate(all="ignore"):
        assert_same(reprosum.dot(x, y, dtype=types[2]), wanted)
        assert_same(reprosum.dot(x, y[:, 2], dtype=types[2]), wanted[:, 2])
        assert_same(reprosum.dot(x[3], y, dtype=types[2]), wanted[3])


@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 2, 5), (5, 4)],
        [(5,), (3, 5, 4)],
        [(2, 3, 5), (2, 3, 5, 2)],
        [(3, 2, 20, 200), (2, 200, 20)],
        [(4, 0), (0, 3)],
        [(2, 0, 3), (2, 3, 4)],
    ],
)
def test_dot_of_any_rank_and_layout(shapes, rng):
    x, y = (rng.integers(-99, 99, it) * 1.0 for it in shapes)
    for order in "CF":
        a, b = np.flip(np.asarray(x, order=order), 0), np.asarray(y, order=order)
        wanted = np.dot(a, b) + 0
        assert_same(reprosum.dot(a, b), wanted)
        assert_same(reprosum.dot(a, b, out=np.empty(wanted.shape[::-1]).T), wanted)


def test_a_result_that_is_converted_keeps_the_canonical_nan(tensors):
    torch = tensors.module
    x = tensors.put(np.ones((2, 3), "float16"))
    bias = tensors.put(np.float32([-np.nan, 1]))
    found = reprosum.matmul(x, x.T, bias=bias, dtype=torch.bfloat16, method="chained")
    assert found.view(torch.int16).tolist() == [[0x7FC0, 0x4080]] * 2
