"""torch_scatter's API, against loops over the groups."""

import importlib
import io
import itertools
import math

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch_geometric.nn import MessagePassing

from pytorch.layers import assert_fused, compared, features
from sprat.torch import torch_scatter

pytestmark = pytest.mark.usefixtures("backend")

ANSWERS = {
    "sum": torch.sum,
    "add": torch.sum,
    "mul": torch.prod,
    "mean": lambda x: x.mean() if len(x) else x.sum(),
    "min": lambda x: x.min() if len(x) else x.sum(),
    "max": lambda x: x.max() if len(x) else x.sum(),
    "std": lambda x: x.std() if len(x) > 1 else x.sum() * 0,
    "logsumexp": lambda x: x.logsumexp(0) if len(x) else x.sum(),
}
# The shapes of `src` and of `index`, and `dim`.
FORMS = [
    ((7,), (7,), -1),
    ((2, 7, 3), (7,), 1),
    ((2, 7, 3), (2, 7), 1),
    ((2, 3, 7), (2, 1, 7), -1),
    ((7, 2), (7, 2), 0),
    ((0, 2), (0,), 0),
]


def operands(shape, index_shape, dim):
    generator = torch.Generator().manual_seed(0)
    src = torch.randn(shape, dtype=torch.float64, generator=generator).requires_grad_()
    index = torch.randint(4, index_shape, generator=generator)
    full = (
        index.view(*[1] * (dim % len(shape)), -1) if index.dim() == 1 and index.numel() else index
    )
    return src, index, full.view(*full.shape, *[1] * (len(shape) - full.dim())).expand(shape)


def by_loops(answer, src, full, dim, size):
    src, full = src.movedim(dim, -1), full.movedim(dim, -1)
    places = itertools.product(*map(range, src.shape[:-1]), range(size))
    results = [answer(src[place[:-1]][full[place[:-1]] == place[-1]]) for place in places]
    return torch.stack(results).view(*src.shape[:-1], size).movedim(-1, dim)


def assert_same_with_gradients(got, expected, src):
    torch.testing.assert_close(got, expected)
    weights = torch.arange(got.numel()).view(got.shape).double()
    torch.testing.assert_close(
        *(torch.autograd.grad(x, src, weights, retain_graph=True) for x in (got, expected))
    )


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("name", ANSWERS)
def test_scatter(name, form):
    src, index, full = operands(*form)
    got = getattr(torch_scatter, f"scatter_{name}")(src, index, form[2], dim_size=5)
    if name in ("min", "max"):
        got, arg = got
        padded = torch.cat([src, torch.zeros_like(src.sum(form[2], keepdim=True))], form[2])
        assert torch.equal(padded.gather(form[2], arg), got)
    assert_same_with_gradients(got, by_loops(ANSWERS[name], src, full, form[2], 5), src)
    if name not in ("std", "logsumexp") and index.numel():
        least = int(index.max()) + 1
        assert torch.equal(
            torch_scatter.scatter(src, index, form[2], reduce=name), got.narrow(form[2], 0, least)
        )


@pytest.mark.parametrize("form", FORMS[:-1], ids=str)
def test_softmax(form):
    src, index, full = operands(*form)
    logs = src - by_loops(ANSWERS["logsumexp"], src, full, form[2], 4).gather(form[2], full)
    assert_same_with_gradients(torch_scatter.scatter_log_softmax(src, index, form[2]), logs, src)
    assert_same_with_gradients(torch_scatter.scatter_softmax(src, index, form[2]), logs.exp(), src)


@pytest.mark.parametrize("name", ["sum", "add", "mean", "min", "max"])
@pytest.mark.parametrize(
    "indptr", [[0, 2, 2, 7], [1, 1, 4, 6], [[0, 3, 5, 7], [0, 0, 1, 7]], [[0, 2, 2, 7]]], ids=str
)
def test_segments(name, indptr):
    indptr = torch.tensor(indptr)
    dim = indptr.dim() - 1
    src = operands((*[2] * dim, 7, 3), (7,), dim)[0]
    index = (torch.arange(7)[:, None] >= indptr[..., None, :]).sum(-1) - 1
    expected = by_loops(ANSWERS[name], src, index[..., None].expand(src.shape), dim, 3)

    def values(result):
        return result[0] if name in ("min", "max") else result

    assert_same_with_gradients(
        values(getattr(torch_scatter, f"segment_{name}_csr")(src, indptr)), expected, src
    )
    out = torch.full_like(expected, 99).detach()
    assert torch_scatter.segment_csr(src, indptr, out, name) is out
    torch.testing.assert_close(out, expected)
    if index.min() == 0:
        assert_same_with_gradients(
            values(getattr(torch_scatter, f"segment_{name}_coo")(src, index)), expected, src
        )
        torch.testing.assert_close(torch_scatter.segment_coo(src, index, reduce=name), expected)
        spread = expected.gather(dim, index[..., None].expand(src.shape))
        assert_same_with_gradients(torch_scatter.gather_coo(expected, index), spread, src)
        assert_same_with_gradients(torch_scatter.gather_csr(expected, indptr), spread, src)


