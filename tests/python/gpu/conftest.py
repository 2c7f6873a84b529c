"""These need Triton, and a GPU or its interpreter: `make check-triton`, or `make test-gpu`."""

import importlib.util
import os

import pytest
import torch

import sprat.torch as st

if not importlib.util.find_spec("triton") or not (
    os.environ.get("TRITON_INTERPRET") == "1" or torch.cuda.is_available()
):
    collect_ignore_glob = ["*"]


@pytest.fixture(autouse=True)
def _seeded_and_restored():
    torch.manual_seed(0)
    yield
    st.restore()
