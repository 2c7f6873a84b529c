"""The grid: operation x layout x kind of shape x dtype, each cell against its dense equivalent."""

from grid import elementwise, everyday, products, reductions, structure
from grid.cell import OPERATIONS

__all__ = ["OPERATIONS", "elementwise", "everyday", "products", "reductions", "structure"]
