"""Any message function, in a layer after `accelerate()`, against eager PyTorch."""

import copy
import io
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils.checkpoint import checkpoint
from torch_geometric.nn import Aggregation, FastRGCNConv, MessagePassing

import sprat.torch as st
import thresholds
from pytorch import messages
from pytorch.layers import arrays, assert_fused, compared, engines, features, outcome
from pytorch.messages import DECOMPOSED, FUSED, OTHERS, PRODUCTS, STEPS, WIDTH, Operands

pytestmark = pytest.mark.usefixtures("fused_at_any_size")

NODES, EDGES = 11, 70
REDUCTIONS = ["sum", "mean", "max", "min", "softmax", "var"]
DYNAMO_READS_GRAD = pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor")


class Layer(MessagePassing):
    def __init__(self, function, aggr="sum"):
        super().__init__(aggr)
        self.function, self.operands = function, Operands(EDGES)
        self.edge_index = torch.randint(NODES - 1, (2, EDGES))

    def __call__(self, x, y):
        return super().__call__(x, y, self.edge_index)

    def forward(self, x, y, edge_index):
        return self.operands.with_kept(self.propagate(edge_index, x=x, y=y))

    def message(self, x_i, x_j, y_j):
        return self.function([x_j, x_i, y_j], self.operands)


def one_step(step, aggr="sum"):
    return Layer(lambda values, operands: step(values[2], values[1], operands), aggr)


def tied():
    return features(NODES, width=WIDTH), features(NODES, width=WIDTH)


def distinct(dtype=torch.float64):
    return [torch.randn(NODES, WIDTH).to(dtype).requires_grad_() for _ in range(2)]


@pytest.mark.both_sides
@pytest.mark.parametrize("number", range(len(STEPS)))
def test_each_step_at_its_kinks(number, run_of_test):
    layer, (x, y) = one_step(STEPS[number]), tied()
    report = compared(layer, lambda: layer(x, y), x, y)
    if STEPS[number] not in OTHERS and run_of_test == "usual":
        assert_fused(report)


@pytest.mark.parametrize("aggr", ["sum", "max"])
@pytest.mark.parametrize("number", range(len(FUSED + DECOMPOSED)))
def test_each_step_on_nans_and_infinities(number, aggr):
    layer, (x, y) = one_step((FUSED + DECOMPOSED)[number], aggr), distinct()
    with torch.no_grad():
        x[0, :3] = y[1, 3:6] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_a_node_without_edges_is_never_read(number):
    layer, (x, y) = one_step(STEPS[number]), distinct()
    with torch.no_grad():
        x[-1] = y[-1] = torch.nan
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.both_sides
@pytest.mark.parametrize("seed", range(120))
def test_a_random_message(seed):
    layer, (x, y) = Layer(messages.message(seed), REDUCTIONS[seed % 6]), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_each_step_saves_what_stock_saves_for_a_checkpoint(number):
    """The backward pass runs it again, and here does so as stock."""
    layer, (x, y) = one_step(STEPS[number]), distinct()

    def run():
        result = checkpoint(layer, x, y, use_reentrant=False)
        st.restore()
        return result

    compared(layer, run, x, y)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_messages_second_derivatives(seed):
    layer, (x, y) = Layer(messages.message(-seed), REDUCTIONS[seed % 6]), distinct()

    def slopes():
        loss = layer(x, y).sin().sum() + (x * y).sum()
        return torch.cat(torch.autograd.grad(loss, [x, y], create_graph=True))

    compared(layer, slopes, x, y)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("seed", range(15))
