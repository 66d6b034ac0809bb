"""A tracer gets the right result or an error, and never a recording that lacks the sum."""

import numpy as np
import pytest
from conftest import Library

import reprosum

pytestmark = pytest.mark.filterwarnings("ignore")

CALLS = [
    lambda x: reprosum.sum(x, 1),
    lambda x: reprosum.cumsum(x.T),
    lambda x: reprosum.dot(np.ones(3, "float32"), x),
    lambda x: reprosum.matmul(x, x.T),
    lambda x: reprosum.group_sum(x[0], [0, 1, 1, 0], 2),
    lambda x: reprosum.sum(x, 0, out=x[0] * 0),
]
ON_THE_HOST = [
    lambda x: x + float(reprosum.Accumulator().add(x).value()),
    lambda x: x + float(reprosum.sum([x[0, 0], x[1, 1]])),
]


def tracers(torch):
    """Each takes a function and an example, and gives a function."""
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    def export(function, x):
        class Module(torch.nn.Module):
            def forward(self, x):
                return function(x)

        return torch.export.export(Module(), (x,), strict=False).module()

    def under_fake_mode(function, x):
        with FakeTensorMode(allow_non_fake_inputs=True):
            return function(x)

    def with_tangent(function, x):
        with torch.autograd.forward_ad.dual_level():
            return function(torch.autograd.forward_ad.make_dual(x, x))

    for options in [
        {},
        {"pre_dispatch": True},
        {"tracing_mode": "fake"},
        {"tracing_mode": "symbolic"},
    ]:
        yield lambda function, x, options=options: make_fx(function, **options)(x)
    yield from (torch.jit.trace, export, under_fake_mode, with_tangent)
    yield lambda function, x: torch.func.vmap(function)(x[None])
    yield lambda function, x: torch.func.jacrev(function)(x)
    yield lambda function, x: torch.func.jvp(function, (x,), (x,))
    yield lambda function, x: torch.func.functionalize(function)(x)
    # The input is plain here, but the result would not be.
    yield lambda function, x: torch.func.functionalize(lambda _: function(x))(x)


def test_pytorchs_tracers_are_refused(tensors):
    x = tensors.put(np.ones((3, 4), "float32"))
    for trace in tracers(tensors.module):
        for call in CALLS + ON_THE_HOST:
            with pytest.raises(TypeError, match="cannot trace"):
                trace(call, x)
    assert reprosum.sum(x, 1).tolist() == [4, 4, 4]


def test_a_traced_gradient_is_right_or_refused(tensors):
    torch = tensors.module
    from torch.fx.experimental.proxy_tensor import make_fx

    x = tensors.put([1.0, 2.0]).requires_grad_()
    total, prefixes = reprosum.sum(x, keepdims=True), reprosum.cumsum(x)
    traced = make_fx(lambda given: torch.autograd.grad(total, x, given)[0])(x.detach()[:1])
    assert traced(x.detach()[1:]).tolist() == [2, 2]
    with pytest.raises(TypeError, match="cannot trace"):
        make_fx(lambda given: torch.autograd.grad(prefixes, x, given, True))(x.detach())
    with pytest.raises(TypeError, match="cannot trace"):
        torch.autograd.grad(prefixes, x, tensors.put(np.eye(2)), is_grads_batched=True)


def test_tensors_with_no_values_are_refused(tensors):
    from torch._subclasses import FakeTensorMode

    x = tensors.put([1.0])
    with pytest.raises(TypeError, match="fake"):
        reprosum.sum(FakeTensorMode().from_tensor(x))
    with pytest.raises(TypeError, match="neither the CPU"):
        reprosum.sum(x.to("meta"))


def test_a_dispatch_mode_may_watch_but_not_replay(tensors):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            tape.append(lambda: function(*arguments, **keywords or {}))
            return tape[-1]()

    x = tensors.put(np.ones((3, 4), "float32"))
    for call in CALLS:
        tape = []
        with Recorder():
            found = call(x)
        assert found.tolist() == call(x).tolist()
        with pytest.raises(TypeError, match="cannot trace"):
            for step in tape:
                step()


def test_torch_compile_leaves_the_calls_out_of_its_graphs(tensors, rng):
    torch = tensors.module
    for call in CALLS + ON_THE_HOST[:1]:
        torch.compiler.reset()
        compiled = torch.compile(lambda x, call=call: call(x * 2) + 1, backend="aot_eager")
        for _ in range(2):
            x = tensors.put(rng.normal(size=(3, 4)).astype("float32"))
            assert compiled(x).tolist() == (call(x * 2) + 1).tolist()
    x = tensors.put([1.0, 2.0]).requires_grad_()
    torch.compile(lambda x: reprosum.cumsum(x * 2).sum(), backend="aot_eager")(x).backward()
    assert x.grad.tolist() == [4, 2]
    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(lambda x: reprosum.sum(x), backend="eager", fullgraph=True)(x)


@pytest.mark.parametrize("name", ["jax-cpu", "jax-cuda"])
def test_jaxs_tracers_are_refused(name):
    library = Library(name)
    jax, x = library.module, library.put(np.ones((3, 4), "float32"))
    for call in CALLS[:-1] + ON_THE_HOST[:1]:
        for transformed in [
            jax.jit(call),
            jax.jacrev(call),
            lambda x, f=call: jax.vmap(f)(x[None]),
        ]:
            with pytest.raises(TypeError, match="cannot trace"):
                transformed(x)
    try:
        found = jax.jit(lambda y: reprosum.sum(x, 1) + y)(1.0)
    except TypeError as error:
        assert "cannot trace" in str(error)
    else:
        assert found.tolist() == [5, 5, 5]


def test_a_symbolic_trace_is_refused():
    torch = Library("torch-cpu").module
    with pytest.raises(TypeError, match="cannot trace"):
        torch.fx.symbolic_trace(lambda x: reprosum.sum(x))
