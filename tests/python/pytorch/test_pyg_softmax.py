"""PyG's `softmax` after `accelerate()`, against itself before."""

import inspect
import pickle

import pytest
import torch
from torch_geometric import Index, utils
from torch_geometric.utils import softmax

import sprat.torch as st
from pytorch.layers import compared

NODES, EDGES = 300, 20_000
NO_LAYER = torch.nn.Identity()


def scores(*shape):
    return torch.randn(shape).double().requires_grad_()


def targets(edges=EDGES):
    return torch.randint(NODES - 2, [edges])


def offsets(index):
    return torch.searchsorted(index, torch.arange(NODES + 1))


@pytest.mark.parametrize(
    ("call", "taken"),
    [
        (softmax, True),
        (lambda x, i: utils.softmax(src=x, index=i, num_nodes=NODES), True),
        (lambda x, i: softmax(x[:, 0].contiguous(), i), True),
        (lambda x, i: softmax(x.float(), i, None, NODES, -2), True),
        (lambda x, i: softmax(x.T.contiguous(), i, dim=-1), True),
        (lambda x, i: softmax(x.view(-1, 2, 2), Index(i, dim_size=NODES)), True),
        (lambda x, i: softmax(x, i.sort().values, offsets(i.sort().values), NODES), True),
        (lambda x, i: softmax(x, i).mul_(2).add_(x), True),
        (lambda x, i: softmax(x, i, offsets(i.sort().values), NODES), False),
        (lambda x, i: softmax(x, ptr=offsets(i.sort().values)), False),
        (lambda x, i: softmax(x.T, i, dim=1), False),
        (lambda x, i: softmax(x[:99], i[:99]), False),
        (lambda x, i: torch.func.jvp(lambda x: softmax(x, i), (x,), (x,))[1], False),
    ],
)
def test_each_form_of_call(call, taken):
    x, index = scores(EDGES, 4), targets()
    report = compared(NO_LAYER, lambda: call(x, index), x, rtol=1e-4, atol=1e-6)
    assert ("softmax" in report.taken) == taken


@pytest.mark.both_sides
@pytest.mark.parametrize("special", [torch.nan, torch.inf, -torch.inf, 1e4, -1e4])
@pytest.mark.parametrize("edges", [50, EDGES])
@pytest.mark.parametrize("has_ptr", [False, True])
def test_special_scores_alone_and_among_others(special, edges, has_ptr):
    x, index = scores(edges, 2), targets(edges).sort().values
    with torch.no_grad():
        x[index == index[0], 0] = x[1::1000, 1] = special
    compared(NO_LAYER, lambda: softmax(x, index, offsets(index) if has_ptr else None, NODES), x)


def test_second_derivatives():
    def slopes():
        return torch.autograd.grad(softmax(x, index).square().sum(), x, create_graph=True)[0]

    x, index = scores(EDGES, 2), targets()
    assert "softmax" in compared(NO_LAYER, slopes, x).taken


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: softmax(x),
        lambda x, i: softmax(x, i, num_nodes=5),
        lambda x, i: softmax(x, i - 1),
        lambda x, i: softmax(x, i[1:]),
        lambda x, i: softmax(x, i.double()),
        lambda x, i: softmax(x, i, dim=2),
    ],
)
def test_a_mistake_gets_pygs_own_error(call):
    x, index = scores(EDGES, 2), targets()
    with pytest.raises((RuntimeError, IndexError, ValueError)) as expected:
        call(x, index)
    with st.accelerate(), pytest.raises(expected.type) as found:
        call(x, index)
    assert str(found.value) == str(expected.value)


def attention(x, index, ptr: None, nodes: int):
    return softmax(x, index, ptr, nodes) * x


@pytest.mark.parametrize(
    "tool",
    [
        lambda: torch.jit.script(softmax),
        lambda: torch.jit.script(attention),
        lambda: torch.compile(softmax, backend="aot_eager", fullgraph=True),
        lambda: torch.compile(attention, backend="aot_eager", fullgraph=True),
        lambda: pickle.loads(pickle.dumps(softmax)),
    ],
)
def test_other_tools_still_take_the_function(tool):
    def run(function):
        result = function(x, index, None, NODES)
        return result, *torch.autograd.grad(result.square().sum(), x)

    x, index = scores(EDGES, 2), targets()
    torch.compiler.reset()
    expected = run(before := tool())
    with st.accelerate():
        found = [run(before), run(during := tool())]
    torch.testing.assert_close([*found, run(during), run(tool())], [expected] * 4)


def test_it_looks_the_same_and_is_restored():
    def facts():
        return inspect.signature(softmax), inspect.getsource(softmax), softmax.__doc__

    before, code = facts(), softmax.__code__
    with st.accelerate() as report:
        assert facts() == before
    softmax(scores(EDGES), targets())
    assert (softmax.__code__, vars(softmax), report.taken) == (code, {}, {})
