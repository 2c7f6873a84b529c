"""The public functions, which are checks and then operators, and those of a tensor's members."""

import sys

from sprat.torch._functional._arguments import as_sparse
from sprat.torch._functional._construct import (
    bsc,
    bsr,
    compressed,
    coo,
    csc,
    csr,
    empty_like,
    eye,
    from_edge_index,
    indices_to_indptr,
    indptr_to_indices,
    load,
    ones_like,
    random,
    save,
    sparse,
    zeros,
    zeros_like,
)
from sprat.torch._functional._convert import (
    astype,
    coalesce,
    copy_into,
    drop_zeros,
    overwrite,
    to_dense,
    to_layout,
)
from sprat.torch._functional._edge_values import at_source, at_target
from sprat.torch._functional._edges import edge_dot, propagate
from sprat.torch._functional._elementwise import (
    add,
    comparison,
    div,
    mask_projection,
    maximum,
    minimum,
    mul,
    pow,
    sparse_mask,
    sub,
    threshold_backward,
    unary,
)
from sprat.torch._functional._exchange import to_torch, without_gradient
from sprat.torch._functional._groups import aggregate, group_log_softmax, group_softmax
from sprat.torch._functional._moves import (
    block,
    block_diag,
    cat,
    diag,
    diags,
    index_select,
    kron,
    stack,
    subscript,
    transpose,
    tril,
    triu,
)
from sprat.torch._functional._products import addmm, matmul, matmul_backward, sampled_addmm
from sprat.torch._functional._reductions import (
    log_softmax,
    reduce_stored,
    reduce_with_zeros,
    softmax,
)
from sprat.torch._functional._scatter import gather, scatter, scatter_add, scatter_reduce
from sprat.torch._functional._spellings import answer
from sprat.torch._functional._steps import computed, lowered, moved
from sprat.torch._tensor import SparseTensor

abs, neg = unary("abs"), unary("neg")
eq, ne, lt, le, gt, ge = map(comparison, ["eq", "ne", "lt", "le", "gt", "ge"])

SparseTensor._functions = sys.modules[__name__]
