"""every_float.py [--stride N] [--device cuda] [NAME...]: checks the layers' unary functions.

It runs each on every Nth of the 2^32 floats, on the CPU and on the device. It counts the results
whose bits differ, and finds the largest error in ulps against PyTorch's float64 on the device.
It fails if any bits differ or an error reaches one ulp.
"""

import argparse
import itertools
import math
import sys
import time

import torch
from reprosum.torch import _kernels


def gate(x, share):
    """x * share(x), with its limit at minus infinity."""
    x = x.clamp(min=-1e4)
    return x * share(x)


# Each is a formula that does not cancel.
REFERENCES = {
    **{
        name: getattr(torch, name)
        for name in (
            *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "tanh", "erf", "erfc"),
            "erfinv",
            *("sqrt", "rsqrt", "reciprocal", "square", "sin", "cos", "tan", "sigmoid"),
        )
    },
    "cube": lambda x: x * x * x,
    "inverse_square": lambda x: 1 / (x * x),
    "log_sigmoid": lambda x: -((-x).clamp(min=0) + (-x.abs()).exp().log1p()),
    "silu": lambda x: gate(x, torch.sigmoid),
    "gelu": lambda x: gate(x, lambda x: 0.5 * torch.erfc(x * -math.sqrt(0.5))),
    "gelu_tanh": lambda x: gate(
        x, lambda x: torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))
    ),
}
# The name of a check, its function and the type of its results.
CHECKS = {
    **{name: (name, torch.float32) for name in REFERENCES},
    "to_float16": ("copy", torch.float16),
    "to_bfloat16": ("copy", torch.bfloat16),
}


def bits(x):
    return x.view(torch.int32 if x.dtype == torch.float32 else torch.int16)


def floats_numbered(first, last, stride, device="cpu"):
    """From -2^31 to 2^31, as the bits of a signed integer."""
    return torch.arange(first, last, stride, device=device).to(torch.int32).view(torch.float32)


def ulps(found, wanted):
    """The errors. A NaN or a sign that is wrong counts as infinite, and an infinity as 2^emax."""
    info = torch.finfo(found.dtype)
    top = 2.0 ** math.ceil(math.log2(info.max))
    binade = (wanted.view(torch.int64) & 0x7FF << 52).view(torch.float64)
    error = found.double().clamp_(-top, top).sub_(wanted.clamp(-top, top)).abs_()
    error = error.div_(binade.clamp_(info.tiny, top / 2)).float().div_(info.eps)
    error.masked_fill_(found.signbit() != wanted.signbit(), math.inf)
    error.masked_fill_(found.isnan() & wanted.isnan(), 0)
    return error.nan_to_num_(math.inf, math.inf)


def check(names, stride, device, chunk=2**26):
    """For each name, how many results differ from the CPU's, and the largest error."""
    is_gpu = device != "cpu"
    differences = {name: torch.zeros((), dtype=torch.int64, device=device) for name in names}
    errors = {name: torch.zeros((), device=device) for name in names}
    # The CPU fills one buffer while the device reads the others.
    size = min(chunk, 2**32 // stride + 1)
    buffers = itertools.cycle(
        [(torch.empty(size, pin_memory=is_gpu), is_gpu and torch.cuda.Event()) for _ in range(4)]
    )
    for first in range(-(2**31), 2**31, chunk * stride):
        x = floats_numbered(first, min(first + chunk * stride, 2**31), stride, device)
        on_host, wide = torch.empty(len(x), pin_memory=is_gpu).copy_(x), x.double()
        for name, (buffer, was_read) in zip(names, buffers):
            function, dtype = CHECKS[name]
            if is_gpu:
                was_read.synchronize()
            of_cpu = _kernels.apply(function, on_host, out=buffer.view(dtype)[: len(x)])
            of_cpu = of_cpu.to(device, non_blocking=True)
            if is_gpu:
                was_read.record()
            found = _kernels.apply(function, x, dtype=dtype)
            differences[name] += (bits(found) != bits(of_cpu)).count_nonzero()
            wanted = wide if function == "copy" else REFERENCES[function](wide)
            errors[name] = errors[name].maximum(ulps(found, wanted).max())
    return {name: (differences[name].item(), errors[name].item()) for name in names}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--stride", type=int, default=1)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("names", nargs="*", default=list(CHECKS))
    options = parser.parse_args()
    start = time.monotonic()
    results = check(options.names, options.stride, options.device)
    for name, (different, error) in results.items():
        compared = "" if options.device == "cpu" else f", {different} differ from the CPU's"
        print(f"{name:15} {error:.4f} ulp{compared}")
    print(f"{-(-(2**32) // options.stride)} floats each, in {time.monotonic() - start:.0f} s")
    sys.exit(any(different or error >= 1 for different, error in results.values()))
