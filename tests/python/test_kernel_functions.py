"""The elementwise kernels of reprosum.torch, and its products and sums."""

import itertools
import math

import pytest
import reprosum
from conftest import need
from kernel_support import (
    FLOATS,
    assert_bits,
    assert_same_everywhere,
    kernels,
    moved,
    normal,
    on_each_device,
    require,
    torch,
)

every_float = need("every_float")
apply, ulps = kernels.apply, every_float.ulps
INF, NAN = math.inf, math.nan
SPECIAL = torch.tensor([0, 1e-45, 1e-38, 0.25, 0.5, 1, 1.5, 2, 3, 4, 2**24, 3.4e38, INF, NAN])
SPECIAL = torch.cat([SPECIAL, -SPECIAL])


def hard_floats():
    """The neighbours of where a function overflows, underflows or changes its way."""
    edges = torch.tensor(
        [
            2**-20,
            0.25,
            0.5**0.5,
            1,
            10.05,
            13.86,
            87.3365,
            88.72284,
            103.97208,
            104,
            128,
            149,
            150,
            65520,
        ]
    )
    near = (edges.view(torch.int32)[:, None] + torch.arange(-4, 5).int()).view(torch.float32)
    return torch.cat([SPECIAL, near.flatten(), -near.flatten()])


def sample(stride):
    spread = every_float.floats_numbered(-(2**31), 2**31, stride)
    return torch.cat([hard_floats(), spread, 5 * normal(len(spread))])


def test_each_unary_function_has_a_reference():
    unary = {name for name, count in kernels.FUNCTIONS.items() if count == 1}
    assert unary == {function for function, _ in every_float.CHECKS.values()}


@pytest.mark.parametrize("name", every_float.REFERENCES)
def test_unary_functions_are_within_an_ulp(name):
    x = sample(100_003)
    error = ulps(apply(name, x), every_float.REFERENCES[name](x.double())).max()
    assert error < (0.86 if name == "exp" else 0.52)


@on_each_device
def test_the_check_of_every_float_runs(device):
    require(device)
    results = every_float.check(["exp", "to_float16"], 1_000_003, device, chunk=1000)
    assert [different for different, _ in results.values()] == [0, 0]
    assert all(0.49 < error < 1 for _, error in results.values())


def test_the_measure_of_errors_sees_each_kind():
    found = torch.tensor([1 + 2**-22, 0.0, NAN, 1, INF, INF, 2**-149])
    wanted = torch.tensor([1, -0.0, 1, NAN, 1e300, 2.0**127, 0], dtype=torch.float64)
    assert ulps(found, wanted).tolist() == [2, INF, INF, INF, 0, 2**23, 1]


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_arguments_nearest_to_quarter_turns(name):
    mpmath = need("mpmath")
    with mpmath.workprec(300):
        # In each binade, the continued fraction of its unit in quarter turns gives the nearest.
        points = []
        for exponent in range(-23, 105):
            rest, before, last = mpmath.frac(mpmath.ldexp(2 / mpmath.pi, exponent)), 0, 1
            while (following := int(1 / rest) * last + before) < 2**24:
                rest, before, last = mpmath.frac(1 / rest), last, following
            points.append(math.ldexp(last, exponent))
        wanted = torch.tensor(
            [float(getattr(mpmath, name)(x)) for x in points], dtype=torch.float64
        )
    assert wanted.abs().min() < 1e-8
    assert ulps(apply(name, torch.tensor(points)), wanted).max() < 0.51


def test_erfinv_next_to_one():
    x = torch.cat([1 - torch.arange(5000) * 2.0**-24, torch.linspace(-1, 1, 20001)])
    assert ulps(apply("erfinv", x), x.double().erfinv()).max() < 0.52


def test_pow():
    bases = torch.cat([normal(20000).mul(10).exp(), 1 + normal(20000) * 1e-5])
    exponents = normal(40000, seed=1) * 40 / bases.log()
    whole = normal(20000, seed=2).mul(9).round()
    pairs = torch.cartesian_prod(SPECIAL, SPECIAL[SPECIAL.abs() != 0.5]).T
    for x, y in (bases, exponents), (normal(20000), whole), pairs:
        wanted = x.double() ** y.double()
        assert ulps(apply("pow", x, y), wanted).max() < 0.51


@pytest.mark.parametrize("exponent", [2, 3, 0.5, -0.5, -1, -2, 1.7])
def test_pow_is_the_same_for_a_number_and_a_tensor(exponent):
    x = torch.cat([sample(1_000_003), torch.arange(1.0, 6000)])
    assert_bits(apply("pow", x, exponent), apply("pow", x, torch.full_like(x, exponent)))


