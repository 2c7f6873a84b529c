"""Importing it gives `sprat.torch.torch_sparse`, and the operators that PyG calls."""

import torch

from sprat.torch._accelerate._extensions import stand_in
from sprat.torch.torch_sparse._operators import OPERATORS

vars(torch.ops.torch_sparse).update(OPERATORS)
stand_in("torch_sparse")
