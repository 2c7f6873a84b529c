"""Norms, normalisations and sums by offsets of edge values, beyond what random messages reach."""

import copy

import pytest
import torch
from torch.nn import BatchNorm1d, Linear, ReLU, Sequential
from torch_geometric import nn

import sprat.torch as st
from pytorch.layers import WIDTH, arrays, assert_fused, compared, outcome
from pytorch.messages import DECOMPOSED
from pytorch.test_messages import distinct, one_step

pytestmark = pytest.mark.usefixtures("fused_at_any_size")


def on_edges(x):
    positions = torch.arange(len(x))
    value = st.at_source(x, st.Edges(positions, positions))
    assert isinstance(value, st.EdgeValue)
    return value


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("number", range(len(DECOMPOSED)))
def test_each_step_in_a_narrower_dtype(number, dtype):
    layer, (x, y) = one_step(DECOMPOSED[number], "mean").to(dtype), distinct(dtype)
    error = 64 * torch.finfo(dtype).eps
    report = compared(layer, lambda: layer(x, y), x, y, rtol=error, atol=error)
    assert dtype.itemsize == 2 or not arrays(report)


@pytest.mark.parametrize("number", range(len(DECOMPOSED)))
def test_each_steps_second_derivatives(number):
    layer, (x, y) = one_step(DECOMPOSED[number]), distinct()

    def slopes():
        loss = layer(x, y).sin().sum() + (x * y).sum()
        return torch.cat(torch.autograd.grad(loss, [x, y], create_graph=True))

    compared(layer, slopes, x, y)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "options",
    [{}, {"momentum": None}, {"affine": False}, {"track_running_stats": False}],
    ids=str,
)
def test_batch_norm_keeps_the_same_running_statistics(options, mode):
    """Autograd has saved them by the second call, and must not see that they are written to."""

    def trained(layer):
        first = layer(x, edge_index)
        with mode():
            layer(2 * x, edge_index)
        found = outcome(lambda: first + layer.eval()(x, edge_index), x, *layer.parameters())
        return found, layer.state_dict()

    steps = Sequential(Linear(2 * WIDTH, WIDTH), BatchNorm1d(WIDTH, **options), ReLU())
    layer, edge_index = nn.EdgeConv(steps).double(), torch.randint(28, (2, 150))
    x = torch.randn(30, WIDTH).double().requires_grad_()
    expected = trained(copy.deepcopy(layer))
    with st.accelerate() as report:
        torch.testing.assert_close(trained(layer), expected)
    assert_fused(report)


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("number", [0.1, 1e6 / 3])
def test_equal_numbers_do_not_deviate(number, dim):
    x = torch.full([3000, 77], number, requires_grad=True)
    deviation = on_edges(x).std(dim)
    assert not deviation.any()
    assert not torch.autograd.grad(deviation.sum(), x)[0].any()


@pytest.mark.parametrize("number", [3.3, 12345.6])
def test_equal_numbers_are_normalised_to_zero(number):
    x = torch.full([3000, 100], number)
    assert not torch.layer_norm(on_edges(x), [100]).any()
    assert not torch.nn.functional.batch_norm(on_edges(x), None, None, training=True).any()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.var(0),
        lambda x: x.std(1),
        lambda x: torch.layer_norm(x, [64]),
        lambda x: torch.nn.functional.batch_norm(x, None, None, training=True),
    ],
)
def test_a_large_mean_costs_no_digits(function):
    x = torch.randn(20_000, 64) + 1000
    torch.testing.assert_close(
        function(on_edges(x)) + 0, function(x.double()).float(), atol=1e-3, rtol=0
    )


def test_a_variance_of_too_few_numbers_still_warns():
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert on_edges(torch.randn(5, 9))[..., None].var(-1).isnan().all()


@pytest.mark.parametrize(
    "make",
    [
        lambda x: torch.zeros_like(x, requires_grad=True),
        lambda x: torch.zeros_like(x[:, :2], requires_grad=True),
        lambda x: torch.ones_like(x).requires_grad_(),
    ],
)
def test_a_tensor_like_an_edge_value_may_be_a_leaf(make):
    x = torch.randn(20, WIDTH)
    value = on_edges(x)
    leaf = make(value)
    (leaf * value[:, : leaf.shape[1]]).sum(0).sum().backward()
    torch.testing.assert_close(leaf.grad + 0, x[:, : leaf.shape[1]])


@pytest.mark.parametrize(
    "options", [{"layout": torch.sparse_coo}, {"dtype": torch.int8}, {"dtype": torch.float64}]
)
def test_or_of_another_kind(options):
    x = torch.randn(20, WIDTH)
    torch.testing.assert_close(
        torch.zeros_like(on_edges(x), **options), torch.zeros_like(x, **options)
    )


def test_the_report_tells_of_dropouts_mask():
    layer, (x, y) = one_step(lambda a, b, p: torch.dropout(a * b, 0.3, True)), distinct()
    assert arrays(compared(layer, lambda: layer(x, y), x, y)) == {"empty_like"}


@pytest.mark.parametrize("initial", [None, 0, 2])
@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "min", "prod"])
@pytest.mark.parametrize(
    "segments",
    [
        {"offsets": torch.tensor([0, 0, 4, 5, 5, 20, 20])},
        {"offsets": torch.tensor([0, 7, 20], dtype=torch.int32)},
        {"offsets": torch.tensor([2, 7, 20])},
        {"offsets": torch.tensor([0, 7, 19])},
        {"lengths": torch.tensor([3, 0, 17])},
    ],
)
def test_a_reduction_of_segments(segments, reduce, initial):
    def run(rows):
        return torch.segment_reduce(rows * rows - 1, reduce, **segments, initial=initial)

    x = torch.randint(-2, 3, (20, 2, WIDTH)).double()
    x[6, 0, :3] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    x.requires_grad_()
    found, expected = outcome(lambda: run(on_edges(x)), x), outcome(lambda: run(x), x)
    torch.testing.assert_close(found, expected, equal_nan=True)


@pytest.mark.parametrize(
    ("repeat", "fuses"),
    [
        (lambda x, counts: x.repeat_interleave(counts, 0), True),
        (lambda x, counts: torch.repeat_interleave(x, counts, dim=-2), True),
        (lambda x, counts: x.repeat_interleave(counts, 0, output_size=70), True),
        (lambda x, counts: x.repeat_interleave(counts.int(), 0), False),
        (lambda x, counts: x[:10].repeat_interleave(torch.tensor([7]), 0), False),
        (lambda x, counts: x[:10].repeat_interleave(7, 0), False),
        (lambda x, counts: x.repeat_interleave(counts.repeat(12)).view(70, -1), False),
    ],
)
def test_rows_that_a_layer_repeats_by_itself(repeat, fuses):
    def step(a, b, operands):
        rows = repeat(x, layer.edge_index[1].bincount(minlength=len(x)))
        kinds.append(type(rows))
        return (a * rows).tanh()

    layer, (x, y), kinds = one_step(step), distinct(), []
    compared(layer, lambda: layer(x, y), x, y)
    assert (kinds[-1] is st.EdgeValue) == fuses
