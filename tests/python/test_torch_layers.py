"""The mode's operators against exact arithmetic, and in the cases that PyTorch leaves open."""

import math

import pytest
from conftest import need

torch = need("torch")
mode = need("reprosum.torch")
functional = torch.nn.functional
attention = functional.scaled_dot_product_attention


@pytest.fixture
def device(tensors):
    torch.manual_seed(1)
    return tensors.kind


def assert_same_bits(found, wanted):
    for a, b in zip(found, wanted, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert (
            a.detach().cpu().flatten().view(torch.uint8).equal(b.cpu().flatten().view(torch.uint8))
        )


def with_gradients(function, inputs, slopes):
    inputs = [it.detach().requires_grad_() for it in inputs]
    y = function(*inputs)
    return [y.detach(), *torch.autograd.grad(y, inputs, slopes(y))]


def whole(*shape):
    """Doubles hold the sums of their products, and floats do not."""
    return torch.randint(-(2**14), 2**14, shape).double()


KEYS = torch.tensor([3, 0, 3, 3, 1, 3, 0, 3])
LINEAR = {
    "linear": (
        lambda x, w, b: functional.linear(x.transpose(0, 1), w, b),
        (4, 3, 70),
        (5, 70),
        (5,),
    ),
    "matmul": (torch.matmul, (6, 70), (3, 70, 5)),
    "convolution": (
        lambda x, w, b: functional.conv2d(x, w, b, stride=3, padding=(2, 1), groups=2),
        *((3, 6, 7, 8), (4, 3, 3, 2), (4,)),
    ),
    "embedding": (lambda w: functional.embedding(KEYS.to(w.device), w) * 2**10, (40, 3)),
    "index": (lambda x: x[:, KEYS, KEYS.flip(0)], (2, 4, 4)),
    "gather": (lambda x: x.gather(1, KEYS.view(2, 4).to(x.device)), (2, 5)),
    "padding": (lambda x: functional.pad(x, (9, 2), "replicate"), (2, 3)),
    "unfold": (lambda x: x.unfold(0, 5, 1), (9, 2)),
}


@pytest.mark.parametrize("name", LINEAR)
def test_sums_in_both_directions_are_true_values_rounded_once(device, name, monkeypatch):
    monkeypatch.setattr(need("reprosum.torch._convolution"), "_MOST_ELEMENTS", 300)
    function, *shapes = LINEAR[name]
    inputs = [whole(*it) for it in shapes]
    slopes = whole(*function(*inputs).shape) * 2**10 + 2**20 + 1
    slopes = slopes.float().double()
    wanted = with_gradients(function, inputs, lambda _: slopes)
    with mode.reproducible():
        found = with_gradients(function, [it.to(device, torch.float32) for it in inputs], slopes.to)
    assert_same_bits(found, [it.float() for it in wanted])


def test_bincount_adds_exactly(device):
    weights = torch.tensor([1e30, 2, 3, 1e15, 4, -1e30, 5, -1e15], device=device)
    with mode.reproducible():
        assert torch.bincount(KEYS.to(device), weights, 5).tolist() == [7, 4, 0, 3, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_graph_network_trains_alike_in_any_order_of_its_edges(device, dtype):
    def train(device, order):
        torch.manual_seed(2)
        x, edges = torch.randn(20, 6, device=device, dtype=dtype), torch.randint(20, (2, 300))
        source, target = edges[:, order].to(device)
        message, update = (torch.nn.Linear(n, 6, device=device, dtype=dtype) for n in (12, 24))
        parameters = [*message.parameters(), *update.parameters(), x.requires_grad_()]
        optimizer = torch.optim.SGD(parameters, 0.01)
        for _ in range(3):
            sent = message(torch.cat([x[source], x.index_select(0, target)], 1)).tanh()
            index, zeros = target[:, None].expand_as(sent), torch.zeros_like(x)
            received = [
                zeros.index_add(0, target, sent),
                zeros.scatter_reduce(0, index, sent, "mean", include_self=False),
                zeros.scatter_reduce(0, index, sent, "amax", include_self=False),
                zeros.index_put([target], sent, accumulate=True),
            ]
            optimizer.zero_grad()
            update(torch.cat(received, 1)).square().mean().backward()
            optimizer.step()
        return [it.detach() for it in parameters]

    with mode.reproducible():
        assert_same_bits(train(device, torch.randperm(300)), train("cpu", torch.arange(300)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_the_last_write_stays_and_the_first_of_equals_wins(device, dtype):
    keys = torch.arange(40_000, device=device) % 3
    values, zeros = torch.arange(40_000, device=device).to(dtype), keys.new_zeros(3, dtype=dtype)
    with mode.reproducible():
        last = [39_999, 39_997, 39_998]
        assert zeros.index_put([keys], values).tolist() == last
        assert zeros.index_copy(0, keys, values).tolist() == last
        assert zeros.scatter(0, keys, values).tolist() == last
        assert keys.to(dtype).topk(3).indices.tolist() == [2, 5, 8]
        assert keys.to(dtype).argsort()[:3].tolist() == [0, 3, 6]
        assert keys.to(dtype).argmax() == 2


def test_a_selected_zero_is_positive_and_nans_sort_last(device):
    zeros = torch.tensor([-0.0, 0.0] * 20, device=device)
    with mode.reproducible():
        selected = [
            zeros.relu(),
            zeros.clamp(max=0),
            zeros.minimum(-zeros),
            zeros.amin(),
            zeros.max(),
        ]
        assert not any(it.signbit().any() for it in selected)
        x = torch.tensor([-math.nan, 0.0, -0.0, math.nan, -1], device=device).repeat(1000)
        order = x.argsort()
        assert (order[1000:1003].tolist(), order[3000:3003].tolist()) == ([1, 2, 6], [0, 3, 5])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_a_number_divides_and_is_not_inverted(device, dtype):
    x = torch.arange(1, 300).to(dtype)
    with mode.reproducible():
        found = x.to(device) / 49
    assert_same_bits([found], [torch.tensor([it / 49 for it in x.tolist()], dtype=dtype)])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("AdamW", {}),
        ("Adam", {"amsgrad": True, "weight_decay": 0.1, "maximize": True}),
    ],
)
@pytest.mark.parametrize("form", ["foreach", "fused"])
def test_each_form_of_an_optimizer_has_the_same_bits(device, kind, options, form):
    def train(device, **form):
        torch.manual_seed(2)
        parameters = [torch.randn(n, device=device, requires_grad=True) for n in (3, 70)]
        optimizer = getattr(torch.optim, kind)(parameters, 0.1, **options, **form)
        scaler = torch.amp.GradScaler(device, growth_interval=2)
        for _ in range(4):
            optimizer.zero_grad()
            scaler.scale(sum(it.sin().sum() for it in parameters)).backward()
            scaler.step(optimizer)
            scaler.update()
        return [it.detach() for it in parameters]

    with mode.reproducible():
        assert_same_bits(train(device, **{form: True}), train("cpu", foreach=False))


@pytest.fixture
def small_tiles(monkeypatch):
    module = need("reprosum.torch._attention")
    monkeypatch.setattr(module, "_QUERIES", 8)
    monkeypatch.setattr(module, "_MOST_SCORES", 500)


@pytest.mark.parametrize("masking", ["causal", "boolean", "learned"])
def test_tiles_of_attention_change_no_output(device, masking, request):
    inputs = [torch.randn(2, heads, 21, 5, device=device) for heads in (6, 3, 3)]
    inputs += [torch.randn(6, 21, 21, device=device)] * (masking == "learned")
    kept = torch.rand(2, 1, 21, 21, device=device) < 0.5 if masking == "boolean" else None

    def attend(q, k, v, mask=kept):
        return attention(q, k, v, mask, is_causal=masking == "causal", enable_gqa=True)

    slopes = torch.randn(2, 6, 21, 5).to
    wanted = with_gradients(attend, [it.double() for it in inputs], slopes)
    with mode.reproducible():
        in_one_tile = attend(*inputs)
        request.getfixturevalue("small_tiles")
        found = with_gradients(attend, inputs, slopes)
    assert_same_bits(found[:1], [in_one_tile])
    torch.testing.assert_close(found, [it.float() for it in wanted])


@pytest.mark.usefixtures("small_tiles")
def test_attention_drops_the_same_weights_in_both_directions(device):
    q, k, slopes = torch.randn(3, 2, 3, 20, 20, device=device)
    identity = torch.eye(20, device=device).expand_as(q)
    with mode.reproducible():
        found = with_gradients(
            lambda *it: attention(*it, dropout_p=0.25), [q, k, identity], slopes.to
        )
    kept = found[0] != 0
    assert 0.7 < kept.float().mean() < 0.8
    assert not kept[0, 0, :8].equal(kept[0, 0, 8:16])

    def written_out(q, k, v):
        return (q @ k.mT / 20**0.5).softmax(3) * kept / 0.75 @ v

    doubles = [it.double() for it in (q, k, identity)]
    wanted = with_gradients(written_out, doubles, slopes.to)
    torch.testing.assert_close(found, [it.float() for it in wanted])


@pytest.mark.parametrize("reduction", ["sum", "mean", "max"])
def test_embedding_bags_are_pytorchs(device, reduction):
    def bags(weight):
        offsets = torch.tensor([0, 3, 3, 4], device=device)
        return functional.embedding_bag(
            KEYS.to(device), weight, offsets, mode=reduction, padding_idx=1
        )

    weight, slopes = torch.randn(2, 4, 3, device=device)
    with mode.reproducible():
        found = with_gradients(bags, [weight], slopes.to)
    torch.testing.assert_close(found, with_gradients(bags, [weight], slopes.to))


def test_random_fills_follow_their_distributions_and_the_seed(device):
    def draws(device):
        torch.manual_seed(3)
        weights = torch.tensor([0, 1.0, 3], device=device)
        return [
            torch.empty(4000, device=device).exponential_(2),
            torch.normal(torch.ones(4000, device=device), 0.5),
            weights.multinomial(4000, replacement=True).float(),
            weights.expand(4000, 3).multinomial(2)[:, 0].float(),
            torch.randperm(4000, device=device).float(),
        ]

    with mode.reproducible():
        found = draws(device)
        assert_same_bits(found, draws("cpu"))
    means = [it.mean().item() for it in found[:4]]
    assert means == pytest.approx([0.5, 1, 1.75, 1.75], abs=0.03)
    assert sorted(found[4].tolist()) == list(range(4000)) != found[4].tolist()
