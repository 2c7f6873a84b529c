"""sprat's functions on torch tensors, with gradients.

Each takes the arguments of `sprat`'s function of that name. They run on PyTorch's thread count.
"""

from torch import get_num_threads, set_num_threads

from sprat import EdgeListOptions, config, release_memory
from sprat.torch._accelerate import accelerate, report, restore
from sprat.torch._construct import (
    bsc,
    bsr,
    compressed,
    coo,
    csc,
    csr,
    empty_like,
    eye,
    indices_to_indptr,
    indptr_to_indices,
    load,
    ones_like,
    save,
    sparse,
    zeros,
    zeros_like,
)
from sprat.torch._edges import Edges, edge_dot, propagate
from sprat.torch._elementwise import (
    add,
    div,
    mask_projection,
    maximum,
    minimum,
    mul,
    pow,
    sparse_mask,
    sub,
    threshold_backward,
)
from sprat.torch._elementwise import unary as _unary
from sprat.torch._groups import Groups, aggregate, group_log_softmax, group_softmax
from sprat.torch._moves import block_diag, cat, diag, index_select, stack
from sprat.torch._products import addmm, matmul, matmul_backward, sampled_addmm
from sprat.torch._reductions import log_softmax, reduce_stored, softmax
from sprat.torch._scatter import gather, scatter, scatter_add, scatter_reduce
from sprat.torch._tensor import SparseTensor

abs = _unary("abs")
angle = _unary("angle")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
ceil = _unary("ceil")
conj = _unary("conj")
deg2rad = _unary("deg2rad")
erf = _unary("erf")
erfinv = _unary("erfinv")
expm1 = _unary("expm1")
floor = _unary("floor")
frac = _unary("frac")
isinf = _unary("isinf")
isnan = _unary("isnan")
isneginf = _unary("isneginf")
isposinf = _unary("isposinf")
log1p = _unary("log1p")
neg = _unary("neg")
rad2deg = _unary("rad2deg")
relu = _unary("relu")
round = _unary("round")
sgn = _unary("sgn")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

__all__ = [
    "EdgeListOptions",
    "Edges",
    "Groups",
    "SparseTensor",
    "abs",
    "accelerate",
    "add",
    "addmm",
    "aggregate",
    "angle",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "block_diag",
    "bsc",
    "bsr",
    "cat",
    "ceil",
    "compressed",
    "config",
    "conj",
    "coo",
    "csc",
    "csr",
    "deg2rad",
    "diag",
    "div",
    "edge_dot",
    "empty_like",
    "erf",
    "erfinv",
    "expm1",
    "eye",
    "floor",
    "frac",
    "gather",
    "get_num_threads",
    "group_log_softmax",
    "group_softmax",
    "index_select",
    "indices_to_indptr",
    "indptr_to_indices",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "load",
    "log1p",
    "log_softmax",
    "mask_projection",
    "matmul",
    "matmul_backward",
    "maximum",
    "minimum",
    "mul",
    "neg",
    "ones_like",
    "pow",
    "propagate",
    "rad2deg",
    "reduce_stored",
    "release_memory",
    "relu",
    "report",
    "restore",
    "round",
    "sampled_addmm",
    "save",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "set_num_threads",
    "sgn",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "softmax",
    "sparse",
    "sparse_mask",
    "sqrt",
    "stack",
    "sub",
    "tan",
    "tanh",
    "threshold_backward",
    "trunc",
    "zeros",
    "zeros_like",
]
