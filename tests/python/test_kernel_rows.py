"""Softmax, layer norm and their gradients."""

import math
from fractions import Fraction

import pytest
from kernel_support import (
    FLOATS,
    assert_bits,
    assert_same_everywhere,
    kernels,
    normal,
    on_each_device,
    require,
    torch,
)

INF, NAN = math.inf, math.nan
softmax = kernels.softmax


def fixed_point_sum(terms, largest):
    """The definition in docs/torch-kernels.md, in Python's integers."""
    unit = Fraction(2) ** (math.frexp(largest)[1] - 1 - 50)
    return float(sum(round(Fraction(term) / unit) for term in terms.tolist()) * unit)


def single(number):
    return torch.tensor(number, dtype=torch.float32)


@on_each_device
def test_softmax_and_its_gradient_have_their_defined_bits(device):
    require(device)
    x, grad = 8 * normal(1500), normal(1500, seed=1)
    terms = kernels.apply("exp", x - x.max())
    total = fixed_point_sum(terms, 1)
    y = terms * single(1 / total)
    assert_bits(softmax(x.to(device)), y)
    assert_bits(softmax(x.to(device), log=True), x - x.max() - single(math.log(total)))
    total = fixed_point_sum(grad * y, (grad * y).abs().max().item())
    found = kernels.softmax_backward(grad.to(device), y.to(device), scale=0.3)
    assert_bits(found, 0.3 * (y * (grad - single(total))))


@on_each_device
@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (1e6, 1), (0, 1e30), (1e-30, 1e-31), (3, 0)])
def test_the_moments_of_a_norm_are_the_true_ones_rounded(device, mean, spread):
    require(device)
    x = mean + spread * normal(300)
    exact = [Fraction(term) for term in x.tolist()]
    for centred in True, False:
        middle = sum(exact) / 300 if centred else 0
        variance = sum((term - middle) ** 2 for term in exact) / 300
        _, *found = kernels.layer_norm(x.to(device), None, None, 1e-70, centred=centred)
        assert_bits(torch.cat(found), single([float(middle), (variance + 1e-70) ** -0.5]))