def test_out_joins_the_reduction():
    src, index = torch.tensor([1.0, 5, 2, 2]), torch.tensor([0, 0, 1, 1])
    for name, expected in {
        "sum": [8, 6, 2],
        "mul": [10, 8, 2],
        "mean": [4, 3, 2],
        "min": [1, 2, 2],
        "max": [5, 2, 2],
        "std": [10**0.5, 2**0.5, 2**0.5],
        "logsumexp": [math.log(math.e + math.e**5 + math.e**2), 2 + math.log(3), 2],
    }.items():
        out = torch.full((3,), 2.0)
        result = getattr(torch_scatter, f"scatter_{name}")(src, index, out=out)
        if name in ("min", "max"):
            result, arg = result
            assert arg.tolist() == [int(name == "max"), 4, 4]
        assert result is out
        assert out.tolist() == pytest.approx(expected)
    assert torch_scatter.gather_csr(src[:1], torch.tensor([1, 2]), out).tolist() == [out[0], 1, 2]


def test_a_tie_goes_to_the_first_and_integers_round_down():
    src, index = torch.tensor([3.0, 3.0], requires_grad=True), torch.tensor([1, 1])
    values, arg = torch_scatter.scatter_max(src, index)
    values.sum().backward()
    assert (values.tolist(), arg.tolist(), src.grad.tolist()) == ([0, 3], [2, 0], [1, 0])
    assert torch_scatter.scatter_mean(torch.tensor([-1, -2]), index).tolist() == [0, -2]
    assert torch_scatter.scatter_mean(
        torch.tensor([-1, -2]), index, out=torch.tensor([0, 0])
    ).tolist() == [0, -2]


def test_infinities_nans_zeros_and_long_sums():
    inf, nan = math.inf, math.nan
    assert torch_scatter.scatter_logsumexp(
        torch.tensor([-inf, 1.5, -inf]), torch.tensor([0, 1, 0])
    ).tolist() == [-inf, 1.5]
    values, arg = torch_scatter.scatter_max(torch.tensor([-inf, nan, 2]), torch.tensor([0, 1, 1]))
    assert (values[0], values[1].isnan(), arg.tolist()) == (-inf, True, [0, 1])
    src = torch.tensor([0.0, 3, 4], requires_grad=True)
    torch_scatter.scatter_mul(src, torch.tensor([0, 0, 0])).backward()
    assert src.grad.tolist() == [12, 0, 0]
    zeros = torch.zeros(70_000, dtype=torch.int64)
    assert torch_scatter.scatter_sum(torch.ones(1000).bfloat16(), zeros[:1000]) == 1000
    assert torch_scatter.scatter_mean(torch.full((70_000,), 0.5).half(), zeros) == 0.5
    assert torch_scatter.scatter_mean(torch.tensor([100, 100], dtype=torch.int8), zeros[:2]) == 100


def test_another_device_runs_on_pytorch():
    src, index = torch.empty(6, 2, device="meta"), torch.empty(6, dtype=torch.int64, device="meta")
    for name in ANSWERS:
        result = getattr(torch_scatter, f"scatter_{name}")(src, index, 0, dim_size=3)
        assert (result[0] if name in ("min", "max") else result).shape == (3, 2)


def test_the_modules_of_the_real_package_are_there():
    for name in ("scatter", "segment_coo", "composite", "composite.softmax"):
        module = importlib.import_module(f"sprat.torch.torch_scatter.{name}")
        assert module.scatter_softmax is torch_scatter.scatter_softmax
    assert callable(torch_scatter.scatter)
    assert torch_scatter.__version__ == "2.1.2"
    index = torch_scatter.utils.broadcast(torch.tensor([3, 4]), torch.ones(1, 2, 2), -2)
    assert index.tolist() == [[[3, 3], [4, 4]]]


