import pytest
import torch

import sprat.torch as st
import thresholds
from sprat.torch import _backends


@pytest.fixture(autouse=True)
def _seeded_and_restored():
    torch.default_generator.manual_seed(0)
    yield
    st.restore()


@pytest.fixture(params=["cpu", "reference"])
def backend(request, monkeypatch):
    """The reference is what tensors on any other device take."""
    if request.param == "reference":
        monkeypatch.setitem(_backends.BY_DEVICE, -1, _backends.reference)


@pytest.fixture
def fused_at_any_size(run_of_test):
    thresholds.also_move("FUSED_ELEMENTS")
    thresholds.also_move("SMALLEST_PRODUCT")
