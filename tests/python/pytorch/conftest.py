import pytest
import torch

import sprat.torch as st


@pytest.fixture(autouse=True)
def _seeded_and_restored():
    torch.default_generator.manual_seed(0)
    yield
    st.restore()
