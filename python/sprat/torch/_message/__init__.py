"""Edge values: tensors with a row for each edge, which are computed only if they must be.

They are recorded beneath autograd, as PyTorch's own operators reach them. So autograd builds the
graph that it would have built anyway, and its own formulas, run on edge values, write the backward
programs. Hooks, ties, NaNs, custom functions and higher derivatives need no code here.

The index of a gather or a scatter is an edge value too. Autograd saves it, and that is how the
gather in a scatter's backward pass comes here.
"""

from sprat.torch._message._own_rows import OwnRows
from sprat.torch._message._value import EdgeValue, index_of, known_index, settled, why_not_deferred

__all__ = ["EdgeValue", "OwnRows", "index_of", "known_index", "settled", "why_not_deferred"]
