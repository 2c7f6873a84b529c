"""What only a real GPU shows: races, streams, CUDA graphs, failures and real sizes."""

import os
import subprocess
import sys

import pytest
import torch

import sprat.torch as st
from bench.layer_zoo import LAYERS, WIDTH
from gpu.device import DEVICE, ON_A_GPU, assert_as_on_core, on_triton
from pytorch.layers import compared, engines

pytestmark = ON_A_GPU

NODES, EDGES = 50_000, 4_200_000


def hubs(edges=EDGES):
    """The largest has a tenth of the edges."""
    return (NODES * torch.rand(2, edges) ** 5).long()


def attention(x, edges):
    scores = st.group_softmax(st.edge_dot(x, x, edges), edges)
    return st.propagate(st.propagate(x, edges, weight=scores), edges, "max")


def step_of(name):
    """It reads the features and the index where they lie, and gives a result and its gradients."""
    x, index = torch.randn(NODES, WIDTH, device=DEVICE, requires_grad=True), hubs().to(DEVICE)
    layer = LAYERS[name].make().to(DEVICE) if name in LAYERS else None

    def step():
        y = layer(x, index) if layer else attention(x / 8, st.Edges(*index, NODES, NODES))
        leaves = [x, *(layer.parameters() if layer else ())]
        return y.detach(), *torch.autograd.grad(y.square().sum(), leaves)

    return step, x, index


STEPS = pytest.mark.parametrize("name", ["by name", "SAGE", "EdgeConv", "GEN", "a new layer"])


