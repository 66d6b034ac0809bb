"""Entering and leaving the mode, what it refuses, and how it meets PyTorch's other features."""

import subprocess
import sys
import threading

import pytest
from conftest import need

torch = need("torch")
mode = need("reprosum.torch")
functional = torch.nn.functional

# Only the true sum of these is 8, in whichever order floats are added.
TERMS = [1e30, 3.0, 1e15, 5.0, -1e30, -1e15]


def is_exact():
    return torch.tensor(TERMS).sum().item() == 8


def process_settings():
    from torch._dynamo import eval_frame

    return eval_frame._stance.stance, torch.backends.mha.get_fastpath_enabled()


def test_leaving_restores_everything_also_after_an_exception():
    before = process_settings(), str(torch._C._dispatch_tls_local_include_set())
    with pytest.raises(KeyError), mode.reproducible():
        with mode.reproducible(products="chained"):
            assert is_exact()
        assert mode.is_enabled()
        assert (torch.tensor([TERMS]) @ torch.ones(6, 1)).item() == 8
        raise KeyError
    assert not mode.is_enabled()
    assert not is_exact()
    assert (process_settings(), str(torch._C._dispatch_tls_local_include_set())) == before


def test_enable_holds_in_its_thread_until_disable():
    seen = []
    mode.enable()
    try:
        for target in is_exact, mode.reproducible()(is_exact):
            thread = threading.Thread(target=lambda target=target: seen.append(target()))
            thread.start()
            thread.join()
        assert is_exact()
        assert process_settings() == ("force_eager", False)
    finally:
        mode.disable()
    assert seen == [False, True]
    assert not is_exact()


