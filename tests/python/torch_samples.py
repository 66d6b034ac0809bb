"""Runs PyTorch's own samples of its operators. As a program, it prints their bits in the mode."""

import hashlib
import itertools
import json
import random
import re
import warnings

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

from reprosum.torch import reproducible

# Their results are memory that was never written, or that lies outside the sample.
UNDEFINED = re.compile(r"(new_)?empty.*|as_strided.*|resize_.*|jiterator.*|.*max_unpool.*")
OPERATORS = {it.full_name: it for it in op_db if not UNDEFINED.fullmatch(it.full_name)}


def is_refusal(error):
    return isinstance(error, NotImplementedError) and "no reproducible definition" in str(error)


def is_float(x):
    return isinstance(x, torch.Tensor) and x.is_floating_point() and x.layout == torch.strided


def samples(name, dtype, most):
    """Spread over the first ones that it has. They are drawn in the mode, so the same anywhere."""
    operator = OPERATORS[name]
    if not operator.supports_dtype(dtype, "cpu"):
        return []
    found = []
    with reproducible(), warnings.catch_warnings(action="ignore"):
        for seed in torch.default_generator.manual_seed, random.seed, np.random.seed:
            seed(1)
        try:
            found.extend(
                itertools.islice(
                    operator.sample_inputs_func(operator, "cpu", dtype, False), 8 * most
                )
            )
        except NotImplementedError as error:
            # Matrices for decompositions are made by decompositions.
            assert is_refusal(error), error
    return [(it.input, it.args, it.kwargs) for it in found[:: -(-len(found) // most) or 1]]


def with_ties(sample):
    """Whole numbers, so that many are equal and zeros have both signs."""
    return tree_map(lambda x: (x / 4).round() if is_float(x) else x, sample)


def run(name, sample, device="cpu"):
    """The results, then the gradients of the inputs."""
    operator = OPERATORS[name]

    def placed(x):
        if not isinstance(x, torch.Tensor):
            return device if isinstance(x, (str, torch.device)) and str(x) == "cpu" else x
        return x.detach().to(device, copy=True)

    x, args, kwargs = tree_map(placed, sample)
    inputs = [it for it in tree_leaves([x, args]) if is_float(it) and operator.supports_autograd]
    if re.search("batch_norm|instance_norm|nll_loss|cross_entropy", name):
        # Running statistics and the weights of classes have no gradients.
        inputs = inputs[:1]
    for it in inputs:
        it.requires_grad_()
    torch.default_generator.manual_seed(2)
    with warnings.catch_warnings(action="ignore"):
        results = tree_leaves(operator(x, *args, **kwargs))
        outputs = [it for it in results if is_float(it) and it.requires_grad]
        if outputs and inputs:
            slopes = [
                ((torch.arange(it.numel(), device=it.device) % 7 - 2) / 4).view(it.shape).to(it)
                for it in outputs
            ]
            results += torch.autograd.grad(outputs, inputs, slopes, materialize_grads=True)
    return [it.detach().cpu() if isinstance(it, torch.Tensor) else it for it in results]


def bits(x):
    """PyTorch's casts leave open which NaN they give, so all count as one."""
    if not isinstance(x, torch.Tensor):
        return repr(x)
    x = x.to_dense().resolve_conj().resolve_neg()
    x = torch.view_as_real(x) if x.is_complex() else x
    x = x.masked_fill(x.isnan(), torch.nan) if x.is_floating_point() else x
    memory = x.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()
    return f"{x.dtype}{list(x.shape)}{hashlib.sha256(memory).hexdigest()[:12]}"


def outcome(name, sample, device="cpu"):
    """The bits of each result in the mode, or the error."""
    try:
        with reproducible():
            results = run(name, sample, device)
    except Exception as error:
        return "refused" if is_refusal(error) else f"{type(error).__name__}: {error}"[:300]
    return [bits(it) for it in results]


def outcomes(name):
    return [
        outcome(name, variant)
        for dtype in (torch.float32, torch.bfloat16)
        for sample in samples(name, dtype, 2)
        for variant in (sample, with_ties(sample))
    ]


if __name__ == "__main__":
    print(json.dumps({name: outcomes(name) for name in OPERATORS}))
