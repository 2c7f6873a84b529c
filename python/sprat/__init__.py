"""Sparse tensors and scatter/gather kernels: fast, checked and reproducible.

Functions take any CPU array (NumPy, DLPack, a buffer or nested lists) and return NumPy arrays.
"""

from sprat._construct import compressed, coo, csr, sparse
from sprat._groups import Groups, aggregate
from sprat._io import load
from sprat._products import matmul
from sprat._runtime import Config, config, get_num_threads, release_memory, set_num_threads
from sprat._tensor import SparseTensor

__version__ = config()["version"]

__all__ = [
    "Config",
    "Groups",
    "SparseTensor",
    "aggregate",
    "compressed",
    "config",
    "coo",
    "csr",
    "get_num_threads",
    "load",
    "matmul",
    "release_memory",
    "set_num_threads",
    "sparse",
]
