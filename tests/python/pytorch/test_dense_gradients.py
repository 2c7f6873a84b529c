"""Gather, scatter, groups and message passing: gradients, compilation, meta tensors and modes."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import sprat
import sprat.torch as st
from pytorch.derivatives import assert_batches, assert_higher_derivatives, assert_transforms
from sprat import _core
from sprat.torch import _backends

INDEX = torch.tensor([2, 0, 2, 4, 2, 0])
FULL = torch.tensor([[0, 1], [2, 1], [0, 4], [0, 0]])
SOURCE = torch.tensor([0, 3, 3, 1, 4, 0])
GROUPS, SEGMENTS = st.Groups(INDEX, 6), st.Groups.from_indptr([1, 3, 3, 5])
EDGES, SQUARE = st.Edges(SOURCE, INDEX, 5, 7), st.Edges(SOURCE, INDEX)
PATTERN = st.sparse(torch.tensor([[1.0, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]]))
REDUCTIONS = ["sum", "mean", "prod", "max", "min"]

# Each name has a function, its operands' shapes, and whether it takes complex values.
CASES = {
    "gather": (lambda x: st.gather(x, 0, FULL.to(x.device)), [(5, 3)], True),
    "gather, 0-d": (lambda x: st.gather(x, 0, FULL[0, 0].to(x.device)), [()], True),
    "index_select": (lambda x: st.index_select(x, -2, INDEX.to(x.device)), [(2, 5, 3)], True),
    "scatter": (lambda x, s: st.scatter(x, 0, FULL.to(x.device), s), [(5, 3), (5, 2)], True),
    "scatter_add": (
        lambda x, s: st.scatter_add(x, 0, FULL.to(x.device), s),
        [(5, 3), (4, 2)],
        True,
    ),
    "scatter_add, a number": (
        lambda x, s: st.scatter_add(x, 0, FULL.to(x.device), s),
        [(5, 3), ()],
        True,
    ),
    "group_softmax": (lambda x: st.group_softmax(x, GROUPS), [(6, 2)], False),
    "group_log_softmax": (
        lambda x: st.group_log_softmax(x, SEGMENTS, dim=1).clamp(min=-99),
        [(2, 6)],
        False,
    ),
    "edge_dot": (lambda a, b: st.edge_dot(a, b, EDGES), [(5, 3), (7, 3)], True),
    "edge_dot, heads": (lambda a, b: st.edge_dot(a, b, SQUARE), [(5, 2, 2, 3), (6, 2, 2, 3)], True),
    "edges made inside": (
        lambda x: st.propagate(x, st.Edges(SOURCE.to(x.device), INDEX.to(x.device))),
        [(5, 2)],
        True,
    ),
}
for reduce in ["var", "std", "logsumexp", *REDUCTIONS]:
    complex_too = reduce in ("sum", "mean", "prod")
    for ties in ("first", "share") if reduce in ("max", "min") else ("first",):
        how = {"reduce": reduce, "ties": ties}
        more = {"correction": 0.5} | how
        CASES[f"aggregate, {reduce}, {ties}"] = (
            lambda x, more=more: (
                st.aggregate(x, INDEX.to(x.device), size=6, dim=1, **more).clamp(min=-99)
                if more["reduce"] == "logsumexp"
                else st.aggregate(x, INDEX.to(x.device), size=6, dim=1, **more)
            ),
            [(2, 6, 3)],
            complex_too,
        )
        CASES[f"segments, {reduce}, {ties}"] = (
            lambda x, more=more: st.aggregate(x, SEGMENTS, **more)[::2],
            [(6,)],
            complex_too,
        )
        if reduce not in REDUCTIONS:
            continue
        for label, edges, shapes in [
            ("weights", lambda: EDGES, [(5, 2, 3), (6,)]),
            ("heads", lambda: SQUARE, [(6, 2, 3), (6, 2)]),
            ("a vector", lambda: EDGES, [(5,)]),
        ]:
            CASES[f"propagate, {label}, {reduce}, {ties}"] = (
                lambda x, w=None, edges=edges, how=how: st.propagate(x, edges(), weight=w, **how),
                shapes,
                complex_too,
            )
        CASES[f"matmul, {reduce}, {ties}"] = (
            lambda v, x, how=how: st.matmul(PATTERN.with_values(v).T, x, **how),
            [(6,), (4, 2)],
            complex_too,
        )
for reduce in REDUCTIONS:
    for include_self in (True, False):
        CASES[f"scatter_reduce, {reduce}, {include_self}"] = (
            lambda x, s, r=reduce, i=include_self: st.scatter_reduce(
                x, 0, FULL.to(x.device), s, r, include_self=i
            ),
            [(5, 3), (4, 3)],
            reduce in ("sum", "mean", "prod"),
        )
EVERY_CASE = pytest.mark.parametrize(
    ("function", "shapes", "complex_too"), CASES.values(), ids=CASES
)


def leaves(shapes, dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    return [
        torch.randn(shape, dtype=dtype, generator=generator).requires_grad_() for shape in shapes
    ]


def result_and_gradients(function, operands):
    result = function(*operands)
    return result, *torch.autograd.grad(result, operands, leaves([result.shape], result.dtype)[0])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.usefixtures("backend")
@EVERY_CASE
def test_gradcheck(function, shapes, complex_too):
    for dtype in [torch.float64, torch.complex128][: 1 + complex_too]:
        assert torch.autograd.gradcheck(function, leaves(shapes, dtype))
        assert_higher_derivatives(function, leaves(shapes, dtype))
    if complex_too and len(shapes) > 1 and shapes[1]:
        mixed = [*leaves(shapes[:1]), *leaves(shapes[1:], torch.complex128)]
        assert torch.autograd.gradcheck(function, mixed, check_forward_ad=True, fast_mode=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@EVERY_CASE
def test_function_transforms(function, shapes, complex_too):
    assert_transforms(function, leaves(shapes))
    assert_batches(function, leaves(shapes))


@EVERY_CASE
def test_the_reference_back_end_agrees(function, shapes, complex_too, monkeypatch):
    expected = result_and_gradients(function, leaves(shapes))
    monkeypatch.setitem(_backends.BY_DEVICE, -1, _backends.reference)
    torch.testing.assert_close(result_and_gradients(function, leaves(shapes)), expected)


@EVERY_CASE
def test_an_exported_graph_takes_other_operands(function, shapes, complex_too):
    class Model(torch.nn.Module):
        def forward(self, *operands):
            return function(*operands)

    exported = torch.export.export(Model(), tuple(x.detach() * 2 + 1 for x in leaves(shapes)))
    torch.testing.assert_close(exported.module()(*leaves(shapes)), function(*leaves(shapes)))


@EVERY_CASE
def test_a_compiled_graph_gives_the_same(function, shapes, complex_too):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    torch.testing.assert_close(
        result_and_gradients(compiled, leaves(shapes)),
        result_and_gradients(function, leaves(shapes)),
    )


TRACERS = {
    "make_fx": lambda function, example: make_fx(function)(example),
    "jit": lambda function, example: torch.jit.trace(function, [example], check_trace=False),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("tracer", TRACERS)
@EVERY_CASE
def test_a_traced_graph_takes_other_operands(function, shapes, complex_too, tracer):
    traced = TRACERS[tracer](lambda x: function(*x), [x.detach() * 2 + 1 for x in leaves(shapes)])
    torch.testing.assert_close(traced(leaves(shapes)), function(*leaves(shapes)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_an_operation_that_changes_a_pattern_refuses_to_be_traced(tracer):
    a = st.sparse(torch.eye(3))
    with pytest.raises(NotImplementedError, match="cannot trace"):
        TRACERS[tracer](lambda values: a.with_values(values).drop_zeros().values, torch.ones(3))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@torch._dynamo.config.patch({"capture_scalar_outputs": True} if torch.__version__ < "2.13" else {})
def test_a_model_compiles_with_the_default_backend_at_changing_sizes():
    def model(x, weight, edges, index):
        hidden = st.propagate(x.relu(), edges, "max", weight=st.group_softmax(weight, index))
        return st.aggregate(
            hidden[edges.size - len(index) :], index[: len(x)], "mean", size=7
        ).sin()

    compiled = torch.compile(model, fullgraph=True)
    for nodes in (5, 6):
        edges = st.Edges(SOURCE % nodes, INDEX % nodes)
        operands = leaves([(nodes, 4), (6,)], torch.float32)
        both = (
            result_and_gradients(lambda *x, f=f, e=edges: f(*x, e, INDEX), operands)
            for f in (compiled, model)
        )
        torch.testing.assert_close(*both)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")
@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_an_eager_product_has_a_batched_and_a_compiled_backward_pass(reduce):
    function, shapes, _ = CASES[f"matmul, {reduce}, first"]
    operands, jacobian = tuple(leaves(shapes)), torch.autograd.functional.jacobian
    expected = jacobian(function, operands)
    torch.testing.assert_close(jacobian(function, operands, vectorize=True), expected)
    torch.compiler.reset()
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda total: total.backward(), backend="eager")(function(*operands).sum())
    torch.testing.assert_close([x.grad for x in operands], [each.sum((0, 1)) for each in expected])


@EVERY_CASE
def test_meta_tensors_give_shapes(function, shapes, complex_too):
    real = result_and_gradients(function, leaves(shapes))
    operands = [x.detach().to("meta").requires_grad_() for x in leaves(shapes)]
    result = function(*operands)
    meta = result, *torch.autograd.grad(result, operands, torch.empty_like(result))
    assert [(x.shape, x.dtype, x.is_meta) for x in meta] == [(x.shape, x.dtype, True) for x in real]


@EVERY_CASE
def test_autocast_and_inference_mode(function, shapes, complex_too):
    operands = leaves(shapes, torch.float32)
    with torch.autocast("cpu"):
        narrow, *gradients = result_and_gradients(
            lambda x, *rest: function(x.bfloat16(), *rest), operands
        )
    wide, *expected = result_and_gradients(
        lambda x, *rest: function(x.bfloat16().float(), *rest), operands
    )
    torch.testing.assert_close(narrow.float(), wide, rtol=2**-7, atol=2**-7)
    assert [x.dtype for x in gradients] == [x.dtype for x in expected]
    with torch.inference_mode():
        inferred = function(*(x.clone() for x in operands))
    assert torch.equal(inferred, function(*operands))


def test_structure_made_in_inference_mode_serves_training():
    with torch.inference_mode():
        edges = st.Edges(SOURCE.clone(), INDEX.clone())
    x = torch.ones(5, requires_grad=True)
    st.propagate(x, edges).sum().backward()
    assert x.grad.tolist() == [2, 1, 0, 2, 1]


def test_structure_lives_as_long_as_a_graph_needs_it():
    x = torch.ones(6, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda copy: copy):
        total = st.aggregate(x, sprat.Groups(INDEX), "mean").sum()
    total.backward()
    torch.testing.assert_close(x.grad, 1 / torch.tensor([3, 2, 3, 1, 3, 2]))


def gradient_of(function, values):
    x = torch.tensor(values, requires_grad=True)
    function(x).sum().backward()
    return x.grad.tolist()


def test_the_gradient_of_a_product_that_cannot_be_divided():
    zeros = torch.zeros(3, dtype=torch.int64)
    for function in (
        lambda x: st.aggregate(x, zeros, "prod"),
        lambda x: st.scatter_reduce([5.0], 0, zeros, x, "prod", include_self=False),
        lambda x: st.propagate(x, st.Edges([0, 1, 2], zeros), "prod"),
        lambda x: st.reduce_stored(st.coo([[0, 1, 2]], x), "prod"),
    ):
        assert gradient_of(function, [0.0, 3, 4]) == [12, 0, 0]
        assert gradient_of(function, [0.0, 0, 4]) == [0, 0, 0]
        assert gradient_of(function, [torch.inf, 3, 1]) == [3, torch.inf, torch.inf]
        assert gradient_of(function, [2.0**-100, 2.0**-100, 1]) == [2.0**-100, 2.0**-100, 0]


def test_a_value_that_is_left_out_takes_no_share_of_a_tie():
    def run(src):
        return st.scatter_reduce([4.0], 0, [0, 0], src, "max", include_self=False)

    assert gradient_of(run, [4.0, 1]) == [1, 0]
    assert gradient_of(run, [4.0, 4]) == [0.5, 0.5]


@pytest.mark.parametrize("reduce", ["max", "min"])
@pytest.mark.parametrize("ties", ["first", "share"])
def test_many_ties_on_a_large_graph(isa, reduce, ties):
    generator = torch.Generator().manual_seed(0)
    source, target = torch.randint(900, (2, 20_000), generator=generator)
    x, weight = (
        torch.randint(1, 4, shape, generator=generator).float().requires_grad_()
        for shape in [(1000, 2, 19), (20_000, 2)]
    )

    def by_hand(x, weight):
        messages, index = x[source] * weight[..., None], target[:, None, None].expand(-1, 2, 19)
        best = x.new_zeros(x.shape).scatter_reduce(
            0, index, messages, f"a{reduce}", include_self=False
        )
        if ties == "share":
            return best
        places = torch.where(messages == best[target], torch.arange(20_000)[:, None, None], 20_000)
        first = torch.full(x.shape, 20_000).scatter_reduce(0, index, places, "amin")
        return torch.cat([messages, x.new_zeros(1, 2, 19)]).gather(0, first)

    expected = result_and_gradients(by_hand, [x, weight])
    for function in (
        lambda x, w: st.propagate(x, st.Edges(source, target), reduce, weight=w, ties=ties),
        lambda x, w: st.aggregate(x[source] * w[..., None], target, reduce, size=1000, ties=ties),
    ):
        torch.testing.assert_close(result_and_gradients(function, [x, weight]), expected)


@pytest.mark.parametrize("values", [[0.0, 3, 4], [0.0, 0, 4], [0.0, 0, 0], [2.0, 3, 4]])
def test_the_hessian_of_a_product_with_zeros(values):
    zeros, (a, b, c) = torch.zeros(3, dtype=torch.int64), values
    for function in (
        lambda x: st.aggregate(x, zeros, "prod")[0],
        lambda x: st.scatter_reduce([5.0], 0, zeros, x, "prod", include_self=False)[0],
        lambda x: st.propagate(x, st.Edges([0, 1, 2], zeros), "prod")[0],
    ):
        hessian = torch.autograd.functional.hessian(function, torch.tensor(values))
        assert hessian.tolist() == [[0, c, b], [c, 0, a], [b, a, 0]]


def test_an_in_place_write_bumps_the_version():
    for write in (
        lambda x: st.scatter_add(x, 0, INDEX, 1, out=x),
        lambda x: st.gather(x, 0, INDEX, out=x),
        lambda x: st.aggregate(x, GROUPS, out=x),
        lambda x: st.matmul(st.eye(6), x, out=x),
    ):
        x, weight = torch.ones(6), torch.ones(6, requires_grad=True)
        product = x * weight
        assert write(x) is x
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product.sum().backward()


def test_an_in_place_scatter_has_gradients():
    def run(x, src):
        x = x.clone()
        return st.scatter_reduce(x, 0, FULL, src, "max", out=x)

    assert torch.autograd.gradcheck(run, leaves([(5, 2), (4, 2)]))


def test_a_call_takes_pytorchs_thread_count_and_leaves_sprats_alone(monkeypatch):
    seen, gather = [], _backends.cpu.gather

    def watched(*arguments):
        seen.append(_core.borrow_threads(1))  # which gives the count that was borrowed before
        gather(*arguments)

    monkeypatch.setattr(_backends.cpu, "gather", watched)
    own, before = 2, torch.get_num_threads()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            sprat.set_num_threads(own)
            st.gather(torch.ones(5), 0, INDEX)
            assert (seen[-1], sprat.get_num_threads()) == (threads, own)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: st.gather(torch.ones(2), 0, INDEX), IndexError, r"gather: index\[0\] = 2 is out"),
        (lambda: st.aggregate(torch.ones(6), GROUPS, size=2), ValueError, "size is 2"),
        (
            lambda: st.aggregate(torch.ones(6), GROUPS, ties="last"),
            ValueError,
            "'first' or 'share'",
        ),
        (
            lambda: st.aggregate(torch.ones(6), GROUPS, out=torch.ones(2)),
            ValueError,
            "out has shape",
        ),
        (
            lambda: st.aggregate(torch.ones(6), GROUPS, out=INDEX.clone()),
            TypeError,
            "cannot be cast",
        ),
        (lambda: st.propagate(torch.ones(5), INDEX), TypeError, "must be Edges"),
        (lambda: st.propagate(torch.ones(4), SQUARE), IndexError, "propagate: source 4 is out"),
        (
            lambda: torch.vmap(lambda w: st.propagate(w[:5], EDGES, weight=w))(torch.ones(0, 6)),
            NotImplementedError,
            "empty batch",
        ),
        (lambda: st.Groups(INDEX.to("meta")), ValueError, "needs a size"),
        (lambda: st.matmul(PATTERN, torch.ones(2)), ValueError, "must match the 3 columns"),
    ],
)
def test_a_bad_request_is_named(run, error, message):
    with pytest.raises(error, match=message):
        run()
