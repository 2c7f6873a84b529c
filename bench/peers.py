"""The libraries that sprat races. Each is None if it is not installed."""

import importlib
import importlib.metadata
import warnings
from typing import Any

import numpy as np
import scipy.sparse

from sprat.cli._bench import prepare_for_mkl

prepare_for_mkl()
warnings.filterwarnings("ignore", message="Sparse (CSR|CSC|BSR|invariant)|index_reduce")


def _optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


torch = _optional("torch")
st = _optional("sprat.torch")
pyg = _optional("torch_geometric")
mkl = _optional("sparse_dot_mkl")
graphblas = _optional("graphblas")
topn = _optional("sparse_dot_topn")


def versions() -> dict[str, str | None]:
    """The version of each peer, or None for one that is missing."""
    return {
        "torch": torch and torch.__version__,
        "pyg": pyg and pyg.__version__,
        "mkl": mkl and mkl.mkl_get_version_string().partition("Version ")[2].split()[0],
        "graphblas": graphblas and importlib.metadata.version("suitesparse-graphblas"),
        "sparse_dot_topn": topn and importlib.metadata.version("sparse-dot-topn"),
        "scipy": importlib.metadata.version("scipy"),
        "numpy": np.__version__,
    }


def set_threads(threads: int) -> None:
    if torch:
        torch.set_num_threads(threads)
    if mkl:
        mkl.mkl_set_num_threads(threads)
    if graphblas:
        graphblas.ss.config["nthreads"] = threads


def tensor(array: Any) -> Any:
    """The same memory as a torch tensor."""
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def torch_csr(matrix: Any) -> dict[str, Any]:
    """A SciPy CSR array as a torch tensor with each index dtype, by that dtype's name."""
    return {
        index: torch.sparse_csr_tensor(
            tensor(matrix.indptr.astype(index)),
            tensor(matrix.indices.astype(index)),
            tensor(matrix.data),
            matrix.shape,
        )
        for index in (("int32", "int64") if torch else ())
    }


def graphblas_csr(matrix: Any) -> Any:
    return finished(
        graphblas.Matrix.from_csr(matrix.indptr, matrix.indices, matrix.data, ncols=matrix.shape[1])
    )


def finished(matrix: Any) -> Any:
    """GraphBLAS may put off part of its work, such as sorting, until a result is read."""
    matrix.wait()
    return matrix


def as_scipy(result: Any) -> Any:
    """Any contender's compressed matrix, with its entries in the order in which it has them."""
    if scipy.sparse.issparse(result):
        return result
    if hasattr(result, "to_scipy"):
        return result.to_scipy()
    if graphblas and isinstance(result, graphblas.Matrix):
        by_rows = result.ss.orientation == "rowwise"
        indptr, indices, values = (
            result.to_csr(sort=False) if by_rows else result.to_csc(sort=False)
        )
    else:
        by_rows, values = result.layout == torch.sparse_csr, result.values()
        indptr = result.crow_indices() if by_rows else result.ccol_indices()
        indices = result.col_indices() if by_rows else result.row_indices()
    parts = np.asarray(values), np.asarray(indices, np.int64), np.asarray(indptr, np.int64)
    make = scipy.sparse.csr_array if by_rows else scipy.sparse.csc_array
    return make(parts, shape=tuple(result.shape))
