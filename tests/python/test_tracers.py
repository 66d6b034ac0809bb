"""PyTorch's compilers, tracers and transforms, against NumPy's results and plain autograd's."""

import functools
import io

import numpy as np
import pytest
from conftest import Library, assert_same, wide
from traced_calls import CALLS, COMPLEX, DIFFERENTIABLE, all_of, arguments, entry_by_entry, for_vmap

import reprosum

pytestmark = pytest.mark.filterwarnings("ignore")

EVERYTHING = all_of(CALLS)
FEW = all_of({name: CALLS[name] for name in ("std", "matmul", "group_sum", "where")})


def check(tensors, found, wanted):
    assert len(found) == len(wanted)
    for own, other in zip(found, wanted):
        assert own.device.type == tensors.kind
        assert_same(own.detach().cpu(), other.detach().cpu() if hasattr(other, "cpu") else other)


def leaves(tensors, given):
    return [tensors.put(it).requires_grad_(it.dtype.kind != "i") for it in given]


def gradients(torch, results, given):
    """Of each result alone, since PyTorch's own sum of several may go in any order."""
    for it in results:
        found = torch.autograd.grad(it, given[:2], it.detach(), True, allow_unused=True)
        yield from (own for own in found if own is not None)


def exported(torch, function, example, **options):
    class Module(torch.nn.Module):
        def forward(self, x, w, keys):
            return function(x, w, keys)

    return torch.export.export(Module(), tuple(example), **options)


def compiled(torch, function, backend="aot_eager", fullgraph=True, **options):
    torch.compiler.reset()
    return torch.compile(function, backend=backend, fullgraph=fullgraph, **options)


def test_compile_has_one_graph_and_the_gradients_of_eager_mode(tensors, rng):
    torch, calls = tensors.module, list(CALLS.values())

    def apart(copies):
        return [call(*given) for call, given in zip(calls, copies)]

    def results_and_gradients(function, given):
        copies = [
            leaves(tensors, given) if it in DIFFERENTIABLE else list(map(tensors.put, given))
            for it in CALLS
        ]
        results = function(copies)
        smooth = results[: len(DIFFERENTIABLE)]
        torch.autograd.backward(smooth, [it.detach() for it in smooth])
        return results, [it.grad for own in copies for it in own if it.grad is not None]

    function = compiled(torch, apart)
    for given in (arguments(rng), arguments(rng)):
        results, slopes = results_and_gradients(function, given)
        check(tensors, results, EVERYTHING(*given))
        check(tensors, slopes, results_and_gradients(apart, given)[1])


def test_compile_takes_a_function_itself_a_wrapper_of_it_and_out(tensors, rng):
    torch, x = tensors.module, wide(rng, (3, 4))

    @functools.wraps(reprosum.sum)
    def doubled(x):
        return 2 * reprosum.sum(x)

    def in_place(x):
        reprosum.cumsum(x, 1, out=x)
        return reprosum.nanvar(x, 0, out=x[0])

    for function in (reprosum.var, reprosum.average, doubled, lambda x: doubled(x)):
        check(tensors, [compiled(torch, function)(tensors.put(x))], [function(x)])
    own = tensors.put(x)
    check(tensors, [compiled(torch, in_place)(own), own], [in_place(x), x])


def test_compile_leaves_out_what_needs_the_host(tensors, rng):
    torch, given = tensors.module, arguments(rng)
    own = [tensors.put(it) for it in given]
    for call in [
        lambda x, w, keys: reprosum.group_sum(x * 2, keys) + 1,
        lambda x, w, keys: reprosum.dot(x * 2, np.ones(4, "float32")) + 1,
        lambda x, w, keys: x + float(reprosum.Accumulator().add(x * 2).value()),
    ]:
        check(tensors, [compiled(torch, call, fullgraph=False)(*own)], [call(*given)])
    with pytest.raises(Exception, match="no num_groups"):
        compiled(torch, lambda x, w, keys: reprosum.group_sum(x, keys))(*own)
    with pytest.raises(ValueError, match="not aligned"):
        compiled(torch, lambda x, w, keys: reprosum.matmul(w, x), fullgraph=False)(*own)
    with pytest.raises(ValueError, match="at position"):
        compiled(torch, CALLS["group_sum"])(*own[:2], own[2] + 1)


def test_one_compiled_graph_serves_every_length(tensors, rng):
    torch = tensors.module
    function = compiled(torch, FEW)
    for n in (7, 9):
        given = arguments(rng, n=n)
        own, plain = leaves(tensors, given), leaves(tensors, given)
        # This makes it an error to take the length for a constant.
        torch._dynamo.mark_dynamic(own[0], 0)
        torch._dynamo.mark_dynamic(own[2], 0)
        results = function(*own)
        check(tensors, results, FEW(*given))
        check(
            tensors,
            torch.autograd.grad(results[1].sum(), own[:2]),
            torch.autograd.grad(FEW(*plain)[1].sum(), plain[:2]),
        )


