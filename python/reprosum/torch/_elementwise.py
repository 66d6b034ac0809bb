"""Arithmetic, elementary functions and activations."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from ._dispatch import FLOATS, Function, Undefined, replaces, stock, without_gradients, write
from ._kernels import apply

aten = torch.ops.aten

# Each step is one IEEE operation on two tensors, which PyTorch's kernels cannot fuse or rewrite.
_IN_DOUBLES: dict[str, Function] = {
    "add": lambda x, y, alpha: x + y * alpha,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "reciprocal": lambda x: torch.ones_like(x) / x,
}


def result_type(*operands: Any) -> torch.dtype:
    """PyTorch's promotion, for an operator whose result is never an integer."""
    tensors = [it for it in operands if isinstance(it, Tensor)]
    floats = [it for it in tensors if it.is_floating_point() or it.is_complex()]
    types = [it.dtype for it in floats if it.ndim] or [it.dtype for it in floats]
    return functools.reduce(torch.promote_types, types or [torch.get_default_dtype()])


def _as_doubles(*operands: Any) -> list[Tensor]:
    """On one device, since CUDA divides by a number on the host through its reciprocal."""
    devices = [it.device for it in operands if isinstance(it, Tensor)]
    device = next((it for it in devices if it.type != "cpu"), "cpu")
    return [
        it.to(device if it.ndim == 0 else it.device, torch.float64)
        if isinstance(it, Tensor)
        else torch.full((), it, dtype=torch.float64, device=device)
        for it in operands
    ]


def _is_double(x: Any) -> bool:
    return isinstance(x, Tensor) and x.dtype == torch.float64


def compute(name: str, *operands: Any, out: Tensor | None = None) -> Tensor:
    """`apply`, with PyTorch's rules for types. `out` is the first operand, for a call in place."""
    dtype = getattr(operands[0], "dtype", None)
    if dtype in FLOATS:
        for it in operands[1:]:
            if type(it) not in (float, int) and getattr(it, "dtype", None) is not dtype:
                break
        else:
            return apply(name, *operands, out=out)
    dtype = result_type(*operands)
    if dtype.is_complex or complex in map(type, operands):
        raise Undefined("of complex numbers")
    if not any(isinstance(it, Tensor) for it in operands):
        operands = (torch.full((), operands[0], dtype=torch.float64, device="cpu"), *operands[1:])
    if dtype in FLOATS:
        narrow = [it.float() if _is_double(it) else it for it in operands]
        if out is not None and out.dtype == dtype:
            return apply(name, *narrow, out=out)
        result = apply(name, *narrow, dtype=dtype)
    elif dtype == torch.float64 and name in _IN_DOUBLES:
        with stock():
            result = _IN_DOUBLES[name](*_as_doubles(*operands))
    else:
        raise Undefined(f"in {dtype}")
    return result if out is None else write(out, result, resizes=False)


def in_float32(function: Function) -> Function:
    """For a formula of several steps, so that halves are rounded once, at its end."""

    @functools.wraps(function)
    def widened(*args: Any, **kwargs: Any) -> Tensor:
        dtype = result_type(*args)
        if dtype not in FLOATS:
            raise Undefined(f"in {dtype}")
        wide = (it.float() if isinstance(it, Tensor) else it for it in args)
        return function(*wide, **kwargs).to(dtype)

    return widened


def canonical(x: Tensor) -> Tensor:
    """Turns -0 into +0, in place. Devices differ in which of two equal numbers they select."""
    return compute("add", x, 0.0, 1.0, out=x) if x.is_floating_point() else x


_arithmetic = functools.partial(replaces, takes_out=True, doubles=True)

for _name in """
    cos erf erfc erfinv exp exp2 expm1 log log10 log1p log2 reciprocal rsqrt sigmoid sin sqrt tan
    tanh
""".split():  # noqa: SIM905
    _arithmetic(_name, integers=True)(functools.partial(compute, _name))
for _name in "silu", "silu_backward", "sigmoid_backward", "tanh_backward":
    _arithmetic(_name)(functools.partial(compute, _name))
_arithmetic("mul.Tensor")(functools.partial(compute, "mul"))
_arithmetic("div.Tensor", integers=True)(functools.partial(compute, "div"))
_arithmetic("lerp.Scalar", "lerp.Tensor")(functools.partial(compute, "lerp"))