def test_a_random_message_without_gradients(seed, mode):
    layer, (x, y) = Layer(messages.message(seed), REDUCTIONS[seed % 6]), distinct()
    compared(layer, mode()(lambda: layer(x, y)))


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_each_step_in_inference_mode(number):
    layer, (x, y) = one_step(STEPS[number]), distinct()
    report = compared(layer, torch.inference_mode()(lambda: layer(x, y)))
    if STEPS[number] not in OTHERS:
        assert_fused(report)


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.double(),
        lambda x: x.long(),
        lambda x: x.to(copy=True).add_(1) - x,
        lambda x: x.mT.contiguous(),
        lambda x: x.mT.reshape(EDGES, -1),
        lambda x: torch.einsum("ehc,egc->ehg", x, x),
        lambda x: torch.cdist(x, x, compute_mode="use_mm_for_euclid_dist"),
        lambda x: torch.nn.functional.scaled_dot_product_attention(x, x, x),
        torch.linalg.pinv,
    ],
)
def test_an_operator_that_inference_mode_does_not_take_apart(call, autocast):
    source, x = torch.randint(NODES, [EDGES]), 3 * torch.randn(NODES, 3, 4)
    edges = st.Edges(source, source, num_sources=NODES)
    with torch.inference_mode(), torch.autocast("cpu", enabled=autocast):
        value = st.at_source(x, edges)
        assert isinstance(value, st.EdgeValue)
        torch.testing.assert_close(call(value), call(x[source]))


@pytest.mark.parametrize("function", [torch.add, torch.sub, torch.mul])
def test_a_zero_without_memory_as_second_derivatives_have(function):
    rows = torch.randn(EDGES, WIDTH).double().requires_grad_()
    (zero,) = torch.autograd.grad(rows.sgn().sum(), rows)
    layer, (x, y) = one_step(lambda a, b, p: function(zero, a) + b), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("number", range(len(FUSED)))
def test_each_step_in_a_narrower_dtype(number, dtype):
    layer, (x, y) = one_step(FUSED[number], "mean").to(dtype), distinct(dtype)
    error = 16 * torch.finfo(dtype).eps
    assert_fused(compared(layer, lambda: layer(x, y), x, y, rtol=error, atol=error))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.complex128])
def test_a_cast_and_back(dtype):
    layer, (x, y) = one_step(lambda a, b, p: (3 * a).to(dtype).abs().double() * b), distinct()
    compared(layer, lambda: layer(x, y), x, y)


SPECIAL = [0.0, -0.0, 1, -1, 2, -3, 0.5, -0.5, 40, -41, torch.inf, -torch.inf, torch.nan, 2.5]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("exponent", [*SPECIAL, *map(torch.tensor, SPECIAL), torch.tensor(SPECIAL)])
def test_a_power_at_special_values(exponent, dtype):
    bases = torch.tensor(SPECIAL, dtype=dtype)[:, None].repeat(1, len(SPECIAL))
    edges = st.Edges(*torch.arange(len(bases)).repeat(2, 1))
    power = st.at_source(bases, edges) ** exponent
    assert isinstance(power, st.EdgeValue)
    expected = bases**exponent
    torch.testing.assert_close(power + 0, expected, equal_nan=True, rtol=2e-5, atol=1e-37)


def saved_and_loaded(x):
    torch.save(x, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()))


def as_data_of_another(x):
    other = torch.zeros(1, dtype=x.dtype)
    other.data = x
    return other


def copied_with_a_view(x):
    whole, view = copy.deepcopy([x, x[:, :2]])
    view.zero_()
    return whole