THREADS_IN_THE_MODE = """
import os, signal, torch, reprosum, reprosum.torch

def threads():
    return len(os.listdir("/proc/self/task"))

torch.set_num_threads(3)
x = torch.ones(1 << 22) + 1
with reprosum.torch.reproducible():
    before = threads()
    assert x.sum().item() == 1 << 23 and threads() == before
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(int(torch.cat([x, x]).relu().sum().item() != 1 << 24))
    assert os.waitpid(child, 0)[1] == 0
before = threads()
assert reprosum.sum(x.numpy(), threads=3) == 1 << 23 and threads() == before + 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it counts the threads in /proc")
def test_the_mode_runs_on_pytorchs_threads_and_survives_a_fork():
    subprocess.run([sys.executable, "-c", THREADS_IN_THE_MODE], check=True)


def test_unknown_products_are_refused():
    with pytest.raises(ValueError, match="'exact' or 'chained', not 'fast'"):
        mode.enable(products="fast")
    assert not mode.is_enabled()


@pytest.mark.parametrize("products", ["exact", "chained"])
def test_the_mode_and_its_products_hold_in_backward(tensors, products):
    bias = torch.zeros(1, device=tensors.kind, requires_grad=True)
    weight = torch.zeros(1, 1, device=tensors.kind, requires_grad=True)
    terms = torch.tensor(TERMS, device=tensors.kind)[:, None]
    with mode.reproducible(products=products):
        functional.linear(torch.ones_like(terms), weight, bias).backward(terms)
    assert bias.grad.item() == 8
    assert weight.grad.item() == (8 if products == "exact" else terms[-1].item())


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x: x.atan(), "aten::atan has"),
        (lambda x: x.atan_(), "aten::atan_ has"),
        (lambda x: x.long().atan(), "aten::atan has"),
        (lambda x: x.long().geometric_(0.5), "aten::geometric_ has"),
        (lambda x: x.double().exp(), "aten::exp in torch.float64"),
        (lambda x: x * 1j, "aten::mul.Tensor of complex"),
        (lambda x: x.var(correction=0.5), "aten::var.correction with correction=0.5"),
    ],
)
def test_what_has_no_definition_is_refused_by_name(tensors, call, name):
    x = torch.ones(3, device=tensors.kind)
    with mode.reproducible(), pytest.raises(NotImplementedError, match=name):
        call(x)
    assert x.tolist() == [1, 1, 1]


def test_sparse_products_are_refused():
    sparse = torch.eye(2).to_sparse()
    with mode.reproducible(), pytest.raises(NotImplementedError, match="aten::mm of sparse"):
        sparse.mm(torch.eye(2))


def test_a_native_operator_of_another_library_is_refused_for_floats():
    library = torch.library.Library("reprosum_test", "DEF")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x * 2, "CPU")
    with mode.reproducible():
        assert torch.ops.reprosum_test.twice(torch.tensor(2)).item() == 4
        with pytest.raises(NotImplementedError, match="reprosum_test::twice"):
            torch.ops.reprosum_test.twice(torch.tensor(2.0))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x @ x,
        lambda x: x @ x.T.half(),
        lambda x: x[0].add_(x),
        lambda x: x.long().mul_(0.5),
        lambda x: x.sum(2),
        lambda x: x.topk(4),
        lambda x: x.index_add_(0, torch.tensor([0, 2]), x.clone()),
        lambda x: x.index_add_(0, torch.tensor([-1]), x[:1].clone()),
        lambda x: x.scatter_add_(1, torch.tensor([[3]]), x.clone()),
        lambda x: x.index_put_([torch.tensor([0, 2])], x.clone(), True),
        lambda x: functional.layer_norm(x, [2]),
        lambda x: functional.nll_loss(x, torch.tensor([0, 3])),
        lambda x: functional.conv1d(x[None], x[None, :1]),
        lambda x: functional.avg_pool1d(x, 4),
        lambda x: functional.batch_norm(x, x[0, :1], x[0, :1]),
        lambda x: functional.scaled_dot_product_attention(x, x, x.T),
    ],
)
def test_what_pytorch_rejects_is_rejected_and_writes_nothing(call):
    with pytest.raises((RuntimeError, IndexError)):
        call(torch.ones(2, 3))
    x = torch.ones(2, 3)
    with mode.reproducible(), pytest.raises((RuntimeError, IndexError, ValueError)):
        call(x)
    assert (x == 1).all()


def test_out_and_in_place_forms_have_the_same_bits(tensors):
    with mode.reproducible():
        x = torch.tensor([TERMS], device=tensors.kind)
        out = x.new_empty(0)
        assert torch.sum(x, 1, out=out) is out
        assert out.tolist() == [8]
        assert out.view(1, 1).addmm_(x, torch.ones_like(x).T).tolist() == [[16]]
        assert x.cumsum_(1)[0, -1] == 8


def test_a_compiled_model_has_the_bits_of_eager(tensors):
    with mode.reproducible():
        layers = torch.nn.Linear(33, 17), torch.nn.GELU(), torch.nn.LayerNorm(17)
        model = torch.nn.Sequential(*layers).to(tensors.kind)
        x = torch.randn(9, 33, device=tensors.kind)
        assert torch.equal(torch.compile(model, fullgraph=True)(x), model(x))


def test_checkpointing_repeats_dropout(tensors):
    def gradient(call):
        torch.manual_seed(1)
        layer = torch.nn.TransformerEncoderLayer(8, 2, 16, 0.3, device=tensors.kind)
        x = torch.randn(5, 2, 8, device=tensors.kind, requires_grad=True)
        return torch.autograd.grad(call(layer, x).sin().sum(), x)[0]

    checkpoint = need("torch.utils.checkpoint").checkpoint
    with mode.reproducible():
        wanted = gradient(lambda layer, x: layer(x))
        assert torch.equal(gradient(lambda *it: checkpoint(*it, use_reentrant=False)), wanted)


def test_inference_mode_has_the_bits_of_a_pass_with_gradients(tensors):
    with mode.reproducible():
        layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, device=tensors.kind)
        x = torch.randn(2, 5, 8, device=tensors.kind)
        wanted = layer.eval()(x)
        with torch.inference_mode():
            assert torch.equal(layer(x), wanted)


def test_meta_tensors_pass():
    with mode.reproducible():
        x = torch.randn(4, 3, device="meta")
        assert functional.linear(x.atan(), x).softmax(1).sum(0).shape == (4,)


def test_fake_tensors_and_transforms_pass():
    def block(x):
        return functional.rms_norm(functional.scaled_dot_product_attention(x, x, x), [4]).mean(0)

    def transformed(x):
        func = torch.func
        gradient = func.grad(lambda it: block(it).sin().sum())
        return func.vmap(gradient)(x), func.jvp(block, (x[0],), (x[1],))

    x = torch.randn(2, 3, 4, generator=torch.Generator().manual_seed(1))
    with mode.reproducible():
        found = transformed(x)
        with torch._subclasses.FakeTensorMode():
            assert block(torch.ones(3, 4)).shape == (4,)
    torch.testing.assert_close(found, transformed(x))


def test_processes_may_move_floats_but_not_add_them():
    distributed = need("torch.distributed")
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        with mode.reproducible():
            distributed.broadcast(torch.ones(2), 0)
            distributed.all_reduce(torch.ones(2, dtype=torch.int64))
            with pytest.raises(
                NotImplementedError, match=r"c10d::allreduce_.*reprosum\.distributed"
            ):
                distributed.all_reduce(torch.ones(2))
    finally:
        distributed.destroy_process_group()


def test_autocast_has_a_rule_wherever_the_devices_differ():
    """Or else the mode refuses the operator, or autocast's rule changes none of its bits."""
    from reprosum.torch._autocast import POLICIES

    cpu, cuda = (
        {
            it.removeprefix("aten::")
            for it in torch._C._dispatch_get_registrations_for_dispatch_key(key)
        }
        for key in ("AutocastCPU", "AutocastCUDA")
    )
    refused = """
        _addmm_activation _cudnn _grid _lu _native_multi _scaled_dot _thnn acos asin atan2 cholesky
        cosh ctc cudnn cumprod fake fft fractional geqrf grid inverse linalg_ lu_ max_unpool
        mkldnn multilabel nuclear orgqr ormqr pdist pinverse polar qr renorm sinh stft svd
        triangular
    """.split()  # noqa: SIM905
    harmless = {"_convolution", "addcdiv", "addcmul", "cat", "stack", "view_as_complex"}
    # Older versions have overloads for named axes.
    left = {it for it in cpu ^ cuda if "name" not in it.lower()} - set(POLICIES) - harmless
    assert [it for it in left if not it.startswith(tuple(refused))] == []
    with mode.reproducible(), torch.autocast("cpu"):
        x = torch.ones(2, 2)
        assert x.bfloat16().softmax(1).dtype == torch.float32
        assert torch.einsum("ij,ij->ij", x, x).dtype == torch.bfloat16
