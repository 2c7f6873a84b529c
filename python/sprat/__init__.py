"""Sparse tensors and scatter/gather kernels: fast, checked and reproducible.

Functions take any CPU array (NumPy, DLPack, a buffer or nested lists) and return NumPy arrays.
"""

from sprat._construct import bsc, bsr, compressed, coo, csc, csr, sparse
from sprat._edges import Edges, edge_dot, propagate
from sprat._groups import Groups, aggregate, group_log_softmax, group_softmax
from sprat._io import load
from sprat._join import block_diag, cat, stack
from sprat._make import (
    diag,
    empty_like,
    eye,
    indices_to_indptr,
    indptr_to_indices,
    ones_like,
    zeros,
    zeros_like,
)
from sprat._products import matmul
from sprat._runtime import Config, config, get_num_threads, release_memory, set_num_threads
from sprat._scatter import gather, index_select, scatter, scatter_add, scatter_reduce
from sprat._tensor import SparseTensor

__version__ = config()["version"]

__all__ = [
    "Config",
    "Edges",
    "Groups",
    "SparseTensor",
    "aggregate",
    "block_diag",
    "bsc",
    "bsr",
    "cat",
    "compressed",
    "config",
    "coo",
    "csc",
    "csr",
    "diag",
    "edge_dot",
    "empty_like",
    "eye",
    "gather",
    "get_num_threads",
    "group_log_softmax",
    "group_softmax",
    "index_select",
    "indices_to_indptr",
    "indptr_to_indices",
    "load",
    "matmul",
    "ones_like",
    "propagate",
    "release_memory",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "set_num_threads",
    "sparse",
    "stack",
    "zeros",
    "zeros_like",
]