def test_an_exported_program_is_saved_takes_any_length_and_has_gradients(tensors, rng):
    torch = tensors.module
    rows = {0: torch.export.Dim.DYNAMIC}
    example = map(tensors.put, arguments(rng))
    saved = io.BytesIO()
    torch.export.save(exported(torch, EVERYTHING, example, dynamic_shapes=[rows, {}, rows]), saved)
    program = torch.export.load(saved).module()
    given = arguments(rng, n=10)
    check(tensors, program(*map(tensors.put, given)), EVERYTHING(*given))

    program = exported(torch, FEW, map(tensors.put, given), strict=True).module()
    own = leaves(tensors, given)
    found, wanted = (list(gradients(torch, it(*own), own)) for it in (program, FEW))
    check(tensors, found, wanted)
    with pytest.raises(TypeError, match="transform the function first"):
        torch.func.jacfwd(program)(*own)


def test_the_other_tracers_record_the_calls(tensors, rng):
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.testing._internal.two_tensor import TwoTensor

    torch, example, given = tensors.module, [*map(tensors.put, arguments(rng))], arguments(rng)
    own, wanted = [tensors.put(it) for it in given], FEW(*given)
    for function in [
        make_fx(FEW)(*example),
        make_fx(FEW, pre_dispatch=True)(*example),
        torch.jit.trace(lambda x, w, keys: FEW(x, w, keys), example),
        torch.func.functionalize(FEW),
        lambda *it: [pair.b for pair in FEW(*map(TwoTensor, example, it))],
    ]:
        check(tensors, function(*own), wanted)
    fakes = EVERYTHING(*map(FakeTensorMode(allow_non_fake_inputs=True).from_tensor, own))
    for fake, real in zip(fakes, EVERYTHING(*own)):
        assert (fake.shape, fake.dtype, fake.device) == (real.shape, real.dtype, real.device)
    with pytest.raises(TypeError, match="symbolic_trace cannot follow"):
        torch.fx.symbolic_trace(lambda x: reprosum.sum(x))


def test_a_dispatch_mode_sees_the_operators(tensors, rng):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            seen.add(str(function))
            return function(*arguments, **keywords or {})

    given, seen = arguments(rng), set()
    with Watch():
        found = EVERYTHING(*map(tensors.put, given))
    check(tensors, found, EVERYTHING(*given))
    assert len([it for it in seen if it.startswith("reprosum.")]) == 6


def test_what_needs_the_host_is_never_recorded_as_a_constant(tensors):
    from torch.fx.experimental.proxy_tensor import make_fx

    torch, x = tensors.module, tensors.put(np.ones((3, 4), "float32"))
    to_the_host = [
        lambda x: x + float(reprosum.Accumulator().add(x).value()),
        lambda x: x + float(reprosum.sum([x[0], x[1]])),
    ]
    shaped_by_values = [lambda x: reprosum.group_sum(x, x.long()), lambda x: reprosum.histogram(x)]
    for trace, calls in [
        (lambda call: make_fx(call)(x), to_the_host + shaped_by_values),
        (lambda call: torch.jit.trace(call, x), to_the_host + shaped_by_values),
        (lambda call: torch.func.vmap(call)(x[None]), to_the_host + shaped_by_values),
        (lambda call: torch.func.jvp(call, (x,), (x,)), to_the_host),
    ]:
        for call in calls:
            with pytest.raises(TypeError, match="cannot be traced"):
                trace(call)


@pytest.mark.parametrize("axes", [(0, 0, 0), (2, None, None), (None, 1, None), (None, None, 0)])
def test_vmap_has_the_bits_of_each_entrys_own_call(tensors, axes, rng):
    given = arguments(rng, batch=(2,))
    found = tensors.module.func.vmap(EVERYTHING, axes)(*map(tensors.put, for_vmap(given, axes)))
    check(tensors, found, entry_by_entry(EVERYTHING, given, axes))


def test_vmap_of_no_entries(tensors, rng):
    given = arguments(rng, batch=(1,))
    found = tensors.module.func.vmap(EVERYTHING)(*(tensors.put(it[:0]) for it in given))
    check(tensors, found, [it[:0] for it in entry_by_entry(EVERYTHING, given, (0, 0, 0))])


