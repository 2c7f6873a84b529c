"""Sparse tensors and scatter/gather kernels: fast, checked and reproducible.

Functions take any CPU array (NumPy, DLPack, a buffer or nested lists) and return NumPy arrays.
"""

import typing as _typing

from sprat import _threadpoolctl
from sprat._graph._edges import *
from sprat._graph._groups import *
from sprat._graph._sampling import *
from sprat._graph._scatter import *
from sprat._io._files import *
from sprat._message._value import *
from sprat._ops._binary import *
from sprat._ops._compare import *
from sprat._ops._products import *
from sprat._ops._reductions import *
from sprat._ops._unary import *
from sprat._runtime import *
from sprat._sparse._construct import *
from sprat._sparse._join import *
from sprat._sparse._make import *
from sprat._sparse._tensor import *

__version__ = config()["version"]

if not _typing.TYPE_CHECKING:  # a type checker follows the imports
    __all__ = [name for name in dir() if not name.startswith("_")]
