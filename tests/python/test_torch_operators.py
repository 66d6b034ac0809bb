"""Walks PyTorch's own samples: an operator is refused, or is right and has one result everywhere.

Each test reports all the operators that fail it.
"""

import json
import os
import re
import subprocess
import sys

import pytest
from conftest import Library, need

torch = need("torch")
reproducible = need("reprosum.torch").reproducible

# What the manual says that the mode has.
_FUNCTIONS = """
    add addbmm addcdiv addcmul addmm addmv amax arange argmax baddbmm bernoulli bmm cat clamp cos
    cumsum div.no_rounding_mode dot einsum erf exp gather index_add index_copy index_put
    index_select lerp linalg.vector_norm linspace log log_softmax logsumexp masked_fill matmul mean
    mm multinomial mv nansum norm normal pow put randint randn rsqrt scatter scatter_add
    scatter_reduce.amax scatter_reduce.mean scatter_reduce.sum sigmoid sin softmax sort sqrt
    std.unbiased sum take tanh topk unfold uniform var.unbiased where __getitem__
"""
_LAYERS = """
    adaptive_avg_pool2d adaptive_max_pool2d avg_pool1d avg_pool2d avg_pool3d batch_norm
    binary_cross_entropy binary_cross_entropy_with_logits conv1d conv2d conv3d conv_transpose2d
    cross_entropy dropout elu gelu glu group_norm hardswish huber_loss instance_norm
    interpolate.area interpolate.bicubic interpolate.bilinear interpolate.nearest
    interpolate.trilinear kl_div l1_loss layer_norm leaky_relu linear max_pool1d max_pool2d
    max_pool3d mse_loss multi_head_attention_forward nll_loss normalize pad.reflect pad.replicate
    prelu relu rms_norm scaled_dot_product_attention silu smooth_l1_loss softplus unfold
"""
PROMISED = {*_FUNCTIONS.split(), *(f"nn.functional.{it}" for it in _LAYERS.split())}
RANDOM = re.compile(r"rand.*|normal(\..*)?|uniform|exponential|bernoulli|multinomial|.*dropout.*")
SHARES = 8


@pytest.fixture(scope="module")
def walk():
    need("expecttest")
    return need("torch_samples")


def test_each_operator_is_refused_or_is_close_to_pytorchs(walk):
    faults, refused, compared = [], set(), set()
    for name in walk.OPERATORS:
        for sample in walk.samples(name, torch.float32, 5):
            try:
                wanted = walk.run(name, sample)
            except RuntimeError:
                continue
            try:
                with reproducible():
                    found = walk.run(name, sample)
                if not RANDOM.fullmatch(name) and not sample[2].get("dropout_p"):
                    torch.testing.assert_close(found, wanted, rtol=2e-4, atol=2e-4, equal_nan=True)
                compared.add(name)
            except Exception as error:
                if walk.is_refusal(error):
                    refused.add(name)
                else:
                    faults.append(f"{name}: {error}")
    assert not faults, "\n".join(faults)
    assert not PROMISED - (compared - refused)
    assert {"atan", "cdist", "prod", "fft.rfft", "nn.functional.ctc_loss"} <= refused


def test_no_result_depends_on_pytorchs_instruction_set(walk):
    if torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("PyTorch has no vector kernels for this processor")
    environment = {**os.environ, "ATEN_CPU_CAPABILITY": "default"}
    output = subprocess.check_output([sys.executable, "-B", walk.__file__], env=environment)
    scalar = json.loads(output)
    # The samples of meshgrid come from a set, whose order differs between processes.
    names = [it for it in walk.OPERATORS if not it.startswith("meshgrid")]
    assert [name for name in names if walk.outcomes(name) != scalar[name]] == []


def cuda_differences(walk, name, dtype):
    for number, drawn in enumerate(walk.samples(name, dtype, 4)):
        for variant, sample in ("", drawn), (" with ties", walk.with_ties(drawn)):
            wanted = walk.outcome(name, sample)
            # Bad input might fail an assertion on the device, which ends all work there.
            # One type shows a refusal, and PyTorch compiles many kernels for each on first use.
            if isinstance(wanted, str) and (wanted, dtype) != ("refused", torch.float32):
                continue
            found = walk.outcome(name, sample, "cuda")
            if found == wanted:
                continue
            try:
                walk.run(name, sample, "cuda")
            except Exception:
                # PyTorch itself does not take this sample on CUDA.
                continue
            yield f"{name} {dtype} sample {number}{variant}: CPU {wanted}, CUDA {found}"


@pytest.mark.parametrize("share", range(SHARES))
def test_cuda_has_the_bits_of_the_cpu(share, request):
    Library("torch-cuda")
    walk = request.getfixturevalue("walk")
    faults = [
        fault
        for name in list(walk.OPERATORS)[share::SHARES]
        for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.float64, torch.int64)
        if (fault := next(cuda_differences(walk, name, dtype), None))
    ]
    assert not faults, "\n".join(faults)