@pytest.mark.parametrize(
    "read",
    [
        saved_and_loaded,
        as_data_of_another,
        copied_with_a_view,
        lambda x: copy.deepcopy(torch.nn.Parameter(x)).detach(),
        lambda x: torch.tensor([x[0, 0], x[1, 1]]).sum(),
        lambda x: x.new_tensor(list(x[0])),
        copy.copy,
        copy.deepcopy,
        torch.from_dlpack,
        torch.as_tensor,
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: torch.from_numpy(np.asarray(x)),
        lambda x: torch.tensor(x.tolist(), dtype=x.dtype),
        lambda x: x.data,
        lambda x: x.to_sparse().to_dense(),
        lambda x: torch.nn.Parameter(x).detach(),
        lambda x: torch.stack(list(x)),
        lambda x: x * len(str(x)),
        lambda x: torch.add(x, 1, out=x + 0),
        lambda x: torch.empty(0, dtype=x.dtype).set_(x),
        lambda x: st.aggregate(x, torch.arange(EDGES)),
        lambda x: x.view(torch.int64).view(x.dtype),
    ],
)
def test_each_way_of_reading_a_value(read):
    layer, (x, y) = one_step(lambda a, b, p: read((a * b).detach()) * a), distinct()
    assert engines(compared(layer, lambda: layer(x, y), x, y))


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_the_inputs_may_be_written_before_a_value_is_read(number):
    def step(a, b, operands):
        value = STEPS[number](a, b, operands)
        with torch.no_grad():
            for each in (*inputs, *operands.parameters()):
                each.add_(1)
        return value

    def run():
        inputs[:] = x.clone(), y.clone()
        layer.load_state_dict(state)
        return layer(*inputs).detach()

    layer, (x, y), inputs = one_step(step), distinct(), []
    state = copy.deepcopy(layer.state_dict())
    compared(layer, run)


@pytest.mark.parametrize("seed", range(10))
def test_a_hook_may_copy_what_autograd_saves(seed):
    layer, (x, y) = Layer(messages.message(seed), REDUCTIONS[seed % 6]), distinct()
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
        compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("number", range(len(STEPS)))
def test_each_step_under_such_a_hook(number):
    layer, (x, y) = one_step(STEPS[number]), distinct()
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
        compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize(
    "change", [torch.clone, torch.Tensor.int, lambda i: (i + 1) % NODES, lambda i: i * (i != 2)]
)
def test_an_aggregation_may_compute_on_its_index(change):
    class Changed(Aggregation):
        def forward(self, x, index, ptr, dim_size, dim):
            return self.reduce(x, change(index).long(), ptr, dim_size, dim, "sum")

    layer, (x, y) = one_step(FUSED[0], Changed()), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("inputs", [tied, distinct])
@pytest.mark.parametrize("number", range(4))
def test_a_product_over_the_edges(number, inputs):
    layer, (x, y) = one_step(FUSED[number], "mul"), inputs()
    assert_fused(compared(layer, lambda: layer(x, y), x, y))


@pytest.mark.parametrize(
    ("spread", "fuses"),
    [
        (lambda rows, index: rows[index], True),
        (lambda rows, index: rows[index[:1]], False),
        (lambda rows, index: rows.repeat(2, 1)[index], False),
        (lambda rows, index: rows[index[:, None]][:, 0], False),
        (lambda rows, index: rows.long()[index], False),
    ],
)
def test_an_aggregation_may_send_rows_back_along_the_edges(spread, fuses):
    class Deviation(Aggregation):
        def forward(self, x, index, ptr, dim_size, dim):
            means = self.reduce(x, index, ptr, dim_size, dim, "mean")
            return self.reduce((x - spread(means, index)).tanh(), index, ptr, dim_size, dim, "sum")

    layer, (x, y) = one_step(FUSED[0], Deviation()), distinct()
    report = compared(layer, lambda: layer(x, y), x, y)
    assert not (fuses and arrays(report))


@pytest.mark.parametrize(
    "transformed",
    [
        lambda a, p: torch.func.jvp(torch.sin, (a,), (p.rows,))[1],
        lambda a, p: torch.func.grad(lambda row: (a * row).sin().sum())(p.row) * a,
        lambda a, p: torch.func.vmap(lambda row: a * row)(p.table).sum(0),
    ],
)
@pytest.mark.parametrize("value", [lambda a, p: a, lambda a, p: p.heads @ p.table[1:]])
def test_a_transform_may_meet_an_edge_value(transformed, value):
    layer, (x, y) = one_step(lambda a, b, p: transformed(value(a, p), p) * b), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