def assert_same_bits(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("reduce", ["sum", "max"])
@pytest.mark.parametrize("width", [1, 47, 64])
def test_a_large_graph_with_a_hub_of_more_partials_than_a_thread_joins(width, reduce):
    index = hubs()
    index[1, ::2] = 7

    def run(x, index, weight):
        return st.propagate(x, st.Edges(*index, NODES, NODES), reduce, weight=weight)

    x, weight = (torch.randint(-2, 3, shape).float() for shape in ((NODES, width), (EDGES,)))
    assert_as_on_core(run, x, index, weight, rtol=0, atol=0)


@STEPS
def test_a_step_repeats_bit_for_bit(name):
    step, *_ = step_of(name)
    with st.accelerate() as report, on_triton() as kernels:
        first = step()
        for _ in range(5):
            assert_same_bits(step(), first)
    assert kernels
    assert engines(report) == ({"Triton"} if name in LAYERS else set())


@STEPS
def test_a_step_is_captured_in_a_cuda_graph_and_replayed_on_other_edges(name):
    (step, x, index), graph, stream = step_of(name), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with st.accelerate(), torch.cuda.stream(stream):
        step()
        with on_triton() as kernels, torch.cuda.graph(graph, stream=stream):
            captured = step()
        x.detach().normal_()
        index.copy_(hubs())
        graph.replay()
        assert_same_bits(captured, step())
    assert kernels


def test_kernels_go_on_the_current_stream():
    x, edges = torch.zeros(NODES, 8, device=DEVICE), st.Edges(*hubs(), NODES, NODES).to(DEVICE)
    expected, busy = st.propagate(x + 1, edges), torch.ones(8192, 8192, device=DEVICE)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        x += (busy @ busy)[0, 0] / len(busy)
        assert_same_bits(st.propagate(x, edges), expected)


@pytest.mark.parametrize(
    ("edges", "taken"),
    [(1_000_000, set()), (1_100_000, {"index_select", "gather"}), (EDGES, {"SAGEConv, Triton"})],
)
def test_a_layer_is_left_alone_or_has_its_rows_gathered_or_is_fused(edges, taken):
    layer, index = LAYERS["SAGE"].make().to(DEVICE).double(), hubs(edges).to(DEVICE)
    x = torch.randn(NODES, WIDTH).to(DEVICE).double().requires_grad_()
    assert set(compared(layer, lambda: layer(x, index), x).taken) == taken


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("row", [(8,), (2, 12)], ids=str)
def test_pytorchs_gathers_of_rows(row, dtype):
    x, pairs = torch.randn(NODES, *row).to(DEVICE, dtype), hubs(1_100_000).T.contiguous().to(DEVICE)
    x[:4].flatten(1)[:, 0] = x.new_tensor([torch.nan, -torch.inf, -0.0, 1e-40])
    index = pairs[:, 0]
    repeated = index.view(-1, *[1] * len(row)).expand(-1, *row)

    def taken():
        selected = x.index_select(0, index), x.index_select(-x.dim(), index.int())
        return *selected, x.gather(0, repeated), x[index - pairs[:, 1]], x[-index.int()]

    def left():
        return (
            *(x.long()[index], x[pairs], x[index.cpu()], x[index, 0], x[:2, index % 2]),
            *(
                x.flatten(1)[:, :3].contiguous()[index],
                x.new_ones(NODES, 1024 // x.itemsize)[index],
            ),
            x.flatten()[x.flatten() > 0],
            x.gather(0, repeated.contiguous()),
            x.gather(0, repeated[..., :1]),
            x.gather(1, torch.zeros_like(x, dtype=torch.int64)),
            x.movedim(0, 1).index_select(1, index),
        )

    expected = taken()
    with st.accelerate() as report:
        found = taken()
    assert dict(report.taken) == {"index_select": 2, "gather": 1, "index.Tensor": 2}
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
    expected = left()
    with st.accelerate() as report:
        torch.testing.assert_close(left(), expected, rtol=0, atol=0, equal_nan=True)
        with pytest.raises(RuntimeError, match="same device"):
            x.index_select(0, index.cpu())
    assert not report.taken


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:TensorFloat32")
def test_compiled_and_under_autocast():
    x, edges = torch.randn(NODES, WIDTH, device=DEVICE) / 8, st.Edges(*hubs(), NODES, NODES)
    edges, layer = edges.to(DEVICE), LAYERS["ResGatedGraph"].make().to(DEVICE)
    compiled = torch.compile(attention, fullgraph=True)
    torch.testing.assert_close(compiled(x, edges), attention(x, edges))
    index = torch.randint(NODES, (2, EDGES), device=DEVICE)
    expected = layer(x, index)
    with st.accelerate():
        torch.testing.assert_close(torch.compile(layer)(x, index), expected, rtol=1e-3, atol=1e-3)
        with torch.autocast(DEVICE, torch.bfloat16):
            assert (layer(x, index) - expected).norm() < 0.02 * expected.norm()


def test_a_graph_on_another_device_is_refused():
    with pytest.raises(RuntimeError, match="on one GPU, but some are on cpu"):
        st.propagate(torch.ones(NODES, 4, device=DEVICE), st.Edges(*hubs(9), NODES, NODES))


def printed_by(code, **environment):
    start = "import torch, sprat.torch as st; x = torch.ones(3, 2, device='cuda')\n"
    done = subprocess.run(
        [sys.executable, "-c", start + code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.stdout + done.stderr


def test_a_bad_index_is_an_assertion_on_the_device():
    printed = printed_by("print(st.index_select(x, 0, torch.tensor([3]).cuda()))")
    assert "an index is out of range" in printed
    assert "device-side assert" in printed


@pytest.mark.parametrize("cause", ["CC", "SPRAT_TRITON"])
def test_without_triton_a_call_runs_as_plain_pytorch(cause, tmp_path):
    code = "print(st.aggregate(x, torch.tensor([1, 0, 1]).cuda()).tolist())"
    printed = printed_by(code, TRITON_CACHE_DIR=str(tmp_path), **{cause: "0"})
    assert "[[1.0, 1.0], [2.0, 2.0]]" in printed
    assert ("Triton cannot build a kernel" in printed) == (cause == "CC")
    assert not list(tmp_path.rglob("*.cubin"))


@pytest.mark.huge
def test_more_elements_than_an_int32_counts():
    rows = 2**26 + 5
    x = (torch.arange(rows, device=DEVICE) % 5).half()[:, None].repeat(1, WIDTH)
    source = torch.arange(rows, device=DEVICE).flip(0)
    edges = st.Edges(source, torch.arange(rows, device=DEVICE), rows, rows)
    assert st.propagate(x, edges).equal(x.flip(0))
    assert st.index_select(x, 0, source).equal(x.flip(0))
    assert st.edge_dot(x, x, edges).equal(WIDTH * x[:, 0] * x[:, 0].flip(0))
