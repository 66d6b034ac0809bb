import importlib
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "oracle"))

# --hypothesis-seed gives other inputs. A failure prints the example that repeats it.
is_seeded = any(argument.startswith("--hypothesis-seed") for argument in sys.argv)
settings.register_profile(
    "quick",
    derandomize=not is_seeded,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def skip_unless_required(feature, why):
    assert feature not in os.environ.get("REPROSUM_TEST_REQUIRE", "").split(","), why
    pytest.skip(why)


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        skip_unless_required(module.partition(".")[0], str(error))


class Library:
    """Moves NumPy arrays to a library's device and back."""

    def __init__(self, name):
        self.name, _, self.kind = name.partition("-")
        self.is_on_gpu = self.kind == "cuda"
        if self.is_on_gpu and (why := need("reprosum")._core.why_no_cuda()):
            skip_unless_required("cuda", why)
        self.module = need(self.name)
        if self.name == "jax":
            self.module.config.update("jax_enable_x64", True)

    def put(self, x):
        x = np.array(x)
        if self.name == "torch":
            return self.module.as_tensor(x, device=self.kind)
        if self.name == "jax":
            return self.module.device_put(x, self.module.devices(self.kind)[0])
        return self.module.asarray(x)

    def get(self, x, like):
        assert type(x) is type(like)
        assert x.device == like.device
        if self.name == "cupy":
            return x.get()
        return x.detach().cpu().numpy() if self.name == "torch" else np.asarray(x)


@pytest.fixture(params=["torch-cpu", "jax-cpu", "torch-cuda", "cupy-cuda", "jax-cuda"])
def library(request):
    return Library(request.param)


@pytest.fixture(params=["torch-cpu", "torch-cuda"])
def tensors(request):
    return Library(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("REPROSUM_TEST_SEED", "1")))


def wide(rng, shape, dtype="float64"):
    """Terms whose ordinary sum depends on the order."""
    x = rng.normal(size=shape) * 2.0 ** rng.integers(-12, 4, shape)
    return (x + 1j * rng.normal(size=shape) if "complex" in dtype else x).astype(dtype)


def assert_same(found, wanted):
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    assert found.tobytes() == wanted.tobytes(), (found, wanted)
