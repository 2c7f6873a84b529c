"""The public functions, which are checks and then operators, and those of a tensor's members."""

import sys

from sprat.torch._functional._arguments import as_sparse
from sprat.torch._functional._construct import *
from sprat.torch._functional._convert import (
    astype,
    coalesce,
    copy_into,
    drop_zeros,
    overwrite,
    to_dense,
    to_layout,
)
from sprat.torch._functional._edge_values import *
from sprat.torch._functional._edges import *
from sprat.torch._functional._elementwise import *
from sprat.torch._functional._exchange import to_torch, without_gradient
from sprat.torch._functional._groups import *
from sprat.torch._functional._moves import *
from sprat.torch._functional._moves import subscript, transpose
from sprat.torch._functional._products import *
from sprat.torch._functional._reductions import *
from sprat.torch._functional._reductions import reduce_with_zeros
from sprat.torch._functional._scatter import *
from sprat.torch._functional._spellings import answer
from sprat.torch._functional._steps import computed, lowered, moved
from sprat.torch._functional._unary import *
from sprat.torch._tensor import SparseTensor

SparseTensor._functions = sys.modules[__name__]
