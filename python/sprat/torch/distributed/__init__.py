"""Sparse matrices whose rows are spread over the ranks of a `torch.distributed` process group.

Experimental. Every rank makes the same calls in the same order, backward passes included.
"""

# This module's default arguments hold for good whatever group exists when it is first imported,
# which an optimizer or DDP would do later. Gloo's threads then outlive `destroy_process_group`,
# and abort the process if one frees a tensor while Python exits.
import torch.distributed.nn  # noqa: F401

from sprat.torch.distributed._shard import balanced_bounds
from sprat.torch.distributed._sharded import ShardedSparse, matmul

__all__ = ["ShardedSparse", "balanced_bounds", "matmul"]