@_arithmetic("add.Tensor")
def _add(x: Any, y: Any, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    return compute("add", x, y, alpha, out=out)


@_arithmetic("sub.Tensor")
def _sub(x: Any, y: Any, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    return compute("add", x, y, -alpha, out=out)


@_arithmetic("rsub.Tensor")
def _rsub(x: Any, y: Any, *, alpha: float = 1) -> Tensor:
    return compute("add", y, x, -alpha)


@_arithmetic("pow.Tensor_Tensor", "pow.Tensor_Scalar", "pow.Scalar")
def _pow(x: Any, y: Any, *, out: Tensor | None = None) -> Tensor:
    if _is_double(x) and isinstance(y, (int, float)) and y == 2:
        return compute("mul", x, x, out=out)
    return compute("pow", x, y, out=out)


@without_gradients("pow.Tensor_Scalar")
def _real_power(x: Tensor, y: Any) -> Tensor | None:
    return None if isinstance(y, complex) else apply("pow", x, y)


@_arithmetic("addcmul")
def _addcmul(*operands: Tensor, value: float = 1, out: Tensor | None = None) -> Tensor:
    return compute("addcmul", *operands, value, out=out)


@_arithmetic("addcdiv")
def _addcdiv(*operands: Tensor, value: float = 1, out: Tensor | None = None) -> Tensor:
    return compute("addcdiv", *operands, value, out=out)


def _through_doubles(function: Function, x: Any, y: Any) -> Tensor:
    """For what doubles hold exactly, or round in one IEEE operation."""
    dtype = result_type(x, y)
    x, y = (it.to(dtype).double() for it in _as_doubles(x, y))
    with stock():
        result = function(x, y)
    return canonical(result.to(dtype))


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    # An infinity has no remainder, and so no whole quotient.
    quotient = (x / y).floor().masked_fill(x.isinf() & (y != 0), math.nan)
    # A finite number over an infinity of the other sign lies just below zero.
    return quotient.masked_fill(y.isinf() & x.isfinite() & (x * y.sign() < 0), -1)


replaces("floor_divide")(functools.partial(_through_doubles, _floor_divide))
replaces("fmod.Tensor")(functools.partial(_through_doubles, torch.fmod))
replaces("remainder.Tensor", "remainder.Scalar_Tensor")(
    functools.partial(_through_doubles, torch.remainder)
)


@replaces("div.Tensor_mode", doubles=True, integers=True)
def _divide(x: Any, y: Any, *, rounding_mode: str | None) -> Tensor:
    if rounding_mode is None:
        return compute("div", x, y)
    if rounding_mode not in ("floor", "trunc") or not torch.result_type(x, y).is_floating_point:
        with stock():
            return torch.div(x, y, rounding_mode=rounding_mode)
    return torch.floor_divide(x, y) if rounding_mode == "floor" else compute("div", x, y).trunc_()


@replaces("round.decimals")
@in_float32
def _round(x: Tensor, *, decimals: int) -> Tensor:
    power = float(10 ** abs(decimals))
    return (x * power).round() / power if decimals >= 0 else (x / power).round() * power


replaces("frac")(lambda x: x - x.trunc())
replaces("sgn", doubles=True)(torch.sign)


def _selection(name: str) -> Function:
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(aten, packet), overload or "default")

    def select(*args: Any, **kwargs: Any) -> Any:
        with stock():
            result = operator(*args, **kwargs)
        return canonical(result) if isinstance(result, Tensor) else tuple(map(canonical, result))

    return select


for _name in """
    amax amin aminmax clamp clamp.Tensor clamp_max clamp_max.Tensor clamp_min clamp_min.Tensor fmax
    fmin hardtanh max maximum min minimum relu
""".split():  # noqa: SIM905
    replaces(_name, doubles=True)(_selection(_name))


def _gelu_name(approximate: str) -> str:
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh.")
    return "gelu" if approximate == "none" else "gelu_tanh"


@_arithmetic("gelu")
def _gelu(x: Tensor, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    return compute(_gelu_name(approximate), x, out=out)


@replaces("gelu_backward")
def _gelu_backward(grad: Tensor, x: Tensor, *, approximate: str = "none") -> Tensor:
    return compute(f"{_gelu_name(approximate)}_backward", grad, x)


@replaces("softplus")
def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return compute("softplus", x, beta, threshold)


@replaces("log_sigmoid_forward")
def _log_sigmoid(x: Tensor) -> tuple[Tensor, Tensor]:
    return compute("log_sigmoid", x), x.new_empty(0)


@replaces("threshold_backward")
def _threshold_backward(grad: Tensor, x: Tensor, threshold: float) -> Tensor:
    # The devices compare halves with any other threshold in different types.
    with stock():
        if threshold == 0:
            return aten.threshold_backward.default(grad, x, threshold)
    return torch.where(x.float() <= threshold, 0, grad)


@replaces("_prelu_kernel_backward")
def _prelu_backward(grad: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    return torch.where(x > 0, grad, grad * weight), torch.where(x > 0, 0, grad * x)


def _halves(x: Tensor, dim: int) -> tuple[Tensor, ...]:
    if x.shape[dim] % 2:
        raise RuntimeError(f"Halving dimension must be even, but its size is {x.shape[dim]}")
    return x.tensor_split(2, dim)  # type: ignore[no-any-return]


def _glu(x: Tensor, dim: int = -1) -> Tensor:
    value, gate = _halves(x, dim)
    return value * gate.sigmoid()


def _glu_backward(grad: Tensor, x: Tensor, dim: int) -> Tensor:
    value, gate = _halves(x, dim)
    gate = gate.sigmoid()
    return torch.cat([grad * gate, apply("sigmoid_backward", grad * value, gate)], dim)


def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    return torch.where(x > 0, x * scale, (x * input_scale).expm1() * (alpha * scale))


def _elu_backward(
    grad: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Tensor:
    slope = x + alpha * scale if is_result else (x * input_scale).exp() * (alpha * scale)
    return torch.where(x <= 0, grad * input_scale * slope, grad * scale)


def _mish_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = _softplus(x).tanh()
    return grad * (gate + x * apply("tanh_backward", x.sigmoid(), gate))


def _logit(x: Tensor, eps: float | None = None) -> Tensor:
    x = x if eps is None else x.clamp(eps, 1 - eps)
    return (x / (1 - x)).log()


def _logit_backward(grad: Tensor, x: Tensor, eps: float | None = None) -> Tensor:
    edge, outside = (0, torch.nan) if eps is None else (eps, 0)
    return torch.where((x < edge) | (x > 1 - edge), outside, grad / (x * (1 - x)))


def _logaddexp(x: Tensor, y: Tensor) -> Tensor:
    larger = torch.maximum(x, y)
    return torch.where(larger.isinf(), larger, larger + (-(x - y).abs()).exp().log1p())


def _xlogy(x: Any, y: Any) -> Tensor:
    x, y = (it.float() for it in _as_doubles(x, y))
    return torch.where((x == 0) & ~y.isnan(), 0, x * y.log())


def _softshrink(x: Tensor, limit: float = 0.5) -> Tensor:
    if limit < 0:
        raise RuntimeError(f"lambda must not be negative, but found {limit}")
    return torch.where(x.abs() <= limit, 0, x - x.sign() * limit)


def _hardswish_backward(grad: Tensor, x: Tensor) -> Tensor:
    return torch.where(x <= -3, 0, torch.where(x < 3, grad * (x / 3 + 0.5), grad))


_FORMULAS: dict[str, Function] = {
    "_prelu_kernel": lambda x, weight: torch.where(x > 0, x, x * weight),
    "elu": _elu,
    "elu_backward": _elu_backward,
    "glu": _glu,
    "glu_backward": _glu_backward,
    "hardshrink": lambda x, limit=0.5: torch.where(x.abs() <= limit, 0, x),
    "hardshrink_backward": lambda grad, x, limit: torch.where(x.abs() <= limit, 0, grad),
    "hardsigmoid": lambda x: (x + 3).clamp(0, 6) / 6,
    "hardsigmoid_backward": lambda grad, x: torch.where(x.abs() < 3, grad / 6, 0),
    "hardswish": lambda x: x * (x + 3).clamp(0, 6) / 6,
    "hardswish_backward": _hardswish_backward,
    "hardtanh_backward": lambda grad, x, low, high: torch.where((x <= low) | (x >= high), 0, grad),
    "leaky_relu": lambda x, slope=0.01: torch.where(x > 0, x, x * slope),
    "leaky_relu_backward": lambda grad, x, slope, _: torch.where(x > 0, grad, grad * slope),
    "log_sigmoid_backward": lambda grad, x, _: grad * (-x).sigmoid(),
    "logaddexp": _logaddexp,
    "logit": _logit,
    "logit_backward": _logit_backward,
    "mish": lambda x: x * _softplus(x).tanh(),
    "mish_backward": _mish_backward,
    "softplus_backward": lambda grad, x, beta, threshold: torch.where(
        x * beta > threshold, grad, grad * (x * beta).sigmoid()
    ),
    "softshrink": _softshrink,
    "softshrink_backward": lambda grad, x, limit: torch.where(x.abs() <= limit, 0, grad),
    "threshold": lambda x, threshold, value: torch.where(x <= threshold, value, x),
    "xlogy.Tensor": _xlogy,
}
for _name, _formula in _FORMULAS.items():
    replaces(_name, integers=_name in ("logit", "xlogy.Tensor"))(in_float32(_formula))