def test_a_buffer_of_edge_features_may_grow_after_a_call(mode):
    def run():
        buffer.append(torch.ones(EDGES, WIDTH, dtype=x.dtype))
        with mode():
            result = layer(x, y)
        buffer[-1].resize_(2 * EDGES, WIDTH).zero_()
        return result

    layer, (x, y), buffer = one_step(lambda a, b, p: (a + buffer[-1]).relu()), distinct(), []
    assert engines(compared(layer, run, x, y))


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
def test_wide_edge_features_stay_where_they_are(mode):
    layer, (x, y) = one_step(lambda a, b, p: (a + p.rows).tanh() * p.rows), distinct()
    address = layer.operands.rows.data_ptr()
    with st.accelerate() as report, mode():
        outcome(lambda: layer(x, y), x)
    assert engines(report)
    assert layer.operands.rows.data_ptr() == address


def test_a_write_that_autograd_forbids_is_the_same_error():
    layer, (x, y) = one_step(lambda a, b, p: (a + b).sigmoid().mul_(2)), distinct()
    with st.accelerate(), pytest.raises(RuntimeError, match="modified by an inplace operation"):
        layer(x, y).sum().backward()


@pytest.mark.parametrize(
    "step",
    [
        lambda a, b, p: a + b[:, :5],
        lambda a, b, p: a @ p.matrix.T,
        lambda a, b, p: a @ p.matrix.float(),
        lambda a, b, p: torch.cat([a, p.row[None]], 1),
        lambda a, b, p: a @ p.table[0, 1:],
        lambda a, b, p: torch.bmm(a[:, None], p.blocks[:, 0].contiguous()[p.keys]),
        lambda a, b, p: torch.bmm(a[:, None], p.matrices.float()[p.keys]),
        lambda a, b, p: a * p.table[p.keys + 1],
        lambda a, b, p: a * p.table.index_select(0, p.keys - 1),
        lambda a, b, p: a.sum(2),
        lambda a, b, p: torch.celu(a, 0),
        lambda a, b, p: p.table.repeat_interleave(torch.full([len(p.table)], 30), 0, output_size=9),
        lambda a, b, p: a.norm(dim=2),
        lambda a, b, p: a.var([1, 1]),
        lambda a, b, p: torch.layer_norm(a, [5]),
        lambda a, b, p: torch.layer_norm(a, []),
        lambda a, b, p: torch.layer_norm(a, [WIDTH], p.row[:1]),
        lambda a, b, p: torch.layer_norm(a, [WIDTH], p.row.float()),
        lambda a, b, p: torch.nn.functional.batch_norm(a, None, None),
        lambda a, b, p: torch.nn.functional.glu(a[:, 1:]),
        lambda a, b, p: torch.nn.functional.glu(a, 2),
        lambda a, b, p: a.view(-1, 11),
        lambda a, b, p: torch.where(a, a, b),
        lambda a, b, p: (a > b).add_(a),
        lambda a, b, p: a[:, :1].expand_as(b).add_(b),
    ],
)
def test_a_mistake_gets_pytorchs_own_error(step):
    layer, (x, y) = one_step(step), distinct()
    with pytest.raises((RuntimeError, IndexError)) as stock:
        layer(x, y)
    with st.accelerate(), pytest.raises(stock.type) as found:
        layer(x, y)
    assert str(found.value) == str(stock.value)


def test_the_gradient_of_a_message_can_be_asked_for():
    def step(a, b, operands):
        values[:] = [a * b]
        values[0].retain_grad()
        return values[0].tanh()

    def run():
        loss = layer(x, y).square().sum()
        (asked,) = torch.autograd.grad(loss, values, retain_graph=True)
        loss.backward()
        return torch.cat([asked, values[0].grad]).flip(0)

    layer, (x, y), values = one_step(step), distinct(), []
    compared(layer, run)