def calls_for_script(x: torch.Tensor, index: torch.Tensor):
    out = torch.ones(4, 2, dtype=x.dtype)
    torch_scatter.scatter_add(x, index, dim=0, out=out)
    largest, _ = torch_scatter.scatter_max(
        torch_scatter.scatter_softmax(x, index, 0), index, 0, dim_size=4
    )
    return (
        out + largest + torch_scatter.segment_csr(x, torch.tensor([0, 1, 1, 5, 7]), reduce="mean")
    )


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_a_function_that_calls_it_can_be_scripted_and_saved():
    src, index, _ = operands((7, 2), (7,), 0)
    scripted = torch.jit.load(io.BytesIO(torch.jit.script(calls_for_script).save_to_buffer()))
    for _ in range(3):  # the later runs are optimised
        assert_same_with_gradients(scripted(src, index), calls_for_script(src, index), src)


def test_a_segment_reduction_is_traced_with_its_indptr_as_an_input():
    x, indptr = torch.arange(3.0), torch.tensor([0, 1, 3])
    traced = make_fx(lambda x, indptr: torch_scatter.segment_csr(x, indptr, reduce="add"))(
        x, indptr
    )
    assert traced(x, torch.tensor([0, 2, 3])).tolist() == [1, 2]


def test_empty_segments_and_integers():
    none = torch.tensor([], dtype=torch.int64)
    assert torch_scatter.segment_csr(torch.ones(0, 2), none).shape == (0, 2)
    assert torch_scatter.segment_max_csr(torch.ones(3), none)[1].shape == (0,)
    assert torch_scatter.gather_csr(torch.ones(0, 2), torch.tensor([0, 0])).shape == (0, 2)
    src, index = torch.tensor([-3, 0]), torch.tensor([0, 0])
    assert torch_scatter.segment_csr(src, torch.tensor([0, 2]), reduce="mean").tolist() == [-1]
    assert torch_scatter.segment_mean_coo(src, index).tolist() == [-1]
    assert torch_scatter.scatter_std(src, index).tolist() == pytest.approx([4.5**0.5])


@pytest.mark.parametrize("name", [*ANSWERS, "softmax", "log_softmax"])
def test_a_result_may_be_scaled_in_place(name):
    def result():
        found = getattr(torch_scatter, f"scatter_{name}")(src, index)
        return found[0] if name in ("min", "max") else found

    src, index, _ = operands(*FORMS[0])
    assert_same_with_gradients(result().mul_(2), result() * 2, src)


def test_what_does_not_fit_is_an_error():
    src, whole = torch.tensor([1.5, 2]), torch.zeros(1, dtype=torch.int64)
    with pytest.raises(ValueError, match="3 segments"):
        torch_scatter.gather_csr(src, torch.tensor([0, 1, 2, 4]))
    with pytest.raises(ValueError, match="does not fit"):
        torch_scatter.segment_csr(src, torch.tensor([0, 2]), torch.zeros(3))
    with pytest.raises(ValueError, match="does not fit"):
        torch_scatter.gather_coo(src, whole, torch.zeros(3))
    for call in (
        lambda: torch_scatter.segment_csr(src, torch.tensor([0, 2]), whole),
        lambda: torch_scatter.scatter_sum(src, whole.repeat(2), out=whole),
        lambda: torch_scatter.gather_csr(src, torch.tensor([0, 0, 1]), whole),
    ):
        with pytest.raises(TypeError, match="cannot hold"):
            call()


@pytest.mark.usefixtures("fused_at_any_size")
@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_a_layer_that_aggregates_with_it_is_fused(reduce):
    class Layer(MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

        def message(self, x_i, x_j):
            return (x_i - x_j).tanh()

        def aggregate(self, inputs, index, dim_size=None):
            return torch_scatter.scatter(inputs, index, self.node_dim, None, dim_size, reduce)

    layer, x, edge_index = Layer(), features(30), torch.randint(28, (2, 200))
    assert_fused(compared(layer, lambda: layer(x, edge_index), x))


def test_bad_arguments():
    src = torch.ones(3)
    with pytest.raises(ValueError, match="between 0 and 3"):
        torch_scatter.segment_csr(src, torch.tensor([0, 2, 50_000_000]))
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        torch_scatter.scatter(src, torch.tensor([0, 1, 5]), dim_size=2)
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        torch_scatter.scatter(
            src.view(1, 3).repeat(2, 1), torch.tensor([[0, 2, 0], [0, 0, 0]]), dim_size=2
        )
    with pytest.raises(ValueError, match="does not broadcast"):
        torch_scatter.scatter(src, torch.tensor([0, 1]))
    with pytest.raises(ValueError, match="not 'median'"):
        torch_scatter.scatter(src, torch.tensor([0, 1, 1]), reduce="median")
