"""Transforms around other transforms, and graphs that are compiled, exported or saved."""

import subprocess
import sys

import pytest
import torch
from torch.autograd import forward_ad
from torch.func import jvp, vmap
from torch_geometric.nn import GCNConv

import sprat.torch as st
from sprat.torch import torch_scatter

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:There is a perf")

INDEX = torch.tensor([1, 0, 1])


def with_duals(function, x):
    with forward_ad.dual_level():
        return function(forward_ad.make_dual(x, x))


def test_a_tangent_passes_through_out():
    def tangent(x):
        st.scatter_add(out := torch.zeros(2), 0, INDEX, x, out=out)
        return forward_ad.unpack_dual(out).tangent

    assert with_duals(tangent, torch.tensor([1.0, 2, 4])).tolist() == [2, 5]


def test_a_batch_of_indices():
    x, indices = torch.randn(3, 2), torch.tensor([[1, 0, 1], [0, 0, 0]])
    for function in (
        lambda index: st.aggregate(x, index, "max", size=2),
        lambda index: st.propagate(x, st.Edges(index, index.flip(0))),
        lambda index: torch_scatter.scatter_softmax(x, index, 0, dim_size=2),
    ):
        torch.testing.assert_close(vmap(function)(indices), torch.stack([*map(function, indices)]))


def test_a_constant_is_computed_in_forward_mode():
    x = torch.arange(3.0)
    _, tangent = jvp(lambda w: w * st.aggregate(x + 1, INDEX), (x[:2],), (torch.ones(2),))
    assert tangent.tolist() == [2, 4]


@pytest.mark.parametrize("transform", ["duals", "jvp"])
def test_an_accelerated_program_has_stocks_tangents(transform):
    torch.manual_seed(0)
    x, ends = torch.randn(4096, 64), torch.randint(100, (2, 8192))
    layer = GCNConv(64, 64)

    def tangent(function):
        if transform == "jvp":
            return jvp(function, (x,), (x,))[1]
        return with_duals(lambda dual: forward_ad.unpack_dual(function(dual)).tangent, x)

    for function in (
        lambda x: torch.zeros(100, 64).index_add(0, ends[0, :4096], x),
        lambda x: layer(x, ends),
    ):
        expected = tangent(function)
        with st.accelerate() as report:
            torch.testing.assert_close(tangent(function), expected, rtol=1e-4, atol=1e-4)
        assert "on sprat" in str(report)


def test_a_saved_graph_holds_its_pattern(tmp_path):
    code = """if True:
        import sys, torch, sprat.torch as st
        class Model(torch.nn.Module):
            def forward(self, x):
                return A @ x
        x = torch.arange(6.0).view(3, 2)
        if sys.argv[1] == "save":
            A = st.sparse(torch.eye(3).flip(0))
            torch.export.save(torch.export.export(Model(), (x,)), "model.pt2")
            torch.jit.save(torch.jit.trace(Model(), x), "model.pt")
        else:
            for model in (torch.export.load("model.pt2").module(), torch.jit.load("model.pt")):
                print(model(x).equal(x.flip(0)))
    """
    for step in ("save", "load"):
        command = [sys.executable, "-c", code, step]
        printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.split() == ["True", "True"]


class Gcn(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(4, 8), torch.nn.Linear(8, 3)

    def forward(self, a, x):
        scale = (a.sum(1) + 1).rsqrt()[:, None]
        hidden = (scale * (a @ (scale * self.first(x)))).relu()
        return a @ self.second(hidden)


def graph_and_features(layout, nodes, edges):
    a = st.from_edge_index(torch.randint(nodes, (2, edges)), torch.rand(edges), nodes)
    return a.to(layout), torch.randn(nodes, 4)


def result_and_gradients(run, model, a, x):
    result = run(a, x)
    return result, torch.autograd.grad(result.square().sum(), [*model.parameters()])


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_a_gcn_compiles_whole_and_once(layout):
    torch.compiler.reset()
    model = Gcn()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for nodes, edges in ((11, 40), (23, 90)):
            a, x = graph_and_features(layout, nodes, edges)
            torch.testing.assert_close(
                result_and_gradients(compiled, model, a, x),
                result_and_gradients(model, model, a.to_dense(), x),
            )


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.filterwarnings("ignore:The given buffer is not writable")  # torch 2.9's own loader
def test_an_exported_gcn_runs_on_another_graph(layout, tmp_path):
    model, example = Gcn(), graph_and_features(layout, 11, 40)
    shapes = torch.export.AdditionalInputs()
    shapes.add(example)
    shapes.add(graph_and_features(layout, 13, 50))
    torch.export.save(
        torch.export.export(model, example, dynamic_shapes=shapes), tmp_path / "a.pt2"
    )
    a, x = graph_and_features(layout, 23, 90)
    torch.testing.assert_close(
        torch.export.load(tmp_path / "a.pt2").module()(a, x), model(a.to_dense(), x)
    )


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("how", ["trace", "export"])
def test_a_size_follows_the_input(how):
    class Model(torch.nn.Module):
        def forward(self, x, index):
            return st.aggregate(x, index, size=x.size(0))

    example = torch.ones(3, 2), INDEX
    if how == "trace":
        model = torch.jit.trace(Model(), example)
    else:
        rows = {0: torch.export.Dim("rows")}
        model = torch.export.export(Model(), example, dynamic_shapes=(rows, rows)).module()
    assert model(torch.ones(5, 2), torch.tensor([4, 4, 0, 1, 4]))[:, 0].tolist() == [1, 1, 0, 0, 3]


def test_out_in_a_whole_graph():
    def run(x, out):
        return st.scatter_add(x, 0, INDEX, x, out=out)

    out = torch.empty(3)
    torch.compile(run, fullgraph=True, backend="aot_eager")(torch.tensor([1.0, 2, 4]), out)
    assert out.tolist() == [3, 7, 4]