@pytest.mark.both_sides
@pytest.mark.parametrize("slices", [15, 16])
def test_a_sum_of_slices(slices):
    def step(a, b, operands):
        return (a[:, None] * b[:, :, None].repeat(1, 2, 1)[:, :slices]).sum(1)

    layer, (x, y) = one_step(step), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.both_sides
def test_a_very_long_formula():
    def step(a, b, operands):
        for _ in range(400):
            a = (a + a * b).tanh()
        return a

    layer, (x, y) = one_step(step), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("number", range(len(PRODUCTS)))
def test_products_too_small_to_repay_a_call(number):
    thresholds.move(["FUSED_ELEMENTS"])
    layer, (x, y) = one_step(PRODUCTS[number], "max"), distinct()
    compared(layer, lambda: layer(x, y), x, y)


class Projects(MessagePassing):
    def __init__(self, inputs, width, aggr="sum"):
        super().__init__(aggr)
        self.project = torch.nn.Linear(inputs, width).double()

    def forward(self, x, edge_index, edge_attr):
        return self.propagate(edge_index, x=x, projected=self.project(edge_attr))

    def message(self, x_j, projected):
        return (x_j + projected).tanh()


def with_edge_features(inputs, width, edges):
    x, edge_attr = (torch.randn(shape).double() for shape in [(NODES, width), (edges, inputs)])
    return x.requires_grad_(), torch.randint(NODES - 1, (2, edges)), edge_attr.requires_grad_()


@pytest.mark.parametrize("aggr", ["sum", "max"])
@pytest.mark.parametrize(
    ("inputs", "width", "edges"),
    [(1, 8, 5000), (3, 67, 9000), (7, 13, 33), (8, 200, 500), (16, 17, 99), (17, 24, 99)],
)
def test_a_projection_of_edge_features(inputs, width, edges, aggr):
    """The sizes lie on both sides of a vector, a tile, a piece and a thin matrix."""
    layer, given = Projects(inputs, width, aggr), with_edge_features(inputs, width, edges)
    report = compared(layer, lambda: layer(*given), given[0], given[2])
    assert engines(report)
    assert bool(arrays(report)) == (inputs > 16)


@pytest.mark.parametrize(
    "change",
    [
        lambda e: e.T.contiguous().T,
        lambda e: e[:1].expand_as(e),
        lambda e: e[:, :1].expand_as(e),
        lambda e: e.detach(),
        lambda e: e.index_fill(0, torch.tensor(4), torch.nan),
        lambda e: e.index_put((torch.tensor(4), torch.tensor(1)), e.new_tensor(torch.inf)),
    ],
)
def test_edge_features_in_any_form(change):
    layer, (x, edge_index, edge_attr) = Projects(3, WIDTH), with_edge_features(3, WIDTH, EDGES)
    assert_fused(compared(layer, lambda: layer(x, edge_index, change(edge_attr)), x, edge_attr))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
@pytest.mark.parametrize("autocast", [False, True])
def test_a_projection_in_each_mode(mode, autocast):
    def run():
        with mode(), torch.autocast("cpu", enabled=autocast):
            return layer(x.float(), edge_index, edge_attr.float())

    layer = Projects(3, WIDTH).float()
    x, edge_index, edge_attr = with_edge_features(3, WIDTH, EDGES)
    compared(layer, run, x, edge_attr, rtol=0.02 if autocast else 1e-4, atol=1e-4)


def test_a_projections_gradients_have_the_same_bits_on_any_threads():
    layer, given = Projects(3, 64), with_edge_features(3, 64, 40_000)
    found, before = [], torch.get_num_threads()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            with st.accelerate():
                found.append(outcome(lambda: layer(*given), given[2], *layer.parameters()))
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(*found, rtol=0, atol=0)


SCRIPTED = torch.jit.CompilationUnit("def twice(x):\n    return 2 * x\n").twice


