"""sprat's functions on torch tensors, with gradients.

Each takes the arguments of `sprat`'s function of that name. They run on PyTorch's thread count.
"""

from torch import get_num_threads, set_num_threads

from sprat import EdgeListOptions, Sample, config, release_memory
from sprat.torch._accelerate import accelerate, report, restore
from sprat.torch._functional import (
    abs,
    add,
    addmm,
    aggregate,
    at_source,
    at_target,
    block,
    block_diag,
    bsc,
    bsr,
    cat,
    compressed,
    coo,
    csc,
    csr,
    diag,
    diags,
    div,
    edge_dot,
    empty_like,
    eq,
    eye,
    from_edge_index,
    gather,
    ge,
    group_log_softmax,
    group_softmax,
    gt,
    index_select,
    indices_to_indptr,
    indptr_to_indices,
    kron,
    le,
    load,
    log_softmax,
    lt,
    mask_projection,
    matmul,
    matmul_backward,
    maximum,
    minimum,
    mul,
    ne,
    neg,
    ones_like,
    pow,
    propagate,
    random,
    reduce_stored,
    sampled_addmm,
    save,
    scatter,
    scatter_add,
    scatter_reduce,
    softmax,
    sparse,
    sparse_mask,
    stack,
    sub,
    threshold_backward,
    tril,
    triu,
    zeros,
    zeros_like,
)
from sprat.torch._functional import unary as _unary
from sprat.torch._message import EdgeValue
from sprat.torch._module import SparseBuffer
from sprat.torch._sampling import Sampler, random_walk
from sprat.torch._structure import Edges, Groups
from sprat.torch._tensor import SparseTensor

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
    "EdgeValue",
    "Edges",
    "Groups",
    "Sample",
    "Sampler",
    "SparseBuffer",
    "SparseTensor",
    "abs",
    "accelerate",
    "add",
    "addmm",
    "aggregate",
    "angle",
    "asin",
    "asinh",
    "at_source",
    "at_target",
    "atan",
    "atanh",
    "block",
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
    "diags",
    "div",
    "edge_dot",
    "empty_like",
    "eq",
    "erf",
    "erfinv",
    "expm1",
    "eye",
    "floor",
    "frac",
    "from_edge_index",
    "gather",
    "ge",
    "get_num_threads",
    "group_log_softmax",
    "group_softmax",
    "gt",
    "index_select",
    "indices_to_indptr",
    "indptr_to_indices",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "kron",
    "le",
    "load",
    "log1p",
    "log_softmax",
    "lt",
    "mask_projection",
    "matmul",
    "matmul_backward",
    "maximum",
    "minimum",
    "mul",
    "ne",
    "neg",
    "ones_like",
    "pow",
    "propagate",
    "rad2deg",
    "random",
    "random_walk",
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
    "tril",
    "triu",
    "trunc",
    "zeros",
    "zeros_like",
]
