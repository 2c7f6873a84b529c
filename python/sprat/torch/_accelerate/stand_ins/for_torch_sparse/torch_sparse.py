"""Importing it gives `sprat.torch.torch_sparse`, and the operators that PyG calls."""

from importlib import import_module

import torch

from sprat.torch._accelerate._extensions import stand_in
from sprat.torch.torch_sparse._operators import OPERATORS

package = stand_in("torch_sparse")
vars(torch.ops.torch_sparse).update(OPERATORS)
# A dataset that is cached now then opens with the real package too.
package.SparseTensor.__module__ = "torch_sparse.tensor"
package.SparseStorage.__module__ = "torch_sparse.storage"
import_module("torch_scatter")  # as the real package does, so PyG never has one without the other
