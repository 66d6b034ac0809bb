"""What the tests of reprosum.torch's kernels share."""

import contextlib

import pytest
from conftest import Library, need
from reprosum import _core

torch = need("torch")
kernels = need("reprosum.torch._kernels")

FLOATS = [torch.float32, torch.bfloat16, torch.float16]
on_each_device = pytest.mark.parametrize("device", ["cpu", "cuda"])


def require(device):
    """Skips the test if there is no such device."""
    Library(f"torch-{device}")


def normal(*shape, seed=0, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def moved(x, device):
    """With the same strides, gaps and alignment, which `to` would not keep."""
    if not isinstance(x, torch.Tensor):
        return x
    storage = x.new_empty(0).set_(x.untyped_storage()).to(device, copy=True)
    return storage.as_strided(x.shape, x.stride(), x.storage_offset())


def assert_bits(found, wanted):
    """A NaN that is wanted stands for the canonical one."""
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    found, wanted = found.cpu(), wanted.cpu()
    if found.is_floating_point():
        integers = {2: torch.int16, 4: torch.int32, 8: torch.int64}[found.itemsize]
        nan = {torch.float32: 0x7FC00000, torch.bfloat16: 0x7FC0, torch.float16: 0x7E00}
        wanted = wanted.view(integers).masked_fill(wanted.isnan(), nan.get(wanted.dtype, 0))
        found = found.view(integers)
    assert torch.equal(found, wanted), f"{(found != wanted).sum()} of {found.numel()} differ"


@contextlib.contextmanager
def cpu_with(instruction_set, threads):
    before = torch.get_num_threads()
    kernels.use_instruction_set(instruction_set)
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        kernels.use_instruction_set("best")
        torch.set_num_threads(before)


def assert_same_everywhere(device, work, *inputs):
    """Compares the device, or each instruction set on three threads, with one thread."""

    def results(*arguments):
        found = work(*arguments)
        return found if isinstance(found, tuple) else (found,)

    require(device)
    with cpu_with("best", 1):
        wanted = results(*inputs)
    for name in _core.instruction_sets() if device == "cpu" else ["best"]:
        with cpu_with(name, 3):
            found = results(*(moved(x, device) for x in inputs))
        for own, other in zip(found, wanted, strict=True):
            assert own.device.type == device
            assert_bits(own, other)
