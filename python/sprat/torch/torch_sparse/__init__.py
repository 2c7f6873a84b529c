"""The torch_sparse package's API, with its signatures and defaults.

from sprat.torch import torch_sparse
"""

import sys

from sprat.torch.torch_sparse import (
    _arithmetic,
    _convert,
    _facts,
    _join,
    _pairs,
    _products,
    _sample,
    _select,
    tensor,
)
from sprat.torch.torch_sparse._arithmetic import (
    add,
    add_,
    add_nnz,
    add_nnz_,
    max,
    mean,
    min,
    mul,
    mul_,
    mul_nnz,
    mul_nnz_,
    sum,
)
from sprat.torch.torch_sparse._convert import reverse_cuthill_mckee
from sprat.torch.torch_sparse._join import cat
from sprat.torch.torch_sparse._pairs import (
    coalesce,
    eye,
    from_scipy,
    from_torch_sparse,
    spadd,
    spmm,
    spspmm,
    to_scipy,
    to_torch_sparse,
    transpose,
)
from sprat.torch.torch_sparse._products import matmul
from sprat.torch.torch_sparse._sample import (
    partition,
    random_walk,
    saint_subgraph,
    sample,
    sample_adj,
)
from sprat.torch.torch_sparse._select import (
    fill_diag,
    get_diag,
    index_select,
    index_select_nnz,
    masked_select,
    masked_select_nnz,
    narrow,
    permute,
    remove_diag,
    select,
    set_diag,
    t,
)
from sprat.torch.torch_sparse.storage import SparseStorage
from sprat.torch.torch_sparse.tensor import SparseTensor

__version__ = "0.6.18"
"""The release whose API this is."""

__all__ = [
    "SparseStorage",
    "SparseTensor",
    "add",
    "add_",
    "add_nnz",
    "add_nnz_",
    "cat",
    "coalesce",
    "eye",
    "fill_diag",
    "from_scipy",
    "from_torch_sparse",
    "get_diag",
    "index_select",
    "index_select_nnz",
    "masked_select",
    "masked_select_nnz",
    "matmul",
    "max",
    "mean",
    "min",
    "mul",
    "mul_",
    "mul_nnz",
    "mul_nnz_",
    "narrow",
    "partition",
    "permute",
    "random_walk",
    "remove_diag",
    "reverse_cuthill_mckee",
    "saint_subgraph",
    "sample",
    "sample_adj",
    "select",
    "set_diag",
    "spadd",
    "spmm",
    "spspmm",
    "sum",
    "t",
    "to_scipy",
    "to_torch_sparse",
    "transpose",
]

# The functions that are also methods.
_METHODS = {
    _arithmetic: "add add_ add_nnz add_nnz_ mul mul_ mul_nnz mul_nnz_ sum mean min max",
    _convert: "to_scipy to_torch_sparse_csc_tensor reverse_cuthill_mckee",
    _facts: (
        "density sparsity avg_row_length avg_col_length bandwidth avg_bandwidth "
        "bandwidth_proportion is_quadratic is_symmetric is_floating_point requires_grad_ detach_ "
        "fill_cache_ clear_cache_"
    ),
    _join: "to_symmetric",
    _products: "matmul spmm spspmm",
    _sample: "partition random_walk saint_subgraph sample sample_adj",
    _select: (
        "t narrow select permute index_select index_select_nnz masked_select masked_select_nnz "
        "remove_diag set_diag fill_diag get_diag"
    ),
}
_CONSTRUCTORS = "eye from_scipy from_torch_sparse_coo_tensor from_torch_sparse_csr_tensor"
_SPECIAL: dict[str, object] = {
    **dict.fromkeys(["add", "radd"], add),
    **dict.fromkeys(["mul", "rmul"], mul),
    **{"iadd": add_, "imul": mul_, "matmul": matmul, "getitem": _select.subscript},
    **{"eq": _facts.equals, "hash": None, "repr": _facts.describe},
}
# That package's other modules, by the one here that has their names.
_MODULES = {
    _arithmetic: "add mul reduce",
    _convert: "bandwidth",
    _join: "cat",
    _pairs: "coalesce convert eye spadd spmm spspmm",
    _products: "matmul",
    _sample: "metis rw saint sample",
    _select: "diag index_select masked_select narrow permute select",
    sys.modules[__name__]: "transpose",
}


def _assemble() -> None:
    members = {f"__{name}__": member for name, member in _SPECIAL.items()}
    for module, names in _METHODS.items():
        members |= {name: getattr(module, name) for name in names.split()}
    members |= {name: staticmethod(getattr(_convert, name)) for name in _CONSTRUCTORS.split()}
    for name, member in members.items():
        setattr(tensor.Methods, name, member)
    for module, names in _MODULES.items():
        sys.modules.update({f"{__name__}.{name}": module for name in names.split()})


_assemble()
