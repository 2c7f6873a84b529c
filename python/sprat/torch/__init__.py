"""sprat's functions on torch tensors, with gradients.

Each takes the arguments of `sprat`'s function of that name. They run on PyTorch's thread count.
"""

import typing as _typing

from torch import get_num_threads as get_num_threads, set_num_threads as set_num_threads

from sprat import (
    EdgeListOptions as EdgeListOptions,
    Sample as Sample,
    config as config,
    release_memory as release_memory,
)
from sprat.torch._accelerate import accelerate as accelerate, report as report, restore as restore
from sprat.torch._functional._construct import *
from sprat.torch._functional._edge_values import *
from sprat.torch._functional._edges import *
from sprat.torch._functional._elementwise import *
from sprat.torch._functional._groups import *
from sprat.torch._functional._moves import *
from sprat.torch._functional._products import *
from sprat.torch._functional._reductions import *
from sprat.torch._functional._scatter import *
from sprat.torch._functional._unary import *
from sprat.torch._message import EdgeValue as EdgeValue
from sprat.torch._module import SparseBuffer as SparseBuffer
from sprat.torch._sampling import Sampler as Sampler, random_walk as random_walk
from sprat.torch._structure import Edges as Edges, Groups as Groups
from sprat.torch._tensor import SparseTensor as SparseTensor

if not _typing.TYPE_CHECKING:  # a type checker follows the imports
    __all__ = [name for name in dir() if not name.startswith("_")]
