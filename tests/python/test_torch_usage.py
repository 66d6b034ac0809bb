"""The mode in recurrent networks, mixtures of experts, and the less usual ways to call it."""

import math
import threading

import numpy as np
import pytest
from conftest import need

import reprosum

torch = need("torch")
mode = need("reprosum.torch")
nn = torch.nn


@pytest.fixture
def device(tensors):
    torch.manual_seed(1)
    return tensors.kind


def assert_close_to_pytorchs(module, run, device):
    """PyTorch's own results and gradients are taken on the CPU."""

    def results(device):
        y = run(module.to(device), device)
        gradients = torch.autograd.grad(sum(it.sin().sum() for it in y), list(module.parameters()))
        return [it.cpu() for it in (*y, *gradients)]

    wanted = results("cpu")
    with mode.reproducible():
        found, on_cpu = results(device), results("cpu")
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-5)
    assert all(map(torch.equal, found, on_cpu))


def leaves(*results):
    return torch.utils._pytree.tree_leaves(results)


RECURRENT = {
    "lstm": lambda: nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True),
    "projected": lambda: nn.LSTM(3, 4, 2, bias=False, batch_first=True, proj_size=2),
    "gru": lambda: nn.GRU(3, 4, 2, batch_first=True, bidirectional=True),
    "tanh": lambda: nn.RNN(3, 4, bias=False, batch_first=True),
    "relu": lambda: nn.RNN(3, 4, 2, nonlinearity="relu", batch_first=True),
}


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("name", RECURRENT)
def test_a_recurrent_layer_is_right_in_any_batch_and_padding(device, name):
    layer, x, lengths = RECURRENT[name](), torch.randn(3, 5, 3), [2, 5, 3]

    def run(layer, device):
        y, ends = layer(nn.utils.rnn.pack_padded_sequence(x.to(device), lengths, True, False))
        padded = nn.utils.rnn.pad_packed_sequence(y, True)[0]
        return leaves(padded, ends, layer(x.to(device), ends))

    assert_close_to_pytorchs(layer, run, device)
    for is_cast in False, True:
        with mode.reproducible(), torch.autocast(device, torch.bfloat16, enabled=is_cast):
            together = run(layer.to(device), device)[0]
            assert together.dtype == (torch.bfloat16 if is_cast else torch.float32)
            assert torch.equal(together[2, :3], layer(x[2, :3].to(device))[0])


@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell, nn.RNNCell])
def test_a_recurrent_cell_is_right(device, kind):
    cell, x = kind(3, 4), torch.randn(2, 3)
    assert_close_to_pytorchs(cell, lambda it, on: leaves(it(x.to(on), it(-x.to(on)))), device)
    with mode.reproducible(), pytest.raises(RuntimeError, match=r"states of size \[2, 4\]"):
        cell(x, cell(x[:1]))


@pytest.mark.parametrize("products", ["exact", "chained"])
def test_a_mixture_of_experts_is_right_in_any_batch(device, products):
    transformers = need("transformers")
    config = transformers.MixtralConfig(
        vocab_size=20,
        hidden_size=16,
        intermediate_size=24,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
        num_local_experts=6,
        experts_implementation="grouped_mm",
    )
    model, tokens = transformers.MixtralForCausalLM(config), torch.randint(20, (3, 2))
    assert_close_to_pytorchs(model, lambda it, on: [it(tokens.to(on)).logits], device)
    with mode.reproducible(products=products):
        model, tokens = model.to(device), tokens.to(device)
        assert torch.equal(model(tokens).logits[1:2], model(tokens[1:2]).logits)


def test_grouped_products_are_exact_and_check_their_offsets(device):
    a, b = torch.randint(2**14, (7, 8)).double(), torch.randint(2**14, (3, 8, 4)).double()
    wanted = torch.cat([a[:2] @ b[0], a[2:6] @ b[2], torch.zeros(1, 4)]).float()
    a, b = (it.to(device, torch.float32) for it in (a, b))
    ends = torch.tensor([2, 2, 6], dtype=torch.int32, device=device)
    with mode.reproducible():
        assert torch.equal(torch._grouped_mm(a, b, ends).cpu(), wanted)
        assert torch.equal(torch._grouped_mm(b.mT, a.mT, ends).cpu(), wanted.mT)
        for bad in ends.flip(0), ends + 2, ends[:2]:
            with pytest.raises(RuntimeError, match="an offset for each group"):
                torch._grouped_mm(a, b, bad)


