import numpy as np
import pytest
from conftest import assert_same, wide
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from operations import product_element
from oracle import F32, F64

import reprosum


@pytest.mark.parametrize(("dtype", "fmt"), [("float64", F64), ("float32", F32)])
def test_the_oracles_bits_in_any_layout(dtype, fmt, rng):
    x, y = wide(rng, (2, 8300), dtype), wide(rng, (8300, 2), dtype)
    bits = [[product_element(fmt, 1, a, b, 0, 0) for b in y.T.tolist()] for a in x.tolist()]
    wanted = np.array(bits, f"u{x.itemsize}").view(dtype)
    assert_same(reprosum.matmul(x, y), wanted)
    assert_same(reprosum.matmul(np.asfortranarray(x), y.astype(y.dtype.newbyteorder())), wanted)
    assert_same(reprosum.matmul(y.T[::-1], x.T, threads=1), wanted.T[::-1])
    assert_same(reprosum.matmul(x[1], y[:, 0]), wanted[1, 0])


@given(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0), st.data())
def test_numpys_shapes(shapes, data):
    # Small integers, whose products no method rounds.
    x, y = (
        data.draw(hnp.arrays("float64", shape, elements=st.integers(1, 99)))
        for shape in shapes.input_shapes
    )
    assert_same(reprosum.matmul(x, y), x @ y)
    assert_same(reprosum.matmul(np.asfortranarray(x), y[::-1]), x @ y[::-1])


def test_out_and_mixed_types(rng):
    x, y = wide(rng, (9, 9)), wide(rng, (9, 9), "float32")
    wanted = reprosum.matmul(x, y.astype(float))
    assert reprosum.matmul(x, y, out=x) is x
    assert_same(x, wanted)
    assert_same(reprosum.matmul([[1, 2]], [0.5, 0.25]), [1.0])


@pytest.mark.parametrize(
    ("x", "y", "out", "error", "cause"),
    [
        (np.ones((2, 3)), np.ones((2, 3)), None, ValueError, "not aligned"),
        (1.0, np.ones(1), None, ValueError, "not aligned"),
        (np.ones((2, 1, 1)), np.ones((3, 1, 1)), None, ValueError, "do not broadcast"),
        (np.ones(2, "float16"), np.ones(2, "float16"), None, TypeError, "not float16"),
        (np.ones(2, complex), np.ones(2), None, TypeError, "not complex128"),
        (np.ones(2, int), np.ones(2, int), None, TypeError, "int64"),
        (np.ones((2, 2)), np.ones(2), np.ones(2, "float32"), TypeError, "be all float64"),
        (np.ones((2, 2)), np.ones(2), np.ones(3), ValueError, "out has the shape"),
    ],
)
def test_refusals(x, y, out, error, cause):
    with pytest.raises(error, match=cause):
        reprosum.matmul(x, y, out=out)
