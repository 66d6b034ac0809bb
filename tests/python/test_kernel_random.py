"""The random fills of reprosum.torch."""

import math

import pytest
from conftest import need
from kernel_support import (
    FLOATS,
    assert_bits,
    assert_same_everywhere,
    normal,
    on_each_device,
    require,
    torch,
)

random = need("reprosum.torch._random")


def philox(key, counter):
    words, keys = [counter % 2**32, counter >> 32, 0, 0], [key % 2**32, key >> 32]
    for _ in range(10):
        first, second = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [second[0] ^ words[1] ^ keys[0], second[1], first[0] ^ words[3] ^ keys[1], first[1]]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words


def seeded(seed=5):
    return torch.Generator().manual_seed(seed)


def test_the_oracle_gives_the_known_answer_of_random123():
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@on_each_device
def test_fills_follow_their_definitions(device):
    require(device)
    key = torch.empty((), dtype=torch.int64).random_(generator=seeded()).item()
    blocks = [philox(key, counter) for counter in range(300)]
    u = torch.tensor(blocks, dtype=torch.float64).flatten() / 2**32
    x = torch.empty(1200, device=device)
    assert_bits(random.uniform_(x, -1, 3, seeded()), (4 * u - 1).float())
    assert_bits(random.bernoulli_(x, 0.25, seeded()), (u < 0.25).float())
    chances = torch.linspace(0, 1, 1200)
    assert_bits(random.bernoulli_(x.bool(), chances.to(device), seeded()), u < chances)

    pairs = torch.polar((-2 * (u[::2] + 2**-33).log()).sqrt(), 2 * math.pi * u[1::2])
    wanted = 1 + 2 * torch.view_as_real(pairs).flatten()
    found = random.normal_(x, 1, 2, seeded()).cpu().double()
    torch.testing.assert_close(found, wanted, rtol=2**-24, atol=1e-9)

    fractions = [sum(word << 32 * k for k, word in enumerate(block)) for block in blocks]
    for dtype, low, high in [
        (torch.int64, -(2**63), 2**63),
        (torch.int64, -5, 3 * 2**61),
        (torch.int32, -7, 50257),
        (torch.int16, -300, 300),
        (torch.int8, -128, 128),
        (torch.uint8, 0, 256),
        (torch.bool, 0, 2),
        (torch.float64, 0, 2**53),
        (torch.float32, 0, 2**24),
        (torch.bfloat16, -9, 200),
        (torch.float16, 3, 4),
    ]:
        wanted = torch.tensor([low + (each * (high - low) >> 128) for each in fractions]).to(dtype)
        x = torch.empty(300, dtype=dtype, device=device)
        assert_bits(random.integers_(x, low, high, seeded()), wanted)


FILLS = [
    lambda x, generator: random.uniform_(x, 0, 1, generator),
    lambda x, generator: random.normal_(x, 0, 1, generator),
    lambda x, generator: random.integers_(x, 0, 100, generator),
    lambda x, generator: random.bernoulli_(x, 0.5, generator),
]


@on_each_device
@pytest.mark.parametrize("fill", FILLS)
def test_an_element_depends_on_its_index_alone(device, fill):
    require(device)
    for dtype in FLOATS:
        assert_same_everywhere(
            device, lambda x: fill(x, seeded()), torch.empty(3, 11111, dtype=dtype)
        )
    wanted = fill(torch.empty(9 * 131), seeded()).view(9, 131)
    for x in torch.empty(131, 9, device=device).T, torch.empty(9, 140, device=device)[:, 2:133]:
        assert_bits(fill(x, seeded()), wanted)


@pytest.mark.parametrize("dtype", FLOATS)
def test_moments_and_bounds(dtype):
    x = random.uniform_(torch.empty(100000, dtype=dtype), 0, 1, seeded()).double()
    assert x.min() >= 0 and x.max() < 1 and abs(x.mean() - 0.5) < 0.005
    x = random.normal_(torch.empty(100000, dtype=dtype), 0, 1, seeded()).double()
    assert abs(x.mean()) < 0.01 and abs(x.var() - 1) < 0.02 and abs(x.pow(4).mean() - 3) < 0.1


@on_each_device
def test_pytorch_seeds_saves_and_restores_the_fills(device):
    require(device)

    def draw(generator=None):
        return random.uniform_(torch.empty(8, device=device), 0, 1, generator).tolist()

    own = seeded()
    wanted = [draw(own) for _ in range(3)]
    assert wanted[0] != wanted[1]
    with torch.random.fork_rng([]):
        torch.manual_seed(5)
        assert draw() == wanted[0]
        with torch.random.fork_rng([]):
            assert draw() == wanted[1]
        assert [draw(), draw()] == wanted[1:]

    own = torch.Generator(device).manual_seed(5)
    assert draw(own) == wanted[0]
    state = own.get_state()
    assert [draw(own), draw(own)] == wanted[1:]
    own.set_state(state)
    assert draw(own) == wanted[1]


@on_each_device
def test_dropout(device):
    require(device)
    x = normal(100, 60, dtype=torch.bfloat16).T
    with torch.random.fork_rng([]):
        torch.manual_seed(5)
        y, kept = random.dropout(x.to(device), 0.2)
        assert not random.dropout(x.to(device), 1)[0].any()
        assert_bits(random.dropout(x.to(device), 0)[0], x)
    assert_bits(kept, random.bernoulli_(torch.empty(60, 100, dtype=torch.bool), 0.8, seeded()))
    assert_bits(y, (x.float() * kept.cpu() * 1.25).bfloat16())


def test_bad_fills_leave_the_tensor_and_the_generator():
    x, own = torch.zeros(4), seeded()
    for error, cause, call in [
        (ValueError, "not an interval", lambda: random.uniform_(x, 1, 0, own)),
        (ValueError, "not an interval", lambda: random.uniform_(x.half(), 0, 1e5, own)),
        (ValueError, "standard deviation", lambda: random.normal_(x, 0, -1, own)),
        (TypeError, "not float64", lambda: random.normal_(x.double(), 0, 1, own)),
        (ValueError, "does not fit", lambda: random.integers_(x.byte(), 0, 257, own)),
        (ValueError, "probability", lambda: random.bernoulli_(x, 1.5, own)),
        (ValueError, "does not broadcast", lambda: random.bernoulli_(x, torch.ones(3), own)),
        (ValueError, "share their memory", lambda: random.normal_(x[0].expand(3), 0, 1, own)),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert not x.any() and torch.equal(own.get_state(), seeded().get_state())


def test_a_cuda_graph_is_refused():
    require("cuda")
    x = torch.zeros(4, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        x += 1
        with pytest.raises(RuntimeError, match="same random numbers"):
            random.uniform_(x, 0, 1)
