"""The functions of the torch_scatter package, with its signatures and defaults.

    from sprat.torch import torch_scatter

`index` broadcasts to `src`. An empty group gives 0, and `out` joins the reduction, except in
`segment_csr`, which overwrites it.
"""

import sys

from sprat.torch.torch_scatter import composite, utils
from sprat.torch.torch_scatter._scatter import (
    scatter,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from sprat.torch.torch_scatter._segment import (
    gather_coo,
    gather_csr,
    segment_coo,
    segment_csr,
    segment_max_coo,
    segment_max_csr,
    segment_mean_coo,
    segment_mean_csr,
    segment_min_coo,
    segment_min_csr,
    segment_sum_coo,
    segment_sum_csr,
)
from sprat.torch.torch_scatter.composite import (
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_softmax,
    scatter_std,
)

__version__ = "2.1.2"
"""The release whose API this is."""

scatter_add = scatter_sum
segment_add_coo = segment_sum_coo
segment_add_csr = segment_sum_csr

# That package's other modules have no name that this one, or `composite`, lacks.
sys.modules.update(
    {
        f"{__name__}.{name}": sys.modules[__name__]
        for name in ("scatter", "segment_coo", "segment_csr")
    }
    | {f"{__name__}.composite.{name}": composite for name in ("logsumexp", "softmax", "std")}
)
broadcast = utils.broadcast

__all__ = [
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]