def assert_near(found, wanted):
    torch.testing.assert_close(found.double(), wanted, rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize("log", [False, True])
def test_softmax_is_near_float64(log):
    x, mask, grad = normal(2, 5, 70), normal(5, 70, seed=1), normal(2, 5, 70, seed=2)
    wide = x.double().requires_grad_()
    wanted = (torch.log_softmax if log else torch.softmax)(0.5 * wide + mask, -1)
    y = softmax(x, log=log, scale=0.5, mask=mask)
    assert_near(y, wanted.detach())
    assert_near(
        kernels.softmax_backward(grad, y, log=log, scale=0.5),
        *torch.autograd.grad(wanted, wide, grad.double()),
    )


@pytest.mark.parametrize("centred", [False, True])
def test_norms_are_near_float64(centred):
    x, grad, weight, bias = 1 + normal(2, 5, 70), normal(2, 5, 70, seed=1), *normal(2, 70, seed=2)
    wide = x.double().requires_grad_()
    moved = wide - wide.mean(-1, keepdim=True) if centred else wide
    wanted = moved * (moved.square().mean(-1, keepdim=True) + 0.01).rsqrt() * weight + bias
    y, mean, rstd = kernels.layer_norm(x, weight, bias, 0.01, centred=centred)
    assert_near(y, wanted.detach())
    assert_bits(y, kernels.apply("normalize", x, mean, rstd, weight, bias))
    gappy = torch.cat([rstd, rstd], -1)[..., 0]
    found = kernels.layer_norm_backward(grad, x, mean, gappy, weight, centred=centred)
    assert_near(found, *torch.autograd.grad(wanted, wide, grad.double()))


@on_each_device
@pytest.mark.parametrize("log", [False, True])
def test_dropped_columns_change_no_bit(device, log):
    require(device)
    x, grad = 4 * normal(3, 37).to(device), normal(3, 37, seed=1).to(device)
    wanted = softmax(x, log=log)
    for left, right in (0, 3), (5, 0), (1001, 2222):

        def padded(inner, value, sides=(left, right)):
            return torch.nn.functional.pad(inner, sides, value=value)

        zeros = torch.zeros(37, device=device)
        for filling, mask in [
            (NAN, padded(zeros, 1) == 0),
            (INF, padded(zeros, -INF)),
            (7, padded(zeros, torch.finfo().min)),
            (-INF, None),
        ]:
            y = softmax(padded(x, filling), log=log, mask=mask)
            assert_bits(y[:, left : left + 37], wanted)
        assert_bits(y, padded(wanted, -INF if log else 0))
        found = kernels.softmax_backward(padded(grad, 0 if log else 1e30), y, log=log)
        assert_bits(found[:, left : left + 37], kernels.softmax_backward(grad, wanted, log=log))


@on_each_device
@pytest.mark.parametrize(("queries", "keys"), [(9, 9), (5, 132), (3, 1301)])
def test_a_causal_offset_is_a_triangular_mask(device, queries, keys):
    require(device)
    x = normal(2, queries, keys).to(device)
    for offset in -2, 0, keys - queries, 2**62:
        mask = torch.ones(queries, keys, device=device).tril(min(offset, keys)).bool()
        for log, safe in (False, False), (False, True), (True, False), (True, True):
            wanted = softmax(x, log=log, safe=safe, mask=mask)
            hidden = x.masked_fill(~mask, NAN)
            softmax(hidden, log=log, safe=safe, causal_offset=offset, out=hidden)
            assert_bits(hidden, wanted)


@on_each_device
def test_rows_that_are_not_finite(device):
    require(device)
    x = torch.tensor([[-INF, -INF], [1, INF], [-NAN, 1], [-INF, 3e38]], device=device)
    nans = [NAN, NAN]
    assert_bits(softmax(x), single([nans, nans, nans, [0, 1]]))
    assert_bits(softmax(x, safe=True), single([[0, 0], nans, nans, [0, 1]]))
    assert_bits(softmax(x, log=True), single([nans, nans, nans, [-INF, 0]]))
    ones, all_nans = torch.ones_like(x), single([nans] * 4)
    assert_bits(kernels.softmax_backward(x, ones), all_nans)
    for centred in True, False:
        assert_bits(kernels.layer_norm(x, None, None, 0, centred=centred)[0], all_nans)
    assert_bits(kernels.layer_norm_backward(x, ones, ones[:, 0], ones[:, 0], None), all_nans)


def all_row_kernels(x, grad, weight, mask):
    y = softmax(x, scale=1.7, mask=mask, safe=True)
    logs = softmax(x, log=True, dtype=torch.float32)
    normed, mean, rstd = kernels.layer_norm(x, weight, weight, 1e-5)
    return (
        *(y, logs, normed, mean, rstd),
        softmax(x, causal_offset=x.shape[-1] // 2),
        kernels.softmax_backward(grad, y),
        kernels.softmax_backward(grad, logs, log=True),
        kernels.layer_norm_backward(grad, x, mean, rstd, weight),
    )


# In CUDA these take a thread, a part of a warp or a block, and the last two outgrow its cache.
SHAPES = [(5, 1), (7, 3), (70, 13), (33, 64), (3, 100), (9, 768), (2, 4100), (2, 30001), (1, 66000)]


@on_each_device
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_have_the_same_bits_everywhere(device, shape):
    rows, columns = shape
    for dtype in FLOATS[:1] if device == "cpu" and rows * columns > 10000 else FLOATS:
        x, grad = 3 * normal(*shape, dtype=dtype), normal(*shape, seed=1, dtype=dtype)
        assert_same_everywhere(device, all_row_kernels, x, grad, normal(columns), grad > -1)
    if rows * columns < 10000:
        x, grad = normal(columns, 2, rows).permute(1, 2, 0), normal(2, rows, columns + 1)[..., 1:]
        assert_same_everywhere(device, all_row_kernels, x, grad, None, normal(2, 1, columns))


def test_many_rows_on_cuda():
    require("cuda")
    for shape in (4200, 768), (600, 4096):
        x, grad = normal(*shape), normal(*shape, seed=1)
        assert_same_everywhere("cuda", all_row_kernels, x, grad, normal(shape[1]), None)


@on_each_device
def test_the_order_of_columns_changes_no_bit(device):
    require(device)
    x, grad, weight = normal(3, 2, 2500).to(device) * 5
    order = torch.randperm(2500, generator=torch.Generator().manual_seed(0)).to(device)
    wanted = all_row_kernels(x, grad, weight[0], None)
    found = all_row_kernels(x[:, order], grad[:, order], weight[0, order], None)
    for k in 0, 1, 2, 6, 7, 8:
        assert_bits(found[k], wanted[k][:, order])


def test_empty_rows_and_bad_calls():
    assert softmax(torch.ones(3, 0)).shape == (3, 0)
    assert softmax(torch.tensor(5.0)) == 1
    assert kernels.layer_norm(torch.ones(3, 0), None, None, 1)[1].isnan().all()
    x = torch.ones(2, 3)
    for error, cause, call in [
        (TypeError, "not float64", lambda: softmax(x.double())),
        (ValueError, "does not broadcast", lambda: softmax(x, mask=x.T)),
        (TypeError, "not of integers", lambda: softmax(x, mask=x.byte())),
        (ValueError, "needs two axes", lambda: softmax(x[0], causal_offset=0)),
        (ValueError, "out has the shape", lambda: softmax(x, out=x[0])),
        (ValueError, "gradient has the shape", lambda: kernels.softmax_backward(x[0], x)),
        (ValueError, "with an axis", lambda: kernels.layer_norm(x[0, 0], None, None, 1)),
        (ValueError, "for each row", lambda: kernels.layer_norm_backward(x, x, x, x, None)),
    ]:
        with pytest.raises(error, match=cause):
            call()