HALVES = torch.full((9,), 3e4, dtype=torch.float16)
TENTHS = torch.arange(-2, 13) / 10
AS_IN_PYTORCH = {
    "sum into floats": lambda on: torch.sum(HALVES.to(on), 0, out=torch.empty((), device=on)),
    "nansum into floats": lambda on: torch.nansum(HALVES.to(on), 0, out=torch.empty((), device=on)),
    "cumsum into floats": lambda on: torch.cumsum(HALVES.to(on), 0, out=torch.empty(9, device=on)),
    "two numbers": lambda _: torch.stack([torch.div(1, 4), torch.add(2, 0.5)]),
    "infinite dividend": lambda on: torch.full((2,), math.inf, device=on) // torch.arange(2).to(on),
    "histc": lambda on: torch.cat([TENTHS, torch.tensor([math.nan])]).to(on).histc(10, 0, 1),
    "histc of its own range": lambda on: TENTHS.to(on).histc(4),
    "histc of a constant": lambda on: torch.ones(4, device=on).histc(3),
    "histc of nothing": lambda on: torch.ones(0, device=on).histc(3),
    "view of index_add": lambda on: (
        TENTHS.view(3, 5).to(on).T.index_add(0, torch.tensor([1]).to(on), torch.ones(1, 3).to(on))
    ).view(-1),
    "max_norm": lambda on: nn.functional.embedding(
        torch.tensor([1, 0, 1], device=on), torch.tensor([[0.5, 1], [0, 8]], device=on), max_norm=2
    ),
}


@pytest.mark.parametrize("name", AS_IN_PYTORCH)
def test_a_corner_has_pytorchs_result(device, name):
    with mode.reproducible():
        found = AS_IN_PYTORCH[name](device).cpu()
    torch.testing.assert_close(found, AS_IN_PYTORCH[name]("cpu"), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("offsets", [[1, 2], [0, 2, 1], [0, 4]])
def test_bad_offsets_of_bags_are_refused(offsets):
    with mode.reproducible(), pytest.raises(RuntimeError, match="offsets must start at 0"):
        nn.EmbeddingBag(5, 2)(torch.tensor([1, 2, 3]), torch.tensor(offsets))


def test_a_decorated_generator_is_in_the_mode_and_its_caller_is_not():
    @mode.reproducible()
    def stream():
        yield mode.is_enabled()
        yield mode.is_enabled()

    assert [(it, mode.is_enabled()) for it in stream()] == [(True, False)] * 2


def test_an_async_function_cannot_be_decorated():
    async def serve():
        pass

    with pytest.raises(TypeError, match="async function"):
        mode.reproducible()(serve)


def test_compiled_code_cannot_enter_the_mode():
    total = torch.compile(mode.reproducible()(lambda x: x.sum()), backend="eager")
    x = torch.tensor([1e30, 3, -1e30])
    with pytest.raises(RuntimeError, match="enter it first"):
        total(x)
    assert not mode.is_enabled()
    with mode.reproducible():
        assert total(x) == 3


def test_one_context_serves_many_blocks():
    context = mode.reproducible()
    for _ in range(2):
        with context:
            with context:
                pass
            assert mode.is_enabled()
        assert not mode.is_enabled()


def test_a_thread_that_ended_in_the_mode_does_not_hold_the_process_settings():
    thread = threading.Thread(target=mode.enable)
    thread.start()
    thread.join()
    mode.disable()
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize("options", [{}, {"dtype": int}, {"out": np.zeros((1, 1), int)}])
def test_a_product_of_integers_asks_for_a_floating_dtype(options):
    with pytest.raises(TypeError, match="pass a floating-point dtype="):
        reprosum.matmul([[1, 2]], [[3], [4]], **options)
    assert reprosum.matmul([[1, 2]], [[3], [4]], dtype=float) == 11


def test_arrays_of_two_libraries_are_refused_with_both_names():
    with pytest.raises(ValueError, match=r"one is of jax.* another of torch"):
        reprosum.matmul(torch.ones(2, 2), need("jax").numpy.ones((2, 2)))


@pytest.mark.parametrize(("name", "value"), [("max", 3), ("min", 1), ("median", 2)])
def test_equal_elements_share_a_selections_gradient(device, name, value):
    x = torch.tensor([1.0, 3, 2, 3, 1, 2], device=device, requires_grad=True)
    with mode.reproducible():
        found = getattr(x, name)()
        (-found).backward()
    assert found.item() == value
    wanted = np.where(x.detach().cpu().numpy() == value, np.float32(-0.5), np.float32(0))
    assert x.grad.cpu().numpy().tobytes() == wanted.tobytes()


def test_places_among_equal_integers_are_defined(device):
    x = torch.tensor([[7, 5, 7, 5, 9], [4, 4, 4, 1, 4]], device=device)
    with mode.reproducible():
        assert [it.tolist() for it in x.mode(1)] == [[5, 4], [1, 0]]
        assert [it.tolist() for it in x.T.nanmedian(0)] == [[7, 4], [0, 1]]
