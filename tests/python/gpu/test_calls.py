"""Every call of `sprat.torch`, and every layer of PyG's, on a real GPU."""

import pytest
import torch
from torch.utils._pytree import tree_map_only

import thresholds
from gpu.device import DEVICE, ON_A_GPU, outcome
from grid.samples import LAYOUTS
from pytorch import (
    test_conv_layers as layers,
    test_dense_gradients as dense,
    test_sparse_gradients as sparse,
)
from sprat.torch import _backends

pytestmark = ON_A_GPU


@pytest.fixture(params=["triton", "reference"])
def _each_backend(request, monkeypatch):
    if request.param == "reference":
        monkeypatch.setitem(_backends.BY_DEVICE, torch.cuda.current_device(), _backends.reference)


@pytest.mark.usefixtures("_each_backend")
@dense.EVERY_CASE
def test_a_call_on_dense_tensors(function, shapes, complex_too, monkeypatch):
    every = [dense.leaves(shapes, x) for x in [torch.float64, torch.complex128][: 1 + complex_too]]
    expected = [outcome(function, operands, "cpu") for operands in every]
    for name in ("GROUPS", "SEGMENTS", "EDGES", "SQUARE", "PATTERN"):
        monkeypatch.setattr(dense, name, getattr(dense, name).to(DEVICE))
    torch.testing.assert_close([outcome(function, x, DEVICE) for x in every], expected)


@pytest.mark.usefixtures("_each_backend")
@pytest.mark.parametrize("name", sparse.OPERATIONS)
def test_a_call_on_sparse_tensors(name):
    for layout in LAYOUTS:
        found, expected = (
            outcome(*sparse.one_cell(name, layout, float, device), device)
            for device in (DEVICE, "cpu")
        )
        torch.testing.assert_close(found, expected)


@layers.EVERY_CASE
def test_a_layer_gives_what_stock_does(name, options, words, call, fuses, stores):
    def moved(x):
        return x.detach().to(DEVICE).requires_grad_(x.requires_grad)

    if name == "MeshCNNConv":
        pytest.skip("PyG's own makes its messages on the CPU")
    if name in ("DNAConv", "FastRGCNConv", "NNConv", "RGATConv"):  # `bmm` by edges is PyTorch's
        fuses, stores = False, True
    thresholds.also_move("GPU_FUSED_ELEMENTS")
    thresholds.also_move("SMALLEST_PRODUCT")
    given = tree_map_only(torch.Tensor, moved, layers.inputs(8400))
    layers.assert_as_stock(given, name, options, words, call, fuses, stores)