def test_vmap_of_a_bias_alone_and_of_scalar_factors(tensors, rng):
    def function(x, w, bias):
        products = [reprosum.matmul(it, w[:, 0], bias=bias[0]) for it in (x, x[0])]
        return [*products, reprosum.dot(bias[0], w.reshape(2, 2, 3)), reprosum.dot(x, bias[0])]

    given, axes = [*arguments(rng, batch=(2,))[:2], wide(rng, (2, 1), "float32")], (None, None, 0)
    found = tensors.module.func.vmap(function, axes)(*map(tensors.put, for_vmap(given, axes)))
    check(tensors, found, entry_by_entry(function, given, axes))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_jacobians_in_both_modes(tensors, name, rng):
    torch = tensors.module
    x, w, keys = map(tensors.put, arguments(rng, "float64"))

    def function(x, w):
        return CALLS[name](x, w, keys)

    wanted = torch.autograd.functional.jacobian(function, (x, w))
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(transform(function, (0, 1))(x, w), wanted, rtol=1e-13, atol=0)


def test_forward_mode_and_batched_gradients_of_complex_numbers(tensors, rng):
    x, w, keys = leaves(tensors, arguments(rng, "complex128", n=3))
    function = all_of({name: CALLS[name] for name in COMPLEX})
    assert tensors.module.autograd.gradcheck(
        lambda x, w: tuple(function(x, w, keys)),
        (x, w),
        fast_mode=True,
        check_forward_ad=True,
        check_batched_grad=True,
        check_undefined_grad=False,
    )


def test_second_derivatives_in_every_order_of_modes(tensors, rng):
    torch, x = tensors.module, tensors.put(rng.normal(size=(2, 3)))

    def ours(x):
        return reprosum.std(reprosum.matmul(x, x.T)) * reprosum.group_sum(x[0], [0, 1, 0], 2)[0]

    wanted = torch.func.hessian(lambda x: (x @ x.T).std(correction=0) * (x[0, 0] + x[0, 2]))(x)
    modes = torch.func.jacrev, torch.func.jacfwd
    for outer, inner in [(a, b) for a in modes for b in modes]:
        torch.testing.assert_close(outer(inner(ours))(x), wanted)


def test_a_shared_weights_gradient_is_an_exact_sum_over_vmaps_batch(tensors, rng):
    func, x = tensors.module.func, wide(rng, (500, 4), "float32")
    own, w = tensors.put(x), tensors.put(np.ones(4, "float32"))
    for product in (reprosum.matmul, reprosum.dot):
        total = func.grad(lambda w, f=product: func.vmap(f, (0, None))(own, w).sum())(w)
        each = func.vmap(func.grad(product, 1), (0, None))(own, w)
        check(tensors, [total, each], [reprosum.sum(x, 0), x])


def test_a_missing_gradient_is_refused_under_transforms_too(tensors):
    func, x = tensors.module.func, tensors.put(np.eye(3))
    for transform in (func.jacrev, func.jacfwd):
        with pytest.raises(TypeError, match="do not flow"):
            transform(reprosum.cov)(x)
        assert not transform(lambda x: reprosum.rolling_count(x, 2, dtype="float64"))(x).any()


def test_inductor_with_cuda_graphs(rng):
    tensors = Library("torch-cuda")
    function = compiled(tensors.module, FEW, "inductor", mode="reduce-overhead")
    for _ in range(4):
        given = arguments(rng)
        check(tensors, function(*map(tensors.put, given)), FEW(*given))


def test_a_cuda_graph_replays_the_calls(rng):
    tensors = Library("torch-cuda")
    torch, own = tensors.module, [tensors.put(it) for it in arguments(rng, n=3000)]
    # The others copy a list from the host, or wait to check that integers fit.
    waiting = ("segment_sum", "histogram", "integers")
    function = all_of({name: it for name, it in CALLS.items() if name not in waiting})
    function(*own)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = function(*own)
    for _ in range(2):
        given = arguments(rng, n=3000)
        for it, new in zip(own, given):
            it.copy_(tensors.put(new))
        graph.replay()
        check(tensors, results, function(*given))


@pytest.mark.parametrize("options", [{}, {"skipna": True}])
def test_temporaries_come_from_pytorchs_allocator_and_go_back(options, rng):
    tensors = Library("torch-cuda")
    cuda, x, keys = tensors.module.cuda, wide(rng, 10**5), rng.integers(0, 50_000, 10**5)
    own = tensors.put(x), tensors.put(keys)
    reprosum.sum(own[0])
    cuda.reset_peak_memory_stats()
    before = cuda.memory_allocated()
    found = reprosum.group_sum(*own, 50_000, **options)
    assert cuda.max_memory_allocated() > cuda.memory_allocated() + found.nbytes // 2
    assert cuda.memory_allocated() < before + found.nbytes + 1024
    check(tensors, [found], [reprosum.group_sum(x, keys, 50_000)])
