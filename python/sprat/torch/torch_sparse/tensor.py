"""The class, with the methods that scripted layers may call.

They keep to what TorchScript compiles, which also needs their annotations to be evaluated.
"""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from sprat.torch.torch_sparse._moves import Moves
from sprat.torch.torch_sparse.storage import SparseStorage

_Parts = tuple[Tensor, Tensor, Tensor | None]


class Methods(Moves):
    """The package puts the other methods here, where TorchScript does not look."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class SparseTensor(Methods):
    """A matrix whose entries are sorted by row, unless `is_sorted` says that they are.

    Duplicates stay. Without `value`, each entry counts as 1. `trust_data` leaves the check of the
    indices to the operators.
    """

    def __init__(
        self,
        row: Tensor | None = None,
        rowptr: Tensor | None = None,
        col: Tensor | None = None,
        value: Tensor | None = None,
        sparse_sizes: tuple[int | None, int | None] | None = None,
        is_sorted: bool = False,
        trust_data: bool = False,
        storage: SparseStorage | None = None,
    ) -> None:
        if storage is None:
            storage = SparseStorage(
                row, rowptr, col, value, sparse_sizes, is_sorted=is_sorted, trust_data=trust_data
            )
        self.storage = storage

    @staticmethod
    def from_storage(storage: SparseStorage) -> "SparseTensor":
        return SparseTensor(storage=storage.set_value(storage.value()))

    @staticmethod
    def from_edge_index(
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        sparse_sizes: tuple[int | None, int | None] | None = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> "SparseTensor":
        """Its first row has the rows."""
        row, col = edge_index[0], edge_index[1]
        return SparseTensor(row, None, col, edge_attr, sparse_sizes, is_sorted, trust_data)

    @staticmethod
    def from_dense(mat: Tensor, has_value: bool = True) -> "SparseTensor":
        places = (mat != 0).unsqueeze(-1).flatten(2).any(2).nonzero()
        row, col = places[:, 0], places[:, 1]
        value = mat[row, col] if has_value else None
        return SparseTensor(row, None, col, value, (mat.shape[0], mat.shape[1]), True, True)

    def _on(self, storage: SparseStorage) -> "SparseTensor":
        """TorchScript lets a class use none of its own defaults."""
        return SparseTensor(None, None, None, None, None, False, False, storage)

    def coo(self) -> _Parts:
        return self.storage.row(), self.storage.col(), self.storage.value()

    def csr(self) -> _Parts:
        return self.storage.rowptr(), self.storage.col(), self.storage.value()

    def csc(self) -> _Parts:
        order, value = self.storage.csr2csc(), self.storage.value()
        row = self.storage.row().index_select(0, order)
        return self.storage.colptr(), row, None if value is None else value.index_select(0, order)

    def sparse_sizes(self) -> tuple[int, int]:
        return self.storage.sparse_sizes()

    def sparse_size(self, dim: int) -> int:
        return self.storage.sparse_size(dim)

    def sizes(self) -> list[int]:
        """With the values' other dimensions."""
        sizes, value = [self.sparse_size(0), self.sparse_size(1)], self.storage.value()
        return sizes if value is None else sizes + list(value.shape[1:])

    def size(self, dim: int) -> int:
        return self.sizes()[dim]

    def dim(self) -> int:
        return len(self.sizes())

    def nnz(self) -> int:
        return self.storage.col().numel()

    def numel(self) -> int:
        value = self.storage.value()
        return self.nnz() if value is None else value.numel()

    def device(self) -> torch.device:
        return self.storage.col().device

    def is_cuda(self) -> bool:
        return self.storage.col().is_cuda

    def dtype(self) -> torch.dtype:
        value = self.storage.value()
        return torch.float32 if value is None else value.dtype

    def requires_grad(self) -> bool:
        value = self.storage.value()
        return value is not None and value.requires_grad

    def has_value(self) -> bool:
        return self.storage.has_value()

    def set_value(self, value: Tensor | None, layout: str | None = None) -> "SparseTensor":
        return self._on(self.storage.set_value(value, layout))

    def set_value_(self, value: Tensor | None, layout: str | None = None) -> "SparseTensor":
        self.storage.set_value_(value, layout)
        return self

    def fill_value(self, fill_value: float, dtype: torch.dtype | None = None) -> "SparseTensor":
        value = torch.full([self.nnz()], fill_value, dtype=dtype, device=self.device())
        return self.set_value(value, "coo")

    def fill_value_(self, fill_value: float, dtype: torch.dtype | None = None) -> "SparseTensor":
        return self.set_value_(self.fill_value(fill_value, dtype).storage.value(), "coo")

    def sparse_resize(self, sparse_sizes: tuple[int, int]) -> "SparseTensor":
        return self._on(self.storage.sparse_resize(sparse_sizes))

    def sparse_reshape(self, num_rows: int, num_cols: int) -> "SparseTensor":
        return self._on(self.storage.sparse_reshape(num_rows, num_cols))

    def is_coalesced(self) -> bool:
        return self.storage.is_coalesced()

    def coalesce(self, reduce: str = "sum") -> "SparseTensor":
        storage = self.storage.coalesce(reduce)
        return self._on(storage.set_value(storage.value()))

    def to_dense(self, dtype: torch.dtype | None = None) -> Tensor:
        """Of duplicates, one is kept. `dtype` is for a tensor without values."""
        value = value_or_ones(self.storage, dtype)
        return value.new_zeros(self.sizes()).index_put_(
            [self.storage.row(), self.storage.col()], value
        )

    # In TorchScript these constructors do not take their dtype and device from the values.

    def to_torch_sparse_coo_tensor(self, dtype: torch.dtype | None = None) -> Tensor:
        index, x = (
            torch.stack([self.storage.row(), self.storage.col()]),
            value_or_ones(self.storage, dtype),
        )
        return torch.sparse_coo_tensor(index, x, self.sizes(), dtype=x.dtype, device=x.device)

    def to_torch_sparse_csr_tensor(self, dtype: torch.dtype | None = None) -> Tensor:
        rowptr, col, x = (
            self.storage.rowptr(),
            self.storage.col(),
            value_or_ones(self.storage, dtype),
        )
        return torch.sparse_csr_tensor(rowptr, col, x, self.sizes(), dtype=x.dtype, device=x.device)


def value_or_ones(storage: SparseStorage, dtype: torch.dtype | None = None) -> Tensor:
    value, col = storage.value(), storage.col()
    return torch.ones([col.numel()], dtype=dtype, device=col.device) if value is None else value


def dimension(src: SparseTensor, dim: int) -> int:
    if dim < -src.dim() or dim >= src.dim():
        raise IndexError(f"dim {dim} is out of range for a sparse tensor of shape {src.sizes()}")
    return dim % src.dim()
