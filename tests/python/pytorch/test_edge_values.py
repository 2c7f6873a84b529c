"""`st.at_source`, `st.at_target` and `st.aggregate`, against plain indexing."""

import pytest
import torch

import sprat.torch as st
import thresholds
from pytorch import messages
from pytorch.layers import features, outcome
from pytorch.messages import WIDTH, Operands

pytestmark = pytest.mark.usefixtures("fused_at_any_size")

SOURCES, TARGETS, EDGES = 9, 12, 70


def graph():
    source, target = torch.randint(SOURCES, (EDGES,)), torch.randint(TARGETS - 2, (EDGES,))
    return source, target, st.Edges(source, target, SOURCES, TARGETS)


def gated(x, y, edges, reduce="sum"):
    x_j, y_i = st.at_source(x, edges), st.at_target(y, edges)
    return st.aggregate(torch.sigmoid(x_j + y_i) * x_j, edges, reduce)


def operands(width=WIDTH):
    return [torch.randn(rows, width).double().requires_grad_() for rows in (SOURCES, TARGETS)]


@pytest.mark.both_sides
@pytest.mark.parametrize("seed", range(40))
def test_a_random_message(seed):
    (source, target, edges), (x, y), more = graph(), operands(), Operands(EDGES)
    function, reduce = messages.message(seed), ["sum", "mean", "max", "min", "std"][seed % 5]

    def run(values, groups):
        return more.with_kept(st.aggregate(function(values, more), groups, reduce, size=TARGETS))

    leaves = x, y, *more.parameters()
    torch.testing.assert_close(
        outcome(lambda: run([st.at_source(x, edges), st.at_target(y, edges)], edges), *leaves),
        outcome(lambda: run([x[source], y[target]], target), *leaves),
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
@pytest.mark.parametrize("ties", ["first", "share"])
@pytest.mark.parametrize("reduce", ["max", "min"])
def test_ties_nans_and_infinities_go_as_for_an_array(reduce, ties, dtype):
    (source, target, edges), x = graph(), features(SOURCES).detach().to(dtype)
    x[0, :3] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    x.requires_grad_()
    torch.testing.assert_close(
        outcome(lambda: st.aggregate(st.at_source(x, edges), edges, reduce, ties=ties), x),
        outcome(lambda: st.aggregate(x[source], target, reduce, size=TARGETS, ties=ties), x),
        equal_nan=True,
        **({"rtol": 0.02, "atol": 0.02} if dtype is torch.bfloat16 else {}),
    )


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_derivatives_of_every_kind(reduce):
    edges = graph()[2]

    def function(x, y):
        return gated(x, y, edges, reduce)

    assert torch.autograd.gradcheck(function, operands(8), check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, operands(8), fast_mode=True)


def test_attention_by_a_softmax_over_edges():
    (source, target, edges), (x, y) = graph(), operands()

    def run(x_j, y_i, groups):
        weights = st.group_softmax((x_j * y_i).sum(-1), groups, size=TARGETS)
        return st.aggregate(weights[:, None] * x_j, groups, size=TARGETS)

    torch.testing.assert_close(
        outcome(lambda: run(st.at_source(x, edges), st.at_target(y, edges), edges), x, y),
        outcome(lambda: run(x[source], y[target], target), x, y),
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_it_compiles_whole():
    edges, (x, y) = graph()[2], operands()
    compiled = torch.compile(gated, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(
        outcome(lambda: compiled(x, y, edges), x, y), outcome(lambda: gated(x, y, edges), x, y)
    )


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_no_array_of_edges_x_features_is_made(reduce):
    """One would be 64 GB."""
    thresholds.move([])
    count, width = 1 << 20, 1 << 13
    edges = st.Edges(*torch.randint(2, (2, count)), 2, 2)
    x = torch.ones(2, width, dtype=torch.float64)
    value = (st.at_source(x, edges) + st.at_target(x, edges)).relu() * 3
    assert value.shape == (count, width)
    assert st.aggregate(value[:, 8:24], edges, reduce).unique().min() >= 6


@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_the_bits_do_not_depend_on_the_threads(reduce):
    edges = st.Edges(*(900 * torch.rand(2, 30_000) ** 4).long(), 900, 900)
    x, y = torch.randn(2, 900, 20).requires_grad_()
    before, outcomes = torch.get_num_threads(), []
    try:
        for threads in (1, 5):
            torch.set_num_threads(threads)
            outcomes.append(outcome(lambda: gated(x, y, edges, reduce), x, y))
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(*outcomes, rtol=0, atol=0)


@pytest.mark.parametrize(
    "x", [torch.arange(SOURCES), torch.ones(SOURCES, 0), torch.ones(SOURCES, 9) * 1j]
)
def test_other_rows_are_gathered_at_once(x):
    source, _, edges = graph()
    torch.testing.assert_close(st.at_source(x, edges), x[source])


def test_errors_name_the_call():
    (source, target, edges), (x, y) = graph(), operands()
    with pytest.raises(ValueError, match="at_source: x has 12 rows, but num_sources is 9"):
        st.at_source(y, edges)
    with pytest.raises(IndexError, match="at_target: target 9 is out of range for 9 nodes"):
        st.at_target(x, st.Edges(source, target.clamp(min=9)))
    with pytest.raises(ValueError, match="aggregate: these Edges have no num_targets"):
        st.aggregate(st.at_source(x, edges), st.Edges(source, target))
