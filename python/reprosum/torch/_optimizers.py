"""The optimizers' `fused=True`, in the steps and so with the bits of their plain forms."""

import functools
from collections.abc import Iterator

from torch import Tensor

from ._dispatch import replaces


def _gradients(
    grads: list[Tensor], maximize: bool, grad_scale: Tensor | None, found_inf: Tensor | None
) -> Iterator[Tensor]:
    """Unscaled in place. There are none if a gradient scaler has found an overflow."""
    if found_inf is not None and found_inf.item():
        return
    for grad in grads:
        if grad_scale is not None:
            grad.div_(grad_scale.reshape(()))
        yield -grad if maximize else grad


def _adam_(
    is_decoupled: bool,
    params: list[Tensor],
    grads: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    largest_squares: list[Tensor],
    steps: list[Tensor],
    *,
    lr: float | Tensor,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> None:
    rate = float(lr)
    for i, grad in enumerate(_gradients(grads, maximize, grad_scale, found_inf)):
        param, square, step = params[i], squares[i], steps[i].item()
        if weight_decay and is_decoupled:
            param.mul_(1 - rate * weight_decay)
        elif weight_decay:
            grad = grad.add(param, alpha=weight_decay)
        means[i].lerp_(grad, 1 - beta1)
        square.mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
        if amsgrad:
            square = largest_squares[i].clamp_min_(square)
        divisor = square.sqrt().div_((1 - beta2**step) ** 0.5).add_(eps)
        param.addcdiv_(means[i], divisor, value=-rate / (1 - beta1**step))


replaces("_fused_adam_", "_fused_adam_.tensor_lr")(functools.partial(_adam_, False))
replaces("_fused_adamw_", "_fused_adamw_.tensor_lr")(functools.partial(_adam_, True))


@replaces("_fused_sgd_", "_fused_sgd_.tensor_lr")
def _sgd_(
    params: list[Tensor],
    grads: list[Tensor],
    velocities: list[Tensor],
    *,
    weight_decay: float,
    momentum: float,
    lr: float | Tensor,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> None:
    rate = float(lr)
    for i, grad in enumerate(_gradients(grads, maximize, grad_scale, found_inf)):
        if weight_decay:
            grad = grad.add(params[i], alpha=weight_decay)
        if momentum:
            if is_first_step:
                velocities[i].copy_(grad)
            else:
                velocities[i].mul_(momentum).add_(grad, alpha=1 - dampening)
            grad = grad.add(velocities[i], alpha=momentum) if nesterov else velocities[i]
        params[i].add_(grad, alpha=-rate)
