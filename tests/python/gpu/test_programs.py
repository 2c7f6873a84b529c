"""Fused messages as generated Triton kernels, against the core."""

import copy

import pytest
import torch
from torch_geometric.nn import MessagePassing

import sprat.torch as st
import thresholds
from bench import gpu, inputs
from bench.layer_zoo import EDGE_FEATURES, LAYERS, RELATIONS, WIDTH
from gpu.device import DEVICE, assert_as_on_core, on_triton, outcome, without_waiting
from pytorch import messages
from pytorch.layers import arrays, engines
from sprat.torch._backends.triton import program, source

NODES, EDGES = 9, 40


@pytest.fixture(autouse=True)
def _fused_at_any_size(run_of_test):
    thresholds.move(["FUSED_ELEMENTS", "GPU_FUSED_ELEMENTS", "SMALLEST_PRODUCT"])


def ends(edges=EDGES):
    return (1 + (NODES - 1) * torch.rand(2, edges) ** 2).long()


def assert_layer_as_on_core(layer, *operands, also=frozenset(), **tolerances):
    """Its parameters' gradients too. It makes the arrays that it makes on the core, and `also`."""
    names, reports = [name for name, _ in layer.named_parameters()], []

    def run(*given):
        own = copy.deepcopy(layer).to(given[0].device)
        st.restore()
        reports.append(st.accelerate().report)
        parameters = dict(zip(names, given[len(operands) :], strict=True))
        return torch.func.functional_call(own, parameters, given[: len(operands)])

    assert_as_on_core(run, *operands, *layer.parameters(), **tolerances)
    assert engines(reports[1]) == {"Triton"}
    assert arrays(reports[1]) == arrays(reports[0]) | also


def operands_of(name, dtype=torch.float32):
    more = {
        "": [],
        "features": [torch.randn(200, EDGE_FEATURES).to(dtype)],
        "types": [torch.randint(RELATIONS, (200,))],
    }
    return torch.randn(NODES, WIDTH).to(dtype), ends(200), *more[LAYERS[name].takes]


@pytest.mark.parametrize("name", LAYERS)
def test_each_layer_of_the_benchmark(name):
    """Only the core projects edge features within its passes, and sees if a difference cancels."""
    also = {
        "GINE": {"the gradient of edge features"},
        "EdgeConv": {"a matrix on the edges", "the gradient of a matrix"},
    }.get(name, set())
    layer = LAYERS[name].make()
    assert_layer_as_on_core(layer, *operands_of(name), also=also, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["SAGE", "a new layer"])
def test_a_layer_in_16_bits(name, dtype):
    error = 8 * torch.finfo(dtype).eps
    layer = LAYERS[name].make().to(dtype)
    assert_layer_as_on_core(layer, *operands_of(name, dtype), rtol=error, atol=4 * error)


class Layer(MessagePassing):
    def __init__(self, step, aggr):
        super().__init__(aggr)
        self.step, self.operands = step, messages.Operands(EDGES)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j):
        return self.step(x_j, x_i, self.operands)


STEPS = messages.FUSED + messages.BY_ONE_MATRIX + messages.OTHERS[:8]


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_each_step_of_a_message_at_its_kinks(number):
    x = torch.randint(-1, 3, (NODES, messages.WIDTH)).double()
    x[0] = torch.nan  # which has no edges
    assert_layer_as_on_core(Layer(STEPS[number], "max" if number % 6 == 0 else "sum"), x, ends())


@pytest.mark.parametrize("number", range(len(messages.BY_A_THIN_MATRIX)))
def test_a_product_that_the_core_would_not_store(number):
    layer = Layer(messages.BY_A_THIN_MATRIX[number], "sum")
    names = [name for name, _ in layer.named_parameters()]

    def run(x, edge_index, *parameters):
        own = copy.deepcopy(layer).to(x.device)
        given = dict(zip(names, parameters, strict=True))
        return torch.func.functional_call(own, given, (x, edge_index))

    st.accelerate()
    assert_as_on_core(run, torch.randn(NODES, messages.WIDTH).double(), ends(), *layer.parameters())


def test_a_matrix_for_each_edge_is_left_to_pytorch():
    layer = Layer(lambda a, b, p: messages.times(a[:, :2], b[:, None].repeat(1, 2, 1)), "sum")
    assert_layer_as_on_core(
        layer, torch.randn(NODES, messages.WIDTH).double(), ends(), also={"bmm"}
    )


