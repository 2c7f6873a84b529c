"""The back end for GPUs. One generator of Triton functions serves operators and edge values."""

from sprat.torch._backends.reference import other_products, spgemm
from sprat.torch._backends.triton.launches import on_device
from sprat.torch._backends.triton.operators import (
    expand_indptr,
    gather,
    index_select,
    scatter,
    sddmm,
    segment_softmax,
    sort_index,
    sorted_index,
    spmm,
    spmm_vjp,
)
from sprat.torch._backends.triton.program import Program, assert_within, try_out

__all__ = [
    "Program",
    "assert_within",
    "expand_indptr",
    "gather",
    "index_select",
    "on_device",
    "other_products",
    "scatter",
    "sddmm",
    "segment_softmax",
    "sort_index",
    "sorted_index",
    "spgemm",
    "spmm",
    "spmm_vjp",
    "try_out",
]