class GathersByItself(MessagePassing):
    """It also looks up the rows of its nodes."""

    def __init__(self, around=lambda function: function):
        super().__init__()
        self.kinds = torch.nn.Embedding(3, WIDTH).double()
        self.gate = around(self.gate)

    def forward(self, x, edge_index, node_kind, edge_kind):
        x = x * self.kinds(node_kind)
        return self.propagate(edge_index, x=x, gate=self.gate(x, edge_index, edge_kind))

    def gate(self, x, edge_index, edge_kind):
        source, target = edge_index
        return torch.sigmoid(x[source] - x.index_select(-2, target) + self.kinds(edge_kind))

    def message(self, x_j, gate):
        return gate * x_j


@DYNAMO_READS_GRAD
@pytest.mark.parametrize(
    ("around", "fuses"),
    [
        (lambda gate: gate, True),
        (lambda gate: partial(checkpoint, gate, use_reentrant=False), False),
        (partial(torch.compile, backend="aot_eager", fullgraph=True), False),
        (lambda gate: lambda *arguments: SCRIPTED(gate(*arguments)), False),
        (
            lambda gate: lambda x, *rest: torch.func.jvp(lambda x: gate(x, *rest), (x,), (x,))[1],
            False,
        ),
    ],
)
def test_rows_that_a_layer_gathers_by_itself(around, fuses):
    layer, (x, _) = GathersByItself(around), distinct()
    rest = torch.randint(NODES, (2, EDGES)), torch.randint(3, [NODES]), torch.randint(3, [EDGES])
    report = compared(layer, lambda: layer(x, *rest), x)
    assert engines(report)
    assert not (fuses and arrays(report))


@DYNAMO_READS_GRAD
@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")  # in torch 2.9
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("fullgraph", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: (a + b).tanh(),
        lambda a, b: a.mul_(b.detach()) + 1,
        lambda a, b: torch.cat([a[:, :5], b.flip(1)[:, 5:]], 1),
        lambda a, b: a.view(a.shape),
    ],
)
def test_a_compiled_function_is_given_edge_values(function, fullgraph, mode):
    def step(a, b, operands):
        first, second = a + 1, a - b
        return compiled(first, b) * compiled(second, b) + first

    torch.compiler.reset()
    compiled = torch.compile(function, backend="aot_eager", fullgraph=fullgraph)
    layer, (x, y) = one_step(step), distinct()
    compared(layer, mode()(lambda: layer(x, y)), x, y)


@DYNAMO_READS_GRAD
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("backend", "view"),
    [
        ("inductor", lambda x: x[:, 1:]),  # whose backward pass reads a saved view by its address
        ("aot_eager", lambda x: x.view(EDGES, 2, -1)),
        ("aot_eager", lambda x: x[:, None].expand(-1, 2, -1)),
        ("aot_eager", lambda x: x.detach()[:, 1:]),
    ],
)
def test_a_function_that_is_compiled_whole_is_given_views(backend, view):
    def step(a, b, operands):
        products = compiled(view(a + 1), view(b)) + compiled(view(a - b), view(a))
        return products.flatten(1).sum(1, keepdim=True) * a

    torch.compiler.reset()
    compiled = torch.compile(lambda a, b: a.sin() * b, backend=backend, fullgraph=True)
    layer, (x, y) = one_step(step), distinct()
    compared(layer, lambda: layer(x, y), x, y)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("edges", "fused"), [(511, False), (512, True)])
def test_a_matrix_for_each_edge_is_deferred_on_a_smaller_graph(edges, fused, compiled):
    def run():
        torch.compiler.reset()
        return (torch.compile(layer, backend="eager") if compiled else layer)(*arguments)

    thresholds.move([])
    layer, x = FastRGCNConv(64, 64, 3).double(), torch.randn(40, 64).double().requires_grad_()
    arguments = x, torch.randint(40, (2, edges)), torch.randint(3, [edges])
    assert bool(engines(compared(layer, run, x))) == fused
