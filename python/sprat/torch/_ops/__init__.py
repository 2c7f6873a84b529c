"""The few operators that everything else is made of, their own derivatives included."""

from sprat.torch._ops._scatter import gather, scatter
from sprat.torch._ops._softmax import segment_softmax
from sprat.torch._ops._sort import (
    by_source,
    by_target,
    expand_indptr,
    is_eager,
    sort_index,
    sorted_index,
    with_ends,
)
from sprat.torch._ops._spgemm import spgemm
from sprat.torch._ops._spmm import index_select, sddmm, spmm, spread, total
from sprat.torch._shapes import along, as_rows

__all__ = [
    "along",
    "as_rows",
    "by_source",
    "by_target",
    "expand_indptr",
    "gather",
    "index_select",
    "is_eager",
    "scatter",
    "sddmm",
    "segment_softmax",
    "sort_index",
    "sorted_index",
    "spgemm",
    "spmm",
    "spread",
    "total",
    "with_ends",
]
