"""Sparse matrices whose rows are spread over the ranks of a `torch.distributed` process group.

Experimental. Every rank makes the same calls in the same order, backward passes included.
"""

from sprat.torch.distributed._shard import balanced_bounds
from sprat.torch.distributed._sharded import ShardedSparse, matmul

__all__ = ["ShardedSparse", "balanced_bounds", "matmul"]