@pytest.mark.parametrize("name", ["gelu", "gelu_tanh", "silu"])
def test_derivatives_of_activations(name):
    x = torch.linspace(-12, 12, 4001)
    grad, wide = normal(4001), x.double().requires_grad_()
    (wanted,) = torch.autograd.grad(every_float.REFERENCES[name](wide), wide, grad.double())
    torch.testing.assert_close(
        apply(f"{name}_backward", grad, x).double(), wanted, rtol=1e-7, atol=1e-9
    )
    assert apply(f"{name}_backward", 3, torch.tensor([-INF, INF])).tolist() == [0, 3]


# Of float64 operands, so each `float` is a rounding that the kernel makes too.
FORMULAS = {
    "add": lambda x, y, alpha: x + alpha * y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "addcmul": lambda x, a, b, value: x + (value * a).float() * b,
    "addcdiv": lambda x, a, b, value: x + value * (a / b).float(),
    "lerp": lambda x, y, w: torch.where(
        w.abs() < 0.5, x + w * (y - x).float(), y + (w - 1).float().double() * (y - x).float()
    ),
    "multiply_add": lambda a, b, c: a * b + c,
    "normalize": lambda x, mean, rstd, w, b: ((x - mean).float() * rstd).float() * w + b,
    "masked_scale": lambda x, mask, scale: (x * mask).float() * scale,
    "sigmoid_backward": lambda grad, y: (grad * (1 - y).float()).float() * y,
    "tanh_backward": lambda grad, y: grad * (1 - y * y).float(),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_arithmetic_rounds_where_it_is_defined_to(name):
    operands = [normal(2000, seed=k) for k in range(kernels.FUNCTIONS[name])]
    assert_bits(apply(name, *operands), FORMULAS[name](*(x.double() for x in operands)).float())


def test_softplus_and_exp_difference():
    x = torch.linspace(-50, 50, 999)
    wanted = torch.nn.functional.softplus(x.double(), 1.5, 7)
    assert ulps(apply("softplus", x, 1.5, 7), wanted).max() < 0.51
    assert_bits(apply("exp_difference", x, 3), apply("exp", x - 3))
    assert apply("exp_difference", -INF, torch.tensor([-INF, 0, INF])).tolist() == [0, 0, 0]


@on_each_device
@pytest.mark.parametrize("name", kernels.FUNCTIONS)
def test_functions_have_the_same_bits_everywhere(device, name):
    x = sample(2_000_003)
    order = torch.Generator().manual_seed(0)
    operands = [x[torch.randperm(len(x), generator=order)] for _ in range(kernels.FUNCTIONS[name])]
    assert_same_everywhere(device, lambda *all: apply(name, *all), *operands)


@on_each_device
@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_halves_convert_as_in_pytorch(device, dtype):
    require(device)
    halves = torch.arange(-(2**15), 2**15).short().view(dtype)
    assert_bits(apply("copy", halves.to(device), dtype=torch.float32), halves.float())
    ties = ((halves[:-1].double() + halves[1:].double()) / 2).float().view(torch.int32)
    x = torch.cat([hard_floats(), *((ties + step).view(torch.float32) for step in (-1, 0, 1))])
    assert_bits(apply("copy", x.to(device), dtype=dtype), x.to(dtype))


def test_flushing_subnormals_changes_nothing():
    x = torch.tensor([1e-40, 1.0, -100.0])
    wanted = apply("mul", x, 3e-41), apply("exp", x), apply("log", x)
    if not torch.set_flush_denormal(True):
        pytest.skip("PyTorch cannot flush subnormals on this processor")
    try:
        found = apply("mul", x, 3e-41), apply("exp", x), apply("log", x)
    finally:
        torch.set_flush_denormal(False)
    assert wanted[0][1] > 0 and wanted[1][2] > 0
    assert_bits(torch.cat(found), torch.cat(wanted))


VIEWS = [
    lambda x: x,
    lambda x: x[..., 1:],
    lambda x: x[..., 4:-1],
    lambda x: x[:, ::2, ::3],
    lambda x: x.permute(2, 0, 1),
    lambda x: x[..., :3],
    lambda x: x.flatten()[:-1],
    lambda x: x[0, 0, 0],
    lambda x: x[:, :0],
]


@on_each_device
@pytest.mark.parametrize("shape", [(3, 5, 12), (2, 3, 1100), (37, 7, 141)])
def test_strides_types_and_broadcasting(device, shape):
    require(device)
    others = itertools.cycle([*FLOATS, torch.bool, torch.int64, torch.int8, torch.int32])
    for view, dtype in itertools.product(VIEWS, FLOATS):
        x = view(normal(*shape, dtype=dtype))
        for y_shape in x.shape, x.shape[-1:], (*x.shape[:-1], 1):
            y = normal(*y_shape, seed=1).mul(3).to(next(others))
            found = apply("mul", moved(x, device), moved(y, device))
            like = x * y
            assert_bits(found, (x.float() * y.float()).to(like.dtype))
            assert found.numel() < 2 or found.stride() == like.stride()

        whole = normal(*shape, dtype=dtype)
        in_place = whole.to(device, copy=True)
        apply("add", view(in_place), 1, 0.5, out=view(in_place))
        view(whole).add_(0.5)
        assert_bits(in_place, whole)


@on_each_device
def test_numbers_and_overlaps(device):
    require(device)
    x = normal(50000, dtype=torch.bfloat16)
    for number in 0.1, torch.tensor(0.1, dtype=torch.float64), torch.tensor(0.1, device=device):
        assert_bits(apply("mul", number, x.to(device)), (x.float() * 0.1).bfloat16())
    shifted = x.to(device, copy=True)
    apply("add", shifted[1:], shifted[:-1], 1, out=shifted[1:])
    assert_bits(shifted[1:], x[1:] + x[:-1])


@on_each_device
def test_products_are_the_librarys(device):
    require(device)
    for types in itertools.product(FLOATS[:2], repeat=4):
        shapes = (2, 5, 9), (9, 4), (4,)
        a, b, bias = (normal(*shape, dtype=dtype) for shape, dtype in zip(shapes, types))
        found = kernels.matmul(a.to(device), b.to(device), bias=bias.to(device), dtype=types[3])
        assert_bits(found, reprosum.matmul(a, b, bias=bias, dtype=types[3]))


@on_each_device
@pytest.mark.parametrize("side", [40, 41], ids=["bulk_copies", "plain_stores"])
def test_a_product_may_overwrite_its_factor(device, side):
    require(device)
    a = normal(side, side, dtype=torch.bfloat16)
    square = a.to(device, copy=True)
    assert kernels.matmul(square, square.T, chained=True, out=square) is square
    assert_bits(square, reprosum.matmul(a, a.T, method="chained"))


@on_each_device
def test_sums_are_the_librarys(device):
    require(device)
    a = normal(40, 40, dtype=torch.bfloat16)
    wanted = reprosum.sum(a, 0, keepdims=True, dtype=torch.float32)
    assert_bits(kernels.sum(a.to(device), [0], True, torch.float32), wanted)


def test_bad_calls_name_their_cause_and_write_nothing():
    x, out = torch.ones(2, 3), torch.zeros(2, 3)
    tangled = torch.zeros([2] * 13)
    for error, cause, call in [
        (ValueError, "no elementwise function", lambda: apply("exq", x, out=out)),
        (TypeError, "takes 2 operands", lambda: apply("mul", x, out=out)),
        (TypeError, "must be a tensor", lambda: apply("exp", 1)),
        (TypeError, "not float64", lambda: apply("exp", x.double(), out=out)),
        (TypeError, "not int64", lambda: apply("exp", x, dtype=torch.int64)),
        (TypeError, "complex64", lambda: apply("exp", x.cfloat(), out=out)),
        (TypeError, "out is of float32", lambda: apply("exp", x, out=out, dtype=torch.half)),
        (TypeError, "negated", lambda: apply("exp", torch._neg_view(x), out=out)),
        (ValueError, "does not broadcast", lambda: apply("mul", x, x.T, out=out)),
        (ValueError, "share their memory", lambda: apply("exp", x, out=out[0].expand(2, 3))),
        (ValueError, "12 axes", lambda: apply("mul", tangled, tangled.permute(*range(12, -1, -1)))),
        (ValueError, "not aligned", lambda: kernels.matmul(x, x, out=out)),
        (ValueError, "out has the shape", lambda: kernels.matmul(x, x.T, out=out)),
        (ValueError, "no instruction set", lambda: kernels.use_instruction_set("mmx")),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert not out.any()


def test_devices_do_not_mix():
    require("cuda")
    with pytest.raises(ValueError, match="one device"):
        apply("mul", torch.ones(3), torch.ones(3, device="cuda"))


def test_a_cuda_graph_replays_the_kernels():
    require("cuda")

    def work(x):
        return kernels.layer_norm(kernels.softmax(apply("gelu", x)), None, None, 1e-5)[0]

    x, graph = torch.zeros(3, 20000, device="cuda"), torch.cuda.CUDAGraph()
    work(x)
    with torch.cuda.graph(graph):
        y = work(x)
    x.copy_(normal(3, 20000))
    graph.replay()
    assert_bits(y, work(x.cpu()))
