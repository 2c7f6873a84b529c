"""The registered operators, with the arguments that the public functions give them."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import sprat.torch as st
from pytorch.test_dense_gradients import CASES, leaves, result_and_gradients

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")

OPERATORS = [
    "expand_indptr",
    "gather",
    "index_select",
    "other_products",
    "scatter",
    "sddmm",
    "segment_softmax",
    "sort_index",
    "spgemm",
    "spmm",
    "spmm_vjp",
]


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.of = {}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "sprat":
            self.of.setdefault(operator.name().removeprefix("sprat::"), []).append(args)
        return operator(*args, **kwargs or {})


@pytest.fixture(scope="module")
def calls():
    a = st.sparse(torch.tensor([[1.0, 2], [0, 3]]))
    with Calls() as seen:
        for function, shapes, _ in CASES.values():
            result_and_gradients(function, leaves(shapes))
        (a.requires_grad_() @ a).sum().backward()
    return seen.of


def test_these_are_all_the_operators(calls):
    assert sorted(calls) == OPERATORS


@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(calls, name):
    def operand(x):
        if not isinstance(x, torch.Tensor):
            return x
        return x.detach().clone().requires_grad_(x.is_floating_point() and name != "spmm_vjp")

    for arguments in calls[name][:: 1 + len(calls[name]) // 6]:
        results = torch.library.opcheck(getattr(torch.ops.sprat, name), [*map(operand, arguments)])
        assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max"])
def test_a_backward_pass_sorts_nothing(reduce):
    x, weight = leaves([(5, 2), (6,)])
    index = torch.tensor([[0, 3, 3, 1, 4, 0], [2, 0, 2, 4, 2, 0]])
    a = st.from_edge_index(index, weight)
    results = [
        st.propagate(x, st.Edges(*index), reduce, weight=weight),
        st.aggregate(weight, index[0], reduce),
        *(st.matmul(a.to(layout), x, reduce) for layout in ("coo", "csr", "csc")),
    ]
    with Calls() as seen:
        sum(result.sum() for result in results[:3]).backward()
    assert seen.of
    assert "sort_index" not in seen.of


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(
    "parts",
    [
        {"indptr": [0, 9]},
        {"indptr": [2, 1]},
        {"indptr": [-1, 1]},
        {"indices": [0, 2]},
        {"indices": [-1, 0]},
        {"permutation": [0, 2]},
    ],
)
def test_an_operator_checks_a_graph_that_comes_from_elsewhere(parts):
    graph = {"indptr": [0, 2], "indices": [0, 1], "permutation": [1, 0]} | parts
    arguments = torch.ones(2, 3), torch.ones(2), 0, "sum", None, False, None, None
    with pytest.raises((IndexError, ValueError, RuntimeError)):
        torch.ops.sprat.spmm(*arguments, *map(torch.tensor, graph.values()), None, None, None)


@pytest.mark.both_sides
@pytest.mark.parametrize("rows", [3, 12, 2**40])
def test_a_softmax_costs_what_its_entries_do(rows):
    values = torch.tensor([1.0, 2, 3, 5], requires_grad=True)
    a = st.coo([[0, rows - 1, 0, rows - 1], [0, 0, 1, 2]], values, (rows, 3))
    results = st.softmax(a, 1).values, values.view(2, 2).softmax(0).flatten()
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(x[0] - x[3], values) for x in results))