FUNCTIONS = """abs asin asinh atan atanh ceil cos erf exp expm1 floor log log1p relu sigmoid sign
sin sinh sqrt tanh trunc"""


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", [*FUNCTIONS.split(), "float16", "bfloat16"])
def test_each_function_over_its_whole_range(name, dtype):
    is_cast = name.endswith("16")
    if is_cast and dtype is torch.float64:
        pytest.skip("16-bit values are worked out in float32")
    sizes = torch.cat(
        [
            torch.logspace(-30, 30, 61),
            torch.linspace(0, 3, 121),
            torch.tensor([0.99999, 19, 21, 89, torch.inf, torch.nan]),
        ]
    )
    x = torch.cat([sizes, -sizes]).to(dtype)[:, None]
    if name in ("sin", "cos"):
        x = x.clamp(-1e4, 1e4)
    out = torch.empty_like(x, device=DEVICE)
    with on_triton():
        own = program.Program(dtype, len(x), 1)
        own.apply(name, [own.load(x.to(DEVICE), "position")])
        own.store(out)
    exact = x.to(getattr(torch, name)) if is_cast else getattr(torch, name)(x.double())
    # A GPU's float32 exp is 2 to a rounded power, so its error grows with the argument.
    error = (
        0
        if is_cast
        else torch.finfo(dtype).eps * (64 if name in ("exp", "expm1", "sinh", "sigmoid") else 8)
    )
    torch.testing.assert_close(
        out.cpu(), exact.to(dtype), rtol=error, atol=torch.finfo(dtype).tiny, equal_nan=True
    )


def gated(x, y, edges):
    message = torch.sigmoid(st.at_target(y, edges)) * st.at_source(x, edges)
    assert isinstance(message, st.EdgeValue)
    return sum(st.aggregate(message, edges, how) for how in ("mean", "max"))


def test_edge_values_by_name():
    x, y = torch.randint(3, (2, NODES, 8)).float()
    assert_as_on_core(lambda x, y, index: gated(x, y, st.Edges(*index, NODES, NODES)), x, y, ends())


def test_an_index_that_is_written_to_is_another_graph():
    layer, x, index = LAYERS["SAGE"].make(), torch.randn(NODES, WIDTH), ends()

    def twice(x, index):
        own, index = copy.deepcopy(layer).to(x.device), index.clone()
        first = own(x, index)
        index.data[1] = index[1].flip(0)  # which leaves its version as it was
        return first.detach() + own(x, index)

    st.accelerate()
    assert_as_on_core(twice, x, index)


def test_a_constant_that_changes_makes_no_new_kernel():
    operands = torch.randn(NODES, 8), ends()

    def scaled(x, index):
        edges = st.Edges(*index, NODES, NODES)
        return st.aggregate((st.at_source(x, edges) * scale).tanh(), edges)

    counts = []
    for scale in (0.5, 0.3):  # noqa: B007
        with on_triton():
            outcome(scaled, operands, DEVICE)
        counts.append(source.formula_of.cache_info().misses)
    assert counts[0] == counts[1]


@pytest.mark.parametrize("name", ["Transformer", "EdgeConv", "GEN", "a new layer"])
def test_a_layers_second_step_does_not_wait_for_the_device(name):
    layer, (x, index) = LAYERS[name].make().to(DEVICE), (x.to(DEVICE) for x in operands_of(name))
    with on_triton(), st.accelerate():
        layer(x.requires_grad_(), index).sum().backward()
        with without_waiting():
            layer(x, index).sum().backward()


def test_the_benchmark_runs(capsys, monkeypatch):
    graph = inputs.Input("tiny", True, lambda: inputs.power_law(12, 60))
    monkeypatch.setattr(gpu, "WIDTHS", [4])
    with on_triton(), torch.cuda.stream(torch.cuda.Stream() if DEVICE == "cuda" else None):
        cases = gpu.cases_of(DEVICE, [graph], graph, ["SAGE"], compiler="eager")
        gpu.race(cases, seconds=600, rounds=1)
    printed = capsys.readouterr().out
    assert all(case in printed for case in ("SpMM", "SDDMM", "SAGE", "cuSPARSE", "compiled"))
    assert "WRONG" not in printed
